"""`ap.explain`: runs a kernel beside a wider shadow, and finds the lines that lose accuracy."""
