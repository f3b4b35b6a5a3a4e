import dataclasses

import numpy as np
import pandas as pd
import pytest
from pgmpy.factors.continuous import LinearGaussianCPD
from pgmpy.models import LinearGaussianBayesianNetwork
from scipy.stats import chi2, chi2_contingency, norm
from statsmodels.api import GLM, families

from pgmstudy import DataError, PgmStudyWarning, save_network
from pgmstudy.evaluate import FitCheck, check_fit
from pgmstudy.evaluate.fit import check as checking
from pgmstudy.evaluate.fit.classifier import cross_fitted_auc
from pgmstudy.evaluate.fit.misfits import misfit_tests
from pgmstudy.evaluate.fit.samples import Samples
from pgmstudy.infer import sample
from pgmstudy.learn import learn_network
from pgmstudy.models import network_from_tables, sinus_network

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudy.errors.PgmStudyWarning")

CHAIN = LinearGaussianBayesianNetwork([("x", "y"), ("y", "z")])
CHAIN.add_cpds(
    LinearGaussianCPD("x", [0], 1),
    LinearGaussianCPD("y", [0, 0.8], 0.6, ["x"]),
    LinearGaussianCPD("z", [0, 0.8], 0.6, ["y"]),
)


def chain_rows(n, seed=0):
    x, y_noise, z_noise = np.random.default_rng(seed).normal(size=(3, n))
    y = 0.8 * x + 0.6 * y_noise
    return pd.DataFrame({"x": x, "y": y, "z": 0.8 * y + 0.6 * z_noise})


def named(check):
    return check.misfits.loc[check.misfits["differs"], ["first", "second"]].to_numpy().tolist()


def kinds(check):
    return {note.kind: note.columns for note in check.notes}


def states(codes, n_states):
    return Samples("", np.array(codes, float), tuple(range(n_states)), False, str)


def test_the_auc_of_a_shift_is_near_the_closed_form():
    check = check_fit(CHAIN, chain_rows(4000)[["x"]] + 1)
    assert check.auc == pytest.approx(norm.cdf(1 / np.sqrt(2)), abs=0.03)
    assert check.verdict == "fits poorly"
    assert "The model fits poorly" in repr(check)


def test_a_small_fault_is_detectable_but_not_poor():
    check = check_fit(CHAIN, chain_rows(4000).eval("z = z + 0.2"))
    assert check.verdict == "differs"
    assert "detectably but not greatly" in repr(check)


def test_the_standard_error_covers_the_spread_of_cross_fitted_aucs():
    rng = np.random.default_rng(0)
    found = [cross_fitted_auc([states(rng.integers(6, size=(2, 150)), 6)], np.arange(150), rng) for _ in range(150)]
    assert 0.7 < np.std([(auc - 0.5) / stderr for auc, stderr in found]) < 1.1


def test_the_true_model_seldom_has_a_misfit_among_many():
    model = network_from_tables({f"coin {number}": 0.5 for number in range(20)})
    assert sum(bool(named(check_fit(model, sample(model, 100, seed), seed=seed))) for seed in range(20)) <= 2


def test_the_tests_are_those_of_scipy_and_of_a_log_linear_model():
    codes = np.random.default_rng(0).integers(3, size=(2, 2, 300))
    codes[1, :, :100] = codes[0, :, :100]
    found = misfit_tests([states(own, 3) for own in codes], np.arange(300))["p_value"]
    assert found[0] == pytest.approx(chi2_contingency([np.bincount(own) for own in codes[0]]).pvalue)
    cells = pd.DataFrame({"a": codes[0].ravel(), "b": codes[1].ravel(), "source": np.repeat([0, 1], 300)})
    counts = cells.value_counts().reset_index()
    fit = GLM.from_formula("count ~ (C(a) + C(b) + source) ** 2", counts, family=families.Poisson()).fit()
    assert found[2] == pytest.approx(chi2.sf(fit.pearson_chi2, fit.df_resid), abs=1e-3)


@pytest.mark.parametrize("change", ["y = y + 1", "y = exp(y)", "y = y * (y > 0)"])
def test_a_bad_column_does_not_condemn_its_pairs(change):
    assert named(check_fit(CHAIN, chain_rows(5000).eval(change))) == [["y", ""]]


def test_nor_does_a_state_that_is_too_common():
    def model(share):
        return network_from_tables({"A": share, ("B", "A"): {"yes": 0.998, "no": 0.002}})

    assert sorted(named(check_fit(model(0.2), sample(model(0.7), 5000)))) == [["A", ""], ["B", ""]]


def test_a_pair_is_named_for_its_dependence():
    rows = chain_rows(1000).assign(z=chain_rows(1000, seed=1)["z"])
    assert named(check_fit(CHAIN, rows)) == [["y", "z"], ["x", "z"]]


