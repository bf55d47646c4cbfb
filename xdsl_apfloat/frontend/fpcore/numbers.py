"""FPCore's numbers and constants, as literals that round in every format as their exact values do."""

import re
from collections.abc import Callable
from typing import Any

import gmpy2

from xdsl_apfloat.frontend.fpcore.syntax import Form
from xdsl_apfloat.numerics.conversions import from_number
from xdsl_apfloat.numerics.literals import hexadecimal, read_literal
from xdsl_apfloat.numerics.names import MAX_MANTISSA_BITS

_PRECISION = MAX_MANTISSA_BITS + 1
_MAX_POWER_BITS = 1 << 20
_NUMERIC = re.compile(r"[+-]?\.?\d", re.ASCII)
_WHOLE = re.compile(r"[+-]?\d{1,18}", re.ASCII)
_RATIONAL = re.compile(r"\+?(-?\d+)/(\d+)", re.ASCII)

_SPECIAL = {"INFINITY": "inf", "NAN": "nan"}
_IRRATIONAL: dict[str, Callable[[], Any]] = {
    "E": lambda: gmpy2.exp(1),
    "LOG2E": lambda: 1 / gmpy2.log(2),
    "LOG10E": lambda: 1 / gmpy2.log(10),
    "LN2": lambda: gmpy2.log(2),
    "LN10": lambda: gmpy2.log(10),
    "PI": lambda: gmpy2.const_pi(),
    "PI_2": lambda: gmpy2.const_pi() / 2,
    "PI_4": lambda: gmpy2.const_pi() / 4,
    "M_1_PI": lambda: 1 / gmpy2.const_pi(),
    "M_2_PI": lambda: 2 / gmpy2.const_pi(),
    "M_2_SQRTPI": lambda: 2 / gmpy2.sqrt(gmpy2.const_pi()),
    "SQRT2": lambda: gmpy2.sqrt(2),
    "SQRT1_2": lambda: gmpy2.sqrt(0.5),
}
CONSTANTS = (*_SPECIAL, *_IRRATIONAL)


def is_symbol(form: Form) -> bool:
    return bool(form.word) and form.word[0] not in '":' and not _NUMERIC.match(form.word)


def whole_number(form: Form) -> int | None:
    return int(form.word) if _WHOLE.fullmatch(form.word) else None


def literal_of(form: Form) -> str:
    """For a number, one of the `CONSTANTS`, or `(digits m e b)`."""
    if form.items:
        return _digits(form)
    if form.word in _SPECIAL:
        return _SPECIAL[form.word]
    if form.word in _IRRATIONAL:
        with gmpy2.context(precision=_PRECISION + 64):
            return _literal(_IRRATIONAL[form.word]())
    if match := _RATIONAL.fullmatch(form.word):
        numerator, denominator = map(gmpy2.mpz, match.groups())
        if denominator == 0:
            raise form.error("the denominator of a rational may not be zero")
        return _literal(gmpy2.mpq(numerator, denominator))
    try:
        read_literal(form.word, 1)
    except ValueError:
        raise form.error("this is not a number; write one as in 1.5e-3, 3/2 or 0x1.8p0") from None
    return form.word


def _digits(form: Form) -> str:
    shape = "(digits MANTISSA EXPONENT BASE), with whole numbers and a base of 2 or more"
    _, mantissa, *rest = form.parts(shape, 4)
    exponent, base = map(whole_number, rest)
    if not (match := _RATIONAL.fullmatch(f"{mantissa.word}/1")) or exponent is None or not base or base < 2:
        raise form.error(f"expected {shape}")
    if abs(exponent) * base.bit_length() > _MAX_POWER_BITS:
        raise form.error(f"this power has over {_MAX_POWER_BITS:,} bits; write a decimal or a hex float")
    return _literal(gmpy2.mpz(match[1]) * gmpy2.mpq(base) ** exponent)


def _literal(number: Any) -> str:
    return hexadecimal(from_number(number, _PRECISION))
