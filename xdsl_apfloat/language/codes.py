"""The numbers by which compiled Python names types and exceptions. They are part of the ABI."""

from enum import IntEnum


class TypeCode(IntEnum):
    NONE = 1
    TUPLE = 2
    LIST = 3
    BOOL = 8
    INT = 9
    FLOAT = 10


STATUSES: dict[type[Exception], int] = {
    StopIteration: -1,
    RuntimeError: -3,
    ValueError: -4,
    NotImplementedError: -5,
    KeyError: -6,
    IndexError: -7,
    AttributeError: -8,
    TypeError: -9,
    UnboundLocalError: -10,
    ZeroDivisionError: -11,
    OverflowError: -12,
    AssertionError: -13,
    RecursionError: -14,
    MemoryError: -15,
    ArithmeticError: -16,
    LookupError: -17,
    FloatingPointError: -18,
    NameError: -19,
    Exception: -20,
}
"""What a function returns before its value when it raises. 0 is success."""

EXCEPTIONS = {exception.__name__: exception for exception in STATUSES}
