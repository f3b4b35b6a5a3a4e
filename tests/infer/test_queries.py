import numpy as np
import pandas as pd
import pytest
from pgmpy.inference import VariableElimination

from pgmstudy import DataError, ImpossibleEvidenceError, ModelError, PgmStudyWarning, TooLargeError, load_network
from pgmstudy.infer import (
    evidence_probability,
    explain,
    marginal_map,
    marginals,
    next_observation,
    posterior,
    predict_proba,
    query_cost,
    sample,
)
from pgmstudy.models import sinus_network
from tests import oracles
from tests.oracles import given, joint, markov, network, random_markov, random_network, random_states

BINARY = [0, 1]


def case(seed):
    states = random_states(seed)
    model = random_markov(states, seed) if seed % 3 == 0 else random_network(states, seed, zeros=0.2)
    table = joint(model)
    evidence = oracles.rows_with_gaps(table, 1, seed, missing=0.5).iloc[0].drop(["v0", "v1"]).dropna().to_dict()
    return model, table, evidence, given(table, evidence) / given(table, evidence).sum()


@pytest.mark.parametrize("seed", range(18))
def test_posteriors_match_enumeration(seed):
    model, table, evidence, conditional = case(seed)
    assert evidence_probability(model, evidence).value == pytest.approx(given(table, evidence).sum())
    expected = conditional.groupby(["v1", "v0"]).sum().to_dict()
    assert posterior(model, ["v1", "v0"], evidence).to_dict() == pytest.approx(expected)
    for (name, state), probability in marginals(model, evidence).items():
        assert probability == pytest.approx(given(conditional, {name: state}).sum())


@pytest.mark.parametrize("seed", range(18))
def test_explanations_match_enumeration(seed):
    model, _, evidence, conditional = case(seed)
    for found, expected in [
        (explain(model, evidence, k=7), conditional),
        (marginal_map(model, ["v1", "v0"], evidence, k=7), conditional.groupby(["v0", "v1"]).sum()),
    ]:
        np.testing.assert_allclose(found["probability"], expected[expected > 0].nlargest(7))
        assert not found.duplicated().any()
        for _, row in found.iterrows():
            assert row["probability"] == pytest.approx(given(expected, row.drop("probability")).sum())


@pytest.mark.parametrize("seed", range(9))
def test_information_gain_matches_enumeration(seed):
    model, _, evidence, conditional = case(seed)

    def bits(*names):
        shares = conditional.groupby(list(names)).sum()
        return -(shares[shares > 0] * np.log2(shares[shares > 0])).sum()

    gains = next_observation(model, "v0", evidence)["information_gain"]
    assert set(gains.index) == set(model.nodes) - {"v0", *evidence}
    assert gains.is_monotonic_decreasing
    for name, gain in gains.items():
        assert gain == pytest.approx(bits("v0") + bits(name) - bits("v0", name), abs=1e-10)


@pytest.mark.parametrize("seed", range(6))
def test_samples_follow_the_posterior(seed):
    model, _, evidence, conditional = case(seed)
    rows = sample(model, 20_000, seed, evidence=evidence)[conditional.index.names].astype(str)
    shares = rows.value_counts(normalize=True)
    assert (conditional.reindex(shares.index) > 0).all()
    np.testing.assert_allclose(shares.reindex(conditional.index, fill_value=0), conditional, atol=0.015)


def test_sampling_is_seeded_and_leaves_global_state_alone():
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    model = load_network("asia")
    pd.testing.assert_frame_equal(sample(model, 50, seed=3), sample(model, 50, seed=3))
    assert not sample(model, 50, seed=3).equals(sample(model, 50, seed=4))
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


def test_agrees_with_pgmpy_on_alarm():
    model, evidence = load_network("alarm"), {"BP": "LOW", "HRBP": "HIGH", "SAO2": "LOW"}
    found, oracle = marginals(model, evidence), VariableElimination(model)
    for name in ["HYPOVOLEMIA", "INTUBATION", "CO", "PAP"]:
        factor = oracle.query([name], evidence, show_progress=False)
        np.testing.assert_allclose(found[name][factor.state_names[name]], factor.values, atol=1e-6)


def test_sinus_known_answers():
    model = sinus_network()
    for evidence, expected in [({"Nose": "yes"}, 0.221322), ({"Sinus": "yes"}, 0.336066)]:
        assert posterior(model, "Flu", evidence)["yes"] == pytest.approx(expected, abs=1e-6)
    assert posterior(model, "Flu", {"Sinus": "yes", "Allergy": "YES"})["yes"] == pytest.approx(0.125)
    best = explain(model, {"Nose": "yes"}, k=3)
    np.testing.assert_allclose(best["probability"], [0.299222, 0.195982, 0.130655], atol=1e-6)
    assert set(best.columns[best.iloc[2] == "yes"]) == {"Allergy", "Sinus", "Nose"}
    gains = next_observation(model, "Flu", {"Nose": "yes"})["information_gain"]
    assert gains.to_dict() == pytest.approx({"Sinus": 0.120359, "Allergy": 0.031215, "Headache": 0.022415}, abs=1e-6)
    assert next_observation(model, "Flu", {"Nose": "yes"}, costs={"Sinus": 100}).index[0] == "Allergy"


def test_missing_child_and_isolated_node():
    tables = {("A",): [0.5, 0.5], ("B", "A"): [[0.9, 0.1], [0.2, 0.8]], ("C", "A"): [[0.3, 0.7], [0.6, 0.4]]}
    model = network(dict.fromkeys("ABCD", BINARY), {**tables, ("D",): [0.2, 0.8]})
    rows = pd.DataFrame({"B": [1.0, None], "C": [None, None], "A": ["not read", 0]}, index=[9, 2])
    found = predict_proba(model, rows, "A")
    assert list(found.index) == [9, 2]
    assert list(found[1]) == pytest.approx([8 / 9, 0.5])
    assert list(posterior(model, "B")) == pytest.approx([0.55, 0.45])


