"""Runs the heat equation in several formats beside f64, and asks how few bits conjugate gradients need."""

import time
from pathlib import Path

import numpy as np
from conjugate_gradients import problem, solve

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


def compare_formats() -> None:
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


def study() -> None:
    print("\nConjugate gradients: what goes wrong in f16, and how few bits are enough?\n")
    summary, *_ = str(ap.explain(solve, *problem(seed=0), format="f16")).split("\n\n")
    formats = ["bf16", "f16", "e5m20", "e6m9", "e6m11", "e8m15"]
    print(summary, ap.sweep(solve, *problem(seed=0), formats=formats), sep="\n\n", end="\n\n")
    print(ap.tune(solve, inputs=[problem(seed) for seed in range(8)], tolerance=1e-3))


if __name__ == "__main__":
    compare_formats()
    study()
