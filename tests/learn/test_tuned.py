import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.models import DiscreteBayesianNetwork
from scipy.special import rel_entr

from pgmstudy import DataError
from pgmstudy.engine.discrete import smoothing
from pgmstudy.engine.discrete.counts import normalise
from pgmstudy.engine.discrete.structure.scores import Score
from pgmstudy.evaluate import log_likelihood
from pgmstudy.infer import posterior
from pgmstudy.learn import fit_parameters, learn_network, learn_structure, tuned
from pgmstudy.learn.tuned import choose_settings
from pgmstudy.tables.knowledge import Knowledge
from tests.typed import typed


def tuned_network(rows, **keywords):
    return learn_network(rows, "tuned", numeric=rows.select_dtypes(float).columns, **keywords)


def sharp(n_rows, seed):
    """Each column is nearly always the larger of two earlier ones, shifted: sharp tables of many cells."""
    rng = np.random.default_rng(seed)
    columns = list(rng.integers(4, size=(3, n_rows)))
    for shift in range(6):
        usual = (np.maximum(columns[-1], columns[-3]) + shift) % 4
        columns.append(np.where(rng.random(n_rows) < 0.03, rng.integers(4, size=n_rows), usual))
    return pd.DataFrame({f"x{v}": pd.Categorical(column, range(4)) for v, column in enumerate(columns)})


def measured(n_rows, noise, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n_rows)
    return pd.DataFrame({"x": x, "y": np.exp(x + noise * rng.normal(size=n_rows)), "z": rng.normal(size=n_rows)})


def states(model, name):
    return model.get_cpds(name).state_names[name]


def test_it_beats_bic_with_add_one_on_sharp_tables():
    train, test = sharp(300, 0), sharp(3000, 1)
    model, plain = tuned_network(train), fit_parameters(learn_structure(train), train)
    assert type(model) is DiscreteBayesianNetwork and model.check_model()
    assert log_likelihood(model, test).value > log_likelihood(plain, test).value + 0.3


@pytest.mark.parametrize("turn", [1, -1])
def test_a_score_that_overfits_is_not_chosen(monkeypatch, turn):
    monkeypatch.setattr(tuned, "SCORES", (Score("bdeu", 1e5), Score("bic"))[::turn])
    assert choose_settings(typed(sharp(600, 0)), Knowledge(), np.random.default_rng(0))[0] == Score("bic")


def test_a_close_relation_gets_many_bins_in_any_unit():
    rows = measured(4000, 0.1)
    assert len(states(tuned_network(rows), "x")) == len(states(tuned_network(rows * 2540), "x")) >= 12


def test_a_relation_between_halves_gets_two_bins():
    rng = np.random.default_rng(0)
    halves = rng.permutation(np.tile([-1, 1], 150))[:, None]
    rows = pd.DataFrame(halves * np.abs(rng.normal(size=(300, 12))))
    assert choose_settings(typed(rows), Knowledge(), rng)[1] == 2


def test_fixed_bins_and_knowledge_hold_and_the_table_is_unchanged():
    rows, cut = measured(1000, 0.1), ("(-inf, 1]", "(1, inf)")
    model = tuned_network(rows, bins={"y": [1]}, required=[("z", "x")], tiers=[["y"], ["x"]], forbidden=[("y", "z")])
    assert tuple(states(model, "y")) == cut
    assert {("z", "x"), ("y", "x")} <= set(model.edges) and not nx.has_path(model, "y", "z")
    assert not tuned_network(rows, max_parents=0).edges
    pd.testing.assert_frame_equal(rows, measured(1000, 0.1))


def test_rows_with_missing_cells_count():
    rng = np.random.default_rng(0)
    a = rng.random(4000) < 0.5
    b = np.where(rng.random(4000) < 0.1, ~a, a).astype(int)
    b[a & (rng.random(4000) < 0.8)] = -1
    rows = pd.DataFrame({"a": pd.Categorical(a), "b": pd.Categorical.from_codes(b, ["no", "yes"])})
    model = tuned_network(rows, required=[("b", "a")])
    assert posterior(model, "b")["yes"] == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("n_rows", [1, 3, 4, 9])
def test_few_rows_and_idle_columns_give_a_model(n_rows):
    rows = measured(n_rows, 1).assign(constant=2.5, empty=np.nan, kind=pd.Categorical(["a"] * n_rows, ["a", "b"]))
    assert np.isfinite(log_likelihood(tuned_network(rows), rows.assign(kind="b")).value)


def test_bad_input_is_refused():
    with pytest.raises(DataError, match="Unknown column 'w'"):
        tuned_network(measured(9, 1), bins={"w": 2})
    with pytest.raises(DataError, match="no rows"):
        tuned_network(measured(0, 1))


@pytest.mark.parametrize("concentration", [0.05, 0.3, 5])
def test_smoothing_comes_close_to_the_prior_that_made_the_table(concentration):
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.full(3, concentration), 400)
    counts = rng.multinomial(20, truth).astype(float)
    ideal = rel_entr(truth, normalise(counts + concentration)).sum()
    assert rel_entr(truth, smoothing.smoothed(counts, 2)).sum() < 1.08 * ideal


def test_an_unseen_setting_of_an_idle_parent_borrows_from_the_other_parent():
    truth = np.array([[0.9, 0.1], [0.2, 0.8]])
    counts = np.random.default_rng(0).multinomial(10, truth, (20, 2)).astype(float)
    counts[0] = 0
    assert smoothing.smoothed(counts, 3)[0] == pytest.approx(truth, abs=0.08)


def test_a_weak_parent_counts_for_less_the_more_variables_it_was_picked_from():
    counts = np.array([[66.0, 34], [42, 58]])
    among_few, among_many = (np.ptp(smoothing.smoothed(counts, n)[:, 0]) for n in (2, 1000))
    assert among_few > 0.2 and among_many < 0.01


def test_leaving_a_row_out_equals_refitting_without_it(monkeypatch):
    monkeypatch.setattr(smoothing, "_settings", lambda *_: (2.0, 0.6))
    counts = np.array([[[9, 1], [8, 2], [7, 0]], [[1, 9], [0, 6], [2, 12.0]]])
    left_out = smoothing._with_left_out(counts, -np.inf)[1]
    for cell in map(tuple, np.argwhere(counts)):
        fewer = counts.copy()
        fewer[cell] -= 1
        assert left_out[cell] == pytest.approx(smoothing._with_left_out(fewer, -np.inf)[0][cell])