def test_two_thousand_observed_features():
    names = [f"x{i}" for i in range(2000)]
    tables = {(name, "y"): [[0.999, 0.001], [0.999, 0.001]] for name in names}
    tables |= {("y",): [0.5, 0.5], ("x0", "y"): [[0.999, 0.001], [0.998, 0.002]]}
    model, evidence = network(dict.fromkeys(["y", *names], BINARY), tables), dict.fromkeys(names, 1)
    assert list(posterior(model, "y", evidence)) == pytest.approx([1 / 3, 2 / 3])
    assert evidence_probability(model, evidence, log=True).value == pytest.approx(2000 * np.log(0.001) + np.log(1.5))


def test_best_pair_is_not_the_pair_of_bests_and_equal_factors_count_twice():
    model = markov({"a": BINARY, "b": BINARY}, [(["a", "b"], [0, 5, 3, 3])])
    assert marginal_map(model, "a").loc[0, "a"] == 1
    assert list(explain(model, {}).loc[0, ["a", "b"]]) == [0, 1]
    twice = markov({"a": BINARY}, [(["a"], [1, 3]), (["a"], [1, 3])])
    assert list(posterior(twice, "a")) == pytest.approx([0.1, 0.9])


@pytest.mark.parametrize(
    "ask",
    [
        lambda model, evidence: posterior(model, "smoke", evidence),
        lambda model, evidence: posterior(model, "lung", evidence),
        marginals,
        explain,
        lambda model, evidence: next_observation(model, "smoke", evidence),
        lambda model, evidence: sample(model, 5, evidence=evidence),
        lambda model, evidence: predict_proba(model, pd.DataFrame([evidence]), "smoke"),
    ],
)
def test_impossible_evidence_names_only_the_conflict(ask):
    with pytest.raises(ImpossibleEvidenceError) as raised:
        ask(load_network("asia"), {"either": "no", "lung": "yes", "xray": "yes"})
    assert "either=no" in str(raised.value)
    assert "lung=yes" in str(raised.value)
    assert "xray" not in str(raised.value)


def test_bad_names_offer_the_nearest():
    with pytest.raises(DataError, match="Did you mean 'Headache'"):
        posterior(sinus_network(), "hedache")
    with pytest.raises(DataError, match=r"'yess'.*Did you mean 'yes'"):
        posterior(sinus_network(), "Flu", {"Nose": "yess"})
    with pytest.raises(DataError, match="the model calls it 'Nose'"):
        predict_proba(sinus_network(), pd.DataFrame({"nose": ["yes"], "Sinus": ["no"]}), "Flu")
    with pytest.raises(DataError, match="None of the table's columns"):
        predict_proba(sinus_network(), pd.DataFrame({"height": [1]}), "Flu")


@pytest.mark.parametrize(("values", "cause"), [([0.5, 0.509], r"sums to 1\.009"), ([np.nan, 1], "holds nan")])
def test_unsound_tables_are_refused(values, cause):
    with pytest.raises(ModelError, match=cause):
        marginals(network({"A": BINARY}, {("A",): values}))


def test_cost_is_known_beforehand_and_a_query_past_the_budget_is_refused():
    model, evidence = load_network("alarm"), {"BP": "LOW"}
    cost = query_cost(model, "HYPOVOLEMIA", evidence)
    assert cost.fits
    assert cost.largest_table <= cost.total_cells < 2000
    assert cost.enumeration_cells > 10**15
    assert "CO" in cost.order
    assert not {"HYPOVOLEMIA", "BP"} & set(cost.order)
    assert posterior(model, "HYPOVOLEMIA", evidence, memory_budget=cost.memory_bytes).sum() == pytest.approx(1)
    with pytest.raises(TooLargeError, match=f"{cost.total_cells:.3g} table cells"):
        posterior(model, "HYPOVOLEMIA", evidence, memory_budget=cost.memory_bytes - 1)


def test_a_markov_network_past_the_budget_is_approximated_and_says_so():
    rng = np.random.default_rng(0)
    states = {f"v{i}": BINARY for i in range(8)}
    pairs = [([f"v{i}", f"v{(i + 1) % 8}"], 1 + rng.random(4)) for i in range(8)]
    model, evidence = markov(states, [*pairs, (["v0", "v4"], [2, 1, 1, 2])]), {"v2": 1}
    rows = sample(model, 5).astype(object).assign(v5=None, v6=None)
    for ask, tolerance in [
        (lambda **options: marginals(model, evidence, **options), 0.01),
        (lambda **options: posterior(model, ["v0", "v4"], evidence, **options), 0.01),
        (lambda **options: explain(model, evidence, **options).astype(float), 0.01),
        (lambda **options: predict_proba(model, rows, "v4", **options), 0.01),
        (lambda **options: next_observation(model, "v0", evidence, **options).sort_index(), 0.01),
        (lambda **options: sample(model, 4000, evidence=evidence, **options), None),
    ]:
        with pytest.warns(PgmStudyWarning, match="approximated by"):
            approximate = ask(memory_budget=16)
        exact = ask()
        assert exact.attrs["exact"]
        assert not approximate.attrs["exact"]
        if tolerance is None:
            approximate, exact, tolerance = approximate.astype(float).mean(), exact.astype(float).mean(), 0.05
        np.testing.assert_allclose(approximate, exact, atol=tolerance)
