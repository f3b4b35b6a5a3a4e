"""From a table with gaps to a whole one."""

from __future__ import annotations

from typing import overload

import numpy as np
import pandas as pd

from pgmstudy.errors import PgmStudyError, require_whole
from pgmstudy.learn.filling import best_fills, drawn_fills
from pgmstudy.learn.relatives import first_in_group, with_relatives
from pgmstudy.limits import MAX_TABLE_CELLS, require_within
from pgmstudy.notes import warn
from pgmstudy.tables.cells import require_table
from pgmstudy.tables.collection import collected_table
from pgmstudy.tables.filling import as_cells, with_cells
from pgmstudy.tables.ranges import learn_range
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.states import Name, Names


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
    groups: Name | None = ...,
    weights: Name | None = ...,
    time: Name | None = ...,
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
    groups: Name | None = ...,
    weights: Name | None = ...,
    time: Name | None = ...,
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
    groups: Name | None = None,
    weights: Name | None = None,
    time: Name | None = None,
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
        groups: The column that says which rows belong together, as for `compare`. A group's other rows help to fill it.
        weights: The column of survey weights. A row whose weight is 0 keeps its gaps.
        time: The column of dates or period numbers, as for `compare`. The rows before and after help to fill a gap.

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
    schema = Schema.of(
        ignore=ignore,
        categorical=categorical,
        numeric=numeric,
        counts=counts,
        groups=groups,
        weights=weights,
        time=time,
    )
    table = collected_table(data, schema).without_infinities()
    warn(*table.notes)
    table = table.select(name for name, column in table.columns.items() if column.n_distinct)
    positions = np.asarray(table.positions)

    rng = np.random.default_rng(seed)
    helped = with_relatives(table)
    fills = [best_fills(helped, rng)] if draws is None else drawn_fills(helped, draws, rng)
    cells = {}
    for name, column in table.columns.items():
        # A number that the models set aside is no gap, and stays.
        if (is_gap := data[name].isna().to_numpy()[positions]).any():
            filled = [own[name] for own in fills]
            if table.group_of is not None and name in table.constant_in_groups:
                filled = [first_in_group(own, table.group_of) for own in filled]
            values = np.array(filled)[:, is_gap]
            recorded = None if column.states else learn_range(column.values, False, table.counts, column.dates)
            values = values if recorded is None else recorded.rounded(values)
            cells[name] = positions[is_gap], as_cells(values, column.states, recorded, data[name])
    tables = with_cells(data, cells, len(fills))
    return tables[0] if draws is None else tables
