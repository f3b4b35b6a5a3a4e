import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pgmpy.base import PDAG
from scipy.special import expit

from pgmstudy import PgmStudyError, PgmStudyWarning, discover
from pgmstudy.datasets import load_nhefs
from pgmstudy.engine.cpdag import cpdag
from pgmstudy.engine.search.orient import with_knowledge
from pgmstudy.learn import effect, fit_parameters
from pgmstudy.learn.effects.identification import Adjuster
from tests.dags import classes, digraph, matrix, random_dag

CONFOUNDED = [("z", "x"), ("z", "y"), ("x", "y")]
ENDS = ["estimate", "lower", "upper"]


def linear(edges, n, seed):
    """Random weights, the total effects, and the covariance."""
    weights = matrix(edges, n) * np.random.default_rng(seed).uniform(0.4, 1.2, (n, n))
    totals = np.linalg.inv(np.eye(n) - weights)
    return weights, totals, totals.T @ totals


def slope(covariance, x, y, given):
    known = [x, *given]
    return np.linalg.solve(covariance[np.ix_(known, known)], covariance[known, y])[0]


def confounded(n=600, seed=0):
    z, noise, more = np.random.default_rng(seed).normal(size=(3, n))
    x = z + noise
    return pd.DataFrame({"z": z, "x": x, "y": 2 * x + 3 * z + more * (0.2 + abs(noise))})


