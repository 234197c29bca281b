"""Colours: packed pixels, the working spaces, and colours as people type them."""
