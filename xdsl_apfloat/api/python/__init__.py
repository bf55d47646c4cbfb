"""Calls compiled Python: how arguments go in, and how results and exceptions come out."""