@pytest.mark.parametrize("learned", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_an_adjustment_is_right_and_is_found_whenever_there_is_one(seed, learned):
    edges, measured = random_dag(6, 0.5, seed), set(range(6 - seed % 3))
    weights, totals, covariance = linear(edges, 6, seed)
    for x, y in itertools.permutations(measured, 2):
        [total] = Adjuster(measured, measured, learned).readings(matrix(edges, 6), x, y)
        [direct] = Adjuster(measured, measured, learned, direct=True).readings(matrix(edges, 6), x, y)
        for reading, truth in ((total, totals[x, y]), (direct, weights[x, y])):
            assert reading.has_path == (abs(truth) > 1e-9)
            if reading.adjusted is not None:
                assert set(reading.adjusted) <= measured
                assert (0 if reading.is_null else slope(covariance, x, y, reading.adjusted)) == pytest.approx(truth)
        if total.adjusted is None and total.has_path:
            sets = (own for size in range(5) for own in itertools.combinations(measured - {x, y}, size))
            assert all(abs(slope(covariance, x, y, own) - totals[x, y]) > 1e-9 for own in sets)


@pytest.mark.parametrize("with_tier", [False, True])
def test_the_readings_give_exactly_the_effects_of_the_equivalent_graphs(with_tier):
    allowed = ~np.eye(4, dtype=bool)
    allowed[1, 0] = not with_tier
    for number, members in enumerate(classes(4)[::2]):
        if not (members := [edges for edges in members if not (matrix(edges, 4) & ~allowed).any()]):
            continue
        covariance = linear(members[0], 4, number)[2]
        pattern = with_knowledge(cpdag(matrix(members[0], 4)), allowed, np.zeros_like(allowed))
        for x, y in ((0, 3), (2, 1), (1, 2)):
            parents = [list(digraph(edges, 4).pred[x]) for edges in members]
            expected = {0 if y in own else round(slope(covariance, x, y, own), 7) for own in parents}
            readings = Adjuster(range(4), range(4)).readings(pattern, x, y)
            assert {0 if r.is_null else round(slope(covariance, x, y, r.adjusted), 7) for r in readings} == expected


@pytest.mark.parametrize("robust", [True, False])
def test_a_slope_against_statsmodels_on_the_complete_rows(robust):
    data = confounded()
    data.loc[:99, "z"] = np.nan
    fit = smf.ols("y ~ x + z", data).fit(cov_type="HC1" if robust else "nonrobust", use_t=True)
    found = effect(CONFOUNDED, data, "x", "y", robust=robust, confidence=0.9).iloc[0]
    assert found[ENDS].tolist() == pytest.approx([fit.params["x"], *fit.conf_int(0.1).loc["x"]], abs=1e-3)
    assert found["unadjusted"] == pytest.approx(np.polyfit(data["x"], data["y"], 1)[0])
    assert (found["adjusted_for"], found["n_rows"]) == (("z",), 500)
    assert "500 of 600" in found["note"]
    model = fit_parameters(CONFOUNDED, confounded(), local="regressions")
    assert effect(model, data, "x", "y", values=[1, 4])["estimate"][0] == pytest.approx(3 * found["estimate"])


def test_units_and_poor_overlap():
    data = confounded()
    usual = effect(CONFOUNDED, data, "x", "y")
    assert effect(CONFOUNDED, data * 1e9, "x", "y").loc[0, ENDS].tolist() == pytest.approx(usual.loc[0, ENDS], rel=1e-5)
    assert usual["note"][0] == ""
    assert "extrapolates" in effect(CONFOUNDED, data.assign(x=data["z"] > 0), "x", "y")["note"][0]


def test_ratios_of_a_two_by_two_table_have_their_textbook_intervals():
    table = pd.DataFrame({"x": ["no", "no", "yes", "yes"], "y": ["no", "yes"] * 2, "n": [800, 200, 600, 400]})
    found = effect([("x", "y")], table, "x", "y", counts="n").set_index("measure")[ENDS]
    spread = np.array([0, -1.96, 1.96])
    assert found.loc["difference"].tolist() == pytest.approx(0.2 + spread * (0.4 / 1000) ** 0.5, rel=1e-3)
    assert found.loc["risk ratio"].tolist() == pytest.approx(2 * np.exp(spread * (0.004 + 0.0015) ** 0.5), rel=1e-3)
    error = (1 / table["n"]).sum() ** 0.5
    assert found.loc["odds ratio"].tolist() == pytest.approx(8 / 3 * np.exp(spread * error), rel=1e-3)


def test_risks_are_standardised_over_a_measurement_as_statsmodels_does():
    rng = np.random.default_rng(0)
    z = rng.normal(size=800)
    x = (rng.random(800) < expit(z)).astype(int)
    data = pd.DataFrame({"z": z, "x": x, "y": (rng.random(800) < expit(x / 2 + z / 2 - 0.5)).astype(int)})
    margin = smf.logit("y ~ x + z", data).fit(disp=0, cov_type="HC0").get_margeff(dummy=True)
    found = effect(CONFOUNDED, data, "x", "y").iloc[0]
    assert found["estimate"] == pytest.approx(margin.margeff[0])
    assert found[["lower", "upper"]].tolist() == pytest.approx(margin.conf_int()[0], abs=1e-3)


@pytest.mark.parametrize("kind", ["saturated", "interactions"])
def test_an_effect_that_differs_between_rows_is_averaged_over_all_of_them(kind):
    rng = np.random.default_rng(0)
    z = rng.integers(2, size=2000) if kind == "saturated" else rng.random(2000)
    x = (rng.random(2000) < 0.05 + 0.45 * z).astype(int)
    found = effect(CONFOUNDED, pd.DataFrame({"z": z, "x": x, "y": 10 * x * z + rng.normal(size=2000) / 50}), "x", "y")
    assert found["model"][0] == kind
    assert found["estimate"][0] == pytest.approx(10 * z.mean(), abs=0.01)
    # Nearly all of the uncertainty is in which rows were drawn.
    assert found["upper"][0] - found["estimate"][0] == pytest.approx(1.96 * 10 * z.std() / 2000**0.5, rel=0.02)


def test_many_states_on_both_sides_against_counting():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"z": rng.integers(2, size=900), "x": rng.choice(["low", "medium", "high"], 900)})
    data["y"] = np.array(list("abc"))[(rng.integers(2, size=900) + data["z"] * (data["x"] == "high"))]
    shares = pd.crosstab([data["z"], data["x"]], data["y"], normalize="index")
    risks = shares.mul(data["z"].value_counts(normalize=True), level="z", axis=0).groupby("x").sum()
    found = effect(CONFOUNDED, data, "x", "y").set_index(["contrast", "outcome"])["estimate"]
    assert found.to_dict() == pytest.approx(
        {(f"{x} vs low", f"y = {y}"): risks[y][x] - risks[y]["low"] for x in ("medium", "high") for y in "abc"}
    )
    chosen = effect(CONFOUNDED, data, "x", "y", values=["high", "medium"], event="b")
    assert chosen["estimate"][1] == pytest.approx(risks["b"]["medium"] / risks["b"]["high"])


