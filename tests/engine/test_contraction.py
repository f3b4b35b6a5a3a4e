import itertools

import numpy as np
import pytest

from pgmstudy.engine.discrete.contraction import Contraction
from pgmstudy.engine.discrete.factor_graph import factor_graph, log_of
from pgmstudy.engine.discrete.marginals import scope_marginals
from pgmstudy.engine.discrete.rows import expected_counts, log_evidence, most_probable, posteriors
from pgmstudy.engine.discrete.sampling import sample_rows
from pgmstudy.errors import TooLargeError


def random_case(seed, n=7):
    rng = np.random.default_rng(seed)
    cards, directed = rng.integers(1, 5, n), seed % 2 == 0
    if directed:
        scopes = [(*rng.permutation(v)[: rng.integers(0, 4)].tolist(), v) for v in range(n)]
    else:
        scopes = [tuple(rng.permutation(n)[: rng.integers(1, 4)].tolist()) for _ in range(rng.integers(3, 14))]
    tables = [rng.random(cards[list(scope)]) * (rng.random(cards[list(scope)]) > 0.05) for scope in scopes]
    if directed:
        for table in tables:
            table[table.sum(-1) == 0] = 1
            table /= table.sum(-1, keepdims=True)
    operands = [item for pair in zip(tables, map(list, scopes), strict=True) for item in pair]
    joint = np.einsum(*operands, np.ones(cards), list(range(n)), list(range(n)))
    codes = np.where(rng.random((12, n)) < 0.6, -1, rng.integers(0, cards, (12, n)))
    return factor_graph(cards, scopes, list(map(log_of, tables)), conditional=directed), joint, codes


def given(joint, row):
    kept = np.zeros_like(joint)
    index = tuple(slice(None) if state < 0 else state for state in row)
    kept[index] = joint[index]
    return kept


def marginal(joint, scope):
    return np.einsum(joint, list(range(joint.ndim)), list(scope))


def grid(side, n_states=2):
    nodes = np.arange(side * side).reshape(side, side)
    edges = [
        *zip(nodes[:, :-1].flat, nodes[:, 1:].flat, strict=True),
        *zip(nodes[:-1].flat, nodes[1:].flat, strict=True),
    ]
    return factor_graph([n_states] * nodes.size, edges, [np.eye(n_states)], table_of=[0] * len(edges))


@pytest.mark.parametrize("seed", range(40))
def test_rows_match_enumeration(seed):
    graph, joint, codes = random_case(seed)
    scopes = [(3,), (5, 0), (1, 6, 2)]
    log_totals, tables = posteriors(graph, codes, scopes)
    log_best, states = most_probable(graph, codes, [4, 1])
    np.testing.assert_array_equal(np.isinf(log_totals), np.isinf(log_evidence(graph, codes)))
    for i, row in enumerate(codes):
        kept = given(joint, row)
        assert np.exp(log_totals[i]) == pytest.approx(kept.sum(), rel=1e-10, abs=0)
        if kept.sum() > 0:
            for scope, table in zip(scopes, tables, strict=True):
                np.testing.assert_allclose(table[i], marginal(kept, scope) / kept.sum(), atol=1e-12)
            pair = marginal(kept, (4, 1))
            assert np.exp(log_best[i]) == pytest.approx(pair.max(), rel=1e-10)
            assert pair[states[i, 4], states[i, 1]] == pytest.approx(pair.max(), rel=1e-10)


@pytest.mark.parametrize("seed", range(1, 20, 2))
def test_expected_counts_match_enumeration(seed):
    graph, joint, codes = random_case(seed)
    weights = np.arange(1.0, 13)
    _, counts = expected_counts(graph, codes, weights)
    kept = [given(joint, row) for row in codes]
    total = sum((w * part / part.sum() for w, part in zip(weights, kept, strict=True) if part.sum()), 0 * joint)
    for factor, scope in enumerate(graph.scopes()):
        np.testing.assert_allclose(graph.table(factor, counts), marginal(total, scope), atol=1e-10)


def test_marginals_split_into_batches_that_fit():
    graph, joint, _ = random_case(4)
    scopes = list(itertools.permutations(range(7), 2))
    budget = 8 * Contraction(graph.with_scopes(scopes)).plan.cells - 8
    for scope, table in zip(scopes, scope_marginals(graph, scopes, memory_budget=budget), strict=True):
        np.testing.assert_allclose(table, marginal(joint, scope), atol=1e-12)


def test_samples_of_an_undirected_graph_follow_its_distribution():
    graph = grid(2, 3).with_values(np.log(np.arange(1.0, 10)))
    pair = np.arange(1.0, 10).reshape(3, 3)
    joint = np.einsum("ab,cd,ac,bd->abcd", pair, pair, pair, pair)
    log_total, directed = Contraction(graph).directed()
    rows = sample_rows(directed, 100_000, np.random.default_rng(0))
    assert log_total == pytest.approx(np.log(joint.sum()))
    shares = np.bincount(np.ravel_multi_index(rows.T, joint.shape), minlength=81) / len(rows)
    np.testing.assert_allclose(shares, joint.ravel() / joint.sum(), atol=0.004)


def test_opposed_evidence_cancels_without_underflow():
    favours = [np.log([[0.999, 0.001], [0.001, 0.999]]), np.log([[0.001, 0.999], [0.999, 0.001]])]
    scopes = [(0,)] + [(0, i) for i in range(1, 2001)]
    graph = factor_graph([2] * 2001, scopes, [np.log([0.3, 0.7]), *favours], table_of=[0] + [1] * 1000 + [2] * 1000)
    _, (table,) = posteriors(graph, np.array([[-1] + [0] * 2000]), [(0,)])
    np.testing.assert_allclose(table[0], [0.3, 0.7], rtol=1e-8)


def test_long_chain_with_tied_tables():
    n = 20_000
    graph = factor_graph([5] * n, [(i, i + 1) for i in range(n - 1)], [np.log(1 + np.eye(5))], table_of=[0] * (n - 1))
    log_shares, counts = Contraction(graph).expected_counts()
    assert log_shares.sum() == pytest.approx(np.log(5) + (n - 1) * np.log(6))
    np.testing.assert_allclose(counts.reshape(5, 5), (n - 1) * (1 + np.eye(5)) / 30, rtol=1e-8)


def test_a_grid_is_planned_near_its_treewidth_and_a_huge_one_is_refused():
    assert Contraction(grid(8)).plan.largest <= 2**12
    with pytest.raises(TooLargeError, match="memory budget"):
        Contraction(grid(100)).log_shares()
