import networkx as nx
import numpy as np
import pandas as pd
import pytest

from pgmstudy import PgmStudyError
from pgmstudy.infer import sample
from pgmstudy.learn import consensus_graph, edge_confidence, edge_posterior, resampling
from pgmstudy.models import sinus_network
from tests.scoring import agreeing_pair, experiment, tangled_table


def by_pair(table):
    return table.set_index(["source", "target"])


@pytest.mark.parametrize("method", ["order", "hill_climb", "pc", "chow_liu"])
def test_known_answer_a_lone_edge_has_no_direction(method):
    table = edge_confidence(agreeing_pair(), 30, method)
    assert table.to_numpy().tolist() == [["A", "B", 1, 0.5, 1], ["B", "A", 1, 0.5, 1]]
    assert list(table.columns) == ["source", "target", "adjacency", "direction", "reversible"]


def test_adjacency_is_the_chance_that_a_resample_has_the_edge():
    counts = np.array([31, 19, 19, 31])
    data = pd.DataFrame(np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], counts, axis=0))
    tables = np.random.default_rng(0).multinomial(100, counts / 100, 20_000).reshape(-1, 2, 2)
    expected = tables.sum(axis=1, keepdims=True) * tables.sum(axis=2, keepdims=True) / 100
    chance = ((tables * np.log(tables / expected)).sum(axis=(1, 2)) > np.log(100) / 2).mean()
    assert edge_confidence(data, 600, "hill_climb")["adjacency"][0] == pytest.approx(chance, abs=0.06)


def test_the_consensus_recovers_a_collider_from_either_kind_of_table():
    a, b, noise, more_noise = np.random.default_rng(0).random((4, 5000)) < [[0.4], [0.4], [0.1], [0.1]]
    data = pd.DataFrame({"A": a, "B": b, "C": (a | b) ^ noise, "D": (a | b) ^ noise ^ more_noise, "constant": 1})
    truth = {("A", "C"), ("B", "C"), ("C", "D")}
    for table in (edge_confidence(data, 20), edge_posterior(data)):
        graph = consensus_graph(table)
        assert set(graph.nodes) == set(data.columns)
        assert (graph.directed_edges, graph.undirected_edges) == (truth, set())
        assert set(consensus_graph(table, as_dag=True).edges) == truth


def test_experiments_and_knowledge_narrow_the_class():
    data = experiment()
    observed = data[data["set"].isna()].drop(columns="set")
    chain = [("A", "B"), ("B", "C")]
    assert by_pair(edge_confidence(observed, 20)).loc[chain, "direction"].tolist() == pytest.approx([0.5, 0.5], abs=0.1)
    assert (by_pair(edge_confidence(data, 20, interventions="set")).loc[chain, "direction"] > 0.9).all()
    assert (by_pair(edge_confidence(observed, 20, tiers=["A", ["B", "C"]])).loc[chain, "direction"] > 0.9).all()


def test_the_table_depends_on_the_seed_alone():
    data, calls = tangled_table([2, 3, 2, 3, 2], 150, seed=0), []
    table = edge_confidence(data, 12, progress=lambda *call: calls.append(call))
    pd.testing.assert_frame_equal(table, edge_confidence(data.iloc[:, ::-1], 12, n_jobs=2))
    assert not table.equals(edge_confidence(data, 12, seed=1))
    assert calls[-1][0] == calls[-1][1]


def test_the_consensus_leaves_the_weakest_edge_of_a_cycle_undirected():
    table = pd.DataFrame({"source": list("ABC"), "target": list("BCA"), "adjacency": [1, 0.9, 0.8], "direction": 1.0})
    graph = consensus_graph(table)
    assert (graph.directed_edges, graph.undirected_edges) == ({("A", "B"), ("B", "C")}, {("A", "C")})
    assert nx.is_directed_acyclic_graph(consensus_graph(table, as_dag=True))
    assert list(consensus_graph(table, 0.95).edges) == [("A", "B")]


def test_one_column_and_bad_input():
    assert list(consensus_graph(edge_confidence(agreeing_pair()[["A"]], 2)).nodes) == ["A"]
    with pytest.raises(PgmStudyError, match="n_resamples must be at least 1"):
        edge_confidence(agreeing_pair(), 0)
    with pytest.raises(PgmStudyError, match="table that edge_confidence"):
        consensus_graph(agreeing_pair())
    with pytest.raises(PgmStudyError, match="threshold"):
        consensus_graph(edge_posterior(agreeing_pair()), 50)


def test_resamples_of_a_narrow_table_are_searched_long_enough(monkeypatch):
    rows = sample(sinus_network(), 5000, seed=0)
    found = edge_confidence(rows, n_resamples=60).set_index(["source", "target"])["adjacency"]
    monkeypatch.setattr(resampling, "_SHARE_OF_EFFORT", 1)
    thorough = edge_confidence(rows, n_resamples=60).set_index(["source", "target"])["adjacency"]
    assert (found - thorough).abs().max() < 0.05
