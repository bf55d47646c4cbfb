"""Solves a diffusion problem on a line by conjugate gradients. docs/studies.md takes it through a study."""

import numpy as np


def solve(conductance, residual):
    n = len(residual)
    x, direction, image = np.zeros(n), np.zeros(n), np.zeros(n)
    previous = 1.0
    for _ in range(2 * n):
        size = residual @ residual
        if size < 1e-12:
            break
        for i in range(n):
            direction[i] = residual[i] + size / previous * direction[i]
        for i in range(n):
            left = direction[i] - (direction[i - 1] if i > 0 else 0.0)
            right = direction[i] - (direction[i + 1] if i < n - 1 else 0.0)
            image[i] = conductance[i] * left + conductance[i + 1] * right
        step = size / (direction @ image)
        for i in range(n):
            x[i] += step * direction[i]
            residual[i] -= step * image[i]
        previous = size
    return x


def problem(seed, n=32):
    """The conductances, and the load, which `solve` turns into its residual."""
    generator = np.random.default_rng(seed)
    return generator.uniform(0.5, 2, n + 1), generator.uniform(0, 1, n)
