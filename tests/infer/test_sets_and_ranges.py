"""Evidence on several states or on a range, against sums of single values and truncated normals."""

import numpy as np
import pandas as pd
import pytest
from pgmpy.factors.discrete import DiscreteFactor
from pgmpy.models import DiscreteMarkovNetwork
from scipy import stats

from pgmstudy import DataError, ImpossibleEvidenceError, PgmStudyError, infer
from pgmstudy.cli.asking import given_values
from pgmstudy.infer import evidence_probability, marginals, posterior, sample
from pgmstudy.learn import fit_parameters, learn_network, query_interval
from pgmstudy.local.gaussian import Gaussian
from pgmstudy.local.table import ProbabilityTable
from pgmstudy.local.terms import Term
from pgmstudy.networks.mixed import MixedNetwork
from tests import mixed
from tests.mixed import A

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudy.PgmStudyWarning")

WEIGHTS = A([[1, 2, 3], [6, 1, 2.0]])
COUNTS = pd.DataFrame(
    [(a, b) for a in (0, 1) for b in (1, 2, 3) for _ in range(int(WEIGHTS[a, b - 1]))], None, ["a", "b"]
)


def bayesian():
    return fit_parameters([("a", "b")], COUNTS, pseudo_count=0)


def markov():
    model = DiscreteMarkovNetwork([("a", "b")])
    model.add_factors(DiscreteFactor(["a", "b"], [2, 3], WEIGHTS, {"a": [0, 1], "b": [1, 2, 3]}))
    return model


@pytest.mark.parametrize("make", [bayesian, markov, lambda: mixed.as_tables(bayesian())])
@pytest.mark.parametrize("allowed", [{2, 3}, ["3", 2], (2, None), (1.5, np.inf), pd.Interval(1, 3)])
def test_several_states_are_the_sum_of_each(make, allowed):
    evidence = {"b": allowed}
    assert posterior(make(), "a", evidence).tolist() == pytest.approx([5 / 8, 3 / 8])
    assert marginals(make(), evidence)["b"].tolist() == pytest.approx([0, 3 / 8, 5 / 8])
    assert evidence_probability(make(), evidence).value == pytest.approx(8 / 15)
    assert infer.explain(make(), evidence).iloc[0].tolist() == pytest.approx([0, 3, 3 / 8])
    assert set(sample(make(), 50, evidence=evidence)["b"]) == {2, 3}


def test_the_other_questions_take_sets():
    evidence = {"b": {2, 3}}
    gain = stats.entropy([5, 3], base=2) + stats.entropy([3, 5], base=2) - stats.entropy([2, 3, 1, 2], base=2)
    assert infer.next_observation(bayesian(), "a", evidence)["information_gain"].to_dict() == pytest.approx({"b": gain})
    assert infer.query_cost(bayesian(), "a", evidence).order == ("b",)
    found = query_interval([("a", "b")], COUNTS, "a", evidence, pseudo_count=1e-3, n_draws=20)
    assert found["probability"].tolist() == pytest.approx([5 / 8, 3 / 8], abs=1e-3)
    assert marginals(bayesian(), evidence).attrs["given"] == {"b": "evidence"}
    with pytest.raises(DataError, match="one state of 'b'"):
        infer.elimination_steps(bayesian(), "a", evidence)


def pair():
    return MixedNetwork({"x": mixed.standard(), "y": Gaussian((Term("x"),), A([0, 0.8]), A(0.6))})


@pytest.mark.parametrize("ends", [(-0.5, 1), (1, 1.001), (7, np.inf), (-np.inf, -3)])
def test_a_range_of_a_normal(ends):
    truncated = stats.truncnorm(*ends)
    chance = evidence_probability(pair(), {"y": ends})
    assert chance.unit == "probability"
    assert chance.value == pytest.approx(-np.diff(stats.norm.sf(ends))[0], abs=3 * chance.stderr, rel=0)
    assert chance.stderr < 0.03 * chance.value
    found = posterior(pair(), "x", {"y": ends})
    assert found["mean"] == pytest.approx(0.8 * truncated.mean(), abs=3 * found.attrs["stderr"])
    drawn = sample(pair(), 500, evidence={"y": ends})["y"]
    assert stats.kstest(drawn, truncated.cdf).pvalue > 1e-3


