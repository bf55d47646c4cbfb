"""Where `explain` keeps the shadows of values in memory: a hash table from places to shadows.

An entry is a key, the bits of the value that was stored, and the words of its shadow. The table starts as
zeros. Nothing is ever removed, since a program that frees memory soon uses the same addresses again.
"""

from xdsl_apfloat.language import Unsigned, Words, outlined, runtime
from xdsl_apfloat.rtl.integers import WORD, words_for

GOLDEN_RATIO = 0x9E3779B97F4A7C15
ATTEMPTS = 200
FULL = "explain cannot keep shadows for this much memory; use smaller inputs"


def entry_words(shadow_bits: int) -> int:
    return 2 + words_for(shadow_bits) // WORD


@runtime
def find(table: Words, entries: Unsigned, key: Unsigned, hint: Unsigned, words: int) -> Unsigned:
    """The key's entry, or the empty one where it belongs. Neighbours in memory are neighbours here too."""
    entry = (hint & (entries - 1)) * words
    return entry if table[entry] == key or table[entry] == 0 else find_elsewhere(table, entries, key, words)


@outlined
def find_elsewhere(table: Words, entries: Unsigned, key: Unsigned, words: int) -> Unsigned:
    entry, mixed, attempts = Unsigned(0, WORD), key, Unsigned(0, WORD)
    while True:
        assert attempts < ATTEMPTS, FULL
        mixed, attempts = (mixed ^ mixed >> 29) * GOLDEN_RATIO + 1, attempts + 1
        entry = (mixed >> 24 & (entries - 1)) * words
        if table[entry] == key or table[entry] == 0:
            break
    return entry


@runtime
def remember(
    table: Words, entries: Unsigned, key: Unsigned, hint: Unsigned, value: Unsigned, shadow: Unsigned
) -> None:
    words = entry_words(shadow.width)
    entry = find(table, entries, key, hint, words)
    table[entry], table[entry + 1] = key, Unsigned(value, WORD)
    for word in range(words - 2):
        table[entry + 2 + word] = Unsigned(shadow >> word * WORD, WORD)


@runtime
def recall(
    table: Words, entries: Unsigned, key: Unsigned, hint: Unsigned, value: Unsigned, fresh: Unsigned
) -> Unsigned:
    """`fresh` is the shadow of a value that we did not see stored, such as an input."""
    words = entry_words(fresh.width)
    entry = find(table, entries, key, hint, words)
    shadow = Unsigned(0, fresh.width)
    for word in range(words - 2):
        shadow |= Unsigned(table[entry + 2 + word], fresh.width) << word * WORD
    return shadow if table[entry] == key and table[entry + 1] == Unsigned(value, WORD) else fresh


@runtime
def place_of_item(handle: Unsigned, index: Unsigned) -> tuple[Unsigned, Unsigned]:
    """The key and the hint for an item of a list. No address has its top bit set."""
    return ~(handle << 32 ^ index), handle + index
