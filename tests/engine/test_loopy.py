import numpy as np
import pytest

from pgmstudy.engine.discrete.factor_graph import factor_graph, log_of
from pgmstudy.engine.discrete.loopy import loopy_beliefs
from pgmstudy.errors import PgmStudyError


def enumerated(cards, scopes, tables, row):
    operands = [item for pair in zip(tables, map(list, scopes), strict=True) for item in pair]
    for variable, state in enumerate(row):
        operands += [np.ones(cards[variable]) if state < 0 else np.eye(cards[variable])[state], [variable]]
    return np.einsum(*operands, list(range(len(cards))))


def random_forest(seed, n=8):
    """Factors of up to three variables with no loop. Small whole numbers make ties and zeros common."""
    rng = np.random.default_rng(seed)
    cards, order, scopes, used = rng.integers(1, 4, n), rng.permutation(n).tolist(), [()], 1
    while used < n - 1:
        new = order[used : min(used + rng.integers(0, 3), n - 1)]
        scopes.append(tuple(rng.permutation([order[rng.integers(used)], *new]).tolist()))
        used += len(new)
    tables = [np.array(rng.choice([0.0, 1, 2], cards[list(scope)], p=[0.1, 0.45, 0.45])) for scope in scopes]
    row = np.where(rng.random(n) < 0.8, -1, rng.integers(0, cards))
    return factor_graph(cards, scopes, list(map(log_of, tables))), row, enumerated(cards, scopes, tables, row)


@pytest.mark.parametrize("maximise", [False, True])
def test_exact_on_forests_with_zeros_ties_and_evidence(maximise):
    reduce, possible = np.max if maximise else np.sum, 0
    for seed in range(80):
        graph, row, joint = random_forest(seed)
        beliefs = loopy_beliefs(graph, row, maximise=maximise, tolerance=1e-11)
        assert beliefs.converged
        assert beliefs.log_total == pytest.approx(log_of(reduce(joint)), abs=1e-8)
        if not joint.any():
            assert not beliefs.factors.any() and not np.concatenate(beliefs.variables).any()
            continue
        possible += 1
        found = [((variable,), belief) for variable, belief in enumerate(beliefs.variables)]
        found += [(scope, graph.table(factor, beliefs.factors)) for factor, scope in enumerate(graph.scopes())]
        for scope, belief in found:
            right = reduce(np.moveaxis(joint, scope, range(len(scope))), axis=tuple(range(len(scope), joint.ndim)))
            np.testing.assert_allclose(belief, right / right.sum(), atol=1e-8)
        if maximise:
            assert joint[tuple(beliefs.states)] == joint.max()
        else:
            assert beliefs.states.tolist() == [belief.argmax() for belief in beliefs.variables]
    assert 30 < possible < 80


def test_close_on_a_weakly_coupled_grid_and_tied_factors_add_up():
    rng, nodes = np.random.default_rng(0), np.arange(9).reshape(3, 3)
    edges = [(a, b) for lines in (nodes, nodes.T) for line in lines.tolist() for a, b in (line[:2], line[1:])]
    scopes, tables = [*((node,) for node in range(9)), *edges], [*(0.2 + rng.random((9, 3))), 1 + 0.4 * np.eye(3)]
    table_of = [*range(9), *[9] * 12]
    graph = factor_graph([3] * 9, scopes, list(map(np.log, tables)), table_of=table_of)
    joint = enumerated([3] * 9, scopes, [tables[place] for place in table_of], [-1] * 9)
    beliefs = loopy_beliefs(graph)
    assert beliefs.converged and beliefs.log_total == pytest.approx(np.log(joint.sum()), abs=0.01)
    counts = sum(np.einsum(joint, list(range(9)), list(edge)) for edge in edges) / joint.sum()
    np.testing.assert_allclose(graph.table(9, beliefs.factors), counts, atol=0.01)


def test_bethe_total_of_a_ring_is_the_transfer_matrix_s_largest_eigenvalue_to_the_n():
    table = np.array([[3.0, 1], [2, 5]])
    graph = factor_graph([2] * 5, [(i, (i + 1) % 5) for i in range(5)], [np.log(table)], table_of=[0] * 5)
    assert loopy_beliefs(graph).log_total == pytest.approx(5 * np.log(np.linalg.eigvals(table).real.max()))


def test_long_chain_total():
    graph = factor_graph([5] * 2000, [(i, i + 1) for i in range(1999)], [np.log(1 + np.eye(5))], table_of=[0] * 1999)
    assert loopy_beliefs(graph).log_total == pytest.approx(np.log(5) + 1999 * np.log(6))


def test_much_evidence_does_not_underflow():
    tables = [np.log([[0.001, 0.999], [0.001, 0.999]]), np.log([[0.001, 0.999], [0.002, 0.998]])]
    graph = factor_graph([2] * 2001, [(0, i) for i in range(1, 2001)], tables, table_of=[1] + [0] * 1999)
    beliefs = loopy_beliefs(graph, np.array([-1] + [0] * 2000))
    np.testing.assert_allclose(beliefs.variables[0], [1 / 3, 2 / 3])
    assert beliefs.log_total == pytest.approx(np.log(3) + 2000 * np.log(0.001))


def test_weights_too_far_apart_for_plain_products():
    tables = [np.array([0.0, -2000]), np.array([-2000 + np.log(3), 0]), -5000 * (1 - np.eye(2))]
    beliefs = loopy_beliefs(factor_graph([2, 2], [(0,), (1,), (0, 1)], tables))
    np.testing.assert_allclose(beliefs.variables, [[0.75, 0.25]] * 2, atol=1e-6)
    assert beliefs.log_total == pytest.approx(-2000 + np.log(4))


def test_loops_of_hard_constraints_make_no_false_zero():
    pairs = [(a, b) for a in range(5) for b in range(a)]
    graph = factor_graph([2] * 5, [(0,), *pairs], [np.log([1, 2]), log_of(np.eye(2))], table_of=[0] + [1] * 10)
    beliefs = loopy_beliefs(graph, max_sweeps=3000)
    assert np.isfinite(beliefs.log_total) and beliefs.states.tolist() == [1] * 5


def test_says_when_it_has_not_converged_and_refuses_bad_damping():
    graph = factor_graph([2] * 3, [(0, 1), (1, 2), (2, 0)], [np.log([[1, 9], [7, 2]])], table_of=[0] * 3)
    assert not loopy_beliefs(graph, max_sweeps=3).converged
    assert loopy_beliefs(graph).converged
    with pytest.raises(PgmStudyError, match="damping"):
        loopy_beliefs(graph, damping=1)
