"""Times a sweep and a tuning on all cores, each in a new process with an empty compile cache."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np

COUNT = 1_000_000


def dot(x, y):
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


def oscillator(force, stiffness, damping, step):
    """Ten variables, and ten float ops for each element of `force`."""
    position, velocity, energy = 1.0, 0.0, 0.0
    for i in range(len(force)):
        spring = stiffness * position
        drag = damping * velocity
        acceleration = force[i] - spring - drag
        velocity += step * acceleration
        position += step * velocity
        energy += spring * position
    return energy


def sweep():
    import xdsl_apfloat as ap

    x, y = np.random.default_rng(0).standard_normal((2, COUNT))
    rows = ap.sweep(dot, x, y, exponent_bits=range(2, 12), mantissa_bits=range(1, 21))
    assert len(rows) == 200
    assert rows[-1].error < 1e-2 < rows[0].error


def tune():
    import xdsl_apfloat as ap

    arguments = np.random.default_rng(0).standard_normal(COUNT // 10), 2.3, 0.1, 0.01
    tuned = ap.tune(oscillator, *arguments, tolerance=1e-3)
    assert len(tuned.formats) == 10
    assert abs(tuned.kernel(*arguments) / oscillator(*arguments) - 1) <= 1e-3


def seconds_of(*words):
    def on_all_cores():
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, range(os.cpu_count()))

    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        environment = os.environ | {"APFLOAT_CACHE": cache}
        subprocess.run([sys.executable, *words], check=True, env=environment, preexec_fn=on_all_cores)
        return time.perf_counter() - start


def main():
    imports = min(
        seconds_of("-c", "import gmpy2, llvmlite.binding, numpy, xdsl.dialects.scf") for _ in range(3)
    )
    print(f"\n| study, cold, on {os.cpu_count()} cores | seconds | beside the imports |\n|---|---:|---:|")
    for label, name in (
        ("sweep of 200 formats, dot product of 1e6 elements", "sweep"),
        ("tune of 10 variables, 1e6 ops", "tune"),
    ):
        seconds = min(seconds_of(__file__, name) for _ in range(2))
        print(f"| {label} | {seconds:.1f} | {seconds / imports:.1f}x |", flush=True)


if __name__ == "__main__":
    {"sweep": sweep, "tune": tune}[sys.argv[1]]()
