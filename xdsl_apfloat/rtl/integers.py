"""Integer arithmetic at any width, from what hardware has: wide multiplication, and division of one word."""

from xdsl_apfloat.language import Signed, Static, Unsigned, leading_zeros, runtime, shared

WORD = 64

# A reciprocal of 32 bits estimates this many bits of a quotient to within two units.
DIGIT_BITS = 28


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
def divide(
    dividend: Unsigned, divisor: Unsigned, divisor_bits: Static[int], quotient_bits: Static[int]
) -> tuple[Unsigned, Unsigned]:
    """Quotient and remainder. The divisor has exactly `divisor_bits`; the quotient fits its bits."""
    if divisor_bits + quotient_bits <= WORD:
        dividend, divisor = Unsigned(dividend, WORD), Unsigned(divisor, WORD)
        return dividend // divisor, dividend % divisor
    if divisor_bits < 32:
        padding = 32 - divisor_bits
        dividend = Unsigned(dividend, words_for(32 + quotient_bits)) << padding
        quotient, rest = divide(dividend, Unsigned(divisor, WORD) << padding, 32, quotient_bits)
        return quotient, rest >> padding

    # Rounded so that no digit is ever too large. The three cuts to 32 bits cost under 3/4 of a unit in all,
    # so a digit is at most one too small, and what is left stays below twice the shifted divisor.
    reciprocal = (1 << 63) // (Unsigned(divisor >> (divisor_bits - 32), WORD) + 1)
    divisor = Unsigned(divisor, words_for(divisor_bits + DIGIT_BITS + 1))
    quotient, rest = Unsigned(0, words_for(quotient_bits)), dividend
    for place in reversed(range(0, quotient_bits, DIGIT_BITS)):
        rest_bits = divisor_bits + place + DIGIT_BITS + 1
        rest = Unsigned(rest, words_for(rest_bits))
        digit = (Unsigned(rest >> (rest_bits - 32), WORD) * reciprocal) >> (62 - DIGIT_BITS)
        rest -= Unsigned(Unsigned(digit, divisor.width) * divisor, rest.width) << place
        quotient += Unsigned(digit, quotient.width) << place
    if rest >= divisor:
        quotient, rest = quotient + 1, rest - divisor
    return quotient, Unsigned(rest, words_for(divisor_bits))


@runtime
def square_root(square: Unsigned, root_bits: Static[int]) -> Unsigned:
    """The root, rounded down, of a number whose root has exactly `root_bits`."""
    if root_bits <= 16:
        rest, root = Unsigned(square, WORD), Unsigned(0, WORD)
        for place in reversed(range(root_bits)):
            trial, root = root + (1 << 2 * place), root >> 1
            if rest >= trial:
                rest, root = rest - trial, root + (1 << 2 * place)
        return root

    # One Newton step from the root of the upper half errs upward, by at most 1/2.
    low_bits = (root_bits - 1) // 2
    high_bits = root_bits - low_bits
    square = Unsigned(square, words_for(2 * root_bits + 1))
    high = square_root(square >> 2 * low_bits, high_bits)
    correction, _ = divide(square >> (low_bits + 1), high, high_bits, root_bits)
    root = (Unsigned(high, square.width) << (low_bits - 1)) + Unsigned(correction, square.width)
    return Unsigned(root - 1 if root * root > square else root, words_for(root_bits))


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
