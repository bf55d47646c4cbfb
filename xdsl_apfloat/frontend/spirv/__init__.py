"""Reads SPIR-V assembly. The exporter shares its instructions, its tables and its rules for signatures."""
