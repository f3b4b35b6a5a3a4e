import itertools
import os
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG
from pgmpy.causal_discovery import HillClimbSearch
from sklearn.metrics import mutual_info_score

from pgmstudy import PgmStudyError, load_network
from pgmstudy.datasets import load_density
from pgmstudy.engine.discrete.structure import optimise
from pgmstudy.evaluate import compare_structures, log_likelihood
from pgmstudy.infer import sample
from pgmstudy.learn import fit_parameters, learn_structure
from pgmstudy.learn.search import METHODS, SCORES
from tests.dags import skeleton
from tests.scoring import dag_scores, graph_score, tangled_table


@pytest.fixture(scope="module")
def alarm():
    model = load_network("alarm")
    return model, sample(model, 5000, seed=1)


def with_gaps(data, share, seed=99):
    return data.mask(np.random.default_rng(seed).random(data.shape) < share)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("seed", range(4))
def test_order_finds_the_best_of_all_graphs(score, seed):
    data = tangled_table([2, 3, 2, 3], 300, seed)
    scores = dag_scores(data, score)
    assert scores[frozenset(learn_structure(data, score=score).edges)] == pytest.approx(max(scores.values()))


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("method", ["hill_climb", "order"])
def test_no_single_change_improves_the_result(method, score):
    data = tangled_table([2, 3, 2, 3, 4, 2], 300, seed=5, noise=0.3)
    edges = set(learn_structure(data, method, score).edges)
    reached = graph_score(data, edges, score)
    for a, b in itertools.permutations(range(6), 2):
        changed = edges - {(a, b)} if (a, b) in edges else edges - {(b, a)} | {(a, b)}
        if nx.is_directed_acyclic_graph(nx.DiGraph(list(changed))):
            assert graph_score(data, changed, score) <= reached + 1e-4


def test_hill_climbing_agrees_with_pgmpy_on_an_easy_table():
    data = sample(load_network("earthquake"), 5000, seed=0)
    peer = HillClimbSearch(scoring_method="bic-d", return_type="dag", show_progress=False).fit(data).causal_graph_
    best = max(graph_score(data, learn_structure(data, "hill_climb", seed=seed).edges) for seed in range(8))
    assert graph_score(data, learn_structure(data).edges) >= best >= graph_score(data, peer.edges) - 1e-6


def test_order_comes_close_to_alarm_where_hill_climbing_does_not(alarm):
    truth, data = alarm
    order, greedy = learn_structure(data), learn_structure(data, "hill_climb")
    assert compare_structures(truth, order).shd <= 10 < compare_structures(truth, greedy).shd
    assert graph_score(data, order.edges) >= max(graph_score(data, truth.edges), graph_score(data, greedy.edges))


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_a_long_table_is_searched_from_a_pilot_sample(monkeypatch, gaps):
    monkeypatch.setattr(optimise, "PILOT_ROWS", 4000)
    truth = load_network("sachs")
    assert compare_structures(truth, learn_structure(with_gaps(sample(truth, 12_000), gaps))).shd <= 1


def test_trees_are_the_maximum_spanning_trees_of_mutual_information():
    data = tangled_table([2, 3, 4, 2, 40, 3, 2], 400, seed=6)

    def spanning(columns, information):
        weighted = [(a, b, {"weight": information(a, b)}) for a, b in itertools.combinations(columns, 2)]
        return skeleton(nx.maximum_spanning_tree(nx.Graph(weighted)).edges)

    tree = learn_structure(data, "chow_liu")
    assert nx.is_arborescence(tree)
    assert skeleton(tree.edges) == spanning(range(7), lambda a, b: mutual_info_score(data[a], data[b]))
    parts = [part for _, part in data.groupby(0, observed=True)]
    expected = spanning(range(1, 7), lambda a, b: sum(len(p) * mutual_info_score(p[a], p[b]) for p in parts))
    tan, from_target = learn_structure(data, "tan", target=0), {(0, feature) for feature in range(1, 7)}
    assert from_target <= set(tan.edges)
    assert skeleton(set(tan.edges) - from_target) == expected
    assert set(learn_structure(data, "naive_bayes", target=0).edges) == from_target
    assert not learn_structure(data, "independent").edges


