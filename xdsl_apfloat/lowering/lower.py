"""The pass `apfloat-lower`. Its parts load when it runs: a program from the cache only checks its options."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from xdsl_apfloat.errors import OptionError
from xdsl_apfloat.numerics.environment import in_default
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

    @in_default
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        from xdsl_apfloat.lowering.floats import FloatLowering

        lower_to_floats(op)
        for table in symbols.symbol_tables(op):
            FloatLowering(table, uses_carriers=self.lowering == "auto").apply()


@dataclass(frozen=True)
class LowerToFloatsPass(ModulePass):
    """The first half of `apfloat-lower`, which keeps scalar `apfloat` ops. See docs/passes.md."""

    name = "apfloat-lower-to-floats"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        lower_to_floats(op)


@in_default
def lower_to_floats(module: ModuleOp) -> None:
    """Lowers `pydm`, `variant` and matrices, which leaves scalar `apfloat` ops as the last of ours."""
    from xdsl_apfloat.lowering.matrices import lower_matrices
    from xdsl_apfloat.lowering.variants import lower_variants

    for table in symbols.symbol_tables(module):
        if any(op.name == "pydm.func" for op in symbols.members(table)):
            # This is most of the compiler, and MLIR input has no need to import it.
            from xdsl_apfloat.lowering.python.specializer import lower_python

            lower_python(table)
        lower_variants(table)
        lower_matrices(table)


def lower_for_targets(module: ModuleOp) -> None:
    """Leaves only what a target writes: scalar ops of ours, and those of MLIR that processors have."""
    from xdsl_apfloat.lowering.arrays import expand_arrays
    from xdsl_apfloat.transforms.op_mode import emulate_small_floats

    expand_arrays(module)
    lower_to_floats(module)
    emulate_small_floats(module)


def lower(module: ModuleOp, lowering: str = "auto") -> None:
    LowerPass(lowering).apply(Context(), module)
