"""A table of frequencies gives what its cases would, without a row for each."""

import numpy as np
import pandas as pd
import pytest

from pgmstudy import TooLargeError, compare, discover, learn
from pgmstudy.evaluate import log_likelihood, structure_score
from pgmstudy.infer import posterior
from pgmstudy.learn.registry import LEARNERS

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudy.PgmStudyWarning")

CHAIN = [("a", "b"), ("b", "c")]


@pytest.fixture(scope="module")
def counted():
    rng = np.random.default_rng(0)
    a = rng.integers(0, 2, 120)
    b = a + rng.normal(size=120)
    c = np.where(b + rng.normal(size=120) > 0.5, "yes", "no")
    return pd.DataFrame({"a": a, "b": b, "c": c, "n": rng.integers(0, 4, 120) + 5 * a})


def cases(counted):
    return counted.loc[counted.index.repeat(counted["n"])].drop(columns="n").reset_index(drop=True)


def of_model(fit):
    return lambda data, **counts: log_likelihood(fit(data, **counts), data[:1].assign(a=1, b=0.3, c="no")).value


def of_effect(cause, outcome, **keywords):
    graph = [*CHAIN, ("a", "c")]
    numbers = ["estimate", "lower", "upper", "n_rows"]
    return lambda data, **counts: learn.effect(graph, data, cause, outcome, **keywords, **counts)[numbers].to_numpy()


USES = {
    "regressions": of_model(lambda data, **counts: learn.fit_parameters(CHAIN, data, **counts)),
    "bins": of_model(lambda data, **counts: learn.fit_parameters(CHAIN, data, bins=5, **counts)),
    "discriminative": of_model(lambda data, **counts: learn.fit_discriminative(CHAIN, data, "c", **counts)),
    "markov": of_model(lambda data, **counts: learn.fit_markov_network(CHAIN, data, **counts)),
    "dense": of_model(learn.learn_network),
    "logistic": of_model(lambda data, **counts: learn.learn_network(data, "logistic_regression", "c", **counts)),
    "tuned": of_model(lambda data, **counts: learn.learn_network(data, "tuned", **counts)),
    "score": lambda data, **counts: structure_score(CHAIN, data, **counts).value,
    "score on bins": lambda data, **counts: structure_score(CHAIN, data, "k2", **counts).value,
    "posterior": lambda data, **counts: learn.edge_posterior(data, **counts)["probability"].to_numpy(),
    "intervals": lambda data, **counts: learn.table_intervals(CHAIN, data, **counts)["lower"].to_numpy(),
    "logistic effect": of_effect("b", "c"),
    "saturated effect": of_effect("a", "b"),
    "classical errors": of_effect("b", "c", robust=False),
    "pairs": lambda data, **counts: (
        discover(data, n_resamples=2, **counts).pairs[["chi_square", "partial_size"]].values
    ),
}


@pytest.mark.parametrize("use", USES)
def test_counts_give_what_a_row_for_each_case_gives(use, counted):
    assert USES[use](counted, counts="n") == pytest.approx(USES[use](cases(counted)), rel=1e-3)


@pytest.fixture(scope="module")
def billion():
    """Each of a chain's variables copies the one before it 4 times in 5."""
    rows = pd.DataFrame(np.indices((2, 2, 2)).reshape(3, -1).T, columns=list("abc"))
    shares = np.where(rows["a"] == rows["b"], 0.8, 0.2) * np.where(rows["b"] == rows["c"], 0.8, 0.2) / 2
    return rows.assign(n=(shares * 10**9).round().astype(np.int64))


@pytest.mark.parametrize(
    "name", [name for name, own in LEARNERS.items() if not own.yardstick and name != "independent"]
)
def test_every_learner_takes_a_billion_cases(name, billion):
    model = learn.learn_network(billion, name, "b", counts="n")
    row = pd.DataFrame({"a": [1], "c": [1]})
    found = model.predict_proba(row, "b").iloc[0] if name == "averaged" else posterior(model, "b", row.iloc[0])
    assert found[1] == pytest.approx(16 / 17, abs=0.005)


def test_discover_takes_a_billion_cases_and_compare_says_why_it_cannot(billion):
    found = discover(billion, counts="n", n_resamples=10, target="c", tiers=["a", "b", "c"])
    assert list(found.graph.edges) == CHAIN
    assert found.drivers.set_index("cause")["estimate"].to_dict() == pytest.approx({"b": 0.6, "a": 0.36}, abs=1e-4)
    with pytest.raises(TooLargeError, match="needs a row for each case"):
        compare(billion, counts="n")


def test_a_graph_remembers_its_column_of_counts(counted):
    graph = learn.learn_structure(counted, counts="n")
    told, untold = (learn.fit_parameters(graph, counted, **counts) for counts in ({"counts": "n"}, {}))
    assert log_likelihood(untold, counted).value == log_likelihood(told, counted).value


def test_an_interval_takes_a_count_that_training_never_saw():
    data = pd.DataFrame({"children": [0, 1, 2] * 10, "tired": ["no", "no", "yes"] * 10})
    answer = learn.query_interval([("children", "tired")], data, "tired", {"children": 11}, n_draws=20)
    assert answer.loc["yes", "probability"] == pytest.approx(11 / 12)