@pytest.mark.parametrize(("name", "expected"), [("nltcs", -6.759), ("plants", -16.524)])
def test_chow_liu_gives_the_reference_figures(public_data, name, expected):
    train, _, test = load_density(name)
    model = fit_parameters(learn_structure(train, "chow_liu"), train)
    assert log_likelihood(model, test).value == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("method", ["order", "hill_climb", "pc", "chow_liu"])
def test_a_chain_is_found_though_hardly_a_row_is_complete(method):
    rng = np.random.default_rng(0)
    data = with_gaps(pd.DataFrame(np.cumsum(rng.random((3000, 12)) < 0.2, axis=1) % 2), 0.3)
    found, chain = skeleton(learn_structure(data, method).edges), skeleton(itertools.pairwise(range(12)))
    assert len(data.dropna()) < 60
    assert chain <= found
    assert len(found - chain) <= 2


def test_gaps_that_depend_on_another_column_make_no_edge():
    data = pd.DataFrame(np.random.default_rng(0).integers(2, size=(2000, 2)), columns=["A", "B"])
    data["B"] = data["B"].mask((data["A"] == 1) & (np.arange(2000) % 2 == 0))
    assert not learn_structure(data).edges


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_the_order_of_the_columns_does_not_matter(alarm, method, gaps):
    data = with_gaps(alarm[1].iloc[:400, :15], gaps)
    shuffled, options = data.sample(frac=1, axis=1, random_state=0), {"seed": 3, "target": data.columns[0]}
    graph = learn_structure(shuffled, method, **options)
    assert set(graph.edges) == set(learn_structure(data, method, **options).edges)
    assert list(graph.nodes) == list(shuffled.columns)


def test_the_hash_seed_does_not_matter():
    script = """
from pgmstudy import load_network
from pgmstudy.infer import sample
from pgmstudy.learn import edge_confidence, learn_structure
data = sample(load_network("child"), 300)
print([list(learn_structure(data, method).edges) for method in ("order", "hill_climb", "pc", "chow_liu")])
print(edge_confidence(data, 5).to_csv())
"""
    environments = [{**os.environ, "PYTHONHASHSEED": seed} for seed in "12"]
    first, second = (subprocess.check_output([sys.executable, "-c", script], env=each) for each in environments)
    assert first == second


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame({"y": ["a", "b"]}),
        pd.DataFrame({"y": ["a"], "x": [1], ("a", "tuple"): [True]}),
        pd.DataFrame({"y": list("abab"), "constant": 1, "<b>": ["u", None, "v", None], 3: [0, 1, 0, 1]}),
        pd.DataFrame({"y": list("abab"), "unseen": pd.Categorical([None] * 4, ["u", "v"])}),
    ],
)
def test_odd_tables_give_a_dag_of_every_column(method, data):
    graph = learn_structure(data, method, target="y")
    assert isinstance(graph, DAG)
    assert list(graph.nodes) == list(data.columns)
    assert nx.is_directed_acyclic_graph(graph)


@pytest.mark.parametrize("method", ["order", "hill_climb", "pc", "tan"])
@pytest.mark.parametrize("score", ["bdeu", "k2"])
def test_tables_stay_small_among_many_state_columns(method, score):
    data = tangled_table([300, 300, 300, 20, 20, 2, 2, 2], 600, seed=0, noise=0.02)
    graph = learn_structure(data, method, score, target=0)
    sizes = [np.prod([len(data[name].cat.categories) for name in (child, *graph.pred[child])]) for child in graph]
    assert max(sizes) <= (2**20 if method == "tan" else 4096)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "hillclimb"}, "Did you mean 'hill_climb'"),
        ({"score": "BDeu"}, "Did you mean 'bdeu'"),
        ({"method": "tan"}, "needs target="),
        ({"method": "tan", "target": "hr"}, "Did you mean 'HR'"),
        ({"max_parents": -1}, "at least 0"),
        ({"max_parents": 1.5}, "whole number"),
        ({"seed": -1}, "seed must be at least 0"),
        ({"effort": 0}, "positive"),
        ({"equivalent_sample_size": float("nan")}, "positive"),
        ({"significance_level": 5}, "between 0 and 1"),
    ],
)
def test_bad_settings_are_refused(alarm, options, message):
    with pytest.raises(PgmStudyError, match=message):
        learn_structure(alarm[1], **options)
