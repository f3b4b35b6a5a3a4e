import itertools
import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.base import PDAG
from scipy.optimize import brentq, minimize
from scipy.special import logsumexp

from pgmstudy.errors import PgmStudyError, PgmStudyWarning, TooLargeError
from pgmstudy.learn.markov.parameters import fit_markov_network
from tests.oracles import given, joint, markov, random_markov, random_states, rows_with_gaps

METHODS = ["likelihood", "pseudo_likelihood"]
RING = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")]


def counted(counts, names="AB"):
    return pd.DataFrame([row for row, n in counts.items() for _ in range(n)], columns=list(names))


def agreeing():
    return counted({(0, 0): 40, (0, 1): 10, (1, 0): 10, (1, 1): 40})


def ring_model(seed=0):
    rng = np.random.default_rng(seed)
    states = {"a": [0, 1], "b": [0, 1, 2], "c": [0, 1], "d": [0, 1, 2]}
    return markov(states, [(edge, np.exp(rng.normal(0, 0.8, [len(states[v]) for v in edge]))) for edge in RING])


def table_over(model, *names):
    (factor,) = [factor for factor in model.factors if set(factor.variables) == set(names)]
    return np.log(factor.values).transpose([factor.variables.index(name) for name in names])


def shares(data, names):
    return data.value_counts(list(names), normalize=True).sort_index().to_numpy()


@pytest.mark.parametrize("method", METHODS)
def test_agreement_weight_is_ln_4(method):
    model = fit_markov_network([("A", "B")], agreeing(), penalty=0, method=method)
    assert model.check_model()
    assert model.graph["method"] == method
    table = table_over(model, "A", "B")
    assert np.diag(table) - np.diag(table[::-1]) == pytest.approx([math.log(4)] * 2, abs=1e-6)
    assert joint(model).to_numpy() == pytest.approx([0.4, 0.1, 0.1, 0.4])


def test_penalty_is_a_normal_prior_on_the_centred_log_table():
    # The table is +-w/2, so its squares sum to w^2.
    expected = brentq(lambda w: 80 - 100 / (1 + math.exp(-w)) - 7 * w, 0, 2)
    table = table_over(fit_markov_network([("A", "B")], agreeing(), penalty=7), "A", "B")
    assert table[0, 0] - table[0, 1] == pytest.approx(expected, abs=1e-6)
    light = table_over(fit_markov_network([("A", "B")], agreeing()), "A", "B")
    assert 0.95 * math.log(4) < light[0, 0] - light[0, 1] < math.log(4)


@pytest.mark.parametrize("seed", range(6))
def test_maximum_likelihood_matches_every_factor_marginal(seed):
    truth = random_markov(random_states(seed), seed)
    data = rows_with_gaps(joint(truth), 3000, seed, missing=0)
    fitted = joint(fit_markov_network(truth, data, penalty=0))
    for factor in truth.factors:
        names = list(factor.variables)
        marginal = fitted.groupby(names).sum().sort_index().to_numpy()
        assert marginal[marginal > 1e-4] == pytest.approx(shares(data, names), abs=2e-4)


def test_a_directed_graph_gets_a_table_for_each_family():
    data = counted({(0, 0, 0): 9, (0, 1, 1): 8, (1, 0, 1): 7, (1, 1, 0): 9, (1, 1, 1): 1}, "ABC").assign(D="only")
    model = fit_markov_network(nx.DiGraph([("A", "C"), ("B", "C")]), data, penalty=0)
    assert {frozenset(edge) for edge in model.edges} == set(map(frozenset, ["AB", "AC", "BC"]))
    assert joint(model).to_numpy() * 34 == pytest.approx([9, 0, 0, 8, 0, 7, 9, 1], abs=0.01)
    chain = fit_markov_network(PDAG(undirected_ebunch=[("A", "C"), ("B", "C")]), data)
    assert len(chain.edges) == 2


def pairwise_optimum(objective):
    """The ring's joint table, 2 x 3 x 2 x 3, that maximises an objective of its logarithm."""

    def log_joint(point):
        ab, bc, cd, ad = np.split(point, 4)
        total = ab.reshape(2, 3, 1, 1) + bc.reshape(1, 3, 2, 1) + cd.reshape(1, 1, 2, 3) + ad.reshape(2, 1, 1, 3)
        return total - logsumexp(total)

    return np.exp(log_joint(minimize(lambda point: -objective(log_joint(point)), np.zeros(24), tol=1e-7).x)).ravel()


def test_pseudo_likelihood_matches_a_direct_search():
    data = rows_with_gaps(joint(ring_model()), 400, 0, missing=0).astype(int)
    cells = tuple(data.to_numpy().T)
    expected = pairwise_optimum(lambda t: sum((t - logsumexp(t, v, keepdims=True))[cells].mean() for v in range(4)))
    model = fit_markov_network(RING, data, penalty=0, method="pseudo_likelihood")
    assert joint(model).to_numpy() == pytest.approx(expected, abs=1e-4)


def test_missing_cells_are_summed_out():
    truth = joint(ring_model())
    data = rows_with_gaps(truth, 300, 1)
    fits = np.array([truth.index.isin(given(truth, row).index) for _, row in data.iterrows()])
    expected = pairwise_optimum(lambda t: np.log(fits @ np.exp(t).ravel()).mean())
    assert joint(fit_markov_network(RING, data, penalty=0)).to_numpy() == pytest.approx(expected, abs=3e-4)


