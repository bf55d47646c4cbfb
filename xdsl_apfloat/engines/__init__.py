"""The two ways to run IR: the JIT and the interpreter."""
