from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logsumexp, softmax

from pgmstudy import ImpossibleEvidenceError, ModelError, PgmStudyWarning, load_network
from pgmstudy.evaluate import log_likelihood
from pgmstudy.infer import parameter_count, sample, solving
from pgmstudy.infer.mixed import answers, batches, blocks
from pgmstudy.infer.predictions import log_posteriors
from pgmstudy.limits import MEMORY_BUDGET
from pgmstudy.local.gaussian import Gaussian
from pgmstudy.local.logistic import Logistic
from pgmstudy.local.terms import Term
from pgmstudy.networks.mixed import MixedNetwork
from pgmstudy.networks.regressions import as_regressions
from tests import mixed
from tests.mixed import A, as_tables, with_gaps


def test_local_models_follow_their_formulas():
    row = pd.DataFrame({"a": ["yes"], "b": [3], "x": [0.4], "y": [-1.0]})
    by_hand = 0.3 * softmax([1, -0.5, 0.2])[2] * stats.norm.pdf(0.4, 1, 0.6) * stats.norm.pdf(-1, -1 + 1.5 * 0.4, 0.7)
    assert log_likelihood(mixed.conditional_gaussian(), row).value == pytest.approx(np.log(by_hand))
    row = pd.DataFrame({"a": ["no"], "x": [2], "y": [12], "b": ["v"]})
    cell_x = np.diff(stats.norm.cdf([-0.2 + 1 / 3, -0.2 + 2 / 3], -0.3, 0.9))
    by_hand = 0.5 * cell_x * np.diff(stats.norm.cdf([11.5, 12.5], 10.6, 0.8)) * expit(1)
    assert log_likelihood(mixed.recorded(), row).value == pytest.approx(np.log(by_hand[0]))


@pytest.mark.parametrize("make", [mixed.conditional_gaussian, mixed.curved, mixed.recorded])
def test_the_density_integrates_to_one_and_samples_follow_it(make):
    model = make()
    columns, logs = mixed.brute_force(model, {})
    assert logsumexp(logs) == pytest.approx(0, abs=1e-6)
    data = sample(model, 20_000, seed=1)
    for values, drawn in [(columns["x"] * columns["y"], data.x * data.y), (columns["b"], data.b.cat.codes)]:
        assert drawn.mean() == pytest.approx(np.exp(logs) @ values, abs=4 * drawn.sem())


def test_free_parameters():
    assert parameter_count(mixed.conditional_gaussian()).free == 1 + 2 * 2 + 2 * 4 + 3 * 3
    ecoli = load_network("ecoli70")
    assert (len(ecoli), len(ecoli.edges), parameter_count(ecoli).free) == (46, 70, 162)  # as bnlearn's repository lists


@pytest.mark.parametrize("seed", range(4))
def test_a_gaussian_network_with_any_gaps_is_scipys_normal(seed):
    model = mixed.linear_gaussian(seed)
    data = pd.concat([mixed.with_every_pattern(sample(model, 64, seed + k))[:-1] for k in range(2)], ignore_index=True)
    mean, covariance = mixed.joint_normal(model)
    rows = [row.dropna() for _, row in data.iterrows()]
    wanted = [stats.multivariate_normal.logpdf(r, mean[r.index], covariance.loc[r.index, r.index]) for r in rows]
    found = log_likelihood(model, data)
    assert found.exact
    assert found.pointwise.to_numpy() == pytest.approx(wanted, abs=1e-8)


def test_nearly_deterministic_children_and_large_offsets_keep_their_digits():
    copy = Gaussian((Term("x"),), A([0.0, 1.0]), A(1e-7))
    model = MixedNetwork(
        {"x": Gaussian((), A([1e6]), A(2.0)), "y": copy, "z": Gaussian((Term("y"),), A([0, 1.0]), A(1e-7))}
    )
    assert log_likelihood(model, pd.DataFrame({"z": [1e6 + 1]})).value == pytest.approx(
        stats.norm.logpdf(1, 0, 2), abs=1e-4
    )


@pytest.mark.parametrize("make", [mixed.conditional_gaussian, mixed.curved, mixed.recorded])
def test_every_pattern_of_gaps_against_quadrature(make):
    model = make()
    data = mixed.with_every_pattern(sample(model, 16, seed=2))
    wanted = [mixed.brute_log_density(model, row) for _, row in data.iterrows()]
    found, exact = log_likelihood(model, data), make is mixed.conditional_gaussian
    assert found.exact == exact
    assert ("importance sampling" in found.note) != exact
    network = as_regressions(model)
    errors = solving.log_weights(network, network.encode(data), MEMORY_BUDGET, 0)[1]
    assert errors.max() < 0.1
    assert (abs(found.pointwise - wanted) <= 4 * errors + (1e-7 if exact else 1e-4)).all()
    assert found.value == log_likelihood(model, data).value
    assert log_likelihood(model, data.dropna(subset=["x", "y"])).exact


def test_a_rounded_child_of_a_missing_measurement_has_the_mass_of_its_cell():
    rounded = Gaussian((Term("x"),), A([0, 1.0]), A(0.1), grid=mixed.Grid(0.0, 4.0))
    found = log_likelihood(MixedNetwork({"x": mixed.standard(), "y": rounded}), pd.DataFrame({"y": [4]}))
    mass = np.diff(stats.norm.cdf([2, 6], 0, np.hypot(1, 0.1)))[0]
    assert found.value == pytest.approx(np.log(mass / 4), abs=3 * found.stderr)
    assert found.stderr < 0.15


def test_a_missing_leaf_needs_no_sampling():
    assert log_likelihood(mixed.recorded(), sample(mixed.recorded(), 5)[["a", "x"]]).exact


