"""From results to the bytes of picture files."""
