"""A printer whose locations can be read back."""

from xdsl.dialects import scf
from xdsl.ir import Operation
from xdsl.printer import Printer


class LocationPrinter(Printer):
    def print_operation_type(self, op: Operation) -> None:
        # xDSL would put a location in the middle of `scf.while`, where no parser takes one.
        if isinstance(op, scf.WhileOp) and not self.print_generic_format:
            self.print_function_type(op.operand_types, op.result_types)
        else:
            super().print_operation_type(op)
