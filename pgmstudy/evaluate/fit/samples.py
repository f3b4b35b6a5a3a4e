"""Real rows and as many simulated ones, recorded alike so that only the model's faults can tell them apart."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, ImpossibleEvidenceError, TooLargeError
from pgmstudy.infer.imputation import impute
from pgmstudy.infer.queries import sample
from pgmstudy.limits import MAX_NUMBER
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.memory import ranges_of
from pgmstudy.networks.regressions import AnyNetwork
from pgmstudy.tables.column import Column
from pgmstudy.tables.ranges import learn_range
from pgmstudy.tables.repeats import copy_groups
from pgmstudy.tables.scales import Grid, learn_grid
from pgmstudy.tables.states import Name, State
from pgmstudy.tables.table import Table, declared_column
from pgmstudy.tables.unseen import with_nearest_counts

_RARELY = 0.02  # the share of simulated rows that repeat another
_MOST_COPIES = 10  # of one row. More are a heap, which a model ought to have


@dataclass(frozen=True, eq=False)
class Samples:
    """One variable's cells. `values` is 2 x rows, the real ones first: numbers, or positions in `states`."""

    name: str
    values: np.ndarray
    states: tuple[State, ...]
    is_ordered: bool
    shown: Callable[[float], str]


def observed_table(network: AnyNetwork, data: pd.DataFrame) -> Table:
    """The model's variables that have a value in some row, with the model's states."""
    columns = {}
    for variable, label in network.columns_in(data).items():
        name = network.names[variable]
        if data[label].notna().any():
            cells = with_nearest_counts(data[label], network.state_counts.get(name, {}))[0]
            columns[name] = declared_column(cells, network.states[variable])
    if not columns:
        raise DataError("The table has no value for any of the model's variables, so there is nothing to check.")
    return Table(columns, data.index)


def paired_samples(model: Model, table: Table, rng: np.random.Generator) -> list[Samples]:
    ranges = ranges_of(model)
    # A model that does not know how numbers lie within its bins claims nothing about that.
    as_numbers = {name for name in ranges if name in table.columns and table.columns[name].numbers is not None}
    table = table.with_columns({name: replace(table.columns[name], states=(), codes=None) for name in as_numbers})
    # Large seeds, since the user may have drawn the table itself with a small one.
    sample_seed, gap_seed = rng.integers(2**20, 2**30, size=2).tolist()
    simulated = sample(model, len(table), sample_seed, numbers=bool(ranges))
    real = table.frame
    if real.isna().any(axis=None):
        # Copying the gaps to the simulated rows would be wrong wherever a gap depends on the row's other cells.
        with suppress(ImpossibleEvidenceError, TooLargeError):
            real = impute(model, real, draws=1, seed=gap_seed)[0]
    found = []
    for name, column in table.columns.items():
        values = np.array([declared_column(rows[name], column.states).values for rows in (real, simulated)])
        values[1, np.isnan(values[0])] = np.nan
        if column.states:
            found.append(_of_states(name, column, values))
        else:
            dates = ranges[name].dates if name in ranges else None
            found.append(_of_numbers(name, column, values, dates.dtype if dates else column.dates))
    return found


def copies(table: Table, samples: list[Samples]) -> np.ndarray:
    """A number for each real row, which it shares with its copies but not with rows that are alike by chance."""
    if (found := copy_groups(table.frame)) is not None:
        return found
    own_group = np.arange(len(table))
    if pd.DataFrame(np.array([each.values[1] for each in samples]).T).duplicated().mean() > _RARELY:
        return own_group
    alike = pd.factorize(pd.util.hash_pandas_object(table.frame, index=False))[0]
    return np.where(np.bincount(alike)[alike] <= _MOST_COPIES, alike, len(table) + own_group)


def _of_states(name: Name, column: Column, codes: np.ndarray) -> Samples:
    order = np.arange(len(column.states)) if column.ranks is None else np.argsort(column.ranks)
    states = tuple(column.states[code] for code in order)
    positions = np.append(np.argsort(order), np.nan)[np.nan_to_num(codes, nan=-1).astype(int)]
    return Samples(str(name), positions, states, column.ranks is not None, lambda at: str(states[int(at)]))


def _of_numbers(name: Name, column: Column, numbers: np.ndarray, dates_dtype: object) -> Samples:
    """Both rounded as finely as the real ones were recorded."""
    numbers = np.clip(numbers, -MAX_NUMBER, MAX_NUMBER)
    recorded = learn_range(column.values, False, None, dates_dtype)
    if recorded is not None:
        # The gap between only two numbers is no sign of rounding.
        has_grid = column.n_distinct > 2
        numbers = _finest_grid(column.values).snapped(numbers) if has_grid else recorded.rounded(numbers)
    shown = recorded.shown if recorded and recorded.dates else "{:,.12g}".format
    return Samples(str(name), numbers, (), True, shown)


def _finest_grid(values: np.ndarray) -> Grid:
    """A model's own grid may be coarser than the recording, and would hide that it puts a heap at 3,003 for 3,000."""
    grid = learn_grid(values)
    gaps = np.diff(np.unique(values))
    return Grid(grid.origin, float(gaps[gaps > 1e-6 * grid.step].min()))  # below that is a float's rounding