@pytest.mark.parametrize("make", [mixed.curved, mixed.recorded])
def test_standard_errors_are_honest(make):
    row = sample(make(), 1, seed=3).drop(columns="x")
    runs, truth = (
        [log_likelihood(make(), row, seed=seed) for seed in range(12)],
        mixed.brute_log_density(make(), row.iloc[0]),
    )
    assert 0.3 < np.sqrt(np.mean([((run.value - truth) / run.stderr) ** 2 for run in runs])) < 3


def test_the_draws_of_a_large_table_are_enough():
    model = mixed.recorded()
    data = sample(model, 3000, seed=4).drop(columns="x")
    truth = {tuple(row): mixed.brute_log_density(model, row) for _, row in data.drop_duplicates().iterrows()}
    errors = log_likelihood(model, data).pointwise - [truth[row] for row in data.itertuples(index=False)]
    assert abs(errors.mean()) < 0.01
    assert errors.std() < 0.1


def test_tables_agree_with_the_discrete_engine_in_any_batches(monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_CELLS", 500)
    monkeypatch.setattr(batches, "_BATCH_CELLS", 300)
    asia = load_network("asia")
    data = with_gaps(sample(asia, 200), 0.3)
    data.loc[0] = sample(asia, 1, evidence={"lung": "yes"}).iloc[0]
    data.loc[0, "either"] = "no"
    ours, theirs = log_likelihood(as_tables(asia), data), log_likelihood(asia, data)
    assert ours.pointwise.to_numpy() == pytest.approx(theirs.pointwise.to_numpy())
    assert "probability zero" in ours.note
    assert "lung=yes" in ours.note
    assert "either=no" in ours.note
    for target in ("tub", "smoke"):
        features = data.drop(columns=target)
        ours, theirs = (log_posteriors(model, features, target).to_numpy() for model in (as_tables(asia), asia))
        assert ours == pytest.approx(theirs)
    with pytest.raises(ImpossibleEvidenceError, match="lung=yes"):
        sample(as_tables(asia), 3, evidence={"lung": "yes", "either": "no"})


def test_states_too_many_to_list_are_drawn(monkeypatch):
    model = mixed.conditional_gaussian()
    data = sample(model, 4)[["y"]]
    exact = log_likelihood(model, data)
    monkeypatch.setattr(batches, "_ALWAYS_ENUMERATED", 3)
    find = answers.find_groups

    def with_many_states(*arguments, **keywords):
        groups = find(*arguments, **keywords)
        return replace(groups, n_combinations=groups.n_combinations * 10**9)

    monkeypatch.setattr(answers, "find_groups", with_many_states)
    drawn = log_likelihood(model, data)
    assert not drawn.exact
    assert drawn.pointwise.to_numpy() == pytest.approx(exact.pointwise.to_numpy(), abs=0.15)
    with pytest.warns(PgmStudyWarning):
        logs = log_posteriors(model, data, "b")
    monkeypatch.undo()
    assert np.exp(logs).to_numpy() == pytest.approx(np.exp(log_posteriors(model, data, "b")).to_numpy(), abs=0.03)


@pytest.mark.filterwarnings("ignore::pgmstudy.PgmStudyWarning")
@pytest.mark.parametrize("make", [mixed.conditional_gaussian, mixed.curved, mixed.recorded])
@pytest.mark.parametrize("target", ["a", "b"])
def test_log_posteriors_against_quadrature(make, target):
    model = make()
    features = mixed.with_every_pattern(sample(model, 8, seed=5).drop(columns=target))
    found = np.exp(log_posteriors(model, features, target))
    for index, row in features.iterrows():
        columns, logs = mixed.brute_force(model, dict(row.dropna()))
        wanted = np.bincount(columns[target].astype(int), softmax(logs))
        assert found.loc[index].to_numpy() == pytest.approx(wanted, abs=1e-7 if found.attrs["exact"] else 0.03)


def test_a_posterior_too_small_for_a_float_keeps_its_logarithm():
    model = MixedNetwork(
        {"x": Gaussian((), A([0.0]), A(1.0)), "y": Logistic((0, 1), (Term("x"),), A([[0, 0], [0, 1.0]]))}
    )
    assert log_posteriors(model, pd.DataFrame({"x": [2000]}), "y").iloc[0].tolist() == [-2000, 0]


def test_samples_given_evidence():
    model = mixed.linear_gaussian(1)
    drawn = sample(model, 5000, evidence={"x4": 1.5})
    assert drawn.attrs["exact"]
    assert (drawn.x4 == 1.5).all()
    for name in ("x0", "x2", "x3", "x5"):
        assert stats.kstest(drawn[name], mixed.conditional_normal(model, name, {"x4": 1.5}).cdf).pvalue > 1e-3
    with pytest.warns(PgmStudyWarning, match="importance sampling"):
        drawn = sample(mixed.curved(), 5000, evidence={"y": 1.8})
    columns, logs = mixed.brute_force(mixed.curved(), {"y": 1.8})
    assert drawn.x.mean() == pytest.approx(softmax(logs) @ columns["x"], abs=0.08)
    assert (drawn.b == "v").mean() == pytest.approx(softmax(logs) @ columns["b"], abs=0.03)
    assert sample(model, 0, evidence={"x4": 1}).shape == (0, 6)


def test_a_model_whose_graph_was_edited_or_whose_numbers_are_unsound_is_refused():
    model = mixed.curved()
    model.add_edge("a", "b")
    with pytest.raises(ModelError, match="parents in the graph"):
        parameter_count(model)
    model = mixed.linear_gaussian(0)
    model.cpds[0].std = 0
    with pytest.raises(ModelError, match="standard deviation 0"):
        parameter_count(model)
