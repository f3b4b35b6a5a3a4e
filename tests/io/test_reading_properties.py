"""Random tables, written by pandas, come back as they were; random damage never gives a crash."""

import csv

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from pgmstudy.errors import PgmStudyError
from pgmstudy.io.tables.reading import read_table

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudy.errors.PgmStudyWarning")

WORDS = ["low", "very high", "None", "a, b", "c;d", 'say "hi"', "two\nlines", "é", "≥5", "<b>", "x|y", "(1, 2]", "$x^$"]


def random_table(rng):
    n_rows = int(rng.choice([3, 10, 260]))
    makers = [
        lambda: pd.Series(rng.choice(WORDS, n_rows).tolist()),
        lambda: pd.Series([f"case {number}" for number in rng.permutation(n_rows)]),
        lambda: pd.Series(rng.integers(-5, 5000, n_rows), dtype="Int64"),
        lambda: pd.Series((rng.integers(-(10**6), 10**6, n_rows) * 2 + 1) / 16),
    ]
    columns = {}
    for position in range(rng.integers(2, 6)):
        column = makers[rng.integers(len(makers))]()
        gaps = (rng.random(n_rows) < 0.2) & (np.arange(n_rows) != 1) & (position > 0)
        column = column.mask(gaps)
        columns[f"name {position}"] = column.astype("int64") if column.dtype == "Int64" and not gaps.any() else column
    return pd.DataFrame(columns)


def write_text(data, path, rng):
    separator = str(rng.choice([",", ";", "\t", "|", " "]))
    data.to_csv(
        path,
        index=False,
        sep=separator,
        decimal="," if separator in ";\t" and rng.random() < 0.5 else ".",
        na_rep=str(rng.choice(["?", "NA", "NaN"] + [""] * (separator != " "))),
        quoting=csv.QUOTE_ALL if rng.random() < 0.2 else csv.QUOTE_MINIMAL,
        lineterminator=str(rng.choice(["\n", "\r\n"])),
        encoding=str(rng.choice(["utf-8", "utf-8-sig", "utf-16"])),
    )


@pytest.mark.parametrize("seed", [*range(50), 79, 316, 320, 429])
def test_every_format_gives_the_table_back(tmp_path, seed):
    rng = np.random.default_rng(seed)
    data = random_table(rng)
    paths = [tmp_path / str(rng.choice(["t.csv", "t.txt", "t.csv.gz"])), tmp_path / "t.parquet"]
    write_text(data, paths[0], rng)
    data.to_parquet(paths[1])
    if seed % 10 == 0:
        paths.append(tmp_path / "t.xlsx")
        data.to_excel(paths[-1], index=False)
    for path in paths:
        assert_frame_equal(read_table(path), data, check_exact=True, obj=path.name)


@pytest.mark.parametrize("seed", range(15))
def test_damage_gives_a_table_or_a_message(tmp_path, seed):
    rng = np.random.default_rng(seed)
    data, path = random_table(rng).head(6), tmp_path / ["t.csv", "t.txt", "t.txt", "t.xlsx", "t.parquet"][seed % 5]
    {".xlsx": data.to_excel, ".parquet": data.to_parquet}.get(path.suffix, lambda p: write_text(data, p, rng))(path)
    whole = path.read_bytes()
    for _ in range(15):
        start = int(rng.integers(len(whole)))
        end = start + int(rng.choice([0, 1, 20, len(whole)]))
        path.write_bytes(
            whole[:start] + bytes(rng.choice(list(b'",;\t\n\r #\0\xff'), rng.integers(3)).tolist()) + whole[end:]
        )
        try:
            assert len(read_table(path, header=bool(rng.integers(2)))) > 0
        except PgmStudyError as error:
            assert path.name in str(error) or "Column" in str(error)
