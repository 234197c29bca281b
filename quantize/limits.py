"""How many colours a palette can have."""

MAX_COLORS = 4096
MAX_INDEXED = 256  # in a file that stores indices
