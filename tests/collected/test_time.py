import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmstudy import (
    DataError,
    ModelError,
    PgmStudyWarning,
    compare,
    discover,
    fill_gaps,
    load_network,
    read_table,
    save_network,
)
from pgmstudy.evaluate import conditional_log_likelihood, log_likelihood
from pgmstudy.infer import forecast, predict
from pgmstudy.learn import effect, fit_parameters, learn_network, learn_structure
from pgmstudy.networks.history import given_past
from pgmstudy.tables.collection import collected_table
from pgmstudy.tables.schema import Schema
from tests.collected.simulated import believed, rain_and_river, random_walks

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudy.PgmStudyWarning")

RAIN_ON_RIVER = {("rain", "river", 2)}


def links(data, **options):
    return believed(discover(data, n_resamples=30, **options))


def panel(n_series=30, n=15):
    parts = [rain_and_river(seed, n).assign(valley=f"V{seed:02}") for seed in range(n_series)]
    return pd.concat(parts, ignore_index=True)


def test_independent_random_walks_are_not_linked():
    assert not links(random_walks())
    assert len(links(random_walks(), time=False, ignore="day")) > 4


def test_the_lag_is_found_in_any_order_of_rows():
    data = rain_and_river()
    found = discover(data, n_resamples=30)
    assert believed(found) == RAIN_ON_RIVER
    assert found.settings["lags"] == 2
    pd.testing.assert_frame_equal(
        *(each.edges[["source", "target", "lag"]].head(2) for each in (found, discover(data[::-1], n_resamples=30)))
    )


@pytest.mark.parametrize(
    "written",
    [
        lambda days: days.dt.strftime("%Y-%m-%d"),
        lambda days: days.dt.strftime("%d/%m/%Y"),
        lambda days: days.dt.strftime("%m/%d/%Y"),
        lambda days: days.dt.tz_localize("Europe/Paris"),
        lambda days: pd.bdate_range("2020-01-01", periods=len(days)),
        lambda days: pd.date_range("1980-01-31", periods=len(days), freq="ME"),
        lambda days: pd.period_range("1900Q1", periods=len(days), freq="Q").astype(str),
        lambda days: pd.date_range("2020-01-01", periods=len(days), freq="15min"),
    ],
    ids=["text", "day first", "month first", "zoned", "business days", "month ends", "quarters", "minutes"],
)
def test_every_calendar_gives_the_same_graph(written):
    data = rain_and_river()
    assert set(learn_structure(data.assign(day=written(data["day"]))).edges) == set(learn_structure(data).edges)


def test_dates_in_the_index_are_the_time():
    assert links(rain_and_river().set_index("day")) == RAIN_ON_RIVER


def test_series_without_dates_are_refused_with_the_choice():
    data = random_walks().drop(columns="day")
    with pytest.raises(DataError, match=r"--time rows.*--time none"):
        discover(data)
    assert not links(data, time=True)


