"""The elementary functions, correctly rounded. docs/elementary.md gives the tiers and their error bounds."""
