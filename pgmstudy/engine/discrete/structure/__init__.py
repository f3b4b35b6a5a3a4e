"""Graphs from tables of states: their scorer and test, trees, missing cells, and the posterior."""
