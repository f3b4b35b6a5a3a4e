"""From a table to a saved report."""
