"""Searches over graphs, which see data only through a scorer."""
