"""Text in, IR out."""
