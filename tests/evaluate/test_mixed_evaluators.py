from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logsumexp

from pgmstudy import DataError, ModelError, PgmStudyWarning, evaluate, load_network
from pgmstudy.evaluate import conditional_kl, cross_entropy, entropy, identifiability, kl_divergence
from pgmstudy.infer import predict, predict_proba, sample
from pgmstudy.local.gaussian import Gaussian
from pgmstudy.local.logistic import Logistic
from pgmstudy.local.table import ProbabilityTable
from pgmstudy.local.terms import Term
from pgmstudy.networks.mixed import MixedNetwork, as_mixed_network
from pgmstudy.networks.regressions import as_regressions
from pgmstudy.tables.coding import Variables
from tests import mixed, oracles
from tests.mixed import A, as_tables


def normal_kl(p, q, names):
    (mp, cp), (mq, cq) = ((m[names], c.loc[names, names]) for m, c in map(mixed.joint_normal, (p, q)))
    ratio = np.linalg.solve(cq, cp)
    return (np.trace(ratio) + (mq - mp) @ np.linalg.solve(cq, mq - mp) - len(names) - np.linalg.slogdet(ratio)[1]) / 2


def residual_variance(model, name, given):
    return mixed.conditional_normal(model, name, dict.fromkeys(given, 0)).var()


@pytest.mark.parametrize("seed", range(3))
def test_gaussian_information_has_its_closed_forms(seed):
    p, q = mixed.linear_gaussian(seed), mixed.linear_gaussian(seed + 10)
    names, own = sorted(p), stats.multivariate_normal(*mixed.joint_normal(p)).entropy()
    found = kl_divergence(p, q)
    assert found.exact
    assert found.value == pytest.approx(normal_kl(p, q, names)) == found.by_variable.sum()
    assert entropy(p).value == pytest.approx(own)
    assert cross_entropy(p, q).value == pytest.approx(own + found.value)
    best = sum(stats.norm(0, np.sqrt(residual_variance(p, name, q.pred[name]))).entropy() for name in q)
    assert found.structure == pytest.approx(best - own)
    given = conditional_kl(p, q, ["x1", "x3"])
    assert given.exact
    assert given.value == pytest.approx(found.value - normal_kl(p, q, ["x0", "x2", "x4", "x5"]))
    assert kl_divergence(p, as_mixed_network(p)).value == 0


def test_conditional_gaussian_kl_is_exact():
    p, q = mixed.conditional_gaussian(), mixed.conditional_gaussian(0.4)
    (_, under_p), (_, under_q) = (mixed.brute_force(model, {}) for model in (p, q))
    found = kl_divergence(p, q)
    assert found.exact
    assert found.value == pytest.approx(np.exp(under_p) @ (under_p - under_q))
    for target, axis in (("b", 1), ("x", 2)):
        p_logs, q_logs = (logs.reshape(2, 3, 400, 400) for logs in (under_p, under_q))
        gaps = p_logs - logsumexp(p_logs, axis, keepdims=True) - q_logs + logsumexp(q_logs, axis, keepdims=True)
        found = conditional_kl(p, q, target)
        assert found.exact == (target == "x")
        assert found.value == pytest.approx(np.exp(under_p) @ gaps.ravel(), abs=4 * found.stderr + 1e-6)


@pytest.mark.parametrize("make", [mixed.curved, mixed.conditional_gaussian])
def test_states_match_by_name_in_any_order(make):
    network = as_regressions(make())
    other = network.arranged(Variables(network.names[::-1], tuple(own[::-1] for own in network.states[::-1])))
    assert other.models[-1].probabilities[0] < 0.5
    reordered = MixedNetwork(dict(zip(other.names, other.models, strict=True)))
    data = sample(make(), 20)
    assert evaluate.log_likelihood(reordered, data).value == pytest.approx(evaluate.log_likelihood(make(), data).value)
    assert kl_divergence(make(), reordered, n_samples=100).value == pytest.approx(0, abs=1e-12)


def test_other_networks_get_an_estimate_that_says_so():
    p = mixed.curved()
    q = MixedNetwork(p.local_models | {"y": Gaussian((Term("x"),), A([0.5, 0.1]), A(1.0))})
    (_, under_p), (_, under_q) = (mixed.brute_force(model, {}) for model in (p, q))
    found = kl_divergence(p, q)
    assert not found.exact
    assert "Monte Carlo" in found.note
    assert 0 < found.stderr < 0.01
    assert found.value == pytest.approx(np.exp(under_p) @ (under_p - under_q), abs=4 * found.stderr)


def test_a_rounded_truth_is_compared_over_whole_cells():
    smooth = Gaussian((), A([0.0]), A(1.0))
    rounded, centres = replace(smooth, grid=mixed.Grid(0.0, 1.0)), np.arange(-8, 9)
    shares = stats.norm.cdf(centres + 0.5) - stats.norm.cdf(centres - 0.5)
    found = kl_divergence(MixedNetwork({"x": rounded}), MixedNetwork({"x": smooth}))
    wanted = shares @ (np.log(shares) - stats.norm.logpdf(centres) + 1 / 24)
    assert found.value == pytest.approx(wanted, abs=4 * found.stderr)


