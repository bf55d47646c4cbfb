"""A runtime module of one's own: float32 to float16 on bits, with a branch for each range of the exponent.

apfloat-opt examples/half.mlir -p 'apfloat-link{library="examples/half.py"}'
"""

from xdsl_apfloat.language import Single, Unsigned, bits_of, runtime

# These are exponent fields of float32.
SPECIAL, TOO_LARGE, NORMAL, HALF_OF_SMALLEST = 255, 127 + 16, 127 - 14, 127 - 25
DROPPED_BITS = 23 - 10
INFINITY, QUIET = 0x7C00, 0x200


@runtime
def shift_to_nearest_even(value: Unsigned, count: Unsigned | int) -> Unsigned:
    kept = value >> count
    twice_the_rest = (value - (kept << count)) << 1
    unit = Unsigned(1, 32) << count
    return kept + 1 if twice_the_rest > unit or (twice_the_rest == unit and kept & 1 == 1) else kept


@runtime
def to_half(x: Single) -> Unsigned:
    bits = bits_of(x)
    exponent, fraction = bits >> 23 & 0xFF, bits & 0x7FFFFF
    if exponent == SPECIAL:
        # A NaN keeps the top of its payload and becomes quiet, as on x86.
        magnitude = INFINITY | QUIET | fraction >> DROPPED_BITS if fraction != 0 else Unsigned(INFINITY, 32)
    elif exponent >= TOO_LARGE:
        magnitude = Unsigned(INFINITY, 32)
    elif exponent >= NORMAL:
        # A carry out of the fraction raises the exponent, up to infinity.
        magnitude = shift_to_nearest_even((exponent - NORMAL + 1) << 23 | fraction, DROPPED_BITS)
    elif exponent >= HALF_OF_SMALLEST:
        magnitude = shift_to_nearest_even(1 << 23 | fraction, DROPPED_BITS + NORMAL - exponent)
    else:
        magnitude = Unsigned(0, 32)
    return Unsigned(bits >> 16 & 0x8000 | magnitude, 16)