@pytest.mark.parametrize("keys", [["a"], ["kind", "a"], ["day"]])
def test_a_sorted_table_is_no_series(keys):
    rng = np.random.default_rng(0)
    a = rng.normal(size=500)
    data = pd.DataFrame({"a": a, "b": a + 0.05 * rng.normal(size=500), "c": a**2, "kind": rng.integers(3, size=500)})
    data["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(500), "D")
    assert collected_table(data.sort_values(keys), Schema()).times is None


def test_a_shared_trend_or_season_is_no_link():
    rng = np.random.default_rng(0)
    step = np.arange(240)
    for shared in (step / 30, 2 * np.sin(2 * np.pi * step / 12), 8 * (step / 240 - 0.4) ** 2 * 4):
        data = pd.DataFrame(shared[:, None] + rng.normal(size=(240, 3))).add_prefix("x")
        assert not links(data.assign(month=pd.date_range("2000-01-01", periods=240, freq="MS")), time="month")


def test_a_lag_does_not_reach_over_a_missing_period_or_into_another_series():
    data = panel().drop(index=7)
    lagged = given_past(learn_structure(data, time="day", lags=1), data, whole_only=True)
    before = data.assign(day=data["day"] + pd.Timedelta(days=1)).rename(columns={"rain": "expected"})
    merged = data[["valley", "day"]].merge(before[["valley", "day", "expected"]])
    np.testing.assert_array_equal(lagged["rain[t-1]"], merged["expected"])


def test_a_panel_finds_its_series_and_their_lag():
    found = discover(panel(), time="day", n_resamples=30)
    assert found.settings["groups"] == "valley"
    assert believed(found) == RAIN_ON_RIVER


def test_uneven_times_are_given_the_time_elapsed():
    rng = np.random.default_rng(0)
    steps = rng.exponential(size=600)
    data = pd.DataFrame({"when": steps.cumsum(), "meter": (3 * steps + 0.3 * rng.normal(size=600)).cumsum()})
    data["noise"] = rng.normal(size=600)
    assert {"[elapsed]", "meter[t-1]"} <= set(learn_network(data, time="when").get_parents("meter"))


def test_no_fold_is_fitted_on_its_future():
    data = rain_and_river().assign(count=np.arange(400.0) + np.random.default_rng(0).normal(0, 0.01, 400))
    latest = []

    def spy(rows):
        latest.append(rows["count"].max())
        return learn_structure(rows[["rain", "river"]])

    result = compare(data, learners={"spy": spy}, time="day", curves=False)
    first_held_out = result.folds.groupby("fold")["row"].min().to_numpy() - 1
    np.testing.assert_allclose(latest[:5], first_held_out - 1, atol=0.1)


def test_the_density_of_a_row_is_that_given_its_past():
    result = compare(rain_and_river(n=1000), learners=["independent", "regression_network"], curves=False)
    scores = result.scores.query("metric == 'log_density'").set_index("learner")["value"]
    assert scores["regression_network"] == pytest.approx(-2 * stats.norm.entropy(), abs=0.1)
    assert result.recommended["density"] == "regression_network"


def test_forecasts_follow_the_recursion_and_survive_a_file(tmp_path):
    data = rain_and_river(n=4000)
    model = learn_network(data)
    ahead = forecast(model, data, 3)
    rain = data["rain"].to_numpy()
    first = 0.6 * data["river"].iloc[-1] + rain[-2]
    second = 0.6 * first + rain[-1]
    river = ahead.query("variable == 'river'")
    np.testing.assert_allclose(river["mean"], [first, second, 0.6 * second], atol=0.15)
    deviations = np.sqrt([1, 1.36, 2 + 0.36 * 1.36])
    np.testing.assert_allclose(river["upper"] - river["lower"], 3.92 * deviations, rtol=0.07)
    assert river["day"].tolist() == list(pd.date_range(data["day"].max(), periods=4)[1:])
    save_network(model, tmp_path / "model.json")
    pd.testing.assert_frame_equal(forecast(load_network(tmp_path / "model.json"), data, 3), ahead)


def test_a_dynamic_network_is_fitted_asked_and_scored_on_the_rows_as_they_are():
    data = rain_and_river(n=2000)
    model = fit_parameters(learn_structure(data), data)
    later = rain_and_river(1, 2000)
    expected = 0.6 * later["river"].shift(1) + later["rain"].shift(2)
    np.testing.assert_allclose(predict(model, later, "river")[2:], expected[2:], atol=0.25)
    assert log_likelihood(model, later).value == pytest.approx(-2 * stats.norm.entropy(), abs=0.07)
    assert conditional_log_likelihood(model, later, "river").value == pytest.approx(-stats.norm.entropy(), abs=0.05)


def test_a_stored_dynamic_network_still_forecasts():
    model = load_network(Path(__file__).parents[1] / "stored/dynamic-network-v2.json")
    history = pd.DataFrame({"day": ["2025-03-01", "2025-03-02"], "rain": [3.0, 0.0], "river": [0.0, 5.0]})
    ahead = forecast(model, history).set_index("variable")
    assert ahead.loc["river", "mean"] == pytest.approx(6, abs=0.4)
    assert ahead.loc["river", "day"] == pd.Timestamp("2025-03-03")


def test_a_chain_of_states_is_forecast_by_the_powers_of_its_matrix():
    flips = np.random.default_rng(0).random(5000) < 0.1
    data = pd.DataFrame({"day": range(5000), "sky": np.array(["rain", "sun"])[flips.cumsum() % 2]})
    ahead = forecast(learn_network(data, "order", time="day"), data, 4)
    stays = ahead[ahead["variable"] == f"sky = {data['sky'].iloc[-1]}"]["mean"]
    np.testing.assert_allclose(stays, 0.5 + 0.5 * 0.8 ** np.arange(1, 5), atol=0.03)


def test_each_series_of_a_panel_is_drawn_forward():
    data = panel()
    paths = forecast(learn_network(data, time="day"), data, 2, draws=3)
    assert list(paths) == ["valley", "day", "step", "rain", "river", "draw"]
    assert len(paths.drop_duplicates(["valley", "step", "draw"])) == len(paths) == 30 * 2 * 3


def test_a_forecast_needs_a_dynamic_network_and_enough_history():
    data = rain_and_river()
    with pytest.raises(ModelError, match="time="):
        forecast(learn_network(data[["rain", "river"]], "independent", time=False), data)
    with pytest.raises(DataError, match="last 2 periods"):
        forecast(learn_network(data), data.tail(1))


def test_an_effect_between_walks_allows_for_their_past():
    rng = np.random.default_rng(1)
    x, noise = rng.normal(size=(2, 400)).cumsum(axis=1)
    data = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=400), "x": x, "y": 0.5 * x + noise})
    found = effect([("x", "y")], data, "x", "y").iloc[0]
    assert found["lower"] < 0.5 < found["upper"]
    assert found["upper"] - found["lower"] < 0.3


