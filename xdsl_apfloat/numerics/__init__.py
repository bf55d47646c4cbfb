"""The specification: formats, rounding, and the exact meaning of every op."""
