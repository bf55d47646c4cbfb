"""Sums the harmonic series until a term no longer changes the sum."""

import xdsl_apfloat as ap


@ap.jit(format="bf16")
def harmonic():
    total, term = 0.0, 1
    while (following := total + 1 / term) != total:
        total, term = following, term + 1
    return total, term


if __name__ == "__main__":
    for format in ("bf16", "f16", "f32"):
        total, term = harmonic.with_options(format=format)()
        print(f"{format:4} stalls at {total:.9g}, at term {term}")