def test_the_effect_of_a_lag():
    data = rain_and_river()
    found = effect(learn_structure(data), data, "rain[t-2]", "river").iloc[0]
    assert found["lower"] < 1 < found["upper"]


def test_a_gap_in_a_walk_is_filled_from_both_sides():
    data = random_walks()
    hidden = data.index % 10 == 5
    filled = fill_gaps(data.assign(series0=data["series0"].mask(hidden)))
    midpoints = (data["series0"].shift(1) + data["series0"].shift(-1)) / 2
    assert (filled["series0"] - midpoints)[hidden].abs().mean() < 0.35


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda rows: rows.assign(day=rows["day"].mask(rows.index == 9)), {}, "missing in row 9"),
        (lambda rows: rows.assign(day="Monday"), {}, "needs numbers, or dates"),
        (lambda rows: rows.assign(day=rows["day"].dt.strftime("%d/%m/%Y"))[:12], {}, "which is the day"),
        (lambda rows: pd.concat([rows, rows]), {"lags": 1}, "--groups"),
        (lambda rows: rows.head(3), {"lags": 5}, "fewer lags"),
    ],
)
def test_times_that_cannot_be_used_are_refused(change, options, words):
    with pytest.raises(DataError, match=words):
        learn_network(change(rain_and_river()), time="day", **options)


def test_from_a_file_to_a_forecast_on_the_command_line(cli, tmp_path):
    path = tmp_path / "river.csv"
    rain_and_river().to_csv(path, index=False)
    assert cli("compare", path, "--learners", "regression_network", "--out", tmp_path / "report")[0] == 0
    (model,) = (tmp_path / "report").rglob("regression_network.json")
    assert cli("forecast", model, path, "--steps", 2, "--out", tmp_path / "ahead.csv")[0] == 0
    expected = forecast(load_network(model), read_table(path), 2)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "ahead.csv")["mean"], expected["mean"], rtol=1e-4)


