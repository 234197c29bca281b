"""From pixels to labels: colour classes, superpixels and regions."""
