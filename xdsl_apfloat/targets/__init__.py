"""IR in, text out."""
