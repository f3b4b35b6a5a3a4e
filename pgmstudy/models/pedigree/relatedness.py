"""Kinship and inbreeding coefficients of an autosomal locus, with unrelated founders."""

import networkx as nx
import numpy as np

from pgmstudy.limits import require_within
from pgmstudy.models.pedigree.lineage import Lineage

MAX_KINSHIP_PEOPLE = 10_000  # their matrix takes 0.8 GB


def kinship_matrix(lineage: Lineage) -> np.ndarray:
    """The chance, for each pair, that an allele drawn from one is a copy by descent of one drawn from the other."""
    n = len(lineage.father)
    require_within("The kinship matrix", n, MAX_KINSHIP_PEOPLE, "people", "Select one family, or a smaller one.")
    kinship = np.zeros((n + 1, n + 1))  # the last row and column are nobody's, and stay zero
    lineage = lineage.through_first_twins()
    for people in lineage.generations():
        father, mother = lineage.father[people], lineage.mother[people]
        for person, his, hers in zip(people, father, mother, strict=True):
            kinship[person] = kinship[:, person] = (kinship[his] + kinship[hers]) / 2
        kinship[people, people] = (1 + kinship[father, mother]) / 2
    later = np.flatnonzero(lineage.is_later_twin)
    kinship[later] = kinship[lineage.first_twin[later]]
    kinship[:, later] = kinship[:, lineage.first_twin[later]]
    return kinship[:n, :n]


def inbreeding_coefficients(lineage: Lineage) -> np.ndarray:
    """The kinship of each person's parents."""
    lineage = lineage.through_first_twins()
    couples = lineage.couples()
    graph = nx.Graph((couple, person) for couple, children in couples.items() for person in (*couple, *children))
    coefficients = np.zeros(len(lineage.father))
    # Every path that relates two parents closes a loop, so only the loops need a matrix, however large the family.
    for part in nx.connected_components(nx.k_core(graph, 2)):
        looped = [node for node in part if isinstance(node, tuple)]
        members = sorted({parent for couple in looped for parent in couple})
        kinship = kinship_matrix(lineage.among(np.array(members)))
        for couple in looped:
            coefficients[couples[couple]] = kinship[tuple(np.searchsorted(members, couple))]
    return coefficients
