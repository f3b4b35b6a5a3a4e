"""Model files in each format."""
