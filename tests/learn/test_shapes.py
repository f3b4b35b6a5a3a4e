"""The default search on curves, products, ratings and dense graphs."""

import itertools

import numpy as np
import pandas as pd
import pytest

from pgmstudy import compare, load_network
from pgmstudy.engine.gaussian.structure.moments import features_of, moments_of
from pgmstudy.engine.gaussian.structure.problem import ValueProblem, standardised
from pgmstudy.engine.gaussian.structure.scores import Penalty, make_scorer
from pgmstudy.engine.gaussian.structure.shapes import PRODUCT, Shapes
from pgmstudy.engine.search.scorer import SCALE, sweep
from pgmstudy.evaluate import associations, compare_structures, structure_score
from pgmstudy.infer import predict, sample
from pgmstudy.learn import edge_confidence, fit_parameters, learn_structure
from pgmstudy.networks.memory import learned_as_regressions


def links(graph):
    return {"".join(sorted(edge)) for edge in graph.edges}


def u_shaped(n=1000):
    z, x, y = np.random.default_rng(0).normal(size=(3, n))
    return pd.DataFrame({"z": z, "x": z**2 + 0.5 * x, "y": z**2 + 0.5 * y})


def ratings(n=2000, n_items=12):
    """Six-point items, each of which follows the one before it and the one three before it."""
    rng = np.random.default_rng(0)
    items = np.zeros((n, n_items))
    edges = [(before, item) for item in range(n_items) for before in (item - 1, item - 3) if before >= 0]
    for item in range(n_items):
        own = rng.normal(size=n) + sum(0.45 * items[:, a] for a, b in edges if b == item)
        items[:, item] = own / own.std()
    return edges, pd.DataFrame(np.digitize(items, [-1.3, -0.6, 0, 0.6, 1.3]) + 1)


@pytest.mark.parametrize("gaps", [0, 0.03])
def test_a_u_shaped_common_cause_joins_its_children_to_itself_alone(gaps):
    data = u_shaped()
    data["x"] = data["x"].mask(np.random.default_rng(1).random(1000) < gaps)
    assert links(learn_structure(data)) == {"xz", "yz"}
    assert links(learn_structure(data, "hill_climb")) != {"xz", "yz"}


def test_a_curve_is_fitted_tested_and_found_in_resamples():
    data = u_shaped()
    model = fit_parameters(learn_structure(data), data)
    np.testing.assert_allclose(predict(model, pd.DataFrame({"z": [-1.5, 0, 1.5]}), "x"), [2.25, 0, 2.25], atol=0.25)
    assert associations([], data[["z", "x"]], bins=4)["rejected"].all()
    assert edge_confidence(data[["z", "x"]], n_resamples=10)["adjacency"].min() == 1


def test_a_product_of_two_otherwise_idle_causes_is_found():
    x, z, w, noise = np.random.default_rng(0).normal(size=(4, 1000))
    data = pd.DataFrame({"x": x, "z": z, "w": w, "y": x * z + noise})
    assert set(learn_structure(data).edges) == {("x", "y"), ("z", "y")}


@pytest.mark.parametrize("seed", range(3))
def test_skewed_noise_turns_no_straight_link(seed):
    a, b, c, d = np.random.default_rng(seed).exponential(size=(4, 4000))
    data = pd.DataFrame({"a": a, "b": b, "c": a + b + c, "d": a + b + c + d})
    assert set(learn_structure(data).edges) == {("a", "c"), ("b", "c"), ("c", "d")}


