"""From a table with gaps to a whole one."""

from __future__ import annotations

from typing import overload

import numpy as np
import pandas as pd

from pgmstudy.errors import PgmStudyError, require_whole
from pgmstudy.learn.filling import best_fills, drawn_fills
from pgmstudy.limits import MAX_TABLE_CELLS, require_within
from pgmstudy.notes import warn
from pgmstudy.tables.cells import require_table
from pgmstudy.tables.filling import as_cells, with_cells
from pgmstudy.tables.ranges import learn_range
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.states import Name, Names
from pgmstudy.tables.table import as_table


@overload
def fill_gaps(
    data: pd.DataFrame,
    *,
    draws: None = ...,
    seed: int = ...,
    ignore: Names = ...,
    categorical: Names = ...,
    numeric: Names = ...,
    counts: Name | None = ...,
) -> pd.DataFrame: ...
@overload
def fill_gaps(
    data: pd.DataFrame,
    *,
    draws: int,
    seed: int = ...,
    ignore: Names = ...,
    categorical: Names = ...,
    numeric: Names = ...,
    counts: Name | None = ...,
) -> list[pd.DataFrame]: ...
def fill_gaps(
    data: pd.DataFrame,
    *,
    draws: int | None = None,
    seed: int = 0,
    ignore: Names = (),
    categorical: Names = (),
    numeric: Names = (),
    counts: Name | None = None,
) -> pd.DataFrame | list[pd.DataFrame]:
    """The table with its missing cells filled, by models that are learned from it.

    Each column is modelled on the others, by a regression that boosted trees correct where that helps. It assumes that
    whether a cell is missing depends only on cells that are there.

    Args:
        data: The table, whose columns are read as by `compare`. Identifiers and free text keep their gaps.
        draws: With None, each cell gets its mean or its most probable state, which is the best guess but understates
            spread and overstates associations. For an analysis, give a number such as 10: that many tables are made,
            for Rubin's rules. They differ both by chance and by what is not known of the models.
        seed: The same seed gives the same fills.
        ignore: Columns that are neither filled nor used.
        categorical: Columns whose values are states, whatever they look like.
        numeric: Columns that are measurements, however few values they have.
        counts: The column that says how many cases each row stands for. It does not go with `draws`.

    Returns:
        A copy of `data`, or a list of `draws` copies, with the same observed cells, index and columns. Fills are values
        that their column could hold, in its own type.

    Examples:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"legs": [2, 4] * 10 + [4], "animal": ["hen", "cat"] * 10 + [None]})
        >>> fill_gaps(table)["animal"].iloc[-1]
        'cat'
        >>> len(fill_gaps(table, draws=3))
        3
    """
    require_table(data)
    require_whole("seed", seed, 0)
    if draws is not None:
        require_whole("draws", draws, 1)
        require_within("The filled table", draws * data.size, MAX_TABLE_CELLS, "cells", "Use fewer rows or draws.")
        if counts is not None:
            raise PgmStudyError(
                "Each case needs a draw of its own. Repeat each row by its count, and leave out counts."
            )
    schema = Schema.of(ignore=ignore, categorical=categorical, numeric=numeric, counts=counts)
    table = as_table(data, schema, keep=()).without_infinities()
    warn(*table.notes)
    table = table.select(name for name, column in table.columns.items() if column.n_distinct)
    positions = np.arange(len(data)) if counts is None else np.flatnonzero(data[counts].astype(float) > 0)

    rng = np.random.default_rng(seed)
    fills = [best_fills(table, rng)] if draws is None else drawn_fills(table, draws, rng)
    cells = {}
    for name, column in table.columns.items():
        # A number that the models set aside is no gap, and stays.
        if (is_gap := data[name].isna().to_numpy()[positions]).any():
            values = np.array([own[name][is_gap] for own in fills])
            recorded = None if column.states else learn_range(column.values, False, table.counts, column.dates)
            values = values if recorded is None else recorded.rounded(values)
            cells[name] = positions[is_gap], as_cells(values, column.states, recorded, data[name])
    tables = with_cells(data, cells, len(fills))
    return tables[0] if draws is None else tables
