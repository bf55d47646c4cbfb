"""Specializes `pydm` functions for the types of their arguments.

It runs a function on types instead of values, and emits `arith`, `apfloat`, `memref` and `variant` ops as it
goes. Whatever is not a primitive here is a call into `rtl/`, which is specialized in the same way.
"""
