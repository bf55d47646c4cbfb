"""What lowering calls: a whole op, from its operands to its rounded result, on codes or on carriers."""

from typing import Any

from xdsl_apfloat.language import Static, Unsigned, fallback, outlined, runtime
from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.numerics.operations import SELECTING, Signature
from xdsl_apfloat.rtl import carrier, softfloat
from xdsl_apfloat.rtl.carrier_rounding import decode, encode, flushed, round_result
from xdsl_apfloat.rtl.carrier_stochastic import round_stochastically
from xdsl_apfloat.rtl.encoding import pack, unpack
from xdsl_apfloat.rtl.exactness import (
    MODERATE_EXPONENT,
    ROUNDING_TO_INTEGERS,
    double_suffices,
    has_exact_error,
    is_moderate,
)


@outlined
def on_codes(
    operands: tuple[Unsigned, ...], signature: Static[Signature], random: Unsigned | None = None
) -> Unsigned:
    unpacked = [
        unpack(operand, kind, signature.rounding.flush) if isinstance(kind, Format) else operand
        for operand, kind in zip(operands, signature.inputs, strict=True)
    ]
    draws = [random] if signature.operation.name in ROUNDING_TO_INTEGERS else []
    result = getattr(softfloat, signature.operation.runtime)(*unpacked, signature, *draws)
    if isinstance(signature.output, Format):
        return pack(result, signature.output, signature.rounding, random)
    return Unsigned(result, signature.output)


@runtime
def on_carriers(
    operands: tuple[Any, ...],
    signature: Static[Signature],
    in_a_chain: Static[bool],
    random: Unsigned | None = None,
) -> float | Unsigned:
    if signature.rounding.flush and signature.formats:
        operands = (
            *[flushed(operand, format) for operand, format in zip(operands, signature.formats, strict=True)],
        )
    result = getattr(carrier, signature.operation.runtime)(*operands, signature)
    if not isinstance(signature.output, Format):
        return Unsigned(result, signature.output)
    if random is not None:
        return _stochastically(result, operands, signature, random)
    return round_result(result, signature, in_a_chain)


@runtime
def _stochastically(
    result: Any, operands: tuple[Any, ...], signature: Static[Signature], random: Unsigned
) -> float:
    """Soft float takes over where the hardware's error is not known well enough."""
    if signature.operation.name in SELECTING or double_suffices(signature):
        return round_stochastically(result, None, random, signature.format, signature.rounding)[0]
    nearest, error = result
    rounded, is_doubtful = round_stochastically(nearest, error, random, signature.format, signature.rounding)
    is_doubtful = not has_exact_error(signature) and is_doubtful
    for operand, format in zip(operands, signature.formats, strict=False):
        if not is_moderate(format):
            is_doubtful |= (0 < abs(operand) < 2.0**-MODERATE_EXPONENT) | (
                abs(operand) > 2.0**MODERATE_EXPONENT
            )
    return _by_soft_float(operands, signature, random) if is_doubtful else rounded


@fallback
def _by_soft_float(operands: tuple[float, ...], signature: Static[Signature], random: Unsigned) -> float:
    codes = [encode(operand, format) for operand, format in zip(operands, signature.formats, strict=True)]
    return decode(on_codes((*codes,), signature, random), signature.format)
