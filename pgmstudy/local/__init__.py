"""Local models: a variable's distribution given its parents. Each is one file, and one line in `registry`."""
