"""Imports ordinary Python, from a function object or a file, as the `pydm` dialect."""
