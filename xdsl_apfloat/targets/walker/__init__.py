"""One walk over the IR, for every back end.

The walker knows what each op means. It takes memrefs, affine maps and structured control flow apart into
the few scalar steps of a `Writer`, so that the JIT and the interpreter cannot disagree about them.
"""
