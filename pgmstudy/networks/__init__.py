"""pgmpy objects to arrays and back, and model files."""