def test_a_discrete_network_against_regressions():
    asia = load_network("asia")
    models = as_tables(asia).local_models
    smoke = Logistic(models["smoke"].states, (), A([[0, 1.0]]))
    other, wanted = MixedNetwork(models | {"smoke": smoke}), -np.log(2) - log_expit([1, -1]).mean()
    assert kl_divergence(asia, other).exact
    assert kl_divergence(asia, other).value == pytest.approx(wanted)
    assert kl_divergence(other, asia).value == pytest.approx(np.log(2) - stats.entropy(expit([1, -1])))
    assert conditional_kl(asia, as_tables(asia), "tub").value == 0
    loose = MixedNetwork(models | {"either": Logistic(models["either"].states, (), A([[0, 0.0]]))})
    assert kl_divergence(loose, asia).value == np.inf
    assert "either=" in kl_divergence(loose, asia).note
    assert evaluate.bayes_error(as_tables(asia), "bronc").value == pytest.approx(
        evaluate.bayes_error(asia, "bronc").value
    )
    binned, measured = oracles.network({"x": [0, 1]}, {("x",): [0.5, 0.5]}), MixedNetwork({"x": mixed.standard()})
    for pair in ((binned, measured), (measured, binned)):
        with pytest.raises(ModelError, match="measurement in one model"):
            kl_divergence(*pair)


def two_normals():
    x = Gaussian((Term("t", 2),), A([0, 0, 2.0]), A(1.0))
    return MixedNetwork({"t": ProbabilityTable(("u", "v"), (), A([0.5, 0.5])), "x": x})


def test_prediction_evaluators():
    found = evaluate.bayes_error(two_normals(), "t")
    assert not found.exact
    assert found.value == pytest.approx(stats.norm.cdf(-1), abs=4 * found.stderr)
    model = mixed.conditional_gaussian()
    data = mixed.with_gaps(sample(model, 300), 0.2)
    known = data.dropna(subset="b")
    assert evaluate.classification_error(model, data, "b").value == (predict(model, known, "b") != known["b"]).mean()
    chances = predict_proba(model, known, "b").to_numpy()[np.arange(len(known)), known["b"].cat.codes]
    assert evaluate.conditional_log_likelihood(model, data, "b").value == pytest.approx(np.log(chances).mean())
    assert evaluate.calibration_curve(model, data, "b")["rows"].sum() == len(known)
    with_both, without = (evaluate.log_likelihood(model, own).pointwise for own in (data, data[["a", "y"]]))
    found = evaluate.conditional_log_likelihood(model, data, ["b", "x"]).pointwise.dropna()
    assert found.to_numpy() == pytest.approx((with_both - without)[found.index].to_numpy())
    rows = sample(model, 12)
    best = [mixed.brute_force(model, dict(row[["x", "y"]]))[1].argmax() for _, row in rows.iterrows()]
    wrong = best != 3 * rows["a"].cat.codes + rows["b"].cat.codes
    assert evaluate.classification_error(model, rows, ["a", "b"]).pointwise.tolist() == wrong.tolist()
    for score in (evaluate.classification_error, evaluate.hamming_loss):
        with pytest.raises(DataError, match="'x' is a measurement"):
            score(model, data, ["a", "x"])


def test_gaussian_edges_have_the_strength_of_their_partial_correlation():
    model = mixed.linear_gaussian(3)
    table = identifiability(model, 100)
    assert table.attrs["exact"]
    assert set(zip(table.source, table.target, strict=True)) == set(model.edges)
    for edge in table.itertuples():
        parents = set(model.pred[edge.target])
        with_it, without = (residual_variance(model, edge.target, own) for own in (parents, parents - {edge.source}))
        assert edge.strength == pytest.approx(np.log(without / with_it) / 2)


@pytest.mark.parametrize("slope", [0.1, 0.3, 0.6])
def test_gaussian_power_against_simulation(slope):
    model = MixedNetwork({"x": mixed.standard(), "y": Gaussian((Term("x"),), A([0, slope]), A(1.0))})
    n = int(identifiability(model, 100).rows_needed[0])
    x, noise = np.random.default_rng(0).normal(size=(2, 2000, n))
    kept = -n * np.log1p(-(stats.pearsonr(x, slope * x + noise, axis=1).statistic ** 2)) > np.log(n)
    assert kept.mean() == pytest.approx(0.8, abs=0.05)


def test_edges_of_tables_strata_and_logistic_regressions():
    asia = load_network("asia")
    pd.testing.assert_frame_equal(identifiability(as_tables(asia), 1000), identifiability(asia, 1000))
    assert identifiability(two_normals(), 50).strength[0] == pytest.approx(np.log(2) / 2)
    spread = MixedNetwork(two_normals().local_models | {"x": Gaussian((), A([[0.0, 0]]), A([1.0, 3]), ("t",))})
    assert identifiability(spread, 50).strength[0] == pytest.approx(np.log(5 / 3) / 2)
    both = Logistic((0, 1), (Term("x"), Term("z")), A([[0, 0], [0, 2.0], [0, 1]]))
    with pytest.warns(PgmStudyWarning, match="standard error"):
        table = identifiability(MixedNetwork({"x": mixed.standard(), "z": mixed.standard(), "y": both}), 50)
    x, z = np.meshgrid(*[np.linspace(-6, 6, 121)] * 2)
    shares, chance = stats.norm.pdf(x) * stats.norm.pdf(z) * 0.01, expit(2 * x + z)

    def loss(logits):
        return -(shares * (chance * log_expit(logits) + (1 - chance) * log_expit(-logits))).sum()

    wanted = minimize(lambda slope: loss(slope[0] * z), [0.5]).fun - loss(2 * x + z)
    assert table.strength[0] == pytest.approx(wanted, abs=4 * table.attrs["stderr"])


def test_graph_evaluators_take_both_kinds():
    for model in (mixed.linear_gaussian(0), mixed.curved()):
        assert evaluate.compare_structures(model, list(model.edges)).shd == 0
        assert model in evaluate.equivalence_class(model)
        assert evaluate.log_partition(model).value == 0