def test_every_family_with_terms_scores_as_its_least_squares_fit():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(4, 200))
    columns[0] += columns[1] ** 2 + columns[2] * columns[3]
    columns = np.array([standardised(own) for own in columns])
    problem = ValueProblem(~np.eye(4, dtype=bool), np.zeros((4, 4), bool), 4, columns, np.zeros(4, np.int64))
    shapes = Shapes(np.array([(0, 1, 1, 0), (0, 2, 3, PRODUCT), (0, 2, 2, 0), (1, 0, 0, 0)]))
    wider = shapes.added_to(problem)
    scorer = make_scorer(problem, moments_of(wider, features_of(wider)), Penalty(sparse=False), shapes=shapes)

    def expected(parents):
        products = [columns[a] * columns[b] for _, a, b, _ in shapes.terms[:3] if {a, b} <= {*parents}]
        terms = np.column_stack([np.ones(200), *columns[parents], *products])
        return -100 * np.log(np.linalg.lstsq(terms, columns[0])[1][0] / 200) - (terms.shape[1] - 1) * np.log(200) / 2

    for parents in (list(own) for size in range(3) for own in itertools.combinations([1, 2, 3], size)):
        wanted = ~np.isin(np.arange(4), [0, *parents])
        scores = np.empty(4, np.int64)
        sweep(scorer, 0, np.array(parents, np.int64), wanted, scores)
        families = [parents, *([*parents, other] for other in np.flatnonzero(wanted))]
        found = scores[[0, *np.flatnonzero(wanted)]] / SCALE
        np.testing.assert_allclose(found, list(map(expected, families)), atol=0.01)


@pytest.mark.parametrize("words", [None, ["never", "rarely", "sometimes", "often", "mostly", "always"]])
def test_ratings_are_searched_and_fitted_by_their_order(words):
    edges, data = ratings()
    if words:
        data = data.apply(lambda own: pd.Series(pd.Categorical.from_codes(own - 1, words, ordered=True)))
    graph = learn_structure(data)
    assert set(map(frozenset, edges)) <= set(map(frozenset, graph.edges))
    assert len(graph.edges) <= len(edges) + 3
    assert {local.kind for local in fit_parameters(graph, data).local_models.values()} <= {"logistic", "table"}


def test_compare_recommends_the_regressions_for_ratings():
    result = compare(ratings(400, 5)[1], learners=None, folds=2)
    assert result.recommended["discovery"] == "regression_network"


def test_numbered_states_without_an_order_keep_their_tables():
    data = sample(load_network("child"), 3000).apply(lambda own: own.cat.codes)
    assert not learned_as_regressions(learn_structure(data))


def test_a_dense_linear_graph_is_recovered():
    rng = np.random.default_rng(0)
    shape = (40, 40)
    slopes = np.triu(rng.random(shape) < 8 / 39, 1) * rng.uniform(0.25, 1, shape) * rng.choice([-1, 1], shape)
    data = pd.DataFrame(rng.normal(size=(2000, 40)) @ np.linalg.inv(np.eye(40) - slopes))
    assert compare_structures(np.argwhere(slopes).tolist(), learn_structure(data)).shd <= 6


def test_the_sparse_score_is_the_best_of_all_graphs_by_its_formula():
    data = sample(load_network("asia"), 300)[["smoke", "bronc", "dysp"]]
    n_log = np.log(300)

    def score(edges):
        bic, aic = (float(structure_score(edges, data, name)) for name in ("bic", "aic"))
        n_parameters = (aic - bic) / (n_log / 2 - 1)
        return bic + (n_parameters - len(edges)) * n_log / 4

    graphs = [
        list(edges)
        for order in itertools.permutations(data)
        for size in range(4)
        for edges in itertools.combinations(itertools.combinations(order, 2), size)
    ]
    assert score(list(learn_structure(data).edges)) == pytest.approx(max(map(score, graphs)))


@pytest.mark.parametrize("as_states", [False, True])
def test_pc_does_not_isolate_a_column_for_having_a_twin(as_states):
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    data = pd.DataFrame({"x": x, "t": 2 * x, "y": x + noise})
    found = links(learn_structure(data > 0 if as_states else data, "pc"))
    assert found in ({"tx", "xy"}, {"tx", "ty"})


def test_closely_related_ratings_are_numbers_too():
    rng = np.random.default_rng(0)
    items = rng.normal(size=(12, 1500))
    for item in range(2, 12):
        items[item] = 0.45 * (items[item - 1] + items[item - 2]) + 0.55 * items[item]
    graph = learn_structure(pd.DataFrame(np.digitize(items.T, [-1.1, -0.4, 0.4, 1.1])))
    assert all(graph.has_edge(a, b) or graph.has_edge(b, a) for b in range(2, 12) for a in (b - 1, b - 2))
