"""A model sees a date as days, and gives dates back."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest

from pgmstudy import load_network, read_table, save_network
from pgmstudy.errors import PgmStudyWarning
from pgmstudy.evaluate import log_likelihood
from pgmstudy.infer import impute, posterior, predict, sample
from pgmstudy.io.models.files import network_suffix
from pgmstudy.learn import fit_parameters
from pgmstudy.networks.memory import trained_on
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.table import as_table

RNG = np.random.default_rng(0)
WAVE = np.repeat(["early", "late"], 300)
DAYS = pd.to_timedelta(RNG.integers(200, size=600) + 400 * (WAVE == "late"), unit="D")
DATES = pd.Series(pd.Timestamp("2020-01-01") + DAYS)
COLUMNS = {
    "days": DATES,
    "midnights in Paris": DATES.dt.tz_localize("Europe/Paris"),
    "minutes at an offset": (DATES + pd.to_timedelta(RNG.integers(1440, size=600), "min")).dt.tz_localize("+05:30"),
    "durations": pd.Series(DAYS),
}


def fitted(column, **options):
    data = pd.DataFrame({"wave": WAVE, "when": column})
    table = as_table(data, Schema())
    model = fit_parameters([("wave", "when")], table.frame, **(options or {"local": "regressions", "transform": False}))
    del model._pgmstudy_memory  # it saw days
    return trained_on(model, table), data


def on_the_clock(column):
    return column if column.dtype.kind == "m" else column.dt.tz_localize(None)


@pytest.mark.parametrize("options", [{}, {"bins": 16, "pseudo_count": 0}])
@pytest.mark.parametrize("kind", COLUMNS)
def test_samples_and_predictions_are_dates_as_recorded(kind, options, tmp_path):
    model, data = fitted(COLUMNS[kind], **options)
    save_network(model, path := tmp_path / f"model{network_suffix(model)}")
    model = load_network(path)
    late = data["when"][WAVE == "late"]
    drawn = sample(model, 2000, evidence={"wave": "late"})["when"]
    predicted = predict(model, data[-1:], "when", numbers=True)
    for found in (drawn, predicted):
        assert str(found.dtype) == str(late.dtype)
        assert abs(found.mean() - late.mean()) < pd.Timedelta(days=10)
        assert on_the_clock(found).dt.floor("min" if "minutes" in kind else "D").equals(on_the_clock(found))
    assert (on_the_clock(drawn).dt.floor("D") != on_the_clock(drawn)).any() == ("minutes" in kind)
    assert set(sample(model, 5, evidence={"when": late.iloc[0]})["when"]) == {late.iloc[0]}


@pytest.mark.parametrize(
    "written",
    [
        lambda dates: dates,
        lambda dates: dates.dt.strftime("%Y-%m-%d"),
        lambda dates: dates.dt.strftime("%Y-%m-%dT%H:%M:%S"),
        lambda dates: dates.dt.date,
        lambda dates: dates.dt.to_period("D"),
        lambda dates: dates.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        lambda dates: dates.astype("timestamp[us][pyarrow]"),
        lambda dates: (dates - pd.Timestamp("1970-01-01")).dt.days.astype(float),
    ],
)
def test_a_gap_is_filled_in_its_columns_own_type(written):
    model, _ = fitted(DATES)
    whole = written(pd.Series([DATES[0], DATES[WAVE == "late"].mean().round("D")]))
    gappy = pd.DataFrame({"wave": ["early", "late"], "when": whole.mask([False, True])})
    with warnings.catch_warnings(action="error", category=PgmStudyWarning):
        pd.testing.assert_series_equal(impute(model, gappy, unseen="ignore")["when"], whole, check_names=False)


def test_a_posterior_is_in_days_and_a_far_date_is_shown_as_one():
    model, _ = fitted(DATES)
    mean = pd.to_datetime(posterior(model, "when", {"wave": "late"})["mean"], unit="D")
    assert abs(mean - DATES[WAVE == "late"].mean()) < pd.Timedelta(hours=1)
    message = r"when=2031-05-06 is far outside the training range, 2019-12-\d\d to 2021-09-\d\d\."
    with pytest.warns(PgmStudyWarning, match=message):
        posterior(model, "wave", {"when": "2031-05-06"})


@pytest.mark.parametrize("kind", COLUMNS)
def test_the_commands_write_dates_that_they_read_again(kind, tmp_path, cli):
    def run(*arguments):
        code, printed, notes = cli(*arguments)
        assert code == 0, notes
        return printed

    model, data = fitted(COLUMNS[kind])
    save_network(model, path := tmp_path / "model.json")
    (rows := tmp_path / "rows.csv").write_text(run("sample", path, "--rows", 50))
    written = read_table(rows)
    assert log_likelihood(model, written).value == pytest.approx(log_likelihood(model, sample(model, 50)).value)
    rows.write_text(rows.read_text() + "late,\n")
    expected = predict(model, data[-1:], "when").iloc[0]
    filled = pd.read_csv(io.StringIO(run("impute", path, rows)))["when"]
    predicted = pd.read_csv(io.StringIO(run("predict", path, rows, "--target", "when")))["predicted when"]
    assert type(expected)(filled.iloc[-1]) == expected
    assert type(expected)(predicted.iloc[-1]) == expected
    assert str(expected)[:8] in run("query", path, "--target", "when", "--given", "wave=late")
