"""The fast tiers, on carriers: a table of every result, or an estimate in hardware and a rounding test."""

import struct
from functools import lru_cache
from typing import Any

from xdsl_apfloat.language import (
    Signed,
    Static,
    Table,
    Unsigned,
    fallback,
    float_of,
    runtime,
    single_of,
)
from xdsl_apfloat.numerics.formats import DOUBLE, SINGLE, Format
from xdsl_apfloat.numerics.operations import Signature
from xdsl_apfloat.rtl.carrier import nudged
from xdsl_apfloat.rtl.carrier_rounding import decode, encode, round_to_format
from xdsl_apfloat.rtl.carrier_stochastic import round_stochastically
from xdsl_apfloat.rtl.elementary import bounds, formulas, general
from xdsl_apfloat.rtl.elementary.hardware import Double, Pair
from xdsl_apfloat.rtl.elementary.tiers import Tier, before_drawing, tier_of

# Within these, no step of a formula overflows, and none underflows where it matters.
_SMALLEST, _LARGEST = 2.0**-300, 2.0**300
_SMALLEST_RESULT, _LARGEST_RESULT = 2.0**-900, 2.0**900


@runtime
def on_carriers(
    operands: tuple[Any, ...], signature: Static[Signature], random: Unsigned | None = None
) -> float:
    if tier_of(signature) is not Tier.TABLE:
        return _estimated(operands, signature, random)
    entry = _every_result(before_drawing(signature))[encode(operands[0], signature.formats[0])]
    result = float_of(entry) if entry.width == DOUBLE.width else float(single_of(entry))
    if random is not None:
        result, _ = round_stochastically(result, None, random, signature.format, signature.rounding)
    return result


@lru_cache(64)
def _every_result(signature: Signature) -> Table:
    """As hardware floats, which need no decoding and which vector units can gather."""
    format = signature.format
    width, letters = (SINGLE.width, "fI") if SINGLE.holds(format) else (DOUBLE.width, "dQ")
    codes = [signature.evaluate(code) for code in range(1 << signature.formats[0].width)]
    values = {code: format.decode(code) for code in set(codes)}
    data = struct.pack(f"{len(codes)}{letters[0]}", *map(values.get, codes))
    return Table(signature.operation.name, width, struct.unpack(f"{len(codes)}{letters[1]}", data))


@runtime
def _estimated(operands: tuple[Any, ...], signature: Static[Signature], random: Unsigned | None) -> float:
    kind = Double(0.0) if tier_of(signature) is Tier.DOUBLE else Pair(0.0, 0.0)
    is_ordinary, numbers = True, list[Double | Pair]()
    for operand, source in zip(operands, signature.inputs, strict=True):
        value, fits = _as_double(operand, source, signature)
        is_ordinary, numbers = is_ordinary & fits, [*numbers, kind.exactly(value)]
    estimate = getattr(formulas, signature.operation.runtime)(*numbers, before_drawing(signature))
    is_decided, result = _decide(estimate, signature, random)
    if is_ordinary and is_decided and _SMALLEST_RESULT < abs(estimate.high) < _LARGEST_RESULT:
        return result
    return _in_general(operands, signature, random)


@runtime
def _as_double(
    operand: Any, source: Static[Format | int], signature: Static[Signature]
) -> tuple[float, bool]:
    """The operand, and whether the formulas take it. They take no NaN, zero or infinity."""
    if isinstance(source, int):
        whole = float(Signed(operand, source) if signature.signed else operand)
        return whole, 0 < abs(whole) < 2.0**DOUBLE.precision
    is_flushed = signature.rounding.flush and source.has_normals
    smallest = max(_SMALLEST, 2.0**source.min_exponent) if is_flushed else _SMALLEST
    return operand, smallest <= abs(operand) <= _LARGEST


@runtime
def _decide(
    estimate: Double | Pair, signature: Static[Signature], random: Unsigned | None
) -> tuple[bool, float]:
    """Rounds both ends of the error's range. The extra bit covers the error of finding those ends."""
    radius = estimate.high * 2.0 ** (bounds.lost_bits(before_drawing(signature)) + 1 - estimate.accuracy)
    result = _rounded(estimate, radius, signature, random)
    return result == _rounded(estimate, -radius, signature, random), result


@runtime
def _rounded(
    estimate: Double | Pair, offset: float, signature: Static[Signature], random: Unsigned | None
) -> float:
    format, mode = signature.format, signature.rounding.mode
    if isinstance(estimate, Double) and random is not None:
        return round_stochastically(estimate.high + offset, None, random, format, signature.rounding)[0]
    if isinstance(estimate, Double):
        return round_to_format(estimate.high + offset, format, signature.rounding)
    low = estimate.low + offset
    total = estimate.high + low
    error = low - (total - estimate.high)
    if random is not None:
        return round_stochastically(total, error, random, format, signature.rounding)[0]
    # The result is strictly between the ends, so it is no tie if they have the same nearest double.
    if not (format == DOUBLE and mode.is_nearest):
        total = nudged(total, error, mode)
    return round_to_format(total, format, signature.rounding)


@fallback
def _in_general(operands: tuple[Any, ...], signature: Static[Signature], random: Unsigned | None) -> float:
    codes = [
        encode(operand, kind) if isinstance(kind, Format) else operand
        for operand, kind in zip(operands, signature.inputs, strict=True)
    ]
    return decode(general.on_codes((*codes,), signature, random), signature.format)
