"""What a graph says of an effect: whether there can be one, and what to adjust for.

A pattern is a boolean matrix in which an edge that could point either way is true both ways, closed under Meek's
rules.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

import networkx as nx
import numpy as np

from pgmstudy.engine.cpdag import consistent_extension
from pgmstudy.limits import require_within

MOST_READINGS = 512


@dataclass(frozen=True)
class Reading:
    """The effect in those DAGs of a pattern that direct the edges that matter in one way."""

    has_path: bool
    is_null: bool  # by the graph alone, so there is nothing to estimate
    adjusted: tuple[int, ...] | None  # None if no measured variables will do
    arrows: frozenset[tuple[int, int]] = frozenset()  # the directions that were chosen


@dataclass(frozen=True)
class Adjuster:
    """`helpful` variables are adjusted for wherever that is valid and may help, other `measured` ones only in need.

    An edge that a `learned` graph lacks may only have been too weak to find, so its absence sets no effect to zero.
    """

    measured: Collection[int]
    helpful: Collection[int]
    learned: bool = False
    direct: bool = False

    def readings(self, pattern: np.ndarray, cause: int, outcome: int) -> list[Reading]:
        """One for each way in which the pattern's DAGs can differ on the effect (after Maathuis et al. 2009)."""
        centre = outcome if self.direct else cause
        matters = pattern[centre] & pattern[:, centre]
        if not self.direct:
            without_cause = pattern.copy()
            without_cause[cause] = False
            matters &= reached(without_cause.T, outcome)
        members = _members(pattern, centre, np.flatnonzero(matters).tolist())
        found = [self._reading(dag, cause, outcome, arrows) for dag, arrows in members]
        return found if any(each.has_path for each in found) else found[:1]

    def _reading(self, dag: np.ndarray, cause: int, outcome: int, arrows: frozenset[tuple[int, int]]) -> Reading:
        """Pearl's back-door rule, on the graph without the edges that carry the effect."""
        below, above = reached(dag, cause), reached(dag.T, outcome)
        has_path = bool(dag[cause, outcome] if self.direct else below[outcome])
        ancestors = reached(dag.T, cause)
        if not has_path and (not self.learned or ancestors[outcome]):
            return Reading(False, True, (), arrows)
        carriers = np.zeros_like(below) if self.direct else below & above
        carriers[[cause, outcome]] = False, True
        held = {cause, *(np.flatnonzero(dag[:, outcome] & below).tolist() if self.direct else ())}
        if not held <= set(self.measured):
            return Reading(has_path, False, None, arrows)
        back_doors = dag & (above | ancestors)
        back_doors[np.ix_(np.array(list(held)), carriers)] = False
        graph = nx.DiGraph(np.argwhere(back_doors).tolist())
        graph.add_nodes_from([*held, outcome])
        free = {node for node in graph if node in self.measured and not below[node]} - {outcome}
        # The carriers' parents give the least variance (Henckel et al. 2022). The cause's guard against a missed edge.
        wanted = dag[:, carriers].any(axis=1) | (dag[:, cause] & self.learned)
        included = {node for node in free if wanted[node] and node in self.helpful}
        found = nx.find_minimal_d_separator(graph, held, {outcome}, included=included, restricted=free)
        return Reading(has_path, False, None if found is None else tuple(sorted({*found, *held} - {cause})), arrows)


def deciding_edges(readings: list[Reading]) -> list[tuple[int, int]]:
    """Those that the readings direct differently, once each."""
    arrows = {arrow for reading in readings for arrow in reading.arrows}
    return sorted((a, b) for a, b in arrows if a < b and (b, a) in arrows)


def _members(
    pattern: np.ndarray, centre: int, loose: list[int]
) -> Iterator[tuple[np.ndarray, frozenset[tuple[int, int]]]]:
    """A DAG for each set of the `loose` neighbours that can be parents of `centre`, the rest being children."""
    # Parents that are not joined would make a collider that the pattern lacks.
    among = nx.from_numpy_array((pattern | pattern.T)[np.ix_(loose, loose)], nodelist=loose)
    choices: list[list[int]] = [[], *islice(nx.enumerate_all_cliques(among), MOST_READINGS)]
    require_within("The graph", len(choices), MOST_READINGS, "or more readings of this effect", "Direct more edges.")
    for chosen in choices:
        arrows = frozenset((node, centre) if node in chosen else (centre, node) for node in loose)
        directed = pattern.copy()
        for source, target in arrows:
            directed[target, source] = False
        if (dag := consistent_extension(directed)) is not None:
            yield dag, arrows


def reached(edges: np.ndarray, start: int) -> np.ndarray:
    """Which nodes a path from `start` leads to, `start` included."""
    seen = frontier = np.arange(len(edges)) == start
    while frontier.any():
        frontier = edges[frontier].any(axis=0) & ~seen
        seen = seen | frontier
    return seen
