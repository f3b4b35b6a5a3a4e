import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from pgmstudy import PgmStudyError
from pgmstudy.learn import learn_structure
from pgmstudy.learn.search import METHODS
from tests.scoring import dag_scores, experiment, tangled_table


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(8))
def test_every_method_obeys_the_knowledge(method, seed):
    rng = np.random.default_rng(seed)
    data = tangled_table([2, 3, 2, 3, 2, 2, 3], 400, seed, noise=0.2)
    data = data.mask(rng.random(data.shape) < 0.1 * (seed % 4 == 0))
    order = rng.permutation(7).tolist()
    required = {(order[rng.integers(place)], order[place]) for place in rng.choice(range(1, 7), 3, replace=False)}
    forbidden = {pair for pair in itertools.permutations(range(7), 2) if rng.random() < 0.2} - required
    tiers, limit = [order[:2], order[4:]] if seed % 2 else None, 1 + seed % 3
    graph = learn_structure(
        data, method, target=0, required=required, forbidden=forbidden, tiers=tiers, max_parents=limit
    )
    assert nx.is_directed_acyclic_graph(graph)
    assert required <= set(graph.edges)
    assert not forbidden & set(graph.edges)
    assert not (tiers and set(itertools.product(tiers[1], tiers[0])) & set(graph.edges))
    assert max(degree for _, degree in graph.in_degree) <= limit


@pytest.mark.parametrize("seed", range(6))
def test_order_finds_the_best_graph_that_the_knowledge_allows(seed):
    data = tangled_table([2, 3, 2, 3], 300, seed, noise=0.3)
    scores = {
        edges: score
        for edges, score in dag_scores(data, "bic").items()
        if (0, 1) in edges and not edges & {(2, 1), (3, 0), (3, 2)}
    }
    graph = learn_structure(data, score="bic", required=[(0, 1)], forbidden=nx.DiGraph([(2, 1)]), tiers=[[0, 2], 3])
    assert scores[frozenset(graph.edges)] == pytest.approx(max(scores.values()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("A", "B"), ("B", "A")]}, "cycle"),
        ({"required": [("A", "A")]}, "cycle"),
        ({"required": ("A", "B")}, "An edge is a pair"),
        ({"forbidden": [("A", "b")]}, "forbidden edge.*Did you mean 'B'"),
        ({"required": [("A", "B")], "forbidden": [("A", "B")]}, "A -> B is required"),
        ({"required": [("A", "B")], "tiers": ["B", "A"]}, "against the tiers"),
        ({"required": [("A", "C"), ("B", "C")], "max_parents": 1}, "2 required parents"),
        ({"required": [("A", "C"), ("B", "C")], "method": "chow_liu"}, "several required parents"),
        ({"tiers": [["A"], ["A", "B"]]}, "one tier only"),
        ({"tiers": "AB"}, "list of lists"),
        ({"interventions": "Set"}, "Did you mean 'set'"),
        ({"interventions": "A"}, "holds '(True|False)', which is not a column"),
        ({"interventions": "set", "method": "pc"}, "cannot use interventions"),
    ],
)
def test_contradictions_are_refused(options, message):
    with pytest.raises(PgmStudyError, match=message):
        learn_structure(experiment(20), **options)


def test_too_many_columns_are_refused():
    with pytest.raises(PgmStudyError, match="limit is 5,000"):
        learn_structure(pd.DataFrame(np.zeros((1, 5001), int)))


@pytest.mark.parametrize(
    ("observed", "changed"),
    [(None, "B"), ("", " B "), ("None", "B;B"), (0, 2), (np.nan, 2.0), ("0", "2"), ([], ["B"])],
)
def test_an_experiment_directs_a_chain_however_it_is_written(observed, changed):
    data = experiment()
    data["set"] = [observed if pd.isna(cell) else changed for cell in data["set"]]
    for seed in range(3):
        graph = learn_structure(data, seed=seed, interventions="set")
        assert (list(graph.nodes), set(graph.edges)) == (list("ABC"), {("A", "B"), ("B", "C")})


def test_an_experiment_with_missing_cells():
    data = experiment()
    data[list("ABC")] = data[list("ABC")].astype(object).mask(np.random.default_rng(0).random((3000, 3)) < 0.15)
    assert set(learn_structure(data, interventions="set").edges) == {("A", "B"), ("B", "C")}
