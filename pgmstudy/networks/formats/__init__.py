"""One reader and writer for each model file format."""
