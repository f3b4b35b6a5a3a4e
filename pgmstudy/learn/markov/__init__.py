"""Markov networks from data."""
