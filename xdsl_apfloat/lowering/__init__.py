"""Rewrites down to upstream dialects, and the linker of the runtime library."""
