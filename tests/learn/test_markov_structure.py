import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from pgmstudy.errors import PgmStudyError
from pgmstudy.learn.markov import lasso
from pgmstudy.learn.markov.lasso import LassoFit, Regression
from pgmstudy.learn.markov.structure import learn_markov_structure
from pgmstudy.learn.markov.weights import contrasts
from tests.oracles import joint, markov, rows_with_gaps

EDGES = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "a"), ("d", "e")]


def edge_set(edges):
    return {frozenset(edge) for edge in edges}


def ring_rows(n_states, n, seed=0, missing=0.0):
    """A ring with a tail, and the loose column f. The pair tables favour a shuffle, so no linear fit would see them."""
    rng = np.random.default_rng(seed)
    factors = [(edge, 1 + 2.5 * rng.permutation(np.eye(n_states))) for edge in EDGES] + [(["f"], np.ones(n_states))]
    return rows_with_gaps(joint(markov(dict.fromkeys("abcdef", "uvwx"[:n_states]), factors)), n, seed, missing)


@pytest.mark.parametrize("rule", ["or", "and"])
@pytest.mark.parametrize("n_states", [2, 3, 4])
def test_recovers_the_graph(n_states, rule):
    graph = learn_markov_structure(ring_rows(n_states, 2000), rule=rule)
    assert list(graph) == list("abcdef")
    assert edge_set(graph.edges) == edge_set(EDGES)


def test_gaps_in_the_middle_of_a_chain_do_not_link_its_ends():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(np.cumsum(rng.random((3000, 4)) < [0.5, 0.15, 0.15, 0.15], axis=1) % 2)
    graph = learn_markov_structure(data.mask(rng.random(data.shape) < 0.25))
    assert sorted(graph.edges) == [(0, 1), (1, 2), (2, 3)]


def test_many_states():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(np.cumsum(rng.integers(0, [9, 3, 3, 9], (3000, 4)), axis=1) % 9)
    assert sorted(learn_markov_structure(data).edges) == [(0, 1), (1, 2)]


def test_noise_gets_almost_no_edges_whatever_the_workers():
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (500, 40)))
    data[39] = data[0]
    graph = learn_markov_structure(data)
    assert graph.has_edge(0, 39)
    assert len(graph.edges) <= 5  # of 780 pairs
    assert nx.utils.graphs_equal(graph, learn_markov_structure(data[::-1], n_jobs=2))


def test_penalty_is_the_correlation_at_which_an_edge_enters():
    data = pd.DataFrame([(0, 0)] * 60 + [(0, 1)] * 10 + [(1, 0)] * 10 + [(1, 1)] * 20)
    correlation = data[0].corr(data[1])
    assert len(learn_markov_structure(data, penalty=correlation + 0.01).edges) == 0
    assert len(learn_markov_structure(data, penalty=correlation - 0.01, rule="and").edges) == 1


@pytest.mark.parametrize("penalty", [0.3, 0.05, 0.015])
def test_binary_neighbourhoods_match_scikit_learn(penalty):
    data = ring_rows(2, 800).eq("u").astype(int)
    standard, chosen = (data - data.mean()) / data.std(ddof=0), set()
    for name in data:
        strength = penalty * len(data) * data[name].std(ddof=0)
        peer = LogisticRegression(C=1 / strength, l1_ratio=1, solver="saga", tol=1e-7, max_iter=2000, random_state=0)
        peer.set_params(**({} if peer.penalty == "deprecated" else {"penalty": "l1"}))
        others = standard.drop(columns=name)
        chosen |= {(name, other) for other in others.columns[peer.fit(others, data[name]).coef_[0] != 0]}
    assert edge_set(learn_markov_structure(data, penalty=penalty).edges) == edge_set(chosen)


@pytest.mark.parametrize("narrow", [0, 100])
def test_group_lasso_meets_its_optimality_conditions(monkeypatch, narrow):
    monkeypatch.setattr(lasso, "_NARROW", narrow)
    codes = np.column_stack([pd.factorize(column)[0] for _, column in ring_rows(3, 3000).items()])
    features = [np.pad(contrasts(np.bincount(column) / 3000), [(0, 1), (0, 0)]) for column in codes.T]
    regression = Regression(codes, np.ones(3000), features, 0, [1, 2, 3, 4, 5])
    fit = regression.solve(LassoFit(np.zeros(3), {}, 0.0), 100.0)
    logits = fit.intercepts + sum(features[v][codes[:, v]] @ block for v, block in fit.weights.items())
    shares = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    assert fit.log_likelihood == pytest.approx(np.log(shares[np.arange(3000), codes[:, 0]]).sum())
    assert {1, 3} <= fit.weights.keys() < {1, 2, 3, 4}
    for v in regression.predictors:
        slope = features[v][codes[:, v]].T @ (np.eye(3)[codes[:, 0]] - shares) / (100 * np.sqrt(2))
        if v in fit.weights:
            assert slope == pytest.approx(fit.weights[v] / np.linalg.norm(fit.weights[v]), abs=0.02)
        else:
            assert np.linalg.norm(slope) < 1


def test_odd_columns_stay_as_nodes():
    data = ring_rows(2, 600).assign(constant=1, identifier=range(600), empty=pd.Categorical([None] * 600, ["u", "v"]))
    data["a"] = pd.Categorical(data["a"], ["never", "v", "u"])
    for penalty in (None, 0.2):
        graph = learn_markov_structure(data, penalty=penalty)
        assert list(graph) == list(data)
        assert graph.degree["constant"] == graph.degree["empty"] == 0
        assert graph.has_edge("a", "b")
    assert learn_markov_structure(data).degree["identifier"] == 0
    assert list(learn_markov_structure(data[:1]).edges) == []
    assert list(learn_markov_structure(data[["a"]])) == ["a"]


def test_a_long_table_is_sampled():
    data = ring_rows(2, 3000)
    assert len(learn_markov_structure(data, max_rows=2).edges) < 5
    assert edge_set(learn_markov_structure(data, max_rows=1500).edges) == edge_set(EDGES)


@pytest.mark.parametrize("options", [{"penalty": 0}, {"penalty": 2}, {"rule": "xor"}, {"max_rows": 0}])
def test_bad_settings_are_named(options):
    with pytest.raises(PgmStudyError, match=next(iter(options))):
        learn_markov_structure(pd.DataFrame({"a": [0, 1]}), **options)
