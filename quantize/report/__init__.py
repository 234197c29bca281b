"""The HTML page that compares settings for one picture."""
