import numpy as np
import pandas as pd
import pytest

from pgmstudy import Estimate, PgmStudyError, compare, load_comparison
from pgmstudy.cli.checkpoints import CODEC
from pgmstudy.comparison import fit
from pgmstudy.comparison.trials import Outcome
from pgmstudy.evaluate import FitCheck
from pgmstudy.infer import sample
from pgmstudy.learn import fit_parameters
from pgmstudy.models import sinus_network
from pgmstudy.plot import plot_fit

ODD = r"<b>$\x$"


@pytest.fixture(scope="module")
def ring():
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 2 * np.pi, 800)
    return pd.DataFrame({ODD: np.cos(angle), "y": np.sin(angle), "side": np.where(angle < 1, ODD, "other")})


@pytest.fixture(scope="module")
def poor(ring):
    return compare(ring, learners=["independent"], folds=2)


def test_a_poor_winner_is_said_drawn_and_saved(poor, ring, tmp_path):
    assert f"poor: {ODD} with " in repr(poor)
    assert "see the report's misfits" in repr(poor)
    page = poor.save(tmp_path).read_text(encoding="utf-8")
    assert "real beside simulated" in page
    assert "<b>$" not in page
    again = load_comparison(tmp_path)
    assert repr(again) == repr(poor)
    pd.testing.assert_frame_equal(again.fit_check.misfits, poor.fit_check.misfits)
    pd.testing.assert_frame_equal(again.fit_check.shares, poor.fit_check.shares)
    saved = (tmp_path / "results.json").read_text(encoding="utf-8")
    assert not [number for number in ring["y"].abs() if f"{number:.8f}"[:-1] in saved and number < 0.999]


def test_the_check_survives_a_checkpoint(poor):
    again = CODEC.loads(CODEC.dumps(Outcome(fit_check=poor.fit_check))).fit_check
    assert repr(again) == repr(poor.fit_check)
    pd.testing.assert_frame_equal(again.shares, poor.fit_check.shares)


def test_the_figure_has_the_shares():
    shares = pd.DataFrame({"first": "a", "second": "", "first_value": ["u", "v"], "second_value": ""})
    misfits = pd.DataFrame({"first": ["a"], "second": "", "differs": True})
    check = FitCheck(100, 100, misfits=misfits, shares=shares.assign(real=[0.1, 0.9], simulated=[0.3, 0.7]))
    assert [bar.get_width() for bar in plot_fit(check).axes[0].patches] == [0.1, 0.9, 0.3, 0.7]
    with pytest.raises(PgmStudyError, match="too few rows"):
        plot_fit(FitCheck(5, 5))


def test_the_true_model_passes_on_a_test_table():
    truth = sinus_network()
    found = compare(sample(truth, 50), learners={"truth": truth}, test=sample(truth, 300, seed=1))
    assert found.fit_check.rows == 300
    assert "passes the check" in repr(found)


def test_the_checked_model_has_not_seen_the_rows(ring, monkeypatch):
    trained, checked = {}, []

    def learner(train):
        model = fit_parameters([(ODD, "y"), (ODD, "side")], train)
        trained[id(model)] = model, set(train.index)
        return model

    monkeypatch.setattr(fit, "trained_on", lambda model, _: model)
    monkeypatch.setattr(fit, "check_rows", lambda model, rows, *_: checked.extend([model, rows]) or FitCheck(0, 0))
    compare(ring, learners={"own": learner}, folds=2)
    model, rows = checked
    assert len(rows) == 400
    assert trained[id(model)][1].isdisjoint(rows.index)


def test_groups_are_kept(ring):
    found = compare(ring.assign(ward=np.arange(800) % 20), learners=["independent"], folds=2, groups="ward")
    assert (found.fit_check.rows, found.fit_check.groups) == (400, 10)
    assert "too few groups to check" in repr(found)


def test_a_small_table_is_saved_without_figures(ring, tmp_path):
    compare(ring[:40], learners=["independent"], folds=2).save(tmp_path)
    assert load_comparison(tmp_path).fit_check.verdict == "too few rows"
    assert not (tmp_path / "figures/misfits.png").exists()


def test_a_winner_that_cannot_be_sampled_is_skipped(ring):
    class Flat:
        def log_likelihood(self, data):
            return Estimate(0.0, pointwise=pd.Series(0.0, data.index))

    found = compare(ring, learners={"flat": lambda train: Flat()}, folds=2)
    assert found.fit_check is None
    assert "no_fit_check" not in [note.kind for note in found.notes]


def test_a_check_that_fails_costs_only_a_note(ring, monkeypatch):
    monkeypatch.setattr(fit, "check_rows", lambda *_: 1 / 0)
    found = compare(ring, learners=["independent"], folds=2)
    assert found.fit_check is None
    assert found.notes[-1].kind == "no_fit_check"
