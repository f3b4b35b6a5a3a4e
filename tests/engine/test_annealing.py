import itertools
import math

import numpy as np
import pytest
from scipy.special import logsumexp

from pgmstudy.engine.discrete.annealing import anneal, gibbs_samples
from pgmstudy.engine.discrete.contraction import Contraction
from pgmstudy.engine.discrete.factor_graph import factor_graph, log_of, unobserved
from pgmstudy.errors import ImpossibleEvidenceError, PgmStudyError, TooLargeError

EQUAL, DIFFERENT = log_of(np.eye(2)), log_of(1 - np.eye(2))


def random_graph(seed, zeros=0.0):
    rng = np.random.default_rng(seed)
    cards = rng.choice([1, 2, 2, 3, 4], 6)
    scopes = [rng.permutation(6)[: rng.integers(1, 4)].tolist() for _ in range(8)]
    shapes = [cards[scope] for scope in scopes]
    tables = [np.where(rng.random(shape) < zeros, -np.inf, rng.normal(0, 1.5, shape)) for shape in shapes]
    graph = factor_graph(cards, scopes, tables)
    row = unobserved(graph)
    row[: seed % 3] = 0
    return graph, row


def enumerated(graph, row):
    joint = np.full(graph.cards, -np.inf)
    for states in itertools.product(*([s] if s >= 0 else range(k) for s, k in zip(row, graph.cards, strict=True))):
        joint[states] = sum(graph.table(f)[tuple(states[v] for v in scope)] for f, scope in enumerate(graph.scopes()))
    return joint


def grid(height, width, strength, seed=0):
    rng, n = np.random.default_rng(seed), height * width
    edges = [(v, v + 1) for v in range(n) if (v + 1) % width] + [(v, v + width) for v in range(n - width)]
    tables = [*rng.normal(0, 0.5, (n, 2)), *rng.normal(0, strength, (len(edges), 2, 2))]
    return factor_graph([2] * n, [(v,) for v in range(n)] + edges, tables)


@pytest.mark.parametrize("zeros", [0.0, 0.15])
@pytest.mark.parametrize("seed", range(9))
def test_total_matches_enumeration(seed, zeros):
    graph, row = random_graph(seed, zeros)
    joint = enumerated(graph, row)
    result = anneal(graph, row, np.random.default_rng(seed), n_steps=300)
    assert result.log_total == pytest.approx(logsumexp(joint), abs=4 * result.stderr + 1e-9)
    assert result.stderr < 0.06
    assert np.isfinite(joint[tuple(result.states[np.isfinite(result.log_weights)].T)]).all()


def test_tied_chain_has_its_closed_form():
    graph = factor_graph([5] * 20, [(v, v + 1) for v in range(19)], [np.log(1 + np.eye(5))], table_of=[0] * 19)
    result = anneal(graph, unobserved(graph), np.random.default_rng(0))
    assert result.log_total == pytest.approx(math.log(5 * 6**19), abs=4 * result.stderr)
    assert 0 < result.stderr < 0.03
    assert result.weights.sum() == pytest.approx(1)


@pytest.mark.parametrize(("strength", "n_steps"), [(0.5, 60), (1.0, 30), (2.0, 8)])
def test_standard_error_is_honest_even_when_steps_are_far_too_few(strength, n_steps):
    graph = grid(6, 10, strength)
    truth = Contraction(graph).log_shares().sum()
    runs = [anneal(graph, unobserved(graph), np.random.default_rng(seed), n_steps=n_steps) for seed in range(40)]
    z = np.array([(run.log_total - truth) / run.stderr for run in runs])
    assert 0.3 < np.sqrt(np.mean(z**2)) < 1.4
    assert np.mean(np.abs(z) < 2) >= 0.85


def test_independent_and_fully_observed_variables_are_exact():
    graph = factor_graph([2, 3], [(0,), (0,)], [np.log([1.0, 3.0])], table_of=[0, 0])
    for row, total in (([-1, -1], 30), ([1, 2], 9)):
        result = anneal(graph, np.array(row), np.random.default_rng(0))
        assert (result.log_total, result.stderr) == pytest.approx((math.log(total), 0))


def test_hard_constraints_that_freeze_a_gibbs_chain():
    scopes = [(v, v + 1) for v in range(7)] + [(0,)]
    graph = factor_graph([2] * 8, scopes, [EQUAL] * 7 + [np.log([1.0, 3.0])])
    result = anneal(graph, unobserved(graph), np.random.default_rng(0))
    assert result.log_total == pytest.approx(math.log(4), abs=4 * result.stderr)
    draws = gibbs_samples(graph, unobserved(graph), 2000, np.random.default_rng(0))
    assert (draws == draws[:, :1]).all()
    assert draws.mean() == pytest.approx(0.75, abs=0.04)


def test_impossible_models_give_no_number():
    graph = factor_graph([2] * 3, [(0, 1), (1, 2), (0, 2)], [DIFFERENT] * 3)
    rng = np.random.default_rng(0)
    assert anneal(graph, np.array([0, 0, -1]), rng).log_total == -math.inf
    with pytest.raises(ImpossibleEvidenceError):
        gibbs_samples(graph, np.array([0, 1, -1]), 5, rng)
    with pytest.raises(TooLargeError, match="avoids the zeros"):
        anneal(graph, unobserved(graph), rng, n_steps=50)
    with pytest.raises(PgmStudyError, match="n_chains"):
        anneal(graph, unobserved(graph), rng, n_chains=1)


@pytest.mark.parametrize(("seed", "zeros"), [(0, 0.0), (1, 0.0), (3, 0.15)])
def test_draws_follow_the_joint(seed, zeros):
    graph, row = random_graph(seed, zeros)
    joint = enumerated(graph, row)
    expected = 6000 * np.exp(joint - logsumexp(joint))
    counts = np.zeros(joint.shape)
    np.add.at(counts, tuple(gibbs_samples(graph, row, 6000, np.random.default_rng(seed)).T), 1)
    assert counts.sum() == 6000
    assert counts[expected == 0].sum() == 0
    assert (np.abs(counts - expected) < 4.5 * np.sqrt(expected) + 2).all()


def test_draws_give_each_mode_its_share():
    pairs = list(itertools.combinations(range(8), 2))
    graph = factor_graph([2] * 8, pairs, [np.diag([2.0, 2.04])], table_of=[0] * len(pairs))
    draws = gibbs_samples(graph, unobserved(graph), 2000, np.random.default_rng(0))
    assert draws.mean() == pytest.approx(1 / (1 + math.exp(-0.04 * len(pairs))), abs=0.04)


def test_the_seed_decides_the_result():
    graph, row = random_graph(0)
    first, again = (gibbs_samples(graph, row, 30, np.random.default_rng(5)) for _ in range(2))
    assert first.shape == (30, 6)
    assert np.array_equal(first, again)
    assert gibbs_samples(graph, row, 0, np.random.default_rng(5)).shape == (0, 6)
