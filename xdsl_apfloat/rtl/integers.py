"""Integer arithmetic at any width, from what hardware has: wide multiplication, and division of one word."""

from math import isqrt

from xdsl_apfloat.language import Signed, Static, Table, Unsigned, leading_zeros, runtime, shared

WORD = 64

# With a reciprocal of one word, a step finds this many more bits, to within two units.
QUOTIENT_DIGIT_BITS = 58
ROOT_DIGIT_BITS = 55

# By the top 9 bits of a square, and short by under 2^-8. No square has the first quarter of the indices.
_INVERSE_ROOTS = Table("inverse_roots", 16, tuple(isqrt(2**39 // max(top + 1, 129)) for top in range(512)))


def words_for(bits: int) -> int:
    """The width of the fewest words that hold `bits`. Other widths only cost masking."""
    return max(-(-bits // WORD), 1) * WORD


@runtime
def shift_right_sticky(value: Unsigned, count: Signed | int) -> Unsigned:
    """Shifts right, and sets the lowest bit if any set bit is lost."""
    kept = value >> count
    return kept | Unsigned(kept << count != value, value.width)


@runtime
def bit_length(value: Unsigned) -> Signed:
    return value.width - leading_zeros(value)


@runtime
def long_product(x: Unsigned, y: Unsigned) -> Unsigned:
    """The whole product, of numbers of whole words."""
    width = x.width + y.width
    return Unsigned(x, width) * Unsigned(y, width) if width <= 6 * WORD else _product_by_words(x, y)


@shared
def _product_by_words(x: Unsigned, y: Unsigned) -> Unsigned:
    """A loop, because LLVM takes long to write out a large square of word products."""
    high, low = Unsigned(0, x.width + WORD), y
    for _ in range(Signed(y.width // WORD, WORD)):
        high += Unsigned(x, high.width) * Unsigned(Unsigned(low, WORD), high.width)
        # The finished word takes the place that the used word of y has left.
        low = low >> WORD | Unsigned(Unsigned(high, WORD), y.width) << (y.width - WORD)
        high >>= WORD
    width = x.width + y.width
    return Unsigned(high, width) << y.width | Unsigned(low, width)


@runtime
def high_word(x: Unsigned, y: Unsigned) -> Unsigned:
    """Of the product of two words."""
    return Unsigned(long_product(x, y) >> WORD, WORD)


@runtime
def top_word(value: Unsigned, bits: Static[int]) -> Unsigned:
    """The upper 64 of that many bits, filled with zeros if they are fewer."""
    return Unsigned(value >> (bits - WORD), WORD) if bits >= WORD else Unsigned(value, WORD) << (WORD - bits)


@runtime
def reciprocal(top: Unsigned) -> Unsigned:
    """Just under 2^127 / (top + 1), by less than 2^-60 of it, for a word whose highest bit is set."""
    # Each cut errs downward, and so does Newton's step, which squares the guess's error of 1.5 * 2^-31.
    guess = (1 << 63) // ((top >> 32) + 1)
    shortfall = (1 << 95) - long_product(guess, top) - Unsigned(guess, 2 * WORD)
    return (guess << 32) + high_word(guess << 32, Unsigned(shortfall >> 31, WORD))


@runtime
def divide(
    dividend: Unsigned, divisor: Unsigned, divisor_bits: Static[int], quotient_bits: Static[int]
) -> tuple[Unsigned, Unsigned]:
    """Quotient and remainder. The divisor has exactly `divisor_bits`; the quotient fits its bits."""
    if divisor_bits + quotient_bits <= WORD:
        dividend, divisor = Unsigned(dividend, WORD), Unsigned(divisor, WORD)
        return dividend // divisor, dividend % divisor

    # No digit is ever too large. The cuts to a word and the reciprocal cost under 3/4 of a unit in all,
    # so a digit is at most one too small, and what is left stays below twice the shifted divisor.
    inverse = reciprocal(top_word(divisor, divisor_bits))
    divisor = Unsigned(divisor, words_for(divisor_bits + QUOTIENT_DIGIT_BITS + 1))
    quotient, rest = Unsigned(0, words_for(quotient_bits)), dividend
    for place in reversed(range(0, quotient_bits, QUOTIENT_DIGIT_BITS)):
        rest_bits = divisor_bits + place + QUOTIENT_DIGIT_BITS + 1
        rest = Unsigned(rest, words_for(rest_bits))
        digit = high_word(top_word(rest, rest_bits), inverse) >> (WORD - 2 - QUOTIENT_DIGIT_BITS)
        rest -= Unsigned(Unsigned(digit, divisor.width) * divisor, rest.width) << place
        quotient += Unsigned(digit, quotient.width) << place
    if rest >= divisor:
        quotient, rest = quotient + 1, rest - divisor
    return quotient, Unsigned(rest, words_for(divisor_bits))


@runtime
def inverse_root(top: Unsigned, bits: Static[int]) -> Unsigned:
    """Just under 2^94 / sqrt(top + 1), for a word of 63 or 64 bits. Up to 58 bits are good to 0.7 units."""
    inverse = Unsigned(_INVERSE_ROOTS[top >> (WORD - 9)], WORD) << 47
    # Newton's steps err downward. Their cuts may err upward, by under 4 units.
    for _ in range(1 if bits <= 14 else 2 if bits <= 29 else 3):
        shortfall = (1 << 62) - high_word(high_word(top, inverse) << 2, inverse)
        inverse += high_word(inverse, shortfall << 1) - 4
    return inverse


@runtime
def square_root(square: Unsigned, root_bits: Static[int]) -> tuple[Unsigned, Unsigned]:
    """The root, rounded down, and what is left of the square. The root has exactly `root_bits`."""
    top, first_bits = top_word(square, 2 * root_bits), min(root_bits, ROOT_DIGIT_BITS + 3)
    inverse, place = inverse_root(top, first_bits), root_bits - first_bits
    first = high_word(top, inverse) >> (WORD - 2 - first_bits)
    root = Unsigned(first, words_for(root_bits + 2)) << place
    width = words_for(root_bits + place + 2)
    rest = Unsigned(square, width) - (Unsigned(long_product(first, first), width) << 2 * place)
    # As in division, the root is never too large, and is short by under two units of its last digit. A digit
    # is the rest over twice the true root. With 3 bits more than that known, the difference is half a unit.
    for known in range(place, 0, -ROOT_DIGIT_BITS):
        place, rest_bits = max(known - ROOT_DIGIT_BITS, 0), root_bits + known + 2
        digit = high_word(top_word(rest, rest_bits), inverse) >> (WORD - 3 - (known - place))
        step, rest = Unsigned(digit, root.width) << place, Unsigned(rest, words_for(root_bits + place + 2))
        rest -= Unsigned(digit, rest.width) * Unsigned(2 * root + step, rest.width) << place
        root += step
    if rest > 2 * root:
        root, rest = root + 1, rest - 2 * root - 1
    return Unsigned(root, words_for(root_bits)), rest


@runtime
def scaled_remainder(value: Unsigned, power: Signed, modulus: Unsigned, bits: Static[int]) -> Unsigned:
    """value * 2^power % modulus, where the modulus has exactly `bits` and the value at most as many.

    It squares its way up to the power of two, because the power may be near 2^60.
    """
    width = words_for(2 * bits + 1)
    factor = Unsigned(1, words_for(bits))
    for place in range(bit_length(Unsigned(power, WORD)) - 1, -1, -1):
        wide = Unsigned(factor, width)
        _, factor = divide((wide * wide) << (power >> place & 1), modulus, bits, bits + 1)
    _, rest = divide(Unsigned(factor, width) * Unsigned(value, width), modulus, bits, bits + 1)
    return rest
