"""The basic ops on hardware doubles that carry narrower formats.

Each gives a double that rounds to the result's format as the exact result does. Where the hardware's own
result may not, the op finds the sign of its error and nudges it. `exactness.py` says which case applies.
Stochastic rounding looks further down than a double reaches, so it gets the error itself.
"""

import math

from xdsl_apfloat.language import (
    Signed,
    Static,
    Unsigned,
    bits_of,
    ceiling,
    float_of,
    floor,
    fused_multiply_add,
    nearest_even,
    runtime,
    truncate,
)
from xdsl_apfloat.numerics.arithmetic import PREDICATES, Order
from xdsl_apfloat.numerics.formats import DOUBLE
from xdsl_apfloat.numerics.operations import Signature
from xdsl_apfloat.numerics.rounding import Mode
from xdsl_apfloat.rtl.carrier_rounding import is_negative
from xdsl_apfloat.rtl.encoding import points_outward
from xdsl_apfloat.rtl.exactness import double_suffices, may_underflow, product_span

# A residual is a multiple of 2^-106 times the number that it belongs to. Above TINY it cannot underflow.
TINY = 2.0**-900
# Its square lifts the smallest product of two doubles, 2^-2148, to the smallest double.
LIFT = 2.0**537

Result = float | tuple[float, float]


@runtime
def times_sign(x: float, y: float) -> float:
    return float_of(bits_of(x) ^ (bits_of(y) & DOUBLE.sign_bit))


@runtime
def nudged(nearest: float, error: float, mode: Static[Mode]) -> float:
    """Rounds to a double in the mode's direction, or to odd, given the nearest and the sign of its error.

    An error of NaN counts as none. One from overflow is infinite, and steps back to the largest double.
    """
    outward_error, bits = times_sign(error, nearest), bits_of(nearest)
    too_small, too_large = outward_error > 0, outward_error < 0
    if points_outward(is_negative(nearest), mode):
        return float_of(bits + 1 if too_small else bits)
    bits = bits - 1 if too_large else bits
    if (mode.is_nearest or mode is Mode.TO_ODD) and (too_small or too_large):
        bits |= 1
    return float_of(bits)


@runtime
def with_error(nearest: float, error: float, mode: Static[Mode]) -> Result:
    return (nearest, error) if mode is Mode.STOCHASTIC else nudged(nearest, error, mode)


@runtime
def sum_error(x: float, y: float, total: float) -> float:
    """x + y - total, exactly. Dekker's ordered form, since Knuth's gives NaN near overflow."""
    large, small = (x, y) if abs(x) > abs(y) else (y, x)
    return small - (total - large)


@runtime
def cast(x: float, signature: Static[Signature]) -> float:
    return x


@runtime
def neg(x: float, signature: Static[Signature]) -> float:
    return -x


@runtime
def absolute(x: float, signature: Static[Signature]) -> float:
    return abs(x)


@runtime
def copysign(x: float, y: float, signature: Static[Signature]) -> float:
    return abs(x) if y != y else math.copysign(x, y)


@runtime
def add(x: float, y: float, signature: Static[Signature]) -> Result:
    mode = signature.rounding.mode
    # Mirrored, so that an exact zero comes out as -0.
    total = -(-x - y) if mode is Mode.DOWNWARD else x + y
    return total if double_suffices(signature) else with_error(total, sum_error(x, y, total), mode)


@runtime
def sub(x: float, y: float, signature: Static[Signature]) -> Result:
    return add(x, -y, signature)


@runtime
def mul(x: float, y: float, signature: Static[Signature]) -> Result:
    product = x * y
    if double_suffices(signature):
        return product
    lift = LIFT if may_underflow(signature) and abs(product) < TINY else 1.0
    error = fused_multiply_add(x * lift, y * lift, -product * lift * lift)
    return with_error(product, error, signature.rounding.mode)


