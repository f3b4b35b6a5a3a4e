"""A regression with a correction by boosted trees, for a variable of any kind."""
