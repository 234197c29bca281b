"""From a picture's pixels to its palette."""
