"""A file of many blocks is read by threads, and by one thread again if a row has another length."""

import numpy as np
import pandas as pd
import pytest

from pgmstudy import DataError, read_table


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    words = rng.choice(["low", "high, very", "two\nlines"], 40_000)
    return pd.DataFrame({"count": rng.integers(5, size=40_000), "word": words, "size": rng.random(40_000).round(5)})


@pytest.mark.parametrize("last_line", ["", "# the end\n"])
def test_every_row_keeps_its_place(rows, tmp_path, last_line):
    (tmp_path / "long.csv").write_text(rows.to_csv(index=False, lineterminator="\n") + last_line)
    assert read_table(tmp_path / "long.csv").to_dict("list") == rows.to_dict("list")


def test_a_short_row_far_down_is_named_by_its_line(rows, tmp_path):
    text = rows.to_csv(index=False, lineterminator="\n")
    (tmp_path / "long.csv").write_text(text + "1,low\n2,low,0.5\n")
    with pytest.raises(DataError, match=f"Line {len(text.splitlines()) + 1} .* has 2 cells"):
        read_table(tmp_path / "long.csv")
