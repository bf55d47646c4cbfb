"""The heap of lists: a run of words that belongs to the outermost call, and starts with a zeroed header.

Blocks have sizes that are powers of two. A freed block waits in a chain for the next request of its size.
A value is 128 bits: its type code above its payload. A handle is the index of a list's first word.
"""

from xdsl_apfloat.language import Static, Unsigned, Words, outlined, runtime
from xdsl_apfloat.language.codes import TypeCode
from xdsl_apfloat.language.functions import shared
from xdsl_apfloat.rtl.integers import WORD, bit_length

# The header: how many words have been handed out, then the chain of free blocks of each size.
USED, HEADER_WORDS = 0, 64
# The words of a list. Its items lie in another block, two words each: the type code, then the payload.
REFERENCES, SIZE, CAPACITY, ITEMS, LIST_WORDS = range(5)
EXHAUSTED = "the heap of lists and arrays is full"


@runtime
def size_class(words: Unsigned) -> Unsigned:
    """The power of two that a block needs for at least `LIST_WORDS`."""
    return Unsigned(bit_length(words - 1), WORD)


@runtime
def allocate(heap: Words, power: Unsigned) -> Unsigned:
    """0 if there is no room."""
    block = heap[power]
    if block != 0:
        heap[power] = heap[block]
        return block
    block, words = HEADER_WORDS + heap[USED], Unsigned(1, WORD) << power
    if words > heap.size - block:
        return Unsigned(0, WORD)
    heap[USED] += words
    return block


@runtime
def free(heap: Words, block: Unsigned, words: Unsigned) -> None:
    if words != 0:
        power = size_class(words)
        heap[block] = heap[power]
        heap[power] = block


@runtime
def box(payload: Unsigned, code: Unsigned | int) -> Unsigned:
    return Unsigned(code, 128) << WORD | Unsigned(payload, 128)


@runtime
def payload_of(value: Unsigned, width: Static[int]) -> Unsigned:
    return Unsigned(value, width)


@runtime
def type_code(value: Unsigned) -> Unsigned:
    return Unsigned(value >> WORD, 32)


@runtime
def handle_of(reference: Unsigned) -> Unsigned:
    """The list that a value or a handle refers to, or 0."""
    if reference.width == WORD:
        return reference
    is_list = type_code(reference) == TypeCode.LIST or type_code(reference) == TypeCode.TUPLE
    return Unsigned(reference, WORD) if is_list else Unsigned(0, WORD)


@runtime
def retain(heap: Words, reference: Unsigned) -> None:
    handle = handle_of(reference)
    if handle != 0:
        heap[handle + REFERENCES] += 1


@runtime
def was_last_reference(heap: Words, handle: Unsigned) -> bool:
    """Gives one up."""
    if handle == 0:
        return False
    heap[handle + REFERENCES] -= 1
    return heap[handle + REFERENCES] == 0


@runtime
def release(heap: Words, reference: Unsigned) -> None:
    handle = handle_of(reference)
    if was_last_reference(heap, handle):
        destroy(heap, handle)


@shared
def destroy(heap: Words, handle: Unsigned) -> None:
    """Dead lists wait in a chain through their counts, so that deep nesting needs no stack."""
    while handle != 0:
        following = heap[handle + REFERENCES]
        for index in range(heap[handle + SIZE]):
            inner = handle_of(peek(heap, handle, index))
            if was_last_reference(heap, inner):
                heap[inner + REFERENCES], following = following, inner
        free(heap, heap[handle + ITEMS], 2 * heap[handle + CAPACITY])
        free(heap, handle, Unsigned(LIST_WORDS, WORD))
        handle = following


@runtime
def peek(heap: Words, handle: Unsigned, index: Unsigned | int) -> Unsigned:
    item = heap[handle + ITEMS] + 2 * index
    return box(heap[item + 1], heap[item])


@runtime
def poke(heap: Words, handle: Unsigned, index: Unsigned | int, value: Unsigned) -> None:
    item = heap[handle + ITEMS] + 2 * index
    heap[item], heap[item + 1] = Unsigned(value >> WORD, WORD), Unsigned(value, WORD)


@outlined
def list_create(heap: Words) -> Unsigned:
    handle = allocate(heap, size_class(Unsigned(LIST_WORDS, WORD)))
    assert handle != 0, EXHAUSTED
    heap[handle + REFERENCES], heap[handle + SIZE], heap[handle + CAPACITY] = 1, 0, 0
    return handle


@runtime
def list_reserve(heap: Words, handle: Unsigned, size: Unsigned) -> bool:
    return size <= heap[handle + CAPACITY] or grow(heap, handle, size)


@shared
def grow(heap: Words, handle: Unsigned, size: Unsigned) -> bool:
    if size > heap.size:
        return False
    power = size_class(max(2 * size, Unsigned(LIST_WORDS, WORD)))
    block, old = allocate(heap, power), heap[handle + ITEMS]
    if block == 0:
        return False
    for word in range(2 * heap[handle + SIZE]):
        heap[block + word] = heap[old + word]
    free(heap, old, 2 * heap[handle + CAPACITY])
    heap[handle + ITEMS], heap[handle + CAPACITY] = block, Unsigned(1, WORD) << (power - 1)
    return True


@outlined
def list_resize(heap: Words, handle: Unsigned, size: Unsigned) -> bool:
    if not list_reserve(heap, handle, size):
        return False
    before = heap[handle + SIZE]
    for index in range(before, size):
        poke(heap, handle, index, box(Unsigned(0, WORD), TypeCode.NONE))
    heap[handle + SIZE] = size
    for index in range(size, before):
        release(heap, peek(heap, handle, index))
    return True


@runtime
def list_size(heap: Words, handle: Unsigned) -> Unsigned:
    return heap[handle + SIZE]


@runtime
def list_get(heap: Words, handle: Unsigned, index: Unsigned) -> Unsigned:
    assert index < heap[handle + SIZE], "list index out of range"
    value = peek(heap, handle, index)
    retain(heap, value)
    return value


@runtime
def list_set(heap: Words, handle: Unsigned, index: Unsigned, value: Unsigned) -> None:
    assert index < heap[handle + SIZE], "list index out of range"
    replaced = peek(heap, handle, index)
    retain(heap, value)
    poke(heap, handle, index, value)
    release(heap, replaced)


@runtime
def storage_offset(heap: Words, handle: Unsigned) -> Unsigned:
    """In bytes."""
    return 8 * heap[handle + ITEMS] if heap[handle + CAPACITY] != 0 else Unsigned(0, WORD)
