import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import entr, rel_entr

from pgmstudy import DataError, ModelError, load_network
from pgmstudy.evaluate import (
    aic,
    bic,
    conditional_kl,
    cross_entropy,
    entropy,
    kl_divergence,
    log_likelihood,
    log_loss,
    log_partition,
)
from pgmstudy.infer import parameter_count, sample
from pgmstudy.learn import fit_parameters, learn_structure
from pgmstudy.models import sinus_network
from tests import oracles
from tests.oracles import given, joint, markov, network, random_markov, random_network, random_states, two_nodes


def pair(seed):
    states = random_states(seed)
    p = random_markov(states, seed) if seed % 4 == 0 else random_network(states, seed, zeros=0.2)
    q = random_markov(states, seed + 99) if seed % 3 == 0 else random_network(states, seed + 99, 0.1 * (seed % 2))
    return p, q


def conditional(table, targets):
    others = [name for name in table.index.names if name not in targets]
    return table / (table.groupby(others).transform("sum") if others else 1)


@pytest.mark.parametrize("seed", range(30))
def test_measures_match_enumeration_and_leave_the_models_alone(seed):
    p, q = pair(seed)
    true, learned, before = joint(p), joint(q), pickle.dumps([oracles.weights(p), list(p.edges)])
    kl = rel_entr(true, learned).sum()
    assert entropy(p).value == pytest.approx(entr(true).sum())
    assert cross_entropy(p, q, base=2).value == pytest.approx((kl + entr(true).sum()) / math.log(2))
    assert kl_divergence(p, q).value == pytest.approx(kl)
    assert kl_divergence(p, p).value == 0
    assert log_partition(q).value == pytest.approx(np.log(oracles.weights(q).sum()), abs=1e-12)
    if math.isfinite(kl):
        for targets in (["v2"], ["v0", "v3"], list(p.nodes)):
            ratio = (conditional(true, targets) / conditional(learned, targets))[true > 0]
            found = conditional_kl(p, q, targets)
            assert found.exact
            assert found.value == pytest.approx(true[true > 0] @ np.log(ratio), abs=1e-10)
            assert found.by_variable.sum() == pytest.approx(found.value, abs=1e-9)
    assert pickle.dumps([oracles.weights(p), list(p.edges)]) == before


@pytest.mark.parametrize("seed", [1, 2, 5, 7, 10, 11, 14])
def test_kl_splits_by_variable_and_into_structure_and_parameters(seed):
    p, q = pair(seed)
    true, projected = joint(p), 1.0
    for name in q.nodes:
        parents = list(q.pred[name])
        below = true.groupby(parents).transform("sum") if parents else 1
        projected = projected * (true.groupby([*parents, name]).transform("sum") / below).fillna(0)
    found = kl_divergence(p, q)
    assert found.structure == pytest.approx(rel_entr(true, projected).sum(), abs=1e-10)
    assert found.parameters >= 0
    assert found.structure + found.parameters == pytest.approx(found.value)
    assert found.by_variable.sum() == pytest.approx(found.value)


@pytest.mark.parametrize("seed", [2, 4, 6, 10, 12])
def test_past_the_budget_an_estimate_says_so_and_is_within_its_error(seed):
    p, q = pair(seed)
    for measure in (
        kl_divergence,
        cross_entropy,
        lambda p, q, **options: conditional_kl(p, q, ["v1", "v2"], **options),
    ):
        exact, estimate = measure(p, q), measure(p, q, memory_budget=8, n_samples=4000, seed=1)
        assert not estimate.exact
        assert "Monte Carlo" in estimate.note
        assert abs(estimate.value - exact.value) <= 4 * estimate.stderr + 1e-12 < 0.3
        assert estimate.value == measure(p, q, memory_budget=8, n_samples=4000, seed=1).value


def test_known_divergences():
    binary = {"A": [0, 1], "B": [0, 1]}
    product = network(binary, {("A",): [0.5, 0.5], ("B",): [0.55, 0.45]})
    assert kl_divergence(two_nodes(), product).value == pytest.approx(0.275396, abs=1e-6)
    flipped = network({"B": [1, 0], "A": [0, 1]}, {("A",): [0.5, 0.5], ("B", "A"): [[0.1, 0.9], [0.8, 0.2]]})
    assert kl_divergence(two_nodes(), flipped).value == 0
    fair, sure = (network({"coin": ["heads", "tails"]}, {("coin",): row}) for row in ([0.5, 0.5], [1, 0]))
    infinite = kl_divergence(fair, sure)
    assert infinite.value == math.inf
    assert "coin=tails" in infinite.note
    assert entropy(sinus_network()).value == pytest.approx(1.976550, abs=1e-6)
    assert entropy(fair, base=2).value == pytest.approx(1)
    assert entropy(fair, base=2).unit == "bits"


