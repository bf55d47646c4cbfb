"""Times our code beside native C in one run, so that the ratios mean something on any machine."""

import ctypes
import math
import os
import platform
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

ROUNDS = 15
C_FLAGS = ["-O3", "-march=native", "-ffp-contract=off", "-fno-math-errno", "-shared", "-fPIC"]


def processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.processor()


def pin_to_one_core() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def compile_c(source: str) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "native.so"
        subprocess.run(
            ["cc", *C_FLAGS, "-x", "c", "-", "-o", library, "-lm"], input=source.encode(), check=True
        )
        return ctypes.CDLL(str(library))


def c_arguments(arguments: Iterable[object]) -> list[object]:
    """Arrays become pointers, and integers longs."""
    return [
        ctypes.c_void_p(value.ctypes.data) if isinstance(value, np.ndarray) else ctypes.c_long(value)
        for value in arguments
    ]


def best_times(*calls: Callable[[], object], rounds: int = ROUNDS) -> list[float]:
    """The shortest time of each call, in seconds. They take turns, so that noise hits all alike."""
    best = [math.inf] * len(calls)
    for _ in range(rounds):
        for number, call in enumerate(calls):
            start = time.perf_counter()
            call()
            best[number] = min(best[number], time.perf_counter() - start)
    return best


def nanoseconds(seconds: float, count: int) -> str:
    """For each of `count` steps."""
    each = seconds / count * 1e9
    return f"{each:,.{2 if each < 10 else 1 if each < 100 else 0}f}"


def print_cells(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_columns(title: str, *columns: str) -> None:
    """Starts a Markdown table."""
    print()
    print_cells(title, *columns)
    print("|---|" + "---:|" * len(columns))


def print_header(title: str, baseline: str = "C") -> None:
    print_columns(title, "ours, ns", f"{baseline}, ns", "ratio")


def print_row(label: str, ours: float, baseline: float, count: int) -> None:
    print_cells(label, nanoseconds(ours, count), nanoseconds(baseline, count), f"{ours / baseline:.2f}x")
