"""FPCore files as input to `apfloat-opt` and `xdsl-opt`."""

from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.frontend import Frontend

from xdsl_apfloat.dialects.pydm.control import Options
from xdsl_apfloat.errors import CompileError, Position, quoting
from xdsl_apfloat.frontend.fpcore.cores import CoreFile
from xdsl_apfloat.frontend.fpcore.functions import definition_of_core
from xdsl_apfloat.frontend.python.importer import Importer


@dataclass(frozen=True)
class FPCoreFrontend(Frontend):
    """Makes each core a public function, or only the one that `core` names."""

    name = "fpcore"

    core: str | int | None = None

    def parse(self, ctx: Context, input: IO[bytes], input_name: str = "input") -> ModuleOp:
        text, importer = input.read().decode("utf-8-sig"), Importer()
        with quoting(input_name, text):
            file = CoreFile(text, input_name)
            try:
                cores = file.listed.values() if self.core is None else [file.core(str(self.core))]
            except KeyError as error:
                raise CompileError(error.args[0], Position(input_name, 1, 1)) from None
            contexts = {core: core.context(is_overridden=False) for core in cores}
            entries = {definition_of_core(file, *pair): pair[1] for pair in contexts.items()}
            # Their names are taken first, so that no callee gets one.
            for definition in entries:
                importer.symbol_of(definition)
            for definition, context in entries.items():
                options: Options = {"format": str(context.format), "rounding": context.mode.value}
                importer.add_entry(
                    definition, options | ({} if context.format.fits_double else {"mode": "mem"})
                )
        return importer.module
