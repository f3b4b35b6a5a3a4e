"""Many hidden variables and unlikely evidence, against forward-backward and grids."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logsumexp, softmax

from pgmstudy import TooLargeError
from pgmstudy.evaluate import log_likelihood
from pgmstudy.infer import (
    evidence_probability,
    explain,
    impute,
    marginals,
    posterior,
    predict,
    predict_proba,
    sample,
    solving,
)
from pgmstudy.learn import learn_network
from pgmstudy.limits import MEMORY_BUDGET
from pgmstudy.local.gaussian import Gaussian
from pgmstudy.local.logistic import Logistic
from pgmstudy.local.table import ProbabilityTable
from pgmstudy.local.terms import Term
from pgmstudy.networks.mixed import MixedNetwork
from pgmstudy.networks.regressions import as_regressions
from tests import mixed
from tests.mixed import A

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudy.PgmStudyWarning")

LENGTH = 30
MOVES = A([[0.9, 0.1], [0.3, 0.7]])
STATES = [f"s{t}" for t in range(LENGTH)]


def hidden_chain(through_measurements=False):
    """x is -1 or 1 by the state, with a noise of 1, which may come in two steps."""
    models = {}
    for t in range(LENGTH):
        models[f"s{t}"] = ProbabilityTable((0, 1), (f"s{t - 1}",) if t else (), MOVES if t else MOVES[0])
        if through_measurements:
            models[f"h{t}"] = Gaussian((Term(f"s{t}", 2),), A([0, -1, 1.0]), A(0.8))
            models[f"x{t}"] = Gaussian((Term(f"h{t}"),), A([0, 1.0]), A(0.6))
        else:
            models[f"x{t}"] = Gaussian((Term(f"s{t}", 2),), A([0, -1, 1.0]), A(1.0))
    return MixedNetwork(models)


def seen(n):
    return sample(hidden_chain(), n, seed=1).filter(like="x")


def forward_backward(row):
    """The log-likelihood, and the probability that each state is 1."""
    emitted = np.nan_to_num(stats.norm.pdf(np.asarray(row, float)[:, None], [-1, 1]), nan=1)
    forward = [MOVES[0] * emitted[0]]
    backward = [np.ones(2)]
    for t in range(1, LENGTH):
        forward.append(forward[-1] @ MOVES * emitted[t])
        backward.insert(0, MOVES @ (emitted[-t] * backward[0]))
    return np.log(forward[-1].sum()), (A(forward) * backward)[:, 1] / forward[-1].sum()


def test_hidden_states_are_summed_out_exactly():
    data = mixed.with_gaps(seen(6), 0.1)
    logs, chances = map(A, zip(*map(forward_backward, data.to_numpy()), strict=True))
    score = log_likelihood(hidden_chain(), data)
    assert score.exact
    assert score.pointwise.tolist() == pytest.approx(logs)
    assert predict_proba(hidden_chain(), data, "s7")[1].tolist() == pytest.approx(chances[:, 7])
    assert marginals(hidden_chain(), data.iloc[0]).xs(1, level="state").tolist() == pytest.approx(chances[0])
    filled = impute(hidden_chain(), data.assign(s3=None))
    assert filled["s3"].tolist() == chances[:, 3].round().tolist()


def test_a_missing_measurement_among_hidden_states_is_exact():
    data = seen(3).assign(x9=np.nan)
    found = predict(hidden_chain(), data, "x9")
    assert found.attrs["exact"]
    assert found.tolist() == pytest.approx([2 * forward_backward(row)[1][9] - 1 for row in data.to_numpy()])


def test_hidden_states_are_drawn_exactly():
    data = seen(2)
    drawn = sample(hidden_chain(), 3000, evidence=data.iloc[0])
    assert drawn.attrs["exact"]
    assert drawn[STATES].astype(int).mean().tolist() == pytest.approx(forward_backward(data.iloc[0])[1], abs=0.035)
    tables = impute(hidden_chain(), data.assign(s4=None), draws=200)
    wanted = [forward_backward(row)[1][4] for row in data.to_numpy()]
    assert np.mean([table["s4"].astype(int) for table in tables], axis=0) == pytest.approx(wanted, abs=0.1)


def test_the_most_probable_states_are_viterbis():
    data = seen(1)
    emitted = stats.norm.logpdf(data.to_numpy().T, [-1, 1])
    best = [(np.log(MOVES[0, state]) + emitted[0, state], [state]) for state in (0, 1)]
    for own in emitted[1:]:
        best = [max((log + np.log(MOVES[path[-1], s]) + own[s], [*path, s]) for log, path in best) for s in (0, 1)]
    log_best, path = max(best)
    found = explain(hidden_chain(), data.iloc[0]).iloc[0]
    assert found[STATES].tolist() == path
    assert found["probability"] == pytest.approx(np.exp(log_best - forward_backward(data.iloc[0])[0]))
    assert explain(hidden_chain(), found[STATES])["probability"].tolist() == [1]
    network = as_regressions(hidden_chain())
    at = network.positions(STATES)
    assert solving.best_states(network, network.encode(data), at, MEMORY_BUDGET)[0][0, at].tolist() == path


def test_a_state_that_no_draw_would_find():
    models = {0: ProbabilityTable((0, 1), (), A([1 - 1e-9, 1e-9]))}
    models |= {at: ProbabilityTable((0, 1), (at - 1,), np.eye(2)) for at in range(1, 30)}
    assert log_likelihood(MixedNetwork(models), pd.DataFrame({29: [1]})).value == pytest.approx(np.log(1e-9))


def test_hidden_states_with_hidden_measurements_have_honest_errors():
    data = seen(12)
    network = as_regressions(hidden_chain(through_measurements=True))
    logs, errors, _ = solving.log_weights(network, network.encode(data), MEMORY_BUDGET, 0)
    misses = logs - [forward_backward(row)[0] for row in data.to_numpy()]
    assert errors.max() < 0.2
    assert (abs(misses) < 2 * errors).mean() >= 0.8
    found = posterior(hidden_chain(through_measurements=True), "s2", data.iloc[0])
    assert found[1] == pytest.approx(forward_backward(data.iloc[0])[1][2], abs=3 * found.attrs["stderr"])
    assert found.attrs["stderr"] < 0.01


def rare_signs(n=40):
    sign = Logistic((0, 1), (Term("x"),), A([[0, -7], [0, 1.0]]))
    return MixedNetwork({"x": mixed.standard()} | dict.fromkeys(range(n), sign))


def test_an_unlikely_row_is_as_good_in_a_long_table():
    grid = np.arange(-5, 15, 0.01)
    logs = stats.norm.logpdf(grid) + 40 * np.log(expit(grid - 7))
    data = sample(rare_signs(), 1000).drop(columns="x")
    data.loc[0] = 1
    assert log_likelihood(rare_signs(), data).pointwise[0] == pytest.approx(logsumexp(logs) + np.log(0.01), abs=0.3)
    found = posterior(rare_signs(), "x", data.loc[0])
    assert found["mean"] == pytest.approx(softmax(logs) @ grid, abs=3 * found.attrs["stderr"])
    assert found.attrs["stderr"] < 0.02


def test_the_error_of_like_rows_includes_the_sampling():
    rows = sample(mixed.curved(), 1).drop(columns="x").iloc[[0] * 2]
    runs = [log_likelihood(mixed.curved(), rows, seed=seed) for seed in range(20)]
    assert min(run.stderr for run in runs) > np.std([run.value for run in runs]) / 4


def test_draws_that_never_agree_are_refused_or_have_no_bound_on_their_error():
    steep = Logistic((0, 1), (Term("x"), Term("y")), A([[0, 0], [0, 1e9], [0, -1e9]]))
    model = MixedNetwork({"x": mixed.standard(), "y": mixed.standard(), "a": steep, "b": steep})
    with pytest.raises(TooLargeError, match="memory_budget"):
        evidence_probability(model, {"a": 0, "b": 1}, memory_budget=2**24)
    row = pd.DataFrame({"a": [0], "b": [1]})
    assert predict(model, row, "x").attrs["stderr"] == np.inf
    score = log_likelihood(model, row)
    assert abs(score.value - np.log(stats.norm.pdf(0, 0, 2**0.5) / 1e9)) < 2 * score.stderr


@pytest.fixture(scope="module")
def boosted():
    """x heaps on whole numbers, and y and z nearly determine it."""
    rng = np.random.default_rng(0)
    x = rng.gamma(3, size=1500)
    x = np.where(rng.random(1500) < 0.5, x.round(), x.round(1))
    y = (x + np.sin(2 * x) / 2 + rng.normal(0, 0.1, 1500)).round(1)
    model = learn_network(
        pd.DataFrame({"x": x, "y": y, "z": (y * x + rng.normal(size=1500)).round()}), "boosted_network"
    )
    assert any(local.kind == "boosted" for local in model.local_models.values())
    return model


def test_a_boosted_network_against_its_whole_grid(boosted):
    numbers = np.arange(-100, 300) / 10
    columns = {"x": numbers[:, None], "y": numbers[None], "z": A([[30.0]])}
    logs = sum(local.log_density(columns[name], columns) for name, local in boosted.local_models.items())
    shares = softmax(logs).sum(axis=1)
    found = posterior(boosted, "x", {"z": 30})
    assert found["mean"] == pytest.approx(shares @ numbers, abs=3 * found.attrs["stderr"])
    assert found.attrs["stderr"] < 0.02
    score = evidence_probability(boosted, {"z": 30}, log=True)
    assert score.value == pytest.approx(logsumexp(logs) + np.log(0.01), abs=3 * score.stderr)
    drawn = sample(boosted, 1000, evidence={"z": 30})["x"]
    assert (drawn % 1 == 0).mean() == pytest.approx(shares[::10].sum(), abs=0.08)


def test_two_distant_explanations_are_both_found():
    valley = Gaussian((Term("x", knots=A([-4.0, 0, 4])),), A([0, 5, 3, -3, 3, 5.5]), A(0.4))
    model = MixedNetwork({"x": Gaussian((), A([0.0]), A(0.6)), "y": valley})
    columns, logs = mixed.brute_force(model, {"y": 5.0})
    found = predict(model, pd.DataFrame({"y": [5.0] * 100}), "x")
    assert (found - softmax(logs) @ columns["x"]).abs().max() < 0.8
