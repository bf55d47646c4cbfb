"""The ops and attributes that xDSL lacks. Each module lists its own in `CLASSES`."""