@runtime
def fma(x: float, y: float, z: float, signature: Static[Signature]) -> Result:
    mode = signature.rounding.mode
    if product_span(signature).is_exact:
        return add(x * y, z, signature)
    nearest = -fused_multiply_add(-x, y, -z) if mode is Mode.DOWNWARD else fused_multiply_add(x, y, z)
    if double_suffices(signature):
        return nearest
    # Boldo and Muller's exact error of an fma.
    high = x * y
    low = fused_multiply_add(x, y, -high)
    partial = z + low
    total = high + partial
    error = ((total - nearest) + sum_error(high, partial, total)) + sum_error(z, low, partial)
    return with_error(nearest, error, mode)


@runtime
def div(x: float, y: float, signature: Static[Signature]) -> Result:
    quotient = x / y
    if double_suffices(signature):
        return quotient
    lift = LIFT if may_underflow(signature) and abs(x) < TINY else 1.0
    residual = fused_multiply_add(-quotient * lift, y, x * lift)
    error = residual / y if signature.rounding.is_stochastic else times_sign(residual, y)
    return with_error(quotient, error, signature.rounding.mode)


@runtime
def recip(x: float, signature: Static[Signature]) -> Result:
    return div(1.0, x, signature)


@runtime
def sqrt(x: float, signature: Static[Signature]) -> Result:
    root = math.sqrt(x)
    if double_suffices(signature):
        return root
    lift = LIFT if may_underflow(signature) and x < TINY else 1.0
    residual = fused_multiply_add(-root * lift, root * lift, x * lift * lift)
    error = residual / (2 * root) if signature.rounding.is_stochastic else residual
    return with_error(root, error, signature.rounding.mode)


@runtime
def round_to_integral(x: float, signature: Static[Signature]) -> float:
    mode = signature.rounding.mode
    if mode is Mode.TO_NEAREST_EVEN:
        return nearest_even(x)
    if mode is Mode.UPWARD or mode is Mode.DOWNWARD:
        return ceiling(x) if mode is Mode.UPWARD else floor(x)
    whole = truncate(x)
    if mode is Mode.TO_NEAREST_AWAY:
        grows = abs(x - whole) >= 0.5
    else:
        grows = mode is Mode.TO_ODD and x != whole and 2 * truncate(whole / 2) == whole
    return whole + math.copysign(1.0, x) if grows else whole


@runtime
def minimum(x: float, y: float, signature: Static[Signature]) -> float:
    return x if x != x or x < y or (x == y and is_negative(x)) else y


@runtime
def maximum(x: float, y: float, signature: Static[Signature]) -> float:
    return x if x != x or x > y or (x == y and is_negative(y)) else y


@runtime
def minnum(x: float, y: float, signature: Static[Signature]) -> float:
    return x if y != y or x < y or (x == y and is_negative(x)) else y


@runtime
def maxnum(x: float, y: float, signature: Static[Signature]) -> float:
    return x if y != y or x > y or (x == y and is_negative(y)) else y


@runtime
def compare(x: float, y: float, signature: Static[Signature]) -> bool:
    accepted = PREDICATES[str(signature.parameter)]
    return (
        (Order.LESS in accepted and x < y)
        or (Order.EQUAL in accepted and x == y)
        or (Order.GREATER in accepted and x > y)
        or (Order.UNORDERED in accepted and (x != x or y != y))
    )


@runtime
def cast_from_int(bits: Unsigned, signature: Static[Signature]) -> Result:
    whole = Signed(Signed(bits, bits.width), 64) if signature.signed else Unsigned(bits, 64)
    if double_suffices(signature):
        return float(whole)
    # Each half is exact as a double, so their sum has an error that we can find.
    high, low = float(whole >> 32 << 32), float(whole & 0xFFFFFFFF)
    return with_error(high + low, sum_error(high, low, high + low), signature.rounding.mode)


@runtime
def cast_to_int(x: float, signature: Static[Signature]) -> Unsigned:
    width, whole = signature.width, round_to_integral(x, signature)
    lowest = -(1 << (width - 1)) if signature.signed else 0
    beyond = lowest + (1 << width)
    in_range = whole if lowest <= whole < beyond else 0.0
    result = Unsigned(Signed(in_range, width), width) if signature.signed else Unsigned(in_range, width)
    if whole >= beyond:
        return Unsigned(beyond - 1, width)
    return Unsigned(-lowest, width) if whole < lowest else result
