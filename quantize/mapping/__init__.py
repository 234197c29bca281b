"""From pixels to indices into a palette."""
