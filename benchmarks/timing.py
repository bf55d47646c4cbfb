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


def print_header(title: str, baseline: str = "native") -> None:
    print(f"\n| {title} | ours, ns | {baseline}, ns | ratio |\n|---|---:|---:|---:|")


def print_row(label: str, ours: float, baseline: float, count: int) -> None:
    print(
        f"| {label} | {ours / count * 1e9:.2f} | {baseline / count * 1e9:.2f} | {ours / baseline:.2f}x |",
        flush=True,
    )
