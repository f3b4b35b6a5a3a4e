"""A new local model needs its own class and one line in the registry, and nothing else."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

from pgmstudy import ImpossibleEvidenceError, MixedNetwork, ModelError, PgmStudyError, load_network, save_network
from pgmstudy.evaluate import bayes_error, conditional_kl, entropy, identifiability, kl_divergence, log_likelihood
from pgmstudy.infer import impute, posterior, predict, predict_proba, sample
from pgmstudy.learn import fit_parameters
from pgmstudy.local.gaussian import Gaussian
from pgmstudy.local.registry import LOCAL_MODELS
from pgmstudy.local.table import ProbabilityTable
from pgmstudy.local.terms import Term
from tests import mixed
from tests.local.new_models import Laplace, NoisyCopy

pytestmark = pytest.mark.filterwarnings("ignore:No closed form")

A = np.array
COIN = ProbabilityTable(("yes", "no"), (), A([0.3, 0.7]))
SIGN = NoisyCopy(("v", "u"), ("y",), A([[0.9, 0.1], [0.2, 0.8]]))
LAPLACE_X = Laplace(("a",), A([-1.0, 2.0]), 0.8)
LAPLACE_Y = Laplace(("x",), A([0.5, -1.0]), 0.6)
NORMAL_X = Gaussian((Term("a", 2),), A([0.0, -1.0, 1.0]), A(1.0))
NORMAL_Y = Gaussian((Term("x"),), A([0.5, -1.0]), A(0.7))


def chain(x=LAPLACE_X, y=LAPLACE_Y):
    return MixedNetwork({"a": COIN, "x": x, "y": y, "b": SIGN})


CHAINS = pytest.mark.parametrize("model", [chain(), chain(x=NORMAL_X), chain(y=NORMAL_Y)], ids=["both", "y", "x"])


@pytest.fixture
def registered(monkeypatch):
    monkeypatch.setitem(LOCAL_MODELS, Laplace.kind, Laplace)
    monkeypatch.setitem(LOCAL_MODELS, NoisyCopy.kind, NoisyCopy)


def by_quadrature(model, name, evidence):
    """The variable's values and their posterior probabilities."""
    columns, logs = mixed.brute_force(model, evidence)
    return columns[name], np.exp(logs - logsumexp(logs))


def test_it_is_fitted_wherever_it_can_be(registered):
    models = fit_parameters(chain(), mixed.with_gaps(sample(chain(), 2000), 0.02), local="laplace")
    assert [local.kind for local in models.local_models.values()] == ["table", "laplace", "laplace", "logistic"]
    assert models.local_models["y"].line == pytest.approx(LAPLACE_Y.line, abs=0.06)
    assert models.local_models["y"].spread == pytest.approx(LAPLACE_Y.spread, abs=0.06)


def test_an_unknown_kind_is_refused():
    with pytest.raises(PgmStudyError, match="Did you mean 'gaussian'"):
        fit_parameters([], sample(chain(), 50), local="gausian")


@CHAINS
def test_rows_with_any_gaps_are_scored(model):
    data = mixed.with_every_pattern(sample(model, 16))[:-1]
    expected = [mixed.brute_log_density(model, row) for _, row in data.iterrows()]
    assert np.asarray(log_likelihood(model, data).pointwise) == pytest.approx(expected, abs=0.15)


@CHAINS
@pytest.mark.parametrize("evidence", [{"y": 1.5}, {"b": "u"}, {"a": "no", "y": -2.0}])
def test_a_measurements_posterior_equals_quadrature(model, evidence):
    values, weights = by_quadrature(model, "x", evidence)
    mean = weights @ values
    order = values.argsort()
    ends = values[order][np.searchsorted(weights[order].cumsum(), [0.025, 0.975])]
    found = np.asarray(posterior(model, "x", evidence))
    assert found[:2] == pytest.approx([mean, np.sqrt(weights @ (values - mean) ** 2)], abs=0.04)
    assert found[2:] == pytest.approx(ends, abs=0.12)
    assert sample(model, 5000, evidence=evidence)["x"].mean() == pytest.approx(mean, abs=0.07)


@CHAINS
def test_rows_are_predicted_and_filled(model):
    rows = pd.DataFrame({"a": [None], "x": [np.nan], "y": [0.8], "b": ["u"]})
    states, weights = by_quadrature(model, "a", {"y": 0.8})
    assert predict_proba(model, rows, "a")["no"].item() == pytest.approx(weights @ states, abs=0.03)
    values, weights = by_quadrature(model, "x", {"y": 0.8})
    assert np.asarray(predict(model, rows, "x")).ravel()[0] == pytest.approx(weights @ values, abs=0.08)
    assert impute(model, rows)["x"].item() == pytest.approx(weights @ values, abs=0.08)


def test_an_intervention_has_its_closed_form():
    assert posterior(chain(), "y", do={"x": 2.0})["sd"] == pytest.approx(0.6 * np.sqrt(2), abs=0.02)
    assert posterior(chain(), "a", do={"x": 2.0})["yes"] == pytest.approx(0.3)
    positive = np.exp(-1.5 / 0.6) / 2
    assert posterior(chain(), "b", do={"x": 2.0})["u"] == pytest.approx(0.1 + 0.7 * positive, abs=0.005)


def test_evidence_outside_a_bounded_density_is_impossible():
    class Exponential(Laplace):
        def log_density(self, values, columns):
            return np.where(values < 0, -np.inf, -values)

        def draw(self, columns, shape, rng):
            return rng.exponential(size=shape)

    with pytest.raises(ImpossibleEvidenceError, match="x=-1"):
        posterior(chain(x=Exponential((), A([0.0]), 1.0)), "y", {"x": -1})


def test_entropy_and_divergence_have_their_closed_forms():
    wider = chain(y=Laplace(("x",), LAPLACE_Y.line, 1.2))
    assert entropy(chain()).by_variable["y"] == pytest.approx(1 + np.log(1.2), abs=0.03)
    assert kl_divergence(chain(), wider).value == pytest.approx(np.log(2) - 0.5, abs=0.015)
    assert conditional_kl(chain(), wider, "a", n_samples=200).value == pytest.approx(0)
    assert 0 < bayes_error(chain(), "b", n_samples=500).value < 0.2


def test_what_needs_an_ability_is_refused_by_name():
    with pytest.raises(ModelError, match=r"edges into 'b'.*'noisy_copy'"):
        identifiability(chain(), 100)


def test_it_is_saved_and_loaded(registered, tmp_path):
    save_network(chain(), tmp_path / "model.json")
    data = sample(chain(), 20)
    assert log_likelihood(load_network(tmp_path / "model.json"), data).value == log_likelihood(chain(), data).value


def test_without_its_registry_line_it_is_neither_saved_nor_loaded(registered, monkeypatch, tmp_path):
    save_network(chain(), tmp_path / "model.json")
    monkeypatch.delitem(LOCAL_MODELS, "laplace")
    with pytest.raises(ModelError, match="'laplace' is no kind of local model"):
        load_network(tmp_path / "model.json")
    with pytest.raises(ModelError, match="not registered as 'laplace'"):
        save_network(chain(), tmp_path / "other.json")
