"""`apfloat build`: programs as native libraries."""
