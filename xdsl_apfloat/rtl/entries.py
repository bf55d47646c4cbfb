"""What lowering calls: a whole op, from its operands to its rounded result, on codes or on carriers."""

from typing import Any

from xdsl_apfloat.language import Static, Unsigned, outlined, runtime
from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.numerics.operations import Signature
from xdsl_apfloat.rtl import carrier, softfloat
from xdsl_apfloat.rtl.carrier_rounding import flushed, round_in_a_chain, round_to_format, settle
from xdsl_apfloat.rtl.encoding import pack, unpack
from xdsl_apfloat.rtl.exactness import only_selects


@outlined
def on_codes(operands: tuple[Unsigned, ...], signature: Static[Signature]) -> Unsigned:
    unpacked = [
        unpack(operand, kind, signature.rounding.flush) if isinstance(kind, Format) else operand
        for operand, kind in zip(operands, signature.inputs, strict=True)
    ]
    result = getattr(softfloat, signature.operation.runtime)(*unpacked, signature)
    if isinstance(signature.output, Format):
        return pack(result, signature.output, signature.rounding)
    return Unsigned(result, signature.output)


@runtime
def on_carriers(
    operands: tuple[Any, ...], signature: Static[Signature], in_a_chain: Static[bool]
) -> float | Unsigned:
    if signature.rounding.flush and signature.formats:
        operands = (
            *[flushed(operand, format) for operand, format in zip(operands, signature.formats, strict=True)],
        )
    result = getattr(carrier, signature.operation.runtime)(*operands, signature)
    if not isinstance(signature.output, Format):
        return Unsigned(result, signature.output)
    rounder = settle if only_selects(signature) else round_in_a_chain if in_a_chain else round_to_format
    return rounder(result, signature.output, signature.rounding)
