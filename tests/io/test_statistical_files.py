"""SPSS, Stata, SAS and R files. Those of R were written by R itself, with tests/stored/r/make.R."""

import gzip
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

from pgmstudy import read_table
from pgmstudy.errors import DataError, PgmStudyWarning, TooLargeError
from pgmstudy.io.tables import grid

pytestmark = pytest.mark.filterwarnings("error::pgmstudy.errors.PgmStudyWarning")

R_FILES = Path(__file__).parents[1] / "stored" / "r"
CODES = pd.DataFrame({"SIZE": [3, 1, 9, 2], "X": [1.234, 2.5, None, -1], "NAME": ["a", "", "b", "c"]})
LABELS = {"SIZE": {1: "small", 2: "medium", 3: "large", 9: "refused"}}
SIZES = ["large", "small", None, "medium"], ["small", "medium", "large"]


@pytest.mark.parametrize("kind", ["sav", "por", "dta", "xport"])
def test_a_table_reads_as_its_csv_does_whatever_its_name(tmp_path, kind):
    getattr(pyreadstat, f"write_{kind}")(CODES, str(tmp_path / "T.DAT"))
    content = (tmp_path / "T.DAT").read_bytes()
    (tmp_path / "t.gz").write_bytes(gzip.compress(content))
    CODES.to_csv(tmp_path / "t.csv", index=False)
    for name in ("T.DAT", "t.gz"):
        assert_frame_equal(read_table(tmp_path / name), read_table(tmp_path / "t.csv"))
    (tmp_path / "cut").write_bytes(content[: content.rindex(b"c")])
    with pytest.raises(DataError, match="cut"):
        read_table(tmp_path / "cut")


def test_spss_labels_and_missing_codes(tmp_path, monkeypatch):
    declared = {"missing_ranges": {"SIZE": [9], "X": [{"lo": -9, "hi": 0}]}, "variable_measure": {"SIZE": "ordinal"}}
    pyreadstat.write_sav(CODES, str(tmp_path / "t.sav"), variable_value_labels=LABELS, **declared)
    data = read_table(tmp_path / "t.sav")
    assert data["SIZE"].array.equals(pd.Categorical(*SIZES, ordered=True))
    assert data["X"].isna().tolist() == [False, False, True, True]
    monkeypatch.setattr(grid, "MAX_TABLE_CELLS", 10)
    with pytest.raises(TooLargeError, match="12 cells"):
        read_table(tmp_path / "t.sav")


@pytest.mark.parametrize("missing", [9, "refused"])
def test_a_label_or_its_code_can_be_marked_missing(tmp_path, missing):
    pyreadstat.write_dta(CODES, str(tmp_path / "t.dta"), variable_value_labels=LABELS)
    assert read_table(tmp_path / "t.dta", missing=missing)["SIZE"].array.equals(pd.Categorical(*SIZES))


def test_statas_lettered_missing_codes_and_single_precision(tmp_path):
    data = pd.DataFrame({"a": pd.Series([2, "a", 1], dtype=object), "b": 1})
    declared = {"missing_user_values": {"a": ["a"]}, "variable_value_labels": {"a": {1: "y", 2: "n", "a": "refused"}}}
    pyreadstat.write_dta(data, str(tmp_path / "t.dta"), **declared)
    assert read_table(tmp_path / "t.dta")["a"].array.equals(pd.Categorical(["n", None, "y"], ["y", "n"]))
    pd.DataFrame({"dose": [0.1, 0.3]}, dtype="float32").to_stata(tmp_path / "t.dta", write_index=False)
    assert read_table(tmp_path / "t.dta")["dose"].tolist() == [0.1, 0.3]


def test_a_column_with_few_labels_keeps_its_numbers(tmp_path):
    pyreadstat.write_sav(CODES, str(tmp_path / "t.sav"), variable_value_labels={"SIZE": {9: "refused"}})
    with pytest.warns(PgmStudyWarning, match="9 is 'refused'.*--missing"):
        assert read_table(tmp_path / "t.sav")["SIZE"].tolist() == [3, 1, 9, 2]


@pytest.mark.parametrize(
    ("name", "sheet"), [("table.rds", None), ("table-and-function.RData", None), ("two-tables.rda", "d")]
)
def test_r_data_frames(name, sheet):
    expected = {
        "size": pd.Categorical(["small", "large", None, "medium"], ["small", "medium", "large"], ordered=True),
        "region": pd.Categorical(["NA", "EU", "EU", "NA"], ["NA", "EU"]),
        "n": pd.array([1, None, 3, 4], dtype="Int64"),
        "x": [1.234, 2.5, None, -1],
        "name": ["Zoë", float("nan"), "b", "c"],
        "day": ["2024-01-31", float("nan"), "2024-02-01", "2024-02-02"],
        "answer": pd.Categorical(["no", "yes", None, "yes"], ["yes", "no"]),
    }
    assert_frame_equal(read_table(R_FILES / name, sheet=sheet), pd.DataFrame(expected))


@pytest.mark.parametrize(
    ("name", "sheet", "cause"),
    [
        ("two-tables.rda", None, "several data frames: 'd', 'other'.*--sheet"),
        ("two-tables.rda", "othre", "Did you mean 'other'"),
        ("matrix.rds", None, "holds no data frame"),
        ("same-names.rds", None, "more than one column of the same name"),
    ],
)
def test_r_files_without_one_table(name, sheet, cause):
    with pytest.raises(DataError, match=cause):
        read_table(R_FILES / name, sheet=sheet)
