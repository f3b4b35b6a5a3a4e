import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.base import PDAG
from scipy.stats import chi2_contingency, spearmanr
from scipy.stats.contingency import association

from pgmstudy import DataError
from pgmstudy.evaluate import associations
from pgmstudy.tables.ordering import state_ranks
from tests.dags import digraph, random_dag


def noisy_table(seed, n=300):
    rng = np.random.default_rng(seed)
    common = rng.normal(size=n)
    columns = {v: np.digitize((v - 2) * common / 2 + rng.normal(size=n), np.linspace(-1, 1, v + 1)) for v in range(6)}
    return pd.DataFrame(columns).mask(rng.random((n, 6)) < 0.1)


@pytest.mark.parametrize("seed", range(4))
def test_statistics_against_scipy_and_verdicts_against_networkx(seed):
    data, graph = noisy_table(seed), digraph(random_dag(6, 0.35, seed), 6)
    result = associations(graph, data)
    assert len(result) == 15
    for row in result.itertuples():
        pair = data[[row.first, row.second]].dropna()
        counts = pd.crosstab(pair[row.first], pair[row.second]).to_numpy()
        test = chi2_contingency(counts, correction=False)
        assert (row.chi_square, row.p_value) == pytest.approx((test.statistic, test.pvalue))
        assert (row.degrees_of_freedom, row.n_rows) == (test.dof, len(pair))
        assert row.cramers_v == pytest.approx(association(counts))
        assert row.correlation == pytest.approx(spearmanr(pair).statistic)
        assert (row.verdict == "independent") == nx.is_d_separator(graph, row.first, row.second, set())
        assert (row.verdict == "direct") == graph.to_undirected().has_edge(row.first, row.second)
        if row.verdict == "indirect":
            path = [row.first, *row.through, row.second]
            assert nx.is_simple_path(graph.to_undirected(), path)
            triples = zip(path, path[1:], path[2:], strict=False)
            assert not any(graph.has_edge(a, b) and graph.has_edge(c, b) for a, b, c in triples)


def test_signs_follow_the_meaning_of_states():
    dose = ["low"] * 20 + ["normal"] * 20 + ["high"] * 20
    data = pd.DataFrame({"dose": dose, "ill": ["yes"] * 30 + ["no"] * 30, "town": [d[::-1] for d in dose]})
    data["grade"] = pd.Categorical(data["town"], ["wol", "lamron", "hgih"], ordered=True)
    signs = {(row.first, row.second): row.sign for row in associations([("dose", "ill")], data).itertuples()}
    assert (signs["dose", "ill"], signs["dose", "grade"], signs["dose", "town"]) == ("negative", "positive", "")


@pytest.mark.parametrize(
    "states",
    [["0-4", "5-9", "10-14", "15+"], ["<5", "5-12", ">=12"], ["(-inf, 2]", "(2, 10]", "(10, inf)"], [False, True]],
)
def test_state_ranks(states):
    for shuffled in itertools.permutations(states):
        assert list(state_ranks(shuffled)) == [states.index(state) for state in shuffled]


def test_markov_networks_pdags_and_hidden_variables():
    data = noisy_table(0)[[0, 1]]
    assert associations([(0, "hidden"), (1, "hidden")], data)["verdict"].item() == "independent"
    for graph in (nx.Graph([(0, "hidden"), (1, "hidden")]), PDAG([], [(0, "hidden"), (1, "hidden")])):
        assert associations(graph, data)["through"].item() == ("hidden",)


def test_noise_is_not_called_associated_and_a_constant_has_p_one():
    data = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 20))).assign(constant=1)
    result = associations([], data)
    assert (result["p_value"] < 0.05).any()
    assert not result["associated"].any()
    assert (result.loc[result["second"] == "constant", "p_value"] == 1).all()


def test_a_misspelled_variable_is_refused():
    with pytest.raises(DataError, match="Did you mean 'smoker'"):
        associations([("smokr", "ill")], pd.DataFrame({"smoker": [0, 1], "ill": [0, 1]}))
