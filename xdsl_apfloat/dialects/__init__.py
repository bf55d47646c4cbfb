"""Our types and ops."""
