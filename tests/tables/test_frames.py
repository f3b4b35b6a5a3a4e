"""DataFrames of every type get what the same table gets as a file."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pgmstudy import DataError, PgmStudyWarning, load_network, read_table, save_network
from pgmstudy.evaluate import log_likelihood
from pgmstudy.infer import posterior, predict_proba
from pgmstudy.learn import fit_parameters, learn_structure
from tests.typed import typed

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudy.PgmStudyWarning")

RNG = np.random.default_rng(0)
LEVEL = RNG.integers(0, 3, 240)
SIZE = (LEVEL * 10 + RNG.uniform(0.1, 9.9, 240)).round(2)
WORD = np.array(["a", "b", "c"])[LEVEL]
GAPS = np.arange(240) % 17 == 0
DAYS = pd.to_timedelta(LEVEL, unit="D")
EPOCH = pd.Timestamp("1970-01-01")
DATES = pd.Timestamp("2024-01-01") + DAYS


def arrow(values, change=lambda cells: cells):
    return pd.arrays.ArrowExtensionArray(change(pa.array(values, mask=GAPS)))


def objects(values, gap=None):
    return pd.Series([gap if lost else value for value, lost in zip(values, GAPS, strict=True)], dtype=object)


# Each column, and an ordinary one that says the same.
WORDS, SIZES, FLAGS = objects(WORD.tolist()), np.where(GAPS, np.nan, SIZE), objects((LEVEL > 0).tolist())
ALIKE = {
    "arrow text": (arrow(WORD), WORDS),
    "arrow integers": (arrow(LEVEL.astype("int8")), WORDS),
    "arrow floats": (arrow(SIZE), SIZES),
    "arrow floats with NaN": (pd.arrays.ArrowExtensionArray(pa.array(SIZES)), SIZES),
    "arrow booleans": (arrow(LEVEL > 0), FLAGS),
    "arrow dictionary": (arrow(WORD, lambda cells: cells.dictionary_encode()), WORDS),
    "arrow decimals": (arrow(SIZE, lambda cells: cells.cast(pa.decimal128(6, 2))), SIZES),
    "arrow dates": (arrow(DATES.to_numpy(), lambda cells: cells.cast(pa.date32())), (DATES - EPOCH).days.where(~GAPS)),
    "nullable booleans": (FLAGS.astype("boolean"), FLAGS),
    "decimals": (objects([Decimal(str(size)) for size in SIZE]), SIZES),
    "decimals with NaN": (objects([Decimal(str(size)) for size in SIZE], np.nan), SIZES),
    "few decimals": (objects([Decimal(int(level)) / 10 for level in LEVEL]), WORDS),
    "floats as objects": (objects(SIZE.tolist(), pd.NA), SIZES),
    "integers as objects": (objects(LEVEL.tolist(), pd.NA), WORDS),
    "half floats": (LEVEL.astype("float16") / 4, WORD),
    "sparse": (pd.arrays.SparseArray(LEVEL), WORD),
    "dates": (DATES.where(~GAPS), (DATES - EPOCH).days.where(~GAPS)),
    "zoned dates": (DATES.tz_localize("UTC"), (DATES - EPOCH).days),
    "durations": (DAYS.where(~GAPS), DAYS.days.where(~GAPS)),
    "periods": (DATES.to_period("D"), (DATES - EPOCH).days),
    "infinite states": (np.array([-np.inf, 0, np.inf])[LEVEL], WORD),
    "infinite measurements": (np.where(SIZE > 29, np.inf, np.where(SIZE < 1, -np.inf, SIZE)), SIZE),
    "1 and '1'": (objects([str(n) if at % 2 else n for at, n in enumerate(LEVEL.tolist())]), WORDS),
    "1, '1' and a word": (objects(["c" if n == 2 else str(n) if at % 2 else n for at, n in enumerate(LEVEL)]), WORDS),
    "measurements partly as text": (objects([str(x) if at % 2 else x for at, x in enumerate(SIZE)]), SIZES),
    "spellings": (objects([f"{word}x".upper() if at % 3 else f"{word}x" for at, word in enumerate(WORD)]), WORDS),
    "intervals": (pd.cut(SIZE, [0, 10, 20, 30]), WORD),
    "intervals closed on the left": (pd.cut(SIZE, [0, 10, 20, np.inf], right=False), WORD),
}
Y = np.where(RNG.random(240) < 0.1 + 0.4 * LEVEL, "yes", "no")


@pytest.mark.parametrize("kind", ALIKE)
def test_any_type_of_column_is_fitted_scored_and_saved_like_an_ordinary_one(kind, tmp_path):
    data, ordinary = (pd.DataFrame({"x": column, "y": Y}).set_axis(np.arange(240)[::-1]) for column in ALIKE[kind])
    assert len(learn_structure(data).edges) == 1
    numeric = ["x"] if "date" in kind or kind in ("durations", "periods") else ()
    expected = fit_parameters([("x", "y")], ordinary, local="tables", numeric=numeric)
    assert typed(data).measurements == typed(ordinary, numeric=numeric).measurements
    for table in (data, typed(data).binned().frame):
        model = fit_parameters([("x", "y")], table, local="tables")
        save_network(model, tmp_path / "model.xml")
        for one in (model, load_network(tmp_path / "model.xml")):
            assert log_likelihood(one, data).value == pytest.approx(log_likelihood(expected, ordinary).value)
            np.testing.assert_allclose(predict_proba(one, data, "y"), predict_proba(expected, ordinary, "y"))


@pytest.mark.parametrize("right", [True, False])
def test_raw_numbers_fall_into_the_users_own_intervals(right, tmp_path):
    raw = pd.DataFrame({"x": [*SIZE[2:], 10, 20], "y": Y})
    cut = raw.assign(x=pd.cut(raw["x"], [0, 10, 20, 30], right=right))
    model = fit_parameters([("x", "y")], cut)
    save_network(model, tmp_path / "model.xml")
    for one in (model, load_network(tmp_path / "model.xml")):
        np.testing.assert_allclose(predict_proba(one, raw, "y"), predict_proba(model, cut, "y"))
        np.testing.assert_allclose(posterior(one, "y", {"x": 20}), predict_proba(model, cut, "y").iloc[-1])
        with pytest.raises(DataError, match="Column 'x' has the value '31'"):
            predict_proba(one, pd.DataFrame({"x": [5, 31]}), "y")


@pytest.mark.parametrize("dtype", [object, "string", pd.ArrowDtype(pa.string())])
def test_a_stray_word_gets_the_note_that_a_file_gets(dtype, tmp_path):
    cells = [*SIZE[:6].tolist(), "about 70", *SIZE[7:].tolist()]
    data = pd.DataFrame({"x": pd.Series(cells if dtype is object else map(str, cells), dtype=dtype), "y": Y})
    data.to_csv(tmp_path / "table.csv", index=False)
    note = "Column 'x' was read as text, because 'about 70' in data row 7 is not a number."
    for read in (lambda: read_table(tmp_path / "table.csv"), lambda: learn_structure(data)):
        with pytest.warns(PgmStudyWarning, match=note):
            read()
    assert typed(data).notes[0].startswith(note)


def test_a_refusal_names_the_stray_word_behind_it():
    with pytest.raises(DataError, match="'n/k' in data row 1,201"):
        learn_structure(pd.DataFrame({"x": [*np.arange(1200) / 7, "n/k"]}))


def test_numbers_held_as_text_are_pointed_out():
    assert "holds numbers as text" in typed(pd.DataFrame({"x": SIZE.astype(str), "y": Y})).notes[0]


def test_a_narrow_integer_is_no_row_numbering():
    data = pd.DataFrame({"x": np.arange(-120, 120, 8, dtype="int8"), "n": np.arange(30, dtype="int8")})
    assert typed(data).names == ("x",)


@pytest.mark.parametrize("column", [[[1], [2]], [1j, 2j], pd.Categorical([1, "1"])])
def test_what_cannot_be_states_is_refused_by_name(column):
    data = pd.DataFrame({"x": column, "y": ["a", "b"]})
    for use in (lambda data: learn_structure(data, required=[("x", "y")]), lambda data: typed(data, keep=["x"])):
        with pytest.raises(DataError, match="Column 'x'"):
            use(data)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_whole_number_too_large_for_a_float(sign):
    huge = sign * 10**400
    few = pd.DataFrame({"a": pd.Series([1, huge] * 5, dtype=object)})
    assert list(typed(few).frame["a"]) == [1, huge] * 5
    many = pd.DataFrame({"a": pd.Series([*np.arange(20) + 0.5, huge], dtype=object)})
    assert typed(many).columns["a"].numbers[-1] == sign * np.inf
