"""The interpreter's back end, which writes Python, and what that Python calls."""
