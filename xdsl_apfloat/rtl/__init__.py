"""The runtime library: arithmetic written in Python, and compiled into the programs that use it."""
