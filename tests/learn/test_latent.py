import itertools

import numpy as np
import pandas as pd
import pytest
from pgmpy.models import DiscreteBayesianNetwork

from pgmstudy import DataError, load_network, save_network
from pgmstudy.engine.discrete import mixture
from pgmstudy.evaluate import kl_divergence, log_likelihood
from pgmstudy.infer import predict_proba
from pgmstudy.learn import learn_network

SHARES = np.array([0.5, 0.3, 0.2])
TABLES = np.random.default_rng(0).dirichlet(np.full(3, 0.6), (8, 3))  # columns x classes x states


def latent_classes(rows, seed=0):
    return learn_network(rows, "latent_classes", seed=seed)


def drawn(n_rows, seed, missing=0.0):
    """Rows, and the true log-likelihood of their observed cells."""
    rng = np.random.default_rng(seed)
    classes = rng.choice(3, n_rows, p=SHARES)
    codes = (rng.random((8, n_rows, 1)) > TABLES[:, classes].cumsum(-1)).sum(-1)
    codes[rng.random(codes.shape) < missing] = -1
    given_class = np.prod([np.where(own < 0, 1, table[:, own]) for table, own in zip(TABLES, codes, strict=True)], 0)
    rows = pd.DataFrame({f"x{v}": pd.Categorical.from_codes(own, list("abc")) for v, own in enumerate(codes)})
    return rows, np.log(SHARES @ given_class).mean()


@pytest.mark.parametrize("missing", [0.0, 0.3])
def test_it_comes_close_to_a_true_mixture(missing):
    model, (test, truth) = latent_classes(drawn(4000, 1, missing)[0]), drawn(5000, 2)
    assert type(model) is DiscreteBayesianNetwork and model.check_model()
    assert set(model.edges) == {("latent_class", name) for name in test}
    assert log_likelihood(model, test).value == pytest.approx(truth, abs=0.03)


def test_it_does_not_fit_noise():
    rng = np.random.default_rng(0)
    train, test = (pd.DataFrame(rng.integers(3, size=(n_rows, 10))) for n_rows in (600, 3000))
    assert log_likelihood(latent_classes(train), test).value > -10 * np.log(3) - 0.06


def test_a_step_equals_em_by_enumeration():
    rng, cards = np.random.default_rng(0), np.array([2, 3, 1])
    codes = np.array([*itertools.product([-1, 0, 1], [-1, 0, 1, 2], [0]), (1, 2, 0)], np.int16)
    start = mixture.Mixture(rng.random((6, 2)), 0.0, np.ones(6), cards)
    first, second, shares = np.split(start.counts, [2, 5])
    expected, total = np.zeros((6, 2)), 0.0
    for a, b, _ in codes:
        joint = shares[0] / shares.sum()
        joint = joint * (first[a] / first.sum(0) if a >= 0 else 1) * (second[b] / second.sum(0) if b >= 0 else 1)
        expected[[a] * int(a >= 0) + [2 + b] * int(b >= 0) + [5]] += joint / joint.sum()
        total += np.log(joint.sum())
    found, after = mixture.Indicators(codes, cards).step(start)
    assert found == pytest.approx(total / len(codes), rel=1e-5)
    assert after.counts == pytest.approx(expected, rel=1e-5)


def test_a_long_table_is_sampled_from_end_to_end(monkeypatch):
    monkeypatch.setattr(mixture, "_FITTING_CELLS", 1000)
    model = latent_classes(pd.DataFrame({"a": np.repeat(["x", "y"], 2000), "b": np.repeat(["u", "v"], 2000)}))
    assert log_likelihood(model, pd.DataFrame({"a": ["y"], "b": ["v"]})).value == pytest.approx(np.log(0.5), abs=0.15)


def test_it_is_seeded_and_survives_a_file(tmp_path):
    rows = drawn(300, 1, 0.1)[0]
    model = latent_classes(rows, seed=3)
    save_network(model, tmp_path / "model.bif")
    loaded = load_network(tmp_path / "model.bif")
    assert kl_divergence(latent_classes(rows, seed=3), loaded).value == pytest.approx(0, abs=1e-9)
    assert predict_proba(loaded, rows, "x0").to_numpy() == pytest.approx(predict_proba(model, rows, "x0").to_numpy())


def test_the_hidden_variable_avoids_the_names_of_the_columns():
    rows = drawn(50, 1)[0].rename(columns={"x0": "Latent_Class ", "x1": "latent_class_"})
    model = latent_classes(rows)
    assert set(model) - set(rows) == {"latent_class__"}
    assert np.isfinite(log_likelihood(model, rows).value)


@pytest.mark.parametrize("n_rows", [1, 2, 5, 9])
def test_few_rows_leave_every_declared_state_possible(n_rows):
    rows = drawn(n_rows, 1)[0].assign(x0=pd.Categorical([None] * n_rows, list("abc")))
    assert np.isfinite(log_likelihood(latent_classes(rows), drawn(200, 2)[0]).value)


def test_no_rows_are_refused():
    with pytest.raises(DataError, match="no rows"):
        latent_classes(drawn(5, 1)[0].iloc[:0])
