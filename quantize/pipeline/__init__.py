"""The stages in order: survey the pixels, choose a palette, map the pixels to it."""
