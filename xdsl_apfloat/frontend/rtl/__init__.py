"""Compiles the statically typed Python of the runtime library to `arith`, `math`, `scf` and `func`.

It is a partial evaluator. A value is an ordinary Python object, known at compile time, or a `Runtime`
scalar, or a tuple of both. Whatever touches only the first kind is simply run; the rest is emitted.
"""
