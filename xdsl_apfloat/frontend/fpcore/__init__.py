"""FPCore, the format of FPBench. A core becomes a Python function, with the positions of its own file."""
