import math

import networkx as nx
import numpy as np
import pytest
from pgmpy.base import DAG, PDAG
from pgmpy.metrics import SHD

from pgmstudy import ModelError
from pgmstudy.evaluate.discovery import compare_structures
from pgmstudy.networks.patterns import cpdag_edges
from tests.dags import classes, colliders, digraph, random_dag, skeleton
from tests.oracles import markov, two_nodes

CHAIN, BACKWARDS, COLLIDER = [("A", "B"), ("B", "C")], [("C", "B"), ("B", "A")], [("A", "B"), ("C", "B")]


def test_known_distances():
    assert compare_structures(CHAIN, BACKWARDS).shd == 0
    assert compare_structures(DAG(CHAIN), DAG(BACKWARDS[::-1])).equivalent
    assert compare_structures(CHAIN, COLLIDER).shd == 2
    assert not compare_structures(CHAIN, COLLIDER).equivalent


def test_distances_and_shares_against_enumerated_classes():
    found = classes(4)
    rng = np.random.default_rng(0)
    for _ in range(150):
        members = [found[rng.integers(len(found))] for _ in range(2)]
        true, learned = (own[rng.integers(len(own))] for own in members)
        unions = [frozenset().union(*own) for own in members]
        result = compare_structures(digraph(true, 4), digraph(learned, 4))
        assert result.shd == len(skeleton(unions[0] ^ unions[1]))
        assert result.shd == sum(result.counts[status] for status in ("missing", "extra", "misoriented"))
        assert result.equivalent == (members[0] is members[1])
        for part, name in ((skeleton, "adjacency"), (colliders, "v_structure")):
            for graph, measure in ((learned, "precision"), (true, "recall")):
                expected = len(part(true) & part(learned)) / len(part(graph)) if part(graph) else math.nan
                assert getattr(result, f"{name}_{measure}") == pytest.approx(expected, nan_ok=True)


def test_agrees_with_pgmpy_where_every_direction_counts():
    true, learned = (DAG(digraph(random_dag(8, 0.5, seed), 8).edges) for seed in (1, 2))
    expected = SHD()(true_causal_graph=true, est_causal_graph=learned)
    assert compare_structures(true, learned, interventions=range(8)).shd == expected


def test_each_status():
    truth = [*COLLIDER, ("B", "D"), ("E", "F"), ("G", "H"), ("I", "J"), ("K", "J")]
    learned = [*COLLIDER, ("A", "D"), ("F", "E"), ("I", "J"), ("J", "K")]
    rows = {(row.source, row.target): row[3:] for row in compare_structures(truth, learned).edges.itertuples()}
    assert rows["A", "B"] == ("correct", "->", "->")
    assert rows["E", "F"] == ("undecidable", "--", "--")
    assert rows["G", "H"] == ("missing", "--", "")
    assert rows["A", "D"] == ("extra", "", "--")
    assert rows["K", "J"] == ("misoriented", "->", "--")


def test_a_pdag_is_completed_first():
    assert compare_structures(CHAIN, PDAG([("B", "C")], [("A", "B")])).shd == 0
    assert compare_structures([*COLLIDER, ("B", "D")], PDAG(COLLIDER, [])).counts["missing"] == 1


def test_a_pdag_that_no_dag_fits_is_compared_as_drawn():
    result = compare_structures(CHAIN, PDAG([], [("A", "B"), ("B", "C"), ("C", "D"), ("D", "A")]))
    assert result.shd == 2
    assert "No DAG fits the learned PDAG" in result.note
    assert math.isnan(result.parent_aid)


def test_undirected_graphs_are_compared_by_skeleton():
    field = markov({"A": [0, 1], "B": [0, 1]}, [(["A", "B"], [1, 2, 2, 1])])
    result = compare_structures(two_nodes(), field)
    assert (result.shd, result.equivalent, result.skeletons_only) == (0, True, True)
    assert "only the skeletons" in result.note
    assert list(result.edges["status"]) == ["correct"]
    collider = compare_structures(nx.Graph(CHAIN), COLLIDER)
    assert (collider.shd, collider.equivalent) == (0, False)


def test_interventions_make_directions_count():
    assert compare_structures(CHAIN, BACKWARDS, interventions=["B"]).shd == 2
    assert compare_structures(CHAIN, [("B", "A"), ("B", "C")], interventions="C").shd == 0
    assert compare_structures(CHAIN, BACKWARDS, interventions=[["A", "B", "C"]]).shd == 0
    assert compare_structures(CHAIN, PDAG([], CHAIN), interventions=["B"]).counts["misoriented"] == 2
    with pytest.raises(ModelError, match="Did you mean 'B'"):
        compare_structures(CHAIN, CHAIN, interventions=["b"])


def test_adjustment_distances():
    same = compare_structures(CHAIN, BACKWARDS)
    assert (same.parent_aid, same.ancestor_aid, same.oset_aid) == (0, 0, 0)
    # An empty graph denies the effects of A and C on B: two of the six ordered pairs.
    assert compare_structures(COLLIDER, []).ancestor_aid == pytest.approx(2 / 6)
    # A supergraph in the right order adjusts correctly, though it has an extra edge.
    fuller = compare_structures(CHAIN, [*CHAIN, ("A", "C")], interventions=list("ABC"))
    assert (fuller.shd, fuller.parent_aid, fuller.ancestor_aid) == (1, 0, 0)


def test_names_match_across_types_and_typos_are_refused():
    assert compare_structures([("0", "1")], [(1, 0)]).shd == 0
    assert "does not mention 'C'" in compare_structures(DAG(CHAIN), DAG(CHAIN[:1])).note
    with pytest.raises(ModelError, match="Did you mean 'Smoker'"):
        compare_structures(DAG([("Smoker", "B")]), [("Smokr", "B")])
    with pytest.raises(ModelError, match="Did you mean 'A'"):
        compare_structures(CHAIN, [("a", "B")])
    with pytest.raises(ModelError, match="cycle"):
        compare_structures(CHAIN, [*CHAIN, ("C", "A")])


def test_empty_graphs_and_display():
    assert compare_structures([], []).equivalent
    page = compare_structures([("<script>", "B")], [])._repr_html_()
    assert "SHD 1: 1 missing" in page
    assert "<script>" not in page


def test_cpdag_edges():
    assert cpdag_edges([("F", "E"), *COLLIDER]) == [("A", "B", True), ("C", "B", True), ("E", "F", False)]
    assert cpdag_edges(nx.Graph([("B", "A")])) == [("A", "B", False)]