def test_a_range_of_whole_numbers_heeds_its_ends():
    model = mixed.recorded()
    each = [evidence_probability(model, {"x": x}).value for x in (1, 2, 3)]
    for allowed, wanted in [((1, 3), sum(each)), (pd.Interval(1, 3, "neither"), each[1]), ((0.6, 1.9), each[0])]:
        assert evidence_probability(model, {"x": allowed}).value == pytest.approx(wanted, rel=0.02)
    with pytest.raises(ImpossibleEvidenceError, match=r"x=\[1.2, 1.8\]"):
        posterior(model, "a", {"x": (1.2, 1.8)})


@pytest.mark.parametrize("learner", ["chow_liu", "regression_network"])
def test_ranges_of_learned_ages_and_dates(learner):
    rng = np.random.default_rng(0)
    age = rng.normal(50, 10, 2000).round()
    day = pd.Timestamp("2024-06-01") + pd.to_timedelta(rng.normal(0, 40, 2000).round(), unit="D")
    data = pd.DataFrame({"age": age, "day": day, "old": age + rng.normal(0, 5, 2000) > 55})
    model = learn_network(data, learner)
    rows = sample(model, 100_000)
    for name, allowed, holds in [
        ("age", pd.Interval(52, 55), lambda ages: ages.between(53, 55)),
        ("age", (None, 38), lambda ages: ages <= 38),
        ("day", ("2024-06-10", pd.Timestamp("2024-06-20")), lambda days: days.between("2024-06-10", "2024-06-20")),
    ]:
        assert evidence_probability(model, {name: allowed}).value == pytest.approx(holds(rows[name]).mean(), abs=0.004)
        drawn = sample(model, 300, evidence={name: allowed})[name]
        assert holds(drawn).all()
        assert drawn.nunique() >= 3


def named(*states):
    return MixedNetwork(
        {"s": ProbabilityTable(states, (), np.full(len(states), 1 / len(states))), "x": mixed.standard()}
    )


@pytest.mark.parametrize("state", [(1, 2), pd.Interval(1, 2), frozenset("ab")])
def test_a_state_that_looks_like_several_stays_a_state(state):
    assert posterior(named(state, "other"), "s", {"s": state}).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"evidence": {"s": set()}}, "empty set"),
        ({"evidence": {"s": {"a", "c"}}}, "'c', which is not one"),
        ({"evidence": {"s": ("a", "b")}}, "Several states are a set"),
        ({"evidence": {"s": (1, 2)}}, "not all numbers"),
        ({"evidence": {"x": [1, 2]}}, "a range such as"),
        ({"evidence": {"x": (2, 1)}}, "the lower first"),
        ({"evidence": {"x": (np.nan, 1)}}, "the lower first"),
        ({"evidence": {"x": (1, 2, 3)}}, "two numbers"),
        ({"do": {"x": (1, 2)}}, "not to a set or a range"),
        ({"do": {"s": {"a", "b"}}}, "not to a set or a range"),
        ({"evidence": {"x": (1, 2)}, "do": {"x": 1}}, "both evidence and do"),
    ],
)
def test_bad_sets_and_ranges(keywords, message):
    with pytest.raises(DataError, match=message):
        posterior(named("a", "b"), "s", **keywords)


def test_the_command_lines_spellings():
    model = named("a", "b", "a|b", ">=60", "1..2")

    def read(text):
        (value,) = given_values("--given", [text], model).values()
        return value if isinstance(value, list) else str(value)

    assert read("s=b|a") == ["b", "a"]
    assert [read(f"s={state}") for state in ("a|b", ">=60", "1..2")] == ["a|b", ">=60", "1..2"]
    assert read("s>=60") == ">=60"
    texts = ("x=-1..2.5", "x>1", "x >= 1", "x<1", "x=..1", "x=1970-01-02..1970-01-05")
    assert list(map(read, texts)) == ["[-1, 2.5]", "(1, inf)", "[1, inf)", "(-inf, 1)", "(-inf, 1]", "[1, 4]"]
    with pytest.raises(PgmStudyError, match="two numbers"):
        read("x>high")
