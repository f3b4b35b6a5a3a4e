"""Graphs without probabilities, from files as people type them and as other tools write them."""

from pgmstudy.io.graphs.knowledge import load_knowledge as load_knowledge
from pgmstudy.io.graphs.knowledge import save_knowledge as save_knowledge
from pgmstudy.io.graphs.loading import load_structure as load_structure
from pgmstudy.io.graphs.saving import save_structure as save_structure
