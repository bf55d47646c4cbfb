"""Solves a diffusion problem on a line by conjugate gradients. docs/studies.md takes it through a study."""

import numpy as np


def solve(conductance, load):
    n = len(load)
    x = np.zeros(n)
    residual = load.copy()
    direction = load.copy()
    image = np.zeros(n)
    size = residual @ residual
    for _ in range(2 * n):
        for i in range(n):
            left = direction[i - 1] if i > 0 else 0.0
            right = direction[i + 1] if i < n - 1 else 0.0
            image[i] = conductance[i] * (direction[i] - left) + conductance[i + 1] * (direction[i] - right)
        step = size / (direction @ image)
        x += step * direction
        residual -= step * image
        previous, size = size, residual @ residual
        if size < 1e-12:
            break
        direction[:] = residual + size / previous * direction
    return x


def problem(seed, n=32):
    generator = np.random.default_rng(seed)
    return generator.uniform(0.5, 2, n + 1), generator.uniform(0, 1, n)
