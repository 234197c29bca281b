"""Patterns of entries that, from a distance, look like the colours between them."""
