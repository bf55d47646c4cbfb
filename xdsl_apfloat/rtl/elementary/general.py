"""The general tier: any signature, on integers alone. It widens once, and raises rather than guess."""

from xdsl_apfloat.language import Signed, Static, Unsigned, runtime, shared
from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.numerics.operations import Signature
from xdsl_apfloat.rtl import softfloat
from xdsl_apfloat.rtl.elementary import boundaries, bounds, formulas
from xdsl_apfloat.rtl.elementary.special import special_result
from xdsl_apfloat.rtl.elementary.wide import UNIT_BITS, Wide, from_unpacked, normalize
from xdsl_apfloat.rtl.encoding import Unpacked, pack, unpack
from xdsl_apfloat.rtl.integers import WORD


@shared
def on_codes(
    codes: tuple[Unsigned, ...], signature: Static[Signature], random: Unsigned | None = None
) -> Unsigned:
    if random is not None:
        cut = unpack(on_codes(codes, signature.cut_off), signature.cut_off.format, False)
        return pack(cut, signature.format, signature.rounding, random)
    operands = (
        *[
            unpack(code, kind, signature.rounding.flush)
            if isinstance(kind, Format)
            else softfloat.cast_from_int(code, signature)
            for code, kind in zip(codes, signature.inputs, strict=True)
        ],
    )
    is_special, code = special_result(operands, signature)
    if is_special:
        return code
    first, last = bounds.stage_widths(signature)
    is_decided, code = _decide(_estimate(_widened(operands, first), signature), signature)
    return code if is_decided else _last_stage(_widened(operands, last), signature)


@shared
def _last_stage(operands: tuple[Wide, ...], signature: Static[Signature]) -> Unsigned:
    estimate = _estimate(operands, signature)
    is_decided, code = _decide(estimate, signature)
    if is_decided:
        return code
    side = boundaries.side_of(operands, signature)
    assert side != boundaries.UNKNOWN, "cannot decide how to round this " + str(signature)
    return _rounded(estimate.shortened(signature.format.precision + 1), side, signature)


@runtime
def _widened(operands: tuple[Unpacked, ...], width: Static[int]) -> tuple[Wide, ...]:
    return (*[from_unpacked(x, width) for x in operands],)


@runtime
def _estimate(operands: tuple[Wide, ...], signature: Static[Signature]) -> Wide:
    estimate: Wide = getattr(formulas, signature.operation.runtime)(*operands, signature)
    return estimate


@runtime
def _decide(estimate: Wide, signature: Static[Signature]) -> tuple[bool, Unsigned]:
    """Rounding is monotonic, so if both ends of the error's range round alike, all between them does."""
    radius = Signed(1 << (bounds.lost_bits(signature) + UNIT_BITS), WORD)
    code = _rounded(estimate, radius, signature)
    return code == _rounded(estimate, -radius, signature), code


@shared
def _rounded(x: Wide, offset: Signed, signature: Static[Signature]) -> Unsigned:
    """The code of x, moved outward by twice `offset` in its last place."""
    moved = (x.significand >> 1) + Unsigned(offset, x.width)
    result = normalize(x.sign, moved, x.exponent - (x.width - 2))
    if x.significand == 0:
        # With a relative error, zero is exact. Only cospi gives it here, and IEEE 754 makes that positive.
        result = x._replace(sign=Unsigned(0, 1))
    unpacked = Unpacked(result.sign != 0, False, False, result.significand, result.exponent, x.width)
    return pack(unpacked, signature.format, signature.rounding)
