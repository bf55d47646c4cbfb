"""Python files as input to `apfloat-opt` and `xdsl-opt`."""

from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.frontend import Frontend

from xdsl_apfloat.frontend.python.importer import import_file


@dataclass(frozen=True)
class PythonFrontend(Frontend):
    """Reads the functions of a Python file into `pydm`, without running it. See docs/python.md."""

    name = "py"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str = "input") -> ModuleOp:
        return import_file(input.read().decode("utf-8-sig"), input_name)