@pytest.mark.parametrize(
    "recorded",
    [
        lambda rows: rows.round().astype("Int64"),
        lambda rows: (2 * rows).round().astype("float32") / 2,
        lambda rows: rows.mask(np.random.default_rng(1).random(rows.shape) < 0.3),
        lambda rows: rows.assign(y=rows["y"].where(rows["x"] < 0)),
        lambda rows: rows[:300].sample(1000, replace=True, random_state=0),
        lambda rows: rows[["x", "y"]][:500].sample(1000, replace=True, random_state=0),
        lambda rows: rows.assign(x=pd.Timestamp("1970") + pd.to_timedelta(rows["x"].round(), "D")),
    ],
    ids=["whole", "halves", "gaps", "gaps that depend on x", "copies", "copies of two columns", "dates"],
)
def test_recording_does_not_give_the_true_model_away(recorded):
    check = check_fit(CHAIN, recorded(chain_rows(1000)))
    assert check.verdict == "passes"
    assert check.auc == pytest.approx(0.5, abs=0.05)


def test_a_table_pasted_many_times_counts_once():
    check = check_fit(CHAIN, pd.concat([chain_rows(150)] * 12))
    assert check.groups == 150
    assert check.verdict == "passes"


def test_a_heap_of_another_size_does_not_condemn_its_pairs():
    rng = np.random.default_rng(0)
    has_debt = rng.random((2, 3000)) < [[0.5], [0.6]]
    debt = Samples("debt", has_debt * rng.exponential(size=(2, 3000)), (), True, str)
    says_so = has_debt ^ (rng.random((2, 3000)) < 0.02)
    assert misfit_tests([debt, states(says_so, 2)], np.arange(3000))["p_value"].iloc[-1] > 0.05


def test_a_heap_that_is_slightly_misplaced_is_seen():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"pay": np.where(rng.random(2000) < 0.5, 30_000, rng.integers(100_000, size=2000))})
    model = learn_network(rows, "boosted_network")
    drawn = sample(model, 1000)
    assert check_fit(model, drawn).verdict == "passes"
    drawn.loc[0, "pay"] = 30_001  # so that the recording is seen to be in ones
    assert check_fit(model, drawn.replace(30_000, 30_002)).verdict == "fits poorly"


def test_two_numbers_are_not_taken_for_rounding():
    assert check_fit(CHAIN, 4 * np.sign(chain_rows(300)[["x"]])).verdict == "fits poorly"


def test_groups_count_as_one_piece_of_evidence():
    rows = chain_rows(120).loc[np.repeat(range(120), 8)].rename_axis("patient")
    rows = (rows + np.random.default_rng(0).normal(0, 0.01, rows.shape)).reset_index()
    assert check_fit(CHAIN, rows).verdict == "fits poorly"
    grouped = check_fit(CHAIN, rows, groups="patient")
    assert grouped.verdict == "passes"
    assert grouped.groups == 120
    assert grouped.notes == ()
    assert "160 real rows in 20 groups" in repr(check_fit(CHAIN, rows[:160], groups="patient"))
    with pytest.raises(DataError, match="Give every row its group"):
        check_fit(CHAIN, rows.assign(patient=None), groups="patient")


@pytest.fixture(scope="module")
def mixed():
    rows = chain_rows(600).round(1)
    day = pd.Timestamp("2024") + pd.to_timedelta((20 * rows["y"]).round(), "D")
    children = rows["z"].abs().round().astype(int)
    return pd.DataFrame({"x": rows["x"] ** 2, "day": day, "sign": rows["z"] > 0, "children": children})


@pytest.mark.parametrize("learner", ["order", "markov", "dense_network", "boosted_network"])
def test_any_model_passes_on_its_own_rows_and_knows_its_training_rows(learner, mixed):
    model = learn_network(mixed, learner)
    rows = sample(model, 300)
    rows.loc[:20, "day"] = None
    check = check_fit(model, rows)
    assert check.verdict == "passes"
    assert check.notes == ()
    assert "checked_on_training_rows" in kinds(check_fit(model, mixed))


def test_a_binned_model_is_checked_on_what_the_table_has():
    rows = chain_rows(4000)[["x", "y"]].eval("y = x + y / 10")
    model = learn_network(rows[:3000], "order")
    assert check_fit(model, sample(model, 1000, numbers=False)).verdict == "passes"
    assert check_fit(model, rows[3000:]).verdict == "fits poorly"  # within a bin it has no dependence
    by_hand = network_from_tables({"x": {"(-inf, 0]": 0.5, "(0, inf)": 0.5}})
    assert check_fit(by_hand, rows[:1000]).verdict == "passes"


