"""Refuses the short MLIR texts that would take xDSL minutes or gigabytes. See docs/limits.md."""

import re
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import TypeAttribute

from xdsl_apfloat.frontend.upstream.parser import UpstreamParser

MAX_TYPE_WIDTH = 1 << 16
MAX_ALIAS_LENGTH = 1 << 20

_ALIAS = re.compile(r"[!#][\w$.-]+")


class BoundedParser(UpstreamParser):
    def __init__(self, context: Context, text: str, name: str) -> None:
        super().__init__(context, text, name)
        self._alias_lengths: dict[str, int] = {}
        """Of each alias, with those in it written out."""

    def _parse_optional_integer_or_float_type(self) -> TypeAttribute | None:
        start, type = self.pos, super()._parse_optional_integer_or_float_type()
        if isinstance(type, IntegerType) and type.bitwidth > MAX_TYPE_WIDTH:
            self.raise_error(f"an integer type may have at most {MAX_TYPE_WIDTH:,} bits", start)
        return type

    def _parse_alias_def(self) -> Any:
        name = self._current_token
        super()._parse_alias_def()  # type: ignore[no-untyped-call]
        used = _ALIAS.findall(self.lexer.input.content, name.span.end, self.pos)
        borrowed = sum(self._alias_lengths.get(each, 0) for each in used)
        if borrowed > MAX_ALIAS_LENGTH and len(used) > 1:
            self.raise_error(
                f"the aliases in this one stand for over {MAX_ALIAS_LENGTH:,} characters", name.span
            )
        self._alias_lengths[name.text] = self.pos - name.span.end + borrowed
