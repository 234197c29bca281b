"""Palette files: lists of colours, with or without names, as other programs keep them."""
