"""Runs the heat equation in several formats, and prints the error and the time of each beside f64."""

import time
from pathlib import Path

import numpy as np

import xdsl_apfloat as ap

KERNEL = Path(__file__).with_name("heat.mlir")
POINTS, STEPS = 100_000, 20
REFERENCE = "e19m236"
FORMATS = [
    ("f32", {}),
    ("e5m10", {}),
    ("e5m10", {"rounding": "toward_zero"}),
    ("bf16", {}),
    ("e4m3fn", {}),
    ("f128", {"mode": "mem"}),
]


def run(format: str | None, **options: str) -> tuple[np.ndarray, float]:
    """The final temperatures, and the best time of three runs."""
    heat, times = ap.compile(KERNEL, format, **options)["heat"], []
    for _ in range(3):
        temperatures = np.random.default_rng(0).uniform(0, 100, POINTS)
        start = time.perf_counter()
        heat(temperatures, STEPS)
        times.append(time.perf_counter() - start)
    return temperatures, min(times)


def main() -> None:
    print(f"{KERNEL.name}: {POINTS:,} points, {STEPS} steps. The error is relative, in the 2-norm, to a run")
    print(f"in {REFERENCE}. Results return as f64, so the error is 0 where all of them round alike.\n")
    runs = {"f64, native": run(None)}
    runs |= {" ".join([format, *options.values()]): run(format, **options) for format, options in FORMATS}
    runs[f"{REFERENCE} mem"] = exact, _ = run(REFERENCE, mode="mem")
    native_time = runs["f64, native"][1]
    print(f"{'format':20}{'error':>10}{'time':>12}{'beside f64':>12}")
    for label, (temperatures, seconds) in runs.items():
        error = np.linalg.norm(temperatures - exact) / np.linalg.norm(exact)
        print(f"{label:20}{error:10.1e}{seconds * 1e3:9.1f} ms{seconds / native_time:11.1f}x")


if __name__ == "__main__":
    main()
