import math
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from pgmstudy import PgmStudyError, load_network
from pgmstudy.errors import PgmStudyWarning
from pgmstudy.infer import sample
from pgmstudy.learn import edge_posterior, graph_posterior
from tests.scoring import agreeing_pair, dag_scores, tangled_table


def enumerated(scores, max_parents=3, prior="uniform", keep=lambda edges: True):
    sizes = {edges: Counter(child for _, child in edges).values() for edges in scores}
    graphs = [edges for edges in scores if max(sizes[edges], default=0) <= max_parents and keep(edges)]
    costs = [sum(math.log(math.comb(3, size)) for size in sizes[edges]) * (prior == "sparse") for edges in graphs]
    return dict(zip(graphs, softmax([scores[edges] for edges in graphs] - np.array(costs)), strict=True))


def assert_edges_match(table, graphs, tolerance):
    pairs = zip(table["source"], table["target"], strict=True)
    expected = [sum(chance for edges, chance in graphs.items() if pair in edges) for pair in pairs]
    assert len(table) == 12
    assert table["probability"].tolist() == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize(
    ("n_rows", "score", "max_parents", "prior"),
    [
        (2, "bdeu", 3, "uniform"),
        (40, "bdeu", 3, "uniform"),
        (40, "k2", 2, "sparse"),
        (150, "bic", 1, "uniform"),
        (150, "bdeu", 0, "sparse"),
        (20_000, "bdeu", 3, "sparse"),
    ],
)
@pytest.mark.parametrize(("method", "tolerance"), [("exact", 1e-5), ("mcmc", 0.04)])
def test_edges_match_the_sum_over_all_543_dags(method, tolerance, n_rows, score, max_parents, prior):
    data = (
        tangled_table([2, 3, 2, 2], n_rows, seed=4)
        if n_rows > 2
        else pd.DataFrame([[0] * 4, [1] * 4], dtype="category")
    )
    table = edge_posterior(data, max_parents, method=method, score=score, prior=prior, effort=0.2)
    assert_edges_match(table, enumerated(dag_scores(data, score), max_parents, prior), tolerance)
    assert table.attrs["exact"] == (method == "exact")
    assert f"at most {max_parents} parents" in table.attrs["prior"]


@pytest.mark.parametrize(("method", "tolerance"), [("exact", 1e-5), ("mcmc", 0.04)])
def test_knowledge_and_interventions_match_enumeration(method, tolerance):
    data, was_set = tangled_table([2, 3, 2, 2], 90, seed=1), np.arange(90) % 3
    scores = dag_scores(data, "bdeu", rows_of=lambda child: (was_set != child) | (was_set == 0))
    graphs = enumerated(scores, keep=lambda edges: (3, 1) in edges and (0, 2) not in edges)
    options = {"required": [(3, 1)], "forbidden": [(0, 2)], "interventions": "set", "method": method, "effort": 0.2}
    assert_edges_match(
        edge_posterior(data.assign(set=np.where(was_set, was_set, np.nan)), **options), graphs, tolerance
    )


@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_graphs_are_drawn_with_their_probability(method):
    data = tangled_table([2, 3, 2, 2], 60, seed=4)
    graphs = enumerated(dag_scores(data, "bdeu"))
    drawn = Counter(frozenset(graph.edges) for graph in graph_posterior(data, method=method, effort=0.2).draw(1500))
    assert set(drawn) <= set(graphs)
    for edges, chance in graphs.items():
        assert drawn[edges] / 1500 == pytest.approx(chance, abs=4 * math.sqrt(chance / 1500) + 0.002)


def test_known_answer_a_lone_edge_splits_evenly():
    assert edge_posterior(agreeing_pair())["probability"].tolist() == pytest.approx([0.5, 0.5], abs=1e-6)


def test_twenty_variables_are_exact_and_agree_with_mcmc():
    data = sample(load_network("child"), 3000)
    exact = graph_posterior(data)
    both = exact.edges.merge(edge_posterior(data, method="mcmc"), on=["source", "target"])
    assert (exact.method, exact.exact, len(both)) == ("exact", True, 380)
    assert (both["probability_x"] - both["probability_y"]).abs().max() < 0.08
    assert all(nx.is_directed_acyclic_graph(graph) and len(graph) == 20 for graph in exact.draw(3))


def test_wide_tables_use_candidates_and_short_chains_are_reported():
    data = pd.DataFrame(np.cumsum(np.random.default_rng(0).random((300, 70)) < 0.2, axis=1) % 2)
    with pytest.warns(PgmStudyWarning, match="chains disagree"):
        table = edge_posterior(data, max_parents=1, effort=0.005)
    assert (table.attrs["method"], table.attrs["converged"]) == ("mcmc", False)
    assert "likeliest candidates" in table.attrs["note"]
    assert table.loc[(table["source"] - table["target"]).abs() == 1, "probability"].sum() > 60


def test_missing_cells_make_the_answer_approximate():
    data = agreeing_pair().mask(np.random.default_rng(0).random((100, 2)) < 0.1)
    posterior = graph_posterior(data)
    assert not posterior.exact
    assert "completions" in posterior._repr_html_()
    assert posterior.edges["probability"].tolist() == pytest.approx([0.5, 0.5], abs=0.01)
    assert len(posterior.draw(7)) == 7


def test_chains_depend_on_the_seed_alone():
    data, options = tangled_table([2, 3, 2, 3, 2], 100, seed=0), {"method": "mcmc", "effort": 0.1}
    pd.testing.assert_frame_equal(
        edge_posterior(data, **options), edge_posterior(data.iloc[:, ::-1], n_jobs=2, **options)
    )


@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_one_column_and_constant_columns(method):
    assert edge_posterior(agreeing_pair()[["A"]], method=method).empty
    table = edge_posterior(agreeing_pair().assign(C=1), method=method, effort=0.1)
    assert table.query("source == 'C' or target == 'C'")["probability"].max() == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("n_columns", "options", "message"),
    [
        (21, {"method": "exact"}, "limit is 20"),
        (20, {"max_parents": 12}, "Lower max_parents"),
        (1001, {}, "limit is 1,000"),
        (2, {"prior": "unifrom"}, "Did you mean 'uniform'"),
    ],
)
def test_refusals(n_columns, options, message):
    with pytest.raises(PgmStudyError, match=message):
        edge_posterior(pd.DataFrame(np.eye(2, n_columns, dtype=int)), **options)
