"""`ap.sweep`: the error of a kernel in each of many formats."""
