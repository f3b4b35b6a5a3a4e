"""`fill_gaps`, against the distributions that made the rows."""

import io

import numpy as np
import pandas as pd
import pytest

from pgmstudy import PgmStudyError, fill_gaps

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudy.PgmStudyWarning")


def test_best_guesses_follow_a_curve_and_an_interaction():
    rng = np.random.default_rng(0)
    x, z = rng.uniform(-2, 2, (2, 1500))
    mean = x**2 + 2 * np.sign(x * z)
    rows = pd.DataFrame({"x": x, "z": z, "y": mean + 0.3 * rng.normal(size=1500)})
    rows.loc[:299, "y"] = np.nan
    assert np.abs(fill_gaps(rows)["y"] - mean)[:300].median() < 0.15


def test_draws_differ_by_what_is_not_known_of_the_model():
    """The mean of many fills varies as a mean of the 60 known cells does. A model taken as known gives far less."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"y": np.append(rng.normal(size=60), np.full(3000, np.nan))})
    means = [table["y"][60:].mean() for table in fill_gaps(rows, draws=150)]
    assert np.std(means) == pytest.approx(rows["y"].std() / np.sqrt(60), rel=0.2)


def test_draws_keep_the_correlation_of_ratings():
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(2000, 1)) + 0.7 * rng.normal(size=(2000, 4))
    rows = pd.DataFrame(np.digitize(latent, [-1.2, -0.4, 0.4, 1.2]) + 1.0, columns=list("abcy"))
    known = rows["a"][:150].corr(rows["y"][:150])
    rows.loc[:, ["a", "b", "c"]] = rows[["a", "b", "c"]].to_numpy()[np.arange(2000) % 150]
    rows.loc[150:, "y"] = np.nan
    found = [table["a"].corr(table["y"]) for table in fill_gaps(rows, draws=30)]
    assert np.mean(found) == pytest.approx(known, abs=0.025)


def ward(n=120):
    rng = np.random.default_rng(0)
    age = rng.integers(18, 90, n)
    rows = pd.DataFrame(
        {
            "patient id": [f"P{number}" for number in range(n)],
            "age": pd.array(age, "Int64"),
            "visits": np.maximum(age // 2 - 20 + rng.integers(-4, 5, n), 0),
            "retired": pd.array(age > 64, "boolean"),
            "grade": pd.Categorical(rng.choice(["low", "high"], n), ["low", "high"], ordered=True),
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=n), "D"),
        },
        index=np.arange(n)[::-1] % 100,
    )
    return rows.mask(rng.random(rows.shape) < 0.15)


@pytest.mark.parametrize("draws", [None, 2])
def test_fills_have_their_columns_type_and_other_cells_stay(draws):
    rows = ward()
    found = fill_gaps(rows, draws=draws)
    filled = found if draws is None else found[1]
    pd.testing.assert_frame_equal(rows, ward())
    pd.testing.assert_frame_equal(filled.mask(rows.isna().to_numpy()), rows)
    assert filled.isna().any().tolist() == [True, False, False, False, False, False]
    assert (filled["visits"] % 1 == 0).all()
    assert filled["visits"].min() == 0
    assert filled["seen"].dt.normalize().equals(filled["seen"])


def test_a_suspect_cell_stays_and_sways_no_fill():
    rows = ward()[["age", "visits"]].reset_index(drop=True)
    at = rows.dropna().index[0]
    rows.loc[at, "visits"] = 99999
    filled = fill_gaps(rows)
    assert filled.loc[at, "visits"] == 99999
    assert filled["visits"].drop(at).max() < 35


def test_an_empty_column_stays_empty():
    rows = ward()[["age"]].assign(mood=pd.Categorical([None] * 120, ["low", "high"]))
    assert fill_gaps(rows, draws=1)[0].isna().mean().tolist() == [0, 1]


def test_counts_weigh_the_rows():
    rows = pd.DataFrame({"sex": "f", "ill": ["no", "no", "yes", "no", None], "n": [1, 1, 50, 0, 7]})
    assert fill_gaps(rows, counts="n")["ill"][4] == "yes"
    with pytest.raises(PgmStudyError, match="Repeat each row"):
        fill_gaps(rows, counts="n", draws=2)


def test_a_wide_table_is_filled_from_its_closest_columns():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(90, 200))).add_prefix("x")
    truth = rows["x150"] + 0.1 * rng.normal(size=90)
    assert fill_gaps(rows.assign(y=truth[20:]))["y"][:20].corr(truth[:20]) > 0.9


def test_the_command_needs_no_model(cli, tmp_path):
    ward().to_csv(path := tmp_path / "ward.csv", index=False)
    code, printed, notes = cli("impute", path, "--draws", 2, "--ignore", "grade")
    given, filled = pd.read_csv(path, dtype=str), pd.read_csv(io.StringIO(printed), dtype=str)
    assert code == 0
    assert "their gaps stay: 'patient id', 'grade'" in notes
    assert filled["draw"].value_counts().to_dict() == {"1": 120, "2": 120}
    assert filled[["age", "visits", "retired", "seen"]].notna().all(axis=None)
    assert filled[given.columns][:120].mask(given.isna()).equals(given)
