"""Numbers as text: decimal and hexadecimal literals, read without any intermediate rounding."""

import re

import gmpy2

from xdsl_apfloat.numerics.real import NAN, Real, infinity, with_sticky_bit, zero

_DECIMAL = re.compile(r"(?=\.?\d)(\d*+)\.?(\d*+)(?:e([+-]?\d{1,30}))?", re.ASCII)
_HEXADECIMAL = re.compile(r"0x(?=\.?[\da-f])([\da-f]*+)\.?([\da-f]*+)(?:p([+-]?\d{1,30}))?", re.ASCII)


def read_literal(text: str, precision: int) -> Real:
    """A number that rounds to `precision` bits, in every mode, as the literal does."""
    word = text.strip().lower()
    negative = word.startswith("-")
    if word.startswith(("-", "+")):
        word = word[1:]
    if word == "nan":
        return NAN
    if word in ("inf", "infinity"):
        return infinity(negative)
    if match := _HEXADECIMAL.fullmatch(word):
        whole, fraction, exponent = match.groups("0")
        return Real(negative, int(whole + fraction, 16), int(exponent) - 4 * len(fraction))
    if match := _DECIMAL.fullmatch(word):
        whole, fraction, exponent = match.groups("0")
        # Python's own int() refuses long strings of digits.
        digits = int(gmpy2.mpz(whole + fraction))
        return _scale_by_ten(negative, digits, int(exponent) - len(fraction), precision)
    raise ValueError(f"{text!r} is not a number; write a decimal, a hex float such as 0x1.8p3, inf or nan")


def hexadecimal(x: Real) -> str:
    """The exact value, as `read_literal` and C read it."""
    sign = "-" if x.negative else ""
    if not x.is_finite:
        return "nan" if x.is_nan else f"{sign}inf"
    if x.is_zero:
        return f"{sign}0x0p+0"
    padding = -(x.significand.bit_length() - 1) % 4
    fraction = f"{x.significand << padding:x}"[1:].rstrip("0")
    return f"{sign}0x1{'.' if fraction else ''}{fraction}p{x.leading_exponent:+d}"


def _scale_by_ten(negative: bool, digits: int, power: int, precision: int) -> Real:
    """digits * 10^power. The power may be near 10^18, so 5^power is bracketed, ever more tightly."""
    if digits == 0:
        return zero(negative)
    working_bits = precision + 128
    while True:
        low, high, shift = _bracket_power_of_five(abs(power), working_bits)
        if power >= 0:
            bounds = [_ratio(digits * five, 1, power + shift, precision) for five in (low, high)]
        else:
            bounds = [_ratio(digits, five, power - shift, precision) for five in (low, high)]
        if bounds[0] == bounds[1]:
            return bounds[0].with_sign(negative)
        working_bits *= 2


def _bracket_power_of_five(power: int, bits: int) -> tuple[int, int, int]:
    """(low, high, shift) with low <= 5^power / 2^shift <= high, and low == high once `bits` hold it all."""
    low, high, shift = 1, 1, 0
    for bit in f"{power:b}":
        factor = 5 if bit == "1" else 1
        low, high = low * low * factor, high * high * factor
        excess = max(high.bit_length() - bits, 0)
        low, high, shift = low >> excess, -(-high >> excess), 2 * shift + excess
    return low, high, shift


def _ratio(numerator: int, denominator: int, exponent: int, precision: int) -> Real:
    """numerator / denominator * 2^exponent, cut to precision + 1 bits and a sticky bit."""
    scale = precision + 1 + denominator.bit_length()
    quotient, remainder = divmod(numerator << scale, denominator)
    excess = quotient.bit_length() - (precision + 1)
    inexact = remainder != 0 or quotient % (1 << excess) != 0
    return with_sticky_bit(False, quotient >> excess, exponent - scale + excess, inexact)
