"""The pass `apfloat-lower`."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from xdsl_apfloat.errors import OptionError
from xdsl_apfloat.lowering.floats import FloatLowering
from xdsl_apfloat.transforms import symbols


@dataclass(frozen=True)
class LowerPass(ModulePass):
    """Replaces our ops and types by calls into the runtime library, which it links. See docs/passes.md."""

    name = "apfloat-lower"

    lowering: str = "auto"
    """`integer` works on codes. `auto` uses hardware doubles wherever they are provably exact."""

    def __post_init__(self) -> None:
        if self.lowering not in ("auto", "integer"):
            raise OptionError(f"unknown lowering {self.lowering!r}; choose auto or integer")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for table in symbols.symbol_tables(op):
            FloatLowering(table, uses_carriers=self.lowering == "auto").apply()


def lower(module: ModuleOp, lowering: str = "auto") -> None:
    LowerPass(lowering).apply(Context(), module)
