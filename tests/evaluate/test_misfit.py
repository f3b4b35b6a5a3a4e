import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2, chi2_contingency

from pgmstudy.evaluate import associations, misfit
from pgmstudy.plot import plot_associations
from tests.dags import digraph, random_dag

pytestmark = pytest.mark.filterwarnings("ignore:Taken as")

FORK = [("z", "x"), ("z", "y")]


def pair(graph, data, first="x", second="y"):
    return associations(graph, data).set_index(["first", "second"]).loc[first, second]


@pytest.mark.parametrize("as_states", [False, True])
def test_a_sign_is_given_the_other_parents_and_a_reversal_is_marked(as_states):
    rng = np.random.default_rng(0)
    z, noise = rng.integers(3, size=600), rng.normal(size=(2, 600))
    data = pd.DataFrame({"z": z, "x": 2 * z + noise[0], "y": -2 * z + 0.7 * noise[0] + noise[1]})
    if as_states:
        data = data.assign(x=data["x"] > 2, y=data["y"] > -2).astype(int)
    found = pair([*FORK, ("x", "y")], data)
    within = (data - data.groupby("z").transform("mean")).corr().loc["x", "y"]
    assert found[["partial_correlation", "partial_size"]].tolist() == pytest.approx([within, within])
    assert found[["sign", "partial_sign", "given"]].tolist() == ["negative", "positive", ("z",)]
    assert found["reversal"] and not found["rejected"]
    assert not pair([("x", "y")], data)["reversal"]


@pytest.mark.parametrize("seed", range(4))
def test_each_pair_is_tested_given_observed_variables_that_separate_it(seed):
    graph = digraph(random_dag(8, 0.3, seed), 8)
    data = pd.DataFrame(np.random.default_rng(seed).integers(2, size=(200, 6)))
    for row in associations(graph, data).query("verdict != 'direct'").itertuples():
        separable = nx.find_minimal_d_separator(graph, row.first, row.second, restricted=set(data)) is not None
        assert separable == (row.partial_p_value >= 0)
        assert nx.is_d_separator(graph, row.first, row.second, set(row.given)) == separable


def test_a_missing_edge_is_rejected_but_a_curve_or_coarse_bins_are_not():
    z, a, b = np.random.default_rng(0).normal(size=(3, 3000))
    data = pd.DataFrame({"z": z, "x": 3 * z + z**2 / 2 + a, "y": 3 * z + z**2 / 2 + b})
    assert not pair(FORK, data)["rejected"]
    table = associations(FORK, data.assign(y=data["y"] + 0.1 * a))
    assert table.query("rejected")[["first", "second", "verdict"]].to_numpy().tolist() == [["x", "y", "indirect"]]
    labels = [label.get_text() for label in plot_associations(table).get_yticklabels()]
    assert labels[1] == "indirect\n0 of 0 associated" and "reject" in labels[3]


def test_a_dependence_that_cancels_between_strata_is_found():
    rng = np.random.default_rng(0)
    z, x = rng.integers(2, size=(2, 800))
    data = pd.DataFrame({"z": z, "x": x, "y": x ^ z ^ (rng.random(800) < 0.4)})
    tests = [chi2_contingency(pd.crosstab(own["x"], own["y"]), correction=False) for _, own in data.groupby("z")]
    found = pair(FORK, data)
    assert found["partial_p_value"] == pytest.approx(2 * chi2.sf(sum(test.statistic for test in tests), 2), rel=1e-6)
    assert found["rejected"]


def test_no_false_alarm_from_many_tests_rare_states_or_shared_variances():
    rng = np.random.default_rng(0)
    rare = associations([], pd.DataFrame(rng.random((4000, 25)) < 0.008))
    spread = rng.integers(20, size=1500) == 0
    unequal = pd.DataFrame(rng.uniform(-1, 1, size=(1500, 15)) * (0.02 + spread[:, None])).assign(z=spread)
    unequal = associations([("z", each) for each in range(15)], unequal)
    for table in (rare, unequal):
        assert (table.query("verdict != 'direct'")["partial_p_value"] < 0.05).mean() < 0.1
        assert not table["rejected"].any()
    assert (unequal.query("verdict == 'direct'")["partial_p_value"] < 0.05).all()


def test_a_wide_table_has_only_its_strongest_pairs_tested(monkeypatch):
    monkeypatch.setattr(misfit, "MOST_TESTS", 5)
    data = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 8)))
    table = associations([(0, 1)], data.assign(copy=data[7]))
    assert table["partial_p_value"].count() == 6
    assert table.query("rejected")["second"].tolist() == ["copy"]


def test_the_public_tables(public_data):
    penguins = pd.read_csv(public_data / "tables/penguins.csv.gz")
    bills = ("bill_depth_mm", "bill_length_mm")
    found = pair([bills, *(("species", each) for each in bills)], penguins, *bills)
    assert found["sign"] == "negative" and 0.39 < found["partial_correlation"] < 0.65 and found["reversal"]
    smokers = pd.read_csv(public_data / "tables/nhefs.csv.gz")
    assert pair([("age", "qsmk"), ("age", "wt82_71")], smokers, "qsmk", "wt82_71")["rejected"]