def test_dates_are_drawn_as_dates(mixed):
    shares = check_fit(learn_network(mixed, "order"), mixed[["day"]]).shares
    assert shares["first_value"].str.contains("202[34]-").all()


def test_an_unseen_count_has_a_stand_in(mixed):
    with pytest.warns(PgmStudyWarning, match="never saw"):
        check = check_fit(learn_network(mixed, "order"), mixed.assign(children=9))
    assert named(check)[0] == ["children", ""]


def test_counts_stand_for_rows():
    rows = sample(sinus_network(), 800)
    table = rows.value_counts().rename("n").reset_index()
    check = check_fit(sinus_network(), table, counts="n")
    assert check.rows == 800
    assert check.verdict == "passes"
    assert check.notes == ()


def test_rows_drawn_with_the_same_seed_are_not_drawn_again():
    shares = check_fit(sinus_network(), sample(sinus_network(), 500, seed=0), seed=0).shares
    assert not shares["real"].equals(shares["simulated"])


def test_what_is_not_checked_is_said():
    check = check_fit(CHAIN, chain_rows(200).assign(y=np.nan, other=1).drop(columns="z"))
    assert kinds(check) == {"not_in_model": ("other",), "variables_without_values": ("y", "z")}
    with pytest.raises(DataError, match="nothing to check"):
        check_fit(CHAIN, pd.DataFrame({"other": [1]}))


def test_an_impossible_row_with_a_gap_is_a_misfit_and_no_error():
    model = network_from_tables({"A": 1.0, "B": 0.5})
    check = check_fit(model, pd.DataFrame({"A": ["yes", "no"] * 100, "B": ["yes", "no", "no", None, "yes"] * 40}))
    assert named(check) == [["A", ""]]
    assert "gaps_copied" in kinds(check)


@pytest.mark.parametrize("n_rows", [1, 29, 60])
def test_few_rows_do_not_pass(n_rows):
    check = check_fit(CHAIN, chain_rows(n_rows))
    assert check.verdict == "too few rows"
    assert "too few rows" in check._repr_html_()
    assert np.isnan(check.auc) == (n_rows < 30)


def test_a_constant_table_passes():
    assert (
        check_fit(network_from_tables({"A": 1.0, "B": 1.0}), pd.DataFrame({"A": ["yes"] * 100, "B": "yes"})).auc == 0.5
    )


def test_the_work_is_bounded(monkeypatch):
    assert check_fit(CHAIN, chain_rows(50_000)).rows == 5000
    model = network_from_tables({f"coin {number}": 0.5 for number in range(250)})
    wide = check_fit(model, sample(model, 1000))
    assert wide.rows == 800
    assert len(wide.misfits) == 250 + 200 * 199 / 2
    assert "some_pairs_checked" in kinds(wide)
    monkeypatch.setattr(checking, "_MOST_SLOW_FILLS", 20)
    curved = chain_rows(1000)[["x", "y"]].eval("y = y + sin(5 * x) * 3")
    gappy = curved.assign(x=curved["x"].mask(curved.index % 2 == 0))
    assert check_fit(learn_network(curved, "boosted_network"), gappy).rows == 40


def test_the_histograms_count_the_real_rows_and_hold_none_of_their_numbers():
    rows = chain_rows(1000)[["x"]].clip(lower=0)
    shares = check_fit(CHAIN, rows).shares.set_index("first_value")
    assert shares.loc["0", "real"] == (rows["x"] == 0).mean()
    last = shares.index[-1].removeprefix("over ")
    assert shares["real"].iloc[-1] == (rows["x"] > float(last)).mean()
    assert len(last) <= 4


def test_the_result_is_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        FitCheck(1, 1).auc = 0.5


def test_the_command(cli, tmp_path):
    save_network(sinus_network(), tmp_path / "model.xml")
    rows = sample(sinus_network(), 600).assign(Nose="yes")
    rows.value_counts().rename("n").reset_index().to_csv(tmp_path / "counts.csv", index=False)
    rows.assign(ward=np.arange(600) % 10).to_csv(tmp_path / "rows.csv", index=False)
    out = cli("evaluate", tmp_path / "model.xml", tmp_path / "counts.csv", "--check-fit", "--counts", "n")[1]
    assert "fits poorly: its rows can be told from 600 real rows" in out
    assert "Nose" in out.split("differ most")[1]
    arguments = ("evaluate", tmp_path / "model.xml", tmp_path / "rows.csv", "--groups", "ward")
    assert "in 10 groups" in cli(*arguments, "--check-fit")[1]
    assert "only for --check-fit" in cli(*arguments)[2]