def test_no_number_where_the_graph_or_the_rows_cannot_give_one():
    data = confounded()
    with pytest.warns(PgmStudyWarning, match="cannot be identified.*'z'"):
        found = effect(CONFOUNDED, data.drop(columns="z"), "x", "y")
    assert found.drop(columns="n_rows").select_dtypes("number").isna().all(axis=None)
    for fixed in (data.assign(x=2 * data["z"]), data.assign(x=data["z"] > 0, z=data["z"] > 0)):
        with pytest.warns(PgmStudyWarning, match="cannot tell"):
            assert effect(CONFOUNDED, fixed, "x", "y")[ENDS].isna().all(axis=None)
    no_events = effect(CONFOUNDED, data.assign(x=data["x"] > 0, y=(data["x"] > 0) & (data.index % 2 == 0)), "x", "y")
    assert no_events["estimate"].isna().tolist() == [False, True, True]
    assert "rough" in no_events["note"][0]
    assert effect(CONFOUNDED, data, "y", "x")[ENDS].iloc[0].tolist() == [0, 0, 0]


def test_equivalent_graphs_give_a_range_and_the_edge_that_decides():
    data = confounded()
    adjusted, crude = smf.ols("y ~ x + z", data).fit().params["x"], np.polyfit(data["x"], data["y"], 1)[0]
    for found in (
        effect(PDAG([("z", "y"), ("x", "y")], [("x", "z")]), data, "x", "y"),
        effect(CONFOUNDED, data, "x", "y", learned={"local": "regressions", "tiers": [["x", "z"], "y"]}),
    ):
        assert found.loc[0, ["least", "most"]].tolist() == pytest.approx([adjusted, crude])
        assert np.isnan(found["estimate"][0]) and found["decided_by"][0] == (("x", "z"),)
        assert found["lower"][0] < adjusted and crude < found["upper"][0]
    assert effect(CONFOUNDED, data, "x", "y", learned=True)["least"][0] == 0


def test_a_discovery_knows_its_constraints_and_experiments():
    data = confounded()
    loose = discover(data, n_resamples=1)
    assert all(effect(each, data, "x", "y")["decided_by"][0] for each in (loose, loose.graph, loose.model))
    assert not effect(loose, data, "x", "y", learned=False)["decided_by"][0]
    expected = effect(CONFOUNDED, data, "x", "y")["estimate"][0]
    assert effect(discover(data, tiers=list("zxy"), n_resamples=1), data, "x", "y")["estimate"][0] == expected
    forced = confounded(seed=1).assign(x=np.random.default_rng(2).normal(size=600) * 3, set="x")
    noise = np.random.default_rng(3).normal(size=600)
    both = pd.concat([data, forced.assign(y=2 * forced["x"] + 3 * forced["z"] + noise)], ignore_index=True)
    found = effect(discover(both, interventions="set", n_resamples=1), both, "x", "y", n_resamples=3)
    assert (found["estimate"][0], found["n_rows"][0]) == (pytest.approx(expected), 600)