def test_kl_agrees_with_pyagrum_on_asia(tmp_path):
    gum = pytest.importorskip("pyagrum")
    from pgmstudy import save_network

    p = load_network("asia")
    rows = sample(p, 2000)
    q = fit_parameters(learn_structure(rows, "chow_liu"), rows)
    save_network(p, tmp_path / "p.bif"), save_network(q, tmp_path / "q.bif")
    peer_p, peer_q = gum.loadBN(str(tmp_path / "p.bif")), gum.loadBN(str(tmp_path / "q.bif"))
    distance = gum.ExactBNdistance(peer_p, peer_q)
    assert kl_divergence(p, q, base=2).value == pytest.approx(distance.compute()["klPQ"], rel=1e-4)


def test_mismatched_models_are_refused_by_name():
    with pytest.raises(ModelError, match="only one has 'B'"):
        kl_divergence(two_nodes(), network({"A": [0, 1]}, {("A",): [0.5, 0.5]}))
    other = network({"A": [0, 1], "B": ["x", "y"]}, {("A",): [0.5, 0.5], ("B",): [0.5, 0.5]})
    with pytest.raises(ModelError, match="states of 'B' do not match"):
        kl_divergence(two_nodes(), other)


@pytest.mark.parametrize("seed", range(12))
def test_log_likelihood_matches_enumeration(seed):
    model, _ = pair(seed)
    table = joint(model)
    rows = oracles.rows_with_gaps(table, 15, seed).drop(columns="v3").assign(unrelated="x")
    expected = [np.log(given(table, row.drop("unrelated")).sum()) for _, row in rows.iterrows()]
    found = log_likelihood(model, rows)
    np.testing.assert_allclose(found.pointwise, expected, atol=1e-12)
    assert list(found.pointwise.index) == list(rows.index)
    assert "'v3'" in found.note
    assert found.stderr == pytest.approx(np.std(expected, ddof=1) / math.sqrt(15), abs=1e-12)
    assert log_loss(model, rows, base=2).value == pytest.approx(-np.mean(expected) / math.log(2))


def test_known_likelihood_and_criteria():
    rows = pd.DataFrame({"A": [0, None], "B": [1, 0]})
    assert log_likelihood(two_nodes(), rows).pointwise.sum() == pytest.approx(-3.593569, abs=1e-6)
    assert parameter_count(two_nodes()).free == 3
    assert aic(two_nodes(), rows) == pytest.approx(6 + 2 * 3.593569)
    assert bic(two_nodes(), rows) == pytest.approx(3 * math.log(2) + 2 * 3.593569)
    with pytest.raises(DataError, match="no rows"):
        log_likelihood(two_nodes(), rows.iloc[:0])


def test_an_impossible_row_is_infinite_and_named():
    rows = pd.DataFrame({"either": ["yes", "no"], "lung": ["yes", "yes"], "smoke": ["no", "no"]}, index=["a", "b"])
    found = log_loss(load_network("asia"), rows)
    assert found.value == math.inf
    assert "in row b, to lung=yes, either=no." in found.note


def test_partition_function_of_a_chain_exact_and_annealed():
    model = markov(dict.fromkeys(range(20), range(5)), [([i, i + 1], 1 + np.eye(5)) for i in range(19)])
    expected = math.log(5 * 6**19)
    assert log_partition(model).value == pytest.approx(expected)
    estimate = log_partition(model, memory_budget=100)
    assert not estimate.exact
    assert abs(estimate.value - expected) < 4 * estimate.stderr < 0.3
    rows = sample(model, 30)
    approximate, exact = log_likelihood(model, rows, memory_budget=100), log_likelihood(model, rows)
    assert not approximate.exact
    assert approximate.stderr > exact.stderr
    assert approximate.value == pytest.approx(exact.value, abs=4 * estimate.stderr)
