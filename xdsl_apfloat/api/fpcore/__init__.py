"""FPCore as callable functions, and inputs for them."""
