"""Takes a module out to SPIR-V and back, through Khronos' tools where they are installed and new enough."""

import io
import re
import shutil
import subprocess

import pytest
from xdsl.context import Context

import xdsl_apfloat as ap
from xdsl_apfloat.frontend.mlir import parse_mlir
from xdsl_apfloat.frontend.spirv.reader import parse_spirv
from xdsl_apfloat.targets.spirv.target import SPIRVTarget


def tool(*command, input=b""):
    done = subprocess.run(command, input=input, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()[:2000]
    return done.stdout


HAS_TOOLS = (
    bool(shutil.which("spirv-as")) and int(re.search(rb"20\d\d", tool("spirv-as", "--version"))[0]) >= 2026
)
needs_tools = pytest.mark.skipif(not HAS_TOOLS, reason="needs spirv-tools 2026 or later")


def export(source):
    SPIRVTarget().emit(
        Context(), parse_mlir(source) if isinstance(source, str) else source, text := io.StringIO()
    )
    return text.getvalue()


def through_tools(text, *optimizations):
    """What spirv-dis prints for a module that spirv-val accepts. Without the tools, the text as it is."""
    if not HAS_TOOLS:
        return text
    binary = tool("spirv-as", "--target-env", "spv1.4", "-", "-o", "-", input=text.encode())
    tool("spirv-val", "-", input=binary)
    if optimizations:
        binary = tool("spirv-opt", *optimizations, "-", "-o", "-", input=binary)
    return tool("spirv-dis", "-", input=binary).decode()


def imported(text, engine="interpreter"):
    return ap.compile(parse_spirv(text), engine=engine)


def round_trip(source, engine="interpreter"):
    return imported(through_tools(export(source)), engine)
