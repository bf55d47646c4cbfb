"""Turns LLVM IR into code for this CPU, and loads it. Only this module uses llvmlite."""

import threading
from collections.abc import Iterable
from contextlib import closing
from functools import cache
from itertools import count
from typing import Any

import llvmlite.binding as llvm

from xdsl_apfloat.errors import CompileError

# llvmlite locks each call, but the target machine and the linker are shared across several.
_LOCK = threading.RLock()
_LIBRARY_NUMBERS = count()


@cache
def _machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        llvm.get_host_cpu_name(),
        llvm.get_host_cpu_features().flatten(),
        opt=3,
        reloc="pic",
        codemodel="small",
    )


@cache
def _linker() -> Any:
    return llvm.create_lljit_compiler(_machine(), use_jit_link=True, suppress_errors=True)


def optimize(text: str) -> Any:
    """The module at O3, in a context of its own, so that its types and constants go when it does."""
    with _LOCK:
        machine = _machine()
        heading = f'target triple = "{machine.triple}"\ntarget datalayout = "{machine.target_data}"\n'
        module = llvm.parse_assembly(heading + text, llvm.create_context())
        module.verify()
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization = options.slp_vectorization = True
        builder = llvm.create_pass_builder(machine, options)
        with closing(builder), closing(builder.getModulePassManager()) as passes:
            passes.run(module, builder)
        return module


def compile_object(text: str) -> bytes:
    with _LOCK, closing(optimize(text)) as module:
        return bytes(_machine().emit_object(module))


def load_object(image: bytes, symbols: Iterable[str]) -> Any:
    """A library that maps these symbols to their addresses. Its code is freed when it is dropped."""
    builder = llvm.JITLibraryBuilder().add_object_img(image).add_current_process()
    for symbol in symbols:
        builder.export_symbol(symbol)
    with _LOCK:
        try:
            return builder.link(_linker(), f"program{next(_LIBRARY_NUMBERS)}")
        except RuntimeError as error:
            raise CompileError(
                f'the JIT cannot link this program; try engine="interpreter": {error}'
            ) from None
