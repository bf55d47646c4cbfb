"""Rewrites that stay at one level."""
