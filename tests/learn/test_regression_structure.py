import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from pgmstudy import PgmStudyError
from pgmstudy.evaluate import compare_structures
from pgmstudy.learn import edge_confidence, learn_structure
from pgmstudy.learn.search import METHODS

TRUTH = [("a", "c"), ("b", "c"), ("c", "d"), ("d", "e")]


def table(n_rows=1500, seed=0):
    a, b, *noise = np.random.default_rng(seed).normal(size=(5, n_rows))
    c = a - b + noise[0]
    d = 0.7 * c + noise[1]
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "e": d + noise[2]})


def edges(data, *arguments, **options):
    return set(learn_structure(data, *arguments, local="regressions", **options).edges())


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("marks", "[VECT|MECH][ALG|MECH:VECT][ANL|ALG][STAT|ALG:ANL]"),
        ("gaussian-test", "[C|A:B][D|B][F|A:D:E:G]"),
        ("clgaussian-test", "[D|A:H][F|B:C][E|B:D][G|A:D:E:F]"),
    ],
)
def test_bnlearns_graphs(public_data, name, model):
    truth = [(parent, child) for child, own in re.findall(r"(\w+)\|([\w:]+)", model) for parent in own.split(":")]
    assert compare_structures(truth, list(edges(pd.read_csv(public_data / f"tables/{name}.csv.gz")))).equivalent


@pytest.mark.parametrize("method", ["order", "pc"])
def test_skewed_columns_and_gaps_leave_the_graph_as_it_is(method):
    data = table()
    assert edges(data, method) == set(TRUTH)
    assert edges(np.exp(data), method) == set(TRUTH)
    assert edges(data.assign(c=data["c"].mask(data["e"] > 1), d=data["d"].mask(data["a"] < -0.7)), method) == set(TRUTH)


def test_straight_relations_of_a_column_with_two_humps_are_not_bent():
    a, b, *noise = np.random.default_rng(0).normal(size=(5, 3000))
    c = a - b + noise[0] + 8 * np.sign(noise[0])
    d = c + noise[1]
    assert edges(pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "e": d + noise[2]})) == set(TRUTH)


@pytest.mark.parametrize("outlier", [999, 1e36])
def test_one_wild_number_hides_no_edge(outlier):
    data = table()
    data.loc[0, "d"] = outlier
    assert edges(data) == set(TRUTH)


@pytest.mark.parametrize("method", METHODS)
def test_units_offsets_and_the_order_of_columns_do_not_matter(method):
    data = table(300).assign(e=lambda d: np.exp(d["e"]), g=lambda d: d["a"] + d["d"] > 0)
    other = data.assign(a=data["a"] * 1e-30, b=data["b"] + 1e10, c=data["c"] * -1e100, e=data["e"] * 1.8 + 32)
    assert edges(other.iloc[:, ::-1], method, target="g") == edges(data, method, target="g")


@pytest.mark.parametrize("method", ["order", "hill_climb", "pc", "chow_liu"])
def test_constant_copied_and_collinear_columns(method):
    data = table().assign(same=2.5, copy=lambda d: d["e"], total=lambda d: d["a"] + 2 * d["b"])
    level = np.random.default_rng(1).integers(25, size=len(data))
    found = nx.Graph(edges(data.assign(level=level, label=[f"level {each}" for each in level]), method))
    assert "same" not in found
    assert found.has_edge("level", "label") and found.degree("level") + found.degree("label") == 2 + (
        method == "chow_liu"
    )
    assert found.has_edge("e", "copy") and found.has_edge("c", "d") and found.number_of_edges() <= 9


def test_more_columns_than_rows():
    values = np.random.default_rng(0).normal(size=(40, 80))
    values[:, 1] += 3 * values[:, 0]
    found = nx.Graph(edges(pd.DataFrame(values), effort=0.1))
    assert found.has_edge(0, 1) and found.number_of_edges() < 30


@pytest.mark.parametrize("n_rows", [1, 2, 3, 10])
@pytest.mark.parametrize("method", METHODS)
def test_a_few_rows_keep_their_types(method, n_rows):
    data = table(n_rows).assign(empty=np.nan, g=["x", "y"] * (n_rows // 2) + ["x"] * (n_rows % 2))
    graph = learn_structure(data, method, target="g", numeric=[*"abcde", "empty"])
    assert set(graph) == set(data) and set(graph.pred["empty"]) <= {"g"}


def test_the_prior_for_sparse_graphs_keeps_chance_edges_out():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 30)))
    assert learn_structure(noise, "hill_climb").number_of_edges() <= 3  # plain BIC passes 2% of the 435 pairs


def test_slopes_that_cancel_over_the_groups_are_found():
    rng = np.random.default_rng(0)
    x, group = rng.normal(size=1000), rng.random(1000) < 0.5
    data = pd.DataFrame({"x": x, "group": group, "y": np.where(group, x, -x) + 2 * group + rng.normal(size=1000)})
    assert edges(data) == {("x", "y"), ("group", "y")}


def test_groups_far_apart_are_parents_of_their_measurements():
    rng = np.random.default_rng(0)
    kind, sex = rng.integers(3, size=400), rng.integers(2, size=400)
    place = np.where(rng.random(400) < 0.7, kind, 0)
    means = {"u": [0, 5, 5], "v": [0, 0, 6], "w": [4, 0, 1]}
    sizes = {name: np.take(mean, kind) + 2 * sex + rng.normal(size=400) for name, mean in means.items()}
    found = edges(pd.DataFrame({"kind": kind, "sex": sex, "place": place, **sizes}))
    assert found - {("kind", "place"), ("place", "kind")} == {(a, b) for a in ("kind", "sex") for b in means}


@pytest.mark.parametrize("method", ["order", "hill_climb", "pc", "chow_liu"])
def test_knowledge_is_obeyed(method):
    found = edges(table(), method, required=[("e", "b")], forbidden=[("c", "d")], tiers=["c", "a"], max_parents=1)
    assert ("e", "b") in found and not found & {("c", "d"), ("a", "c")}
    assert len({child for _, child in found}) == len(found) >= 3


@pytest.mark.parametrize("share_missing", [0, 0.2])
@pytest.mark.parametrize(("cause", "effect"), ["xy", "yx"])
def test_an_experiment_directs_an_edge(cause, effect, share_missing):
    rng, is_set = np.random.default_rng(0), np.arange(600) < 200
    first = rng.normal(size=600)
    data = pd.DataFrame({cause: first, effect: np.where(is_set, 0, first) + rng.normal(size=600)})
    data = data.mask(rng.random(data.shape) < share_missing).assign(set=np.where(is_set, effect, ""))
    top = edge_confidence(data, 10, interventions="set", local="regressions").iloc[0]
    assert top.tolist() == [cause, effect, 1, 1, 0]


def test_the_bootstrap_is_sure_of_the_true_edges_only():
    shares = edge_confidence(table(), 20, local="regressions").query("adjacency > 0.8 and direction > 0.5")
    assert set(zip(shares["source"], shares["target"], strict=True)) == set(TRUTH)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"local": "regression"}, "Did you mean 'regressions'"),
        ({"local": "regressions", "score": "k2"}, "choose 'sparse' or 'aic'"),
        ({"local": "regressions", "bins": 3}, "Leave out bins"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(PgmStudyError, match=message):
        learn_structure(table(50), **options)
