"""The ops that need only a sign and a magnitude, and so work on the codes of one format without unpacking."""

from xdsl_apfloat.language import Signed, Static, Unsigned, runtime
from xdsl_apfloat.numerics.arithmetic import PREDICATES, Order
from xdsl_apfloat.numerics.formats import Format
from xdsl_apfloat.numerics.operations import SELECTING, Signature
from xdsl_apfloat.rtl.encoding import canonical, is_nan_code, with_sign


def works_on_signs(signature: Signature) -> bool:
    name, rounding = signature.operation.name, signature.rounding
    formats = {*signature.formats, *([signature.output] if name in SELECTING else [])}
    is_plain = len(formats) == 1 and not (rounding.flush or rounding.saturate)
    return is_plain and name in ("cast", "neg", "abs", "copysign", "cmp")


@runtime
def is_negative(code: Unsigned, format: Static[Format]) -> bool:
    return (code >= format.sign_bit) & (not is_nan_code(code, format))


@runtime
def signed(code: Unsigned, negative: bool, format: Static[Format]) -> Unsigned:
    """NaN has no sign to change."""
    changed = with_sign(code & (format.sign_bit - 1), negative, format)
    return Unsigned(format.nan_code, format.width) if is_nan_code(code, format) else changed


@runtime
def cast(x: Unsigned, signature: Static[Signature]) -> Unsigned:
    return canonical(x, signature.format)


@runtime
def neg(x: Unsigned, signature: Static[Signature]) -> Unsigned:
    return signed(x, x < signature.format.sign_bit, signature.format)


@runtime
def absolute(x: Unsigned, signature: Static[Signature]) -> Unsigned:
    return signed(x, False, signature.format)


@runtime
def copysign(x: Unsigned, y: Unsigned, signature: Static[Signature]) -> Unsigned:
    return signed(x, is_negative(y, signature.format), signature.format)


@runtime
def rank(code: Unsigned, format: Static[Format]) -> Signed:
    """Orders as the numbers do, with both zeros in one place."""
    magnitude = Signed(code & (format.sign_bit - 1), format.width)
    return -magnitude if code >= format.sign_bit else magnitude


@runtime
def compare(x: Unsigned, y: Unsigned, signature: Static[Signature]) -> Unsigned:
    accepted, format = PREDICATES[str(signature.parameter)], signature.formats[0]
    left, right = rank(x, format), rank(y, format)
    holds = (
        (Order.LESS in accepted and left < right)
        | (Order.EQUAL in accepted and left == right)
        | (Order.GREATER in accepted and left > right)
    )
    is_unordered = is_nan_code(x, format) | is_nan_code(y, format)
    return Unsigned(Order.UNORDERED in accepted if is_unordered else holds, 1)