@pytest.mark.parametrize("method", METHODS)
def test_gaps_that_depend_on_another_column_leave_no_bias(method):
    data = counted({(0, 0): 450, (0, 1): 50, (1, 0): 20, (1, 1): 80, (1, None): 400})
    model = fit_markov_network([("A", "B")], data, penalty=0, method=method)
    assert joint(model).to_numpy() == pytest.approx([0.45, 0.05, 0.1, 0.4], abs=0.01)
    again = fit_markov_network([("A", "B")], data[::-1], penalty=0, method=method)
    assert joint(again).equals(joint(model))


def test_tied_edges_share_one_symmetric_table():
    states = dict.fromkeys("abcd", "xyz")
    truth = markov(states, [(edge, [[3, 1, 2], [1, 4, 1], [2, 1, 1]]) for edge in RING] + [(["a"], [1, 2, 3])])
    data = rows_with_gaps(joint(truth), 2000, 0, missing=0)
    data["c"] = pd.Categorical(data["c"], ["z", "x", "y"])
    model = fit_markov_network(nx.Graph(RING), data, tied=True, penalty=0)
    for edge in RING:
        assert table_over(model, *edge) == pytest.approx(table_over(model, "a", "b").T)
    data, fitted = data.astype(str), joint(model)
    gap = sum(fitted.groupby(list(edge)).sum().to_numpy() - shares(data, edge) for edge in RING).reshape(3, 3)
    assert gap + gap.T == pytest.approx(np.zeros((3, 3)), abs=5e-4)
    assert fitted.groupby("a").sum().to_numpy() == pytest.approx(shares(data, "a"), abs=2e-4)


def test_tied_groups_keep_their_direction_and_can_hold_nodes():
    edges, cycle = RING[:3], [[1, 6, 1], [1, 1, 6], [6, 1, 2]]
    truth = joint(markov(dict.fromkeys("abcd", "xyz"), [(edge, cycle) for edge in edges]))
    data = rows_with_gaps(truth, 3000, 0, missing=0)
    model = fit_markov_network([edge[::-1] for edge in edges], data, tied=[edges, [(v,) for v in "abcd"]], penalty=0)
    assert table_over(model, "a", "b") == pytest.approx(table_over(model, "c", "d"))
    assert table_over(model, "a") == pytest.approx(table_over(model, "c"))
    pooled = sum(joint(model).groupby(list(edge)).sum().to_numpy() for edge in edges)
    assert pooled == pytest.approx(sum(shares(data, edge) for edge in edges), abs=5e-4)
    assert joint(model).to_numpy() == pytest.approx(truth.to_numpy(), abs=0.01)


def test_a_dense_graph_falls_back_to_pseudo_likelihood_and_says_so():
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (200, 40)))
    edges = list(itertools.combinations(range(40), 2))
    with pytest.warns(PgmStudyWarning, match="pseudo-likelihood"):
        assert fit_markov_network(edges, data).graph["method"] == "pseudo_likelihood"
    with pytest.raises(TooLargeError, match="pseudo_likelihood"):
        fit_markov_network(edges, data, method="likelihood")


def test_declared_states_and_unlinked_columns_are_kept():
    data = agreeing().assign(C=pd.Categorical(["u"] * 100, ["u", "never"]), D=1)
    marginal = joint(fit_markov_network([("A", "B")], data)).groupby("C").sum()
    assert 0 < marginal["never"] < 0.03
    assert joint(fit_markov_network([], data[["D"]])).tolist() == [1.0]


def test_a_graph_takes_only_its_own_columns_and_a_model_keeps_its_states():
    data = agreeing().assign(identifier=range(100))
    model = fit_markov_network(nx.Graph([("A", "B")]), data, states={"A": [2, 1, 0]})
    assert list(model) == ["A", "B"]
    assert len(joint(fit_markov_network(model, data[:5]))) == 6


@pytest.mark.parametrize(
    ("structure", "options", "message"),
    [
        ([("A", "b")], {}, "Did you mean 'B'"),
        (nx.Graph([("a", "b")]), {}, "Did you mean 'A'"),
        ([], {"states": {"c": [0]}}, "Did you mean 'C'"),
        ([("A", "A")], {}, "different variables"),
        (["AB"], {}, "tuple"),
        ("AB", {}, "list of edges"),
        ([("A", "B")], {"penalty": -1}, "penalty"),
        ([("A", "B")], {"penalty": math.nan}, "penalty"),
        ([("A", "B")], {"method": "pseudo-likelihood"}, "Did you mean 'pseudo_likelihood'"),
        ([("A", "B")], {"tied": [("A", "B")]}, "list of groups"),
        ([("A", "B")], {"tied": [[("A", "C")]]}, "no edge"),
        ([("A", "B")], {"tied": [[("A", "B"), ("A",)]]}, "differ in size"),
        ([("A", "B"), ("B", "C")], {"tied": True}, "states differ"),
    ],
)
def test_bad_input_is_named(structure, options, message):
    with pytest.raises(PgmStudyError, match=message):
        fit_markov_network(structure, agreeing().assign(C=["u", "v"] * 50), **options)


def test_a_huge_table_is_refused_before_it_is_made():
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (20, 70)))
    with pytest.raises(TooLargeError, match="table entries"):
        fit_markov_network([tuple(range(70))], data)
