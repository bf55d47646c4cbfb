"""Native libraries: a C header, and the LLVM IR of the functions that it declares."""
