"""Graphs without probabilities, from files as people type them and as other tools write them."""

from pgmstudy.io.graphs.loading import load_structure as load_structure
