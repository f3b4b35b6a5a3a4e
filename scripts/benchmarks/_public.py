"""The public tables on which boosted networks and filled gaps are reported. No setting was chosen on them."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from pgmstudy import read_table
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.table import as_table

TARGETS = {
    "wages": "parttime",
    "loans": "homeownership",
    "hotels": "children",
    "houses": "Bldg_Type",
    "flights": "origin",
    "credit": "Status",
    "adult": "Income",
}


def public_tables(quick: bool) -> Iterator[tuple[str, pd.DataFrame]]:
    """Up to 5,000 of each one's complete rows, shuffled, with states as categoricals."""
    folder = Path(os.environ.get("PGMSTUDY_DATA", "")) / "tables"
    if not folder.is_dir():
        print("Real tables are skipped: set PGMSTUDY_DATA to a folder that has the public tables in tables/.")
        return
    for name in list(TARGETS)[: 1 if quick else None]:
        rows = as_table(read_table(next(folder.glob(f"{name}.*"))), Schema(), keep=()).frame.dropna()
        yield name, rows.sample(frac=1, random_state=0).head(500 if quick else 5_000).reset_index(drop=True)


def with_real_codes(rows: pd.DataFrame) -> list[str]:
    """The columns in which a number that looks like a code is real, as adult's 99999 is."""
    return [name for name in rows.columns if name == "cap-gain"]


def as_numbers(rows: pd.DataFrame) -> np.ndarray:
    """With each state as its position."""
    coded = rows.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    return coded.mask(rows.isna()).to_numpy(float)