def test_a_lasting_change_has_its_whole_effect():
    data = rain_and_river()[["day", "river"]].assign(law=np.arange(400) > 250).eval("river = river + 5 * law")
    for graph in ([("law", "river")], learn_structure(data)):
        found = effect(graph, data, "law", "river", learned=False).iloc[0]
        assert 3.5 < found["lower"] < 5 < found["upper"]


def test_countries_and_years_are_a_panel():
    walks = np.random.default_rng(0).normal(size=(12, 30, 3)).cumsum(axis=1).reshape(-1, 3)
    keys = pd.MultiIndex.from_product([list("ABCDEFGHIJKL"), range(1990, 2020)], names=["country", "year"])
    table = collected_table(pd.DataFrame(walks, keys).reset_index(), Schema())
    assert (table.schema.groups, table.schema.time) == ("country", "year")


@pytest.mark.parametrize(
    ("blemish", "words"),
    [
        (lambda rows: rows.assign(day=rows["day"].mask(rows.index == 9)), "some rows have no time"),
        (lambda rows: rows.assign(entered=rows["day"] + pd.Timedelta(days=3)), "'day', 'entered' could each"),
        (lambda rows: pd.concat([rows.assign(wet=0), rows[9:10].assign(wet=1)], ignore_index=True), "row 400 has"),
    ],
)
def test_a_blemish_does_not_turn_time_off(blemish, words):
    with pytest.raises(DataError, match=words):
        learn_network(blemish(rain_and_river()))


@pytest.mark.parametrize("zone", [None, "Europe/London"])
def test_a_shop_that_closes_on_sundays_keeps_its_mondays(zone):
    days = pd.date_range("2022-01-03", periods=699, tz=zone)
    days = days[days.day_of_week < 6]
    data = pd.DataFrame({"day": days, "sales": 10 * (days.day_of_week == 0) + rain_and_river(n=600)["rain"]})
    ahead = forecast(learn_network(data, time="day"), data, 2)
    assert ahead["day"].dt.day_name().tolist() == ["Monday", "Tuesday"]
    np.testing.assert_allclose(ahead["mean"], [10, 0], atol=0.4)


def test_months_written_as_numbers_go_on_in_january():
    months = pd.date_range("2000-01-01", periods=240, freq="MS")
    data = rain_and_river(n=240).assign(day=months.strftime("%Y%m").astype(int))
    assert forecast(learn_network(data), data)["day"].iloc[0] == pd.Timestamp("2020-01-01")


def test_a_required_lag_is_added():
    assert ("rain[t-4]", "river") in learn_structure(rain_and_river(), required=[("rain[t-4]", "river")]).edges


def test_rows_without_their_times_get_a_warning_and_a_dated_index_will_do():
    data = rain_and_river()
    model = learn_network(data)
    np.testing.assert_array_equal(predict(model, data.set_index("day"), "river"), predict(model, data, "river"))
    with pytest.warns(PgmStudyWarning, match="lack the time column 'day'"):
        predict(model, data.drop(columns="day"), "river")


def test_a_prediction_in_time_is_set_against_the_last_value_and_its_folder_forecasts(cli, tmp_path):
    level = np.random.default_rng(0).normal(size=300).cumsum()
    days = pd.DataFrame({"day": range(300), "level": level})
    found = compare(days, "level", ["independent", "order", "regression_network"], folds=2, time="day")
    held_out = found.folds["row"].to_numpy() - 1
    assert f"last value {np.sqrt(np.mean((level[held_out] - level[held_out - 1]) ** 2)):.4g}" in " ".join(
        repr(found).split()
    )
    with pytest.warns(PgmStudyWarning, match="only the bins of 'level'"):
        forecast(found.models["order"], days)

    found.save(tmp_path)
    days.to_csv(tmp_path / "days.csv", index=False)
    code, printed, _ = cli("forecast", tmp_path, tmp_path / "days.csv")
    assert code == 0
    assert pd.read_csv(io.StringIO(printed))["mean"].item() == pytest.approx(level[-1], abs=0.5)
