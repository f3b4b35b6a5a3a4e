"""Knowledge discovery: how far a learned graph is from the true one."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from html import escape

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.engine.cpdag import v_structures
from pgmstudy.errors import ModelError, listing, suggestion
from pgmstudy.networks.graphs import Structure
from pgmstudy.networks.patterns import Interventions, MixedGraph, as_mixed
from pgmstudy.tables.states import sort_key

STATUSES = ("correct", "undecidable", "misoriented", "missing", "extra")


@dataclass(frozen=True, eq=False)
class StructureComparison:
    """Two graphs compared as equivalence classes: the result of `compare_structures`.

    A precision or recall with nothing to count is NaN. The adjustment distances `parent_aid`, `ancestor_aid` and
    `oset_aid` run from 0 to 1 and are computed by gadjid when first read. They count it as wrong to call an effect
    identifiable when it is not, or the reverse. They are NaN if a graph is undirected, or is a PDAG that no DAG fits.

    Attributes:
        shd: The structural Hamming distance: the number of missing, extra and misoriented edges.
        equivalent: Whether the graphs state the same independences, and respond alike to any interventions given.
        adjacency_precision: The share of the learned edges that join a truly adjacent pair, whatever their direction.
        adjacency_recall: The share of the true edges that were found, whatever their direction.
        v_structure_precision: The share of the learned v-structures that are true. One is a triple A → C ← B in which
            A and B are not adjacent.
        v_structure_recall: The share of the true v-structures that were found.
        skeletons_only: Whether directions were ignored, because one of the graphs is undirected.
        note: Why something other than two CPDAGs was compared, and any variables that only one graph mentions.
    """

    shd: int
    equivalent: bool
    adjacency_precision: float
    adjacency_recall: float
    v_structure_precision: float
    v_structure_recall: float
    skeletons_only: bool
    note: str
    _truth_as_given: MixedGraph = field(repr=False)
    _truth: MixedGraph = field(repr=False)
    _learned: MixedGraph = field(repr=False)
    _both_are_classes: bool = field(repr=False)

    @cached_property
    def edges(self) -> pd.DataFrame:
        """A row for each pair that either graph joins.

        `source` and `target` follow the true graph where they can. `truth` and `learned` give the edge in each CPDAG:
        `->`, `<-`, `--` (undirected) or empty (absent). `status` is one of:

        - "correct": directed the same way in both, or present in both if only skeletons are compared.
        - "undecidable": undirected in both. The edge was found, and such data cannot direct it.
        - "misoriented": in both, but reversed, or directed in only one of them.
        - "missing": only in the true graph.
        - "extra": only in the learned graph.
        """
        names, truth, learned = self._truth.names, self._truth.adjacency, self._learned.adjacency
        rows = []
        for a, b in np.argwhere(np.triu(truth | truth.T | learned | learned.T)).tolist():
            leading = self._truth_as_given.adjacency if truth[a, b] or truth[b, a] else learned
            source, target = (a, b) if leading[a, b] else (b, a)
            marks = _mark(truth, source, target), _mark(learned, source, target)
            rows.append((names[source], names[target], _status(*marks, self.skeletons_only), *marks))
        return pd.DataFrame(rows, columns=["source", "target", "status", "truth", "learned"])

    @property
    def counts(self) -> dict[str, int]:
        """The number of edges of each status."""
        return {status: int((self.edges["status"] == status).sum()) for status in STATUSES}

    @cached_property
    def parent_aid(self) -> float:
        """The share of ordered pairs whose causal effect goes wrong when adjusting for the learned parents."""
        return self._adjustment_distance("parent_aid")

    @cached_property
    def ancestor_aid(self) -> float:
        """Like `parent_aid`, adjusting for ancestors: zero for any graph that has the causal order right."""
        return self._adjustment_distance("ancestor_aid")

    @cached_property
    def oset_aid(self) -> float:
        """Like `parent_aid`, with the statistically optimal adjustment set."""
        return self._adjustment_distance("oset_aid")

    def _adjustment_distance(self, name: str) -> float:
        import gadjid

        if not self._both_are_classes or len(self._truth.names) < 2:
            return math.nan
        # gadjid codes a directed edge as 1 and an undirected one as 2.
        coded = [g.adjacency.astype(np.int8) + (g.adjacency & g.adjacency.T) for g in (self._truth, self._learned)]
        return float(getattr(gadjid, name)(*coded, edge_direction="from row to column")[0])

    def __str__(self) -> str:
        counts = ", ".join(f"{number} {status}" for status, number in self.counts.items() if number) or "no edges"
        return f"SHD {self.shd}{' (equivalent)' if self.equivalent else ''}: {counts}. {self.note}".rstrip()

    def _repr_html_(self) -> str:
        return f"<p>{escape(str(self))}</p>{self.edges.to_html(index=False, max_rows=60)}"


def compare_structures(
    truth: Structure, learned: Structure, *, interventions: Interventions = ()
) -> StructureComparison:
    """Score a learned graph against the true one by their CPDAGs, so that equivalent graphs are at distance 0.

    If either graph is undirected, only the skeletons are compared. A PDAG is completed to the CPDAG of the DAGs that
    fit it. One that no DAG fits, as PC can return, is compared as it is drawn.

    Args:
        truth: A DAG, a PDAG, a Bayesian or Markov network, or a list of edges. It may leave out isolated variables.
        learned: The graph to score, in any of those forms.
        interventions: For each experiment behind the learned graph, the variable that it set, or a list of those that
            it set together. These make more directions count. Naming every variable compares the DAGs themselves,
            which also credits an arrow that the data could not have settled.

    Returns:
        The distance, the precisions and recalls, and the status of each edge.

    Raises:
        ModelError: If each graph has a variable that the other lacks, which is taken for a typo. Two lists of edges
            are refused only if names differ in nothing but case or surrounding spaces.

    Examples:
        >>> chain = [("A", "B"), ("B", "C")]
        >>> compare_structures(chain, [("C", "B"), ("B", "A")]).equivalent
        True
        >>> print(compare_structures(chain, [("A", "B"), ("C", "B")]))
        SHD 2: 2 misoriented.
    """
    given = as_mixed(truth), as_mixed(learned)
    names, notes = _joint_names(*given, listed=not isinstance(truth, nx.Graph) and not isinstance(learned, nx.Graph))
    graphs = [graph.over(names) for graph in given]
    skeletons_only = any(graph.skeleton for graph in graphs)
    interventions = [interventions] if isinstance(interventions, str) else list(interventions)
    classes = [graph.essential(interventions) for graph in graphs]
    if skeletons_only:
        notes.append("An undirected graph has no directions to compare, so only the skeletons were compared.")
        true, found = (graph.undirected() for graph in graphs)
    else:
        true, found = (essential or graph for essential, graph in zip(classes, graphs, strict=True))
        for side, essential in zip(("true", "learned"), classes, strict=True):
            if essential is None:
                notes.append(f"No DAG fits the {side} PDAG, so its edges were compared as they are drawn.")

    differs = true.adjacency != found.adjacency
    shd = int((differs | differs.T).sum()) // 2
    true_pairs, found_pairs = (graph.undirected().adjacency for graph in (true, found))
    shared_pairs = int((true_pairs & found_pairs).sum())
    true_colliders, found_colliders = v_structures(true.adjacency), v_structures(found.adjacency)
    shared_colliders = len(true_colliders & found_colliders)
    return StructureComparison(
        shd=shd,
        equivalent=shd == 0 and not (skeletons_only and any(_needs_directions(graph) for graph in graphs)),
        adjacency_precision=_share(shared_pairs, int(found_pairs.sum())),
        adjacency_recall=_share(shared_pairs, int(true_pairs.sum())),
        v_structure_precision=_share(shared_colliders, len(found_colliders)),
        v_structure_recall=_share(shared_colliders, len(true_colliders)),
        skeletons_only=skeletons_only,
        note=" ".join(notes),
        _truth_as_given=graphs[0],
        _truth=true,
        _learned=found,
        _both_are_classes=all(essential is not None for essential in classes),
    )


def _joint_names(truth: MixedGraph, learned: MixedGraph, listed: bool) -> tuple[list[Hashable], list[str]]:
    """The variables of both. A graph made from edges lacks the isolated ones, but strays on both sides are typos."""
    true, found = ({str(name): name for name in graph.names} for graph in (truth, learned))
    only_true, only_found = [name for name in true if name not in found], [name for name in found if name not in true]
    spellings = {name.strip().casefold() for name in only_true}
    respelled = [name for name in only_found if name.strip().casefold() in spellings]
    if respelled or (only_true and only_found and not listed):
        raise ModelError(
            f"The two graphs must be over the same variables, but only the learned one has {listing(only_found)} and "
            f"only the true one has {listing(only_true)}. {suggestion((respelled or only_found)[0], only_true)}"
        )
    notes = [
        f"The {side} graph does not mention {listing(absent)}, taken there to have no edges."
        for side, absent in (("true", only_found), ("learned", only_true))
        if absent and not listed
    ]
    return sorted((found | true).values(), key=sort_key), notes


def _needs_directions(graph: MixedGraph) -> bool:
    """Whether a graph states independences that its skeleton, as a Markov network, does not."""
    return not graph.skeleton and (graph.member() is None or bool(v_structures(graph.adjacency)))


def _mark(adjacency: np.ndarray, source: int, target: int) -> str:
    return ("", "->", "<-", "--")[int(adjacency[source, target]) + 2 * int(adjacency[target, source])]


def _status(true: str, found: str, skeletons_only: bool) -> str:
    if not found:
        return "missing"
    if not true:
        return "extra"
    if true != found:
        return "misoriented"
    return "undecidable" if true == "--" and not skeletons_only else "correct"


def _share(part: int, whole: int) -> float:
    return part / whole if whole else math.nan
