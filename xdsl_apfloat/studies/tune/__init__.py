"""`ap.tune`: the fewest bits that meet a tolerance."""
