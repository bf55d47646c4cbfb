"""The random bits of stochastic rounding: a hash of a seed and a count, which is SplitMix64."""

import operator
import secrets
from typing import SupportsIndex

STATE_BITS = 64
INCREMENT = 0x9E3779B97F4A7C15
MIXING_STEPS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))
"""Each shifts the state right onto itself by exclusive or, and then multiplies it."""

RANDOM_BITS = 32
"""A rounding takes this many, from the top of the hash."""

RESEED = "apfloat_reseed"
"""The function that lowered code exports if it makes its own seeds. It stirs an `i64` into their source."""

_STATES = 1 << STATE_BITS


def advanced(seed: int, count: int) -> int:
    """The seed whose draws are those of `seed` from number `count` on."""
    return (seed + count * INCREMENT) % _STATES


def random_bits(seed: int, count: int) -> int:
    """The draw of that number, counting from 0."""
    state = advanced(seed, count + 1)
    for shift, factor in MIXING_STEPS:
        state = (state ^ state >> shift) * factor % _STATES
    return state >> (STATE_BITS - RANDOM_BITS)


def new_seed() -> int:
    """From the system, so that forked processes differ too."""
    return secrets.randbits(STATE_BITS)


def checked_seed(seed: object) -> int:
    if not isinstance(seed, SupportsIndex) or not 0 <= operator.index(seed) < _STATES:
        raise ValueError(f"a seed is an integer from 0 to 2^64 - 1, not {seed!r}")
    return operator.index(seed)
