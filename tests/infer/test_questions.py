"""`do=` and `likelihoods=`, against enumeration and closed forms."""

import numpy as np
import pandas as pd
import pytest
from pgmpy.factors.discrete import TabularCPD

from pgmstudy import load_network
from pgmstudy.errors import DataError, ImpossibleEvidenceError, ModelError
from pgmstudy.infer import marginals, posterior, sample
from pgmstudy.models import sinus_network
from tests import mixed, oracles


def enumerated(model, evidence, do, likelihoods):
    """The truncated product: a variable that is set loses its table."""
    cut = model.copy()
    for name in do:
        states = model.get_cpds(name).state_names[name]
        cut.cpds = [cpd for cpd in cut.cpds if cpd.variable != name]
        cut.cpds.append(TabularCPD(name, len(states), np.ones((len(states), 1)), state_names={name: states}))
    table = oracles.given(oracles.weights(cut), evidence | do)
    for name, own in likelihoods.items():
        table = table * table.index.get_level_values(name).map(own).to_numpy()
    return table / table.sum()


def random_question(states, seed):
    rng = np.random.default_rng(seed)
    a, b, c, d, _ = map(str, rng.permutation(list(states)))
    weights = {name: {state: 5 * rng.random() for state in reversed(states[name])} for name in (c, d)}
    return {a: states[a][-1]}, {b: states[b][-1]}, weights


@pytest.mark.parametrize("kind", ["tables", "local models", "markov"])
@pytest.mark.parametrize("seed", range(8))
def test_posteriors_and_samples_match_enumeration(seed, kind):
    states = {name: ["s0", "s1", "s2"][: 2 + (seed + at) % 2] for at, name in enumerate("abcde")}
    model = oracles.random_markov(states, seed) if kind == "markov" else oracles.random_network(states, seed)
    evidence, do, likelihoods = random_question(states, seed)
    do = {} if kind == "markov" else do
    wanted, asked = enumerated(model, evidence, do, likelihoods), {"do": do, "likelihoods": likelihoods}
    model = mixed.as_tables(model) if kind == "local models" else model
    found, rows = marginals(model, evidence, **asked), sample(model, 20_000, evidence=evidence, **asked)
    assert sorted(set(found.index.get_level_values(0))) == sorted(rows) == sorted(states)
    for name in states:
        own = wanted.groupby(name).sum().reindex(states[name], fill_value=0).to_dict()
        assert found[name].to_dict() == pytest.approx(own)
        assert rows[name].value_counts(normalize=True).to_dict() == pytest.approx(own, abs=0.015)
    pair = list(likelihoods)
    assert posterior(model, pair, evidence, **asked).to_dict() == pytest.approx(wanted.groupby(pair).sum().to_dict())


def test_setting_is_not_seeing():
    model = sinus_network()
    assert posterior(model, "Flu", {"Sinus": "yes"})["yes"] == pytest.approx(0.336066, abs=1e-6)
    assert posterior(model, "Flu", do={"Sinus": "yes"})["yes"] == pytest.approx(0.1)
    assert posterior(model, "Nose", do={"Sinus": "yes"})["yes"] == pytest.approx(0.8)
    assert model.get_parents("Sinus")
    assert len(model) == 5
    # What could never be seen can still be set.
    assert posterior(load_network("asia"), "xray", {"lung": "yes"}, do={"either": "no"})["yes"] == pytest.approx(0.05)


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
def test_only_the_ratios_of_likelihoods_matter(scale):
    weights = pd.Series({"yes": 0.8 * scale, "no": 0.2 * scale})
    assert posterior(sinus_network(), "Flu", likelihoods={"Flu": weights})["yes"] == pytest.approx(0.08 / 0.26)


@pytest.mark.parametrize("seed", range(5))
def test_gaussian_interventions_match_the_closed_form(seed):
    model, cut = mixed.linear_gaussian(seed, density=0.8), mixed.linear_gaussian(seed, density=0.8)
    cpd = next(cpd for cpd in cut.cpds if cpd.variable == "x2")
    cpd.beta = np.zeros(len(cpd.beta))
    rows = sample(model, 20_000, evidence={"x5": 0.5}, do={"x2": 1.5})
    assert (rows["x2"] == 1.5).all()
    for target in ("x0", "x1", "x3", "x4"):
        wanted = mixed.conditional_normal(cut, target, {"x5": 0.5, "x2": 1.5})
        found = posterior(model, target, {"x5": 0.5}, do={"x2": 1.5})
        assert found[["mean", "sd"]].tolist() == pytest.approx([wanted.mean(), wanted.std()])
        assert rows[target].mean() == pytest.approx(wanted.mean(), abs=0.03 * wanted.std())


def test_a_mixed_network_takes_both():
    model, weights = mixed.conditional_gaussian(), {1: 0.1, 2: 0.0, 3: 0.7}
    shares = posterior(model, "b") * pd.Series(weights)
    found = posterior(model, "y", do={"x": 2.0}, likelihoods={"b": weights})
    assert found["mean"] == pytest.approx(shares @ np.array([1.6, 0.0, 2.0]) / shares.sum())


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"evidence": {"Nose": "yes"}, "do": {"Nose": "yes"}}, "'Nose' is in both evidence and do"),
        ({"do": {"Nose": "no"}, "likelihoods": {"Nose": {"yes": 1, "no": 1}}}, "both do and likelihoods"),
        ({"do": {"Nose": "maybe"}}, "intervention on 'Nose' has the value 'maybe'"),
        ({"do": {"Nose": None}}, "no value to set 'Nose'"),
        ({"do": {"Noes": "yes"}}, "Did you mean 'Nose'"),
        ({"do": "Nose"}, "do maps each variable"),
        ({"likelihoods": {"Nose": [0.8, 0.2]}}, "a number for each state"),
        ({"likelihoods": {"Nose": {"yes": 0.8}}}, "leave out 'no'"),
        ({"likelihoods": {"Nose": {"yes": 0.8, "no": 0.1, "maybe": 0.1}}}, "'maybe'"),
        ({"likelihoods": {"Nose": {"yes": 0.8, "no": 0.1, "YES": 0.1}}}, "'yes' more than once"),
        ({"likelihoods": {"Nose": {"yes": 0.8, "no": -0.1}}}, "at least 0, not -0.1"),
        ({"likelihoods": {"Nose": {"yes": 0.8, "no": np.nan}}}, "finite"),
        ({"likelihoods": {"Nose": {"yes": 0, "no": 0}}}, "all 0"),
    ],
)
def test_a_question_that_makes_no_sense_is_refused(asked, message):
    with pytest.raises(DataError, match=message):
        posterior(sinus_network(), "Flu", **asked)


def test_what_a_model_cannot_answer_is_refused():
    with pytest.raises(ModelError, match="Markov network has none"):
        marginals(oracles.random_markov({"a": [0, 1], "b": [0, 1]}, 0), do={"a": 0})
    with pytest.raises(DataError, match="'x' is a measurement"):
        marginals(mixed.conditional_gaussian(), likelihoods={"x": {0: 1}})
    with pytest.raises(ImpossibleEvidenceError, match="either=no, likelihoods of lung"):
        marginals(load_network("asia"), {"either": "no"}, likelihoods={"lung": {"yes": 1, "no": 0}})