def test_a_discovery_knows_how_its_table_was_read():
    rng = np.random.default_rng(0)
    site = rng.integers(0, 30, 1500)
    level = 2 * rng.normal(size=30)[site]
    x = level + rng.normal(size=1500)
    data = pd.DataFrame({"site": site, "x": x, "y": x + 2 * level + rng.normal(size=1500), "times": 2})
    how = {"tiers": ["site", "x", "y"], "counts": "times"}
    found = discover(data, categorical="site", n_resamples=1, **how)
    expected = smf.ols("y ~ x + C(site)", data).fit().params["x"]
    for table, n_rows in ((data, 3000), (data.drop(columns="times"), 1500)):
        row = effect(found, table, "x", "y").iloc[0]
        assert (row["estimate"], row["n_rows"]) == (pytest.approx(expected), n_rows)
    assert effect(found, data, "x", "y", numeric="site")["estimate"][0] > 2
    assert effect(list(found.graph.edges), data, "x", "y", learned=how | {"local": "regressions"})["n_rows"][0] == 3000


def test_a_column_of_counts_is_not_passed_over_in_silence():
    with pytest.warns(PgmStudyWarning, match="If 'Freq' says how much"):
        effect(CONFOUNDED, confounded().assign(Freq=3), "x", "y")


def test_learning_again_widens_the_interval_where_the_graph_is_unsure():
    x, other, noise = np.random.default_rng(1).normal(size=(3, 200))
    data = pd.DataFrame({"x": x, "w": other, "y": x + 0.2 * other + noise})
    how = {"local": "regressions", "method": "hill_climb"}
    found = effect([("x", "y"), ("w", "y")], data, "x", "y", learned=how, n_resamples=20).iloc[0]
    assert found["lower"] == 0 < 0.7 < found["fixed_lower"]
    assert "allows for the graph" in found["note"]


def test_a_dense_graph_of_forty_variables():
    edges = random_dag(40, 0.3, 0)
    _, totals, covariance = linear(edges, 40, 0)
    order = list(nx.topological_sort(digraph(edges, 40)))
    [reading] = Adjuster(range(40), range(40)).readings(matrix(edges, 40), order[20], order[-1])
    assert slope(covariance, order[20], order[-1], reading.adjusted) == pytest.approx(totals[order[20], order[-1]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cause": "X"}, "Did you mean 'x'"),
        ({"cause": "y"}, "both 'y'"),
        ({"structure": [("z", "y")]}, "no variable 'x'"),
        ({"structure": nx.Graph(CONFOUNDED)}, "needs a DAG"),
        ({"values": [1]}, "two or more"),
        ({"values": ["low", "high"]}, "be numbers"),
        ({"event": "yes"}, "is a measurement"),
        ({"n_resamples": 5}, "give learned="),
        ({"learned": {"teirs": []}}, "Did you mean 'tiers'"),
        ({"learned": {"local": "regressions", "tiers": ["y", "x"]}}, "x -> y"),
        ({"confidence": 95}, "between 0 and 1"),
        ({"data": confounded().assign(x=1)}, "fewer than two values"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(PgmStudyError, match=message):
        effect(**{"structure": CONFOUNDED, "data": confounded(), "cause": "x", "outcome": "y"} | arguments)


def test_the_published_figures(public_data):
    smokers = load_nhefs()
    edges = [("qsmk", "wt82_71"), *itertools.product(smokers.columns[:9], ["qsmk", "wt82_71"])]
    found = effect(edges, smokers, "qsmk", "wt82_71", robust=False).iloc[0]
    assert found[[*ENDS, "unadjusted", "n_rows"]].tolist() == pytest.approx([3.38, 2.52, 4.25, 2.54, 1566], abs=0.005)
    counts = pd.read_csv(public_data / "tables/berkeley-counts.csv.gz")
    edges = [("Gender", "Dept"), ("Dept", "Admit"), ("Gender", "Admit")]
    for direct, risks in ((False, [0.304, 0.445]), (True, [0.430, 0.387])):
        found = effect(edges, counts, "Gender", "Admit", counts="Freq", direct=direct)
        assert found.loc[0, ["baseline", "exposed"]].tolist() == pytest.approx(risks, abs=0.0005)
