"""The one form in which the package holds a user's rows. Codes, bins and numbers are views of it."""

from __future__ import annotations

import math
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.engine.cases import at_rows
from pgmstudy.engine.clusters import Clustering, typical_size
from pgmstudy.engine.discrete.factor_graph import CODE, MISSING
from pgmstudy.errors import DataError, require_choice
from pgmstudy.notes import Note, note, warn
from pgmstudy.tables.bins import DEFAULT_BINS, is_numeric, learn_bins, upper_edges
from pgmstudy.tables.cells import (
    as_numbers,
    encode_column,
    finite_numbers,
    holds_numbers,
    require_single_values,
    require_table,
)
from pgmstudy.tables.clock import Clock
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.column import Column
from pgmstudy.tables.dates import as_dates
from pgmstudy.tables.experiments import Experiments, read_experiments
from pgmstudy.tables.intraclass import intraclass_correlations
from pgmstudy.tables.labels import label_columns
from pgmstudy.tables.past import Past
from pgmstudy.tables.repeats import (
    case_counts,
    in_proportion,
    require_expandable,
    some_cases,
    survey_weights,
    weight_notes,
)
from pgmstudy.tables.schema import (
    Schema,
    evident_measurements,
    has_identifier_name,
    holds_personal_numbers,
    is_measurement,
    reason_to_leave_out,
    states_in,
    tidied,
)
from pgmstudy.tables.states import Name, State, sort_key
from pgmstudy.tables.subjects import FEWEST_CLUSTERS, group_codes
from pgmstudy.tables.suspects import suspect_cells, suspect_counts, suspect_note

_DIGEST_CASES = 1_000
_FEWEST_PAIRS = 10  # of rows in one group, which must all agree for a column to count as constant
_MEASUREMENTS = "pgmstudy_measurements"  # in the `attrs` of a DataFrame


@dataclass(frozen=True, eq=False)
class Table:
    """Typed columns, and how their rows were collected. `as_table` makes one from a DataFrame."""

    columns: Mapping[Name, Column]
    index: pd.Index
    schema: Schema = field(default_factory=Schema)
    counts: np.ndarray | None = None  # the cases that each row stands for, all above 0
    experiments: Experiments | None = None
    notes: tuple[Note, ...] = ()
    survey_weights: np.ndarray | None = None  # above 0, and about 1
    group_of: np.ndarray | None = None
    times: np.ndarray | None = None  # on the `clock`
    clock: Clock | None = None
    past: Past | None = None  # once its columns have been added
    positions: np.ndarray | None = None  # of the rows in the user's DataFrame

    def __len__(self) -> int:
        return len(self.index)

    @property
    def n_cases(self) -> int:
        return len(self) if self.counts is None else int(self.counts.sum())

    @property
    def names(self) -> tuple[Name, ...]:
        return tuple(self.columns)

    @cached_property
    def variables(self) -> Variables:
        return Variables(self.names, tuple(column.states for column in self.columns.values()))

    @property
    def measurements(self) -> tuple[Name, ...]:
        return tuple(name for name, column in self.columns.items() if not column.states)

    @property
    def infinite(self) -> list[Name]:
        """The measurements that hold an infinite or huge number, which only a bin can take."""
        return [name for name, column in self.columns.items() if column.has_infinities]

    @property
    def state_counts(self) -> dict[Name, dict[State, int]]:
        """The cases of each state, for the columns that are counts."""
        return {name: column.tally(self.counts) for name, column in self.columns.items() if column.is_count}

    @property
    def cases_by_row(self) -> np.ndarray:
        return np.ones(len(self)) if self.counts is None else self.counts

    @property
    def weights(self) -> np.ndarray:
        """For a mean over the cases, or over the population. They add up to `n_cases`."""
        if self.survey_weights is not None:
            return self.survey_weights / self.survey_weights.mean()
        return self.cases_by_row

    @cached_property
    def fit_weights(self) -> np.ndarray | None:
        """The cases that each row is worth to a fit. Survey weights add up to Kish's effective number of rows."""
        if (weights := self.survey_weights) is None:
            return self.counts
        return weights * weights.sum() / (weights @ weights)

    @property
    def is_series(self) -> bool:
        """Whether its rows are in time, and in too few groups for those to be the sample."""
        n_groups = 1 if self.group_of is None else len(np.unique(self.group_of))
        return self.times is not None and n_groups < FEWEST_CLUSTERS

    @cached_property
    def cluster_of(self) -> np.ndarray | None:
        """The parts that count as independent, numbered from 0: groups, or stretches of time. None for the rows."""
        if self.is_series:
            periods, period_of = np.unique(np.asarray(self.times), return_inverse=True)
            n_blocks = min(max(math.isqrt(len(periods)), FEWEST_CLUSTERS), len(periods))
            return period_of * n_blocks // len(periods)
        return None if self.group_of is None else pd.factorize(self.group_of)[0]

    @property
    def sampled_units(self) -> np.ndarray | None:
        """`cluster_of`, in which a row with a survey weight is a cluster by itself, and no number of cases."""
        if self.cluster_of is None and self.survey_weights is not None:
            return np.arange(len(self))
        return self.cluster_of

    @cached_property
    def constant_in_groups(self) -> tuple[Name, ...]:
        """The columns that describe a group, and not its rows."""
        return self.agreeing_in_groups(_FEWEST_PAIRS)

    def agreeing_in_groups(self, fewest_pairs: int = 0) -> tuple[Name, ...]:
        """The columns in which no two rows of a group differ, and at least so many pairs agree."""
        if self.group_of is None:
            return ()
        by_group = pd.DataFrame(self.values).groupby(self.group_of)
        n_pairs = (by_group.count() - 1).clip(lower=0).sum()
        is_constant = (by_group.max() > by_group.min()).sum().eq(0) & (n_pairs >= fewest_pairs)
        return tuple(name for name, own in zip(self.names, is_constant, strict=True) if own)

    def once_each(self, name: Name) -> Table:
        """One column. If it describes groups, with a row for each, so that a subject's own number is not common."""
        column = self.select([name])
        if name not in self.constant_in_groups:
            return column
        known = np.flatnonzero(~np.isnan(self.columns[name].values))
        return column.take(known[np.unique(np.asarray(self.group_of)[known], return_index=True)[1]])

    @property
    def alike_rows(self) -> np.ndarray | None:
        """The groups or, in a series that is not given its past, stretches of time."""
        return self.cluster_of if self.is_series and not (self.past and self.past.lags) else self.group_of

    @cached_property
    def clustering(self) -> Clustering | None:
        if (group_of := self.alike_rows) is None:
            return None
        size = typical_size(group_of, self.weights, self.survey_weights is None)
        lagged = {} if self.past is None else self.past.lagged
        return Clustering.of(size, intraclass_correlations(self.columns, group_of, self.counts, lagged))

    @property
    def given(self) -> tuple[Name, ...]:
        """The columns that a dynamic network knows before it takes a step."""
        return () if self.past is None else tuple(name for name in self.past.given if name in self.columns)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """States as categoricals, and measurements as floats."""
        return pd.DataFrame({name: column.typed for name, column in self.columns.items()}, self.index, copy=False)

    def to_frame(self) -> pd.DataFrame:
        """A copy of `frame` for a user's function. It is typed again as it is now, however few rows are left."""
        frame = self.frame.copy()
        frame.attrs[_MEASUREMENTS] = self.measurements
        return frame

    @cached_property
    def codes(self) -> np.ndarray:
        """Rows x columns, of a table without measurements. Each column is contiguous, for counting."""
        return np.array([column.codes for column in self.columns.values()], CODE).T

    @cached_property
    def values(self) -> np.ndarray:
        """Rows x columns of `Column.values`."""
        return np.array([column.values for column in self.columns.values()]).T

    @property
    def digest(self) -> str:
        """Tells this table from most others, whatever the order of its columns and whether they are binned."""
        checksum = zlib.crc32(str(self.n_cases).encode())
        rows = some_cases(len(self), self.counts, _DIGEST_CASES)
        for name in sorted(self.columns, key=sort_key):
            column = self.columns[name]
            cells: Any = column.codes if column.numbers is None else column.numbers
            floats = np.where(np.isnan(cells[rows]), MISSING, cells[rows]).astype(np.float64)
            checksum = zlib.crc32(floats.tobytes(), checksum)
        return f"{checksum:08x}"

    def select(self, names: Iterable[Name]) -> Table:
        return replace(self, columns={name: self.columns[name] for name in names})

    def with_columns(self, columns: Mapping[Name, Column]) -> Table:
        return replace(self, columns={**self.columns, **columns}) if columns else self

    def take(self, rows: np.ndarray | slice) -> Table:
        return replace(
            self,
            columns={name: column.take(rows) for name, column in self.columns.items()},
            index=self.index[rows],
            counts=at_rows(self.counts, rows),
            experiments=self.experiments and self.experiments.take(rows),
            survey_weights=at_rows(self.survey_weights, rows),
            group_of=at_rows(self.group_of, rows),
            times=at_rows(self.times, rows),
            positions=at_rows(self.positions, rows),
        )

    def cases(self, most: float | None = None, seed: int = 0) -> Table:
        """A row for each case, or for a fixed random choice of the `most`."""
        if most is None and self.counts is not None:
            require_expandable(self.n_cases, len(self.columns))
        rows = some_cases(len(self), self.counts, int(most or self.n_cases), seed)
        if self.counts is None:
            return self if isinstance(rows, slice) else self.take(rows)
        cases = self.take(rows)
        return replace(cases, counts=None, index=pd.RangeIndex(len(cases)))

    def unweighted(self) -> Table:
        """For whatever takes no survey weights."""
        if self.survey_weights is None:
            return self
        return replace(self.take(in_proportion(np.asarray(self.fit_weights))), survey_weights=None)

    def at_most(self, n_rows: int, seed: int = 0) -> Table:
        """Itself, or a fixed random choice of its cases if it has more rows."""
        return self if len(self) <= n_rows else self.cases(n_rows, seed)

    def without_infinities(self) -> Table:
        return self.with_columns(
            {name: replace(self.columns[name], numbers=self.columns[name].values) for name in self.infinite}
        )

    @property
    def is_observed(self) -> np.ndarray:
        """Whether no experiment set anything in each row."""
        return np.ones(len(self), np.bool_) if self.experiments is None else self.experiments.observed

    def observed(self) -> Table:
        return self if self.experiments is None else self.take(self.is_observed)

    def learn_bins(self, n_bins: int | None = None) -> dict[Name, tuple[State, ...]]:
        """For each measurement: those that the schema asks for, or else `n_bins`."""
        tables = {name: self.once_each(name) for name in self.measurements}
        return {
            name: learn_bins(own.columns[name].numbers, n_bins or self.schema.bins_of(name), own.counts)
            for name, own in tables.items()
        }

    def binned(self, bins: Mapping[Name, Sequence[State]] | None = None) -> Table:
        """With these measurements cut into these bins, or else all of them into bins that these rows give."""
        bins = self.learn_bins() if bins is None else bins
        return self.with_columns({name: self.columns[name].binned(own) for name, own in bins.items()})


def as_table(
    data: pd.DataFrame, schema: Schema, variables: Sequence[Name] | None = None, keep: Collection[Name] | None = None
) -> Table:
    """Type the columns of `data`, or only the `variables`, of which one without a column is missing in every row.

    Given `keep`, any other column is left out if it is empty or looks like an identifier or free text.
    """
    require_table(data)
    schema.check(data, variables or ())
    counts = None if schema.counts is None else case_counts(data, schema.counts)
    weights = None if schema.weights is None else survey_weights(data, schema.weights)
    positions = np.arange(len(data))
    for own in (own for own in (counts, weights) if own is not None):
        positions = np.flatnonzero(own)
        data = data.iloc[positions]
    counts = at_rows(counts, positions)
    weights = at_rows(weights, positions)
    group_of = group_codes(data[schema.groups]) if "groups" in schema.roles else None
    readable = [name for name in data.columns if name not in {schema.counts, schema.interventions} - {None}]
    aside = {*schema.ignore, *schema.roles.values()}
    names = [name for name in readable if name not in aside] if variables is None else list(variables)
    if len(data) == 0 or not names:
        raise DataError("The table has no rows or no columns, so there is nothing to learn from.")

    columns, notes = _typed_columns(data, names, schema, counts, keep)
    if not columns:
        raise DataError("No column is left to model. " + " ".join(notes))
    judged = [name for name, column in columns.items() if not column.states and name not in schema.measurements]
    for name in judged:
        if len(suspects := suspect_cells(columns[name].values, counts)):
            notes.append(suspect_note(data[name], suspects))
            columns[name] = columns[name].without(suspects)
    numbers = [name for name in judged if columns[name].dates is None and not was_typed(data)]
    if labels := label_columns(columns, numbers, counts, group_of):
        notes.append(note("labels", labels))
        columns |= {name: _states_column(pd.Series(columns[name].values).convert_dtypes(), True) for name in labels}
    unclaimed = set(columns) - {*schema.states, *(keep or ())}
    notes += weight_notes(data, [name for name in columns if name in unclaimed])
    if dates := [name for name, column in columns.items() if column.dates is not None]:
        notes.append(note("dates", dates))
    if infinite := [name for name, column in columns.items() if column.has_infinities]:
        notes.append(note("infinities", infinite))
    experiments = None
    if schema.interventions is not None:
        experiments = read_experiments(data, schema.interventions, readable, list(columns))
    if weights is not None and not np.ptp(weights):
        weights = None
    return Table(columns, data.index, schema, counts, experiments, tuple(notes), weights, group_of, positions=positions)


def was_typed(data: pd.DataFrame) -> bool:
    """Whether these are rows of a `Table` that a user's function was given, so that all is settled about them."""
    return _MEASUREMENTS in data.attrs


def training_table(data: pd.DataFrame, schema: Schema, variables: Sequence[Name] | None = None) -> Table:
    """The table of a function that returns no notes, and so gives them as warnings. No column is left out."""
    table = as_table(data, schema, variables)
    warn(*table.notes, stacklevel=4)
    return table


def choose_local(table: Table, local: str | None, needs_states: bool = False) -> str:
    """Either "tables" or "regressions". Unless the user says, measurements stay numbers wherever they can."""
    if local is None:
        wants_bins = needs_states or table.schema.bins is not None or table.infinite
        return "regressions" if table.measurements and not wants_bins else "tables"
    require_choice("local", local, ("tables", "regressions"))
    if local == "regressions":
        for name in table.infinite:
            finite_numbers(pd.Series(table.columns[name].numbers, table.index, name=name))
    return local


def with_bins(table: Table) -> Table:
    """`Table.binned`, with a warning that names the measurements whose bins the user did not choose."""
    by_default = [name for name in table.measurements if name not in table.schema.named_bins]
    if by_default and not isinstance(table.schema.bins, int):
        warn(note("binned", by_default, n_bins=DEFAULT_BINS), stacklevel=4)
    return table.binned()


def declared_column(cells: pd.Series, states: Sequence[State]) -> Column:
    """With given states, which may be bins for its numbers. No states make it a measurement."""
    if states and upper_edges(states) is None:
        return Column(tuple(states), encode_column(cells, states), is_listed_in_order=_is_ordered(cells))
    if states and not holds_numbers(cells):
        return Column(tuple(states), encode_column(cells, states))
    dates = as_dates(cells)
    numbers = as_numbers(cells if dates is None else dates).to_numpy(np.float64, na_value=np.nan)
    measurement = Column(numbers=numbers, dates=None if dates is None else dates.dtype)
    return measurement.binned(states) if states else measurement


def _typed_columns(
    data: pd.DataFrame, names: Sequence[Name], schema: Schema, counts: np.ndarray | None, keep: Collection[Name] | None
) -> tuple[dict[Name, Column], list[Note]]:
    evident = {name for name in evident_measurements(data) - schema.declared if not has_identifier_name(name)}
    typed_before = {name for name in data.attrs.get(_MEASUREMENTS, ()) if name in data and data[name].dtype == float}
    measurements = schema.measurements | (typed_before - schema.declared)
    columns, identifiers = {}, []
    notes: list[Note] = []
    for name in names:
        if name not in data.columns:
            columns[name] = Column(schema.states[name], np.full(len(data), MISSING, CODE))
        elif name == schema.roles.get("groups"):
            group_of = group_codes(data[name])
            columns[name] = Column(tuple(map(str, range(group_of.max() + 1))), group_of)
        elif name in evident:
            columns[name] = Column(numbers=data[name].to_numpy())
        elif name in schema.states or name in measurements:
            columns[name] = declared_column(data[name], schema.states.get(name, ()))
        elif name not in schema.categorical and (dates := as_dates(data[name])) is not None and dates.nunique() > 1:
            columns[name] = declared_column(dates, ())
        else:
            cells = tidied(data[name], notes)
            if name in schema.categorical:
                require_single_values(cells)
                cells = cells.astype("category")
            reason = reason_to_leave_out(cells, counts)
            if reason and keep is not None and name not in keep:
                notes.append(note("left_out", [name], reason=reason))
                continue
            columns[name] = _judged_column(cells, counts, notes)
            if reason and keep is None:
                identifiers.append(name)
    if identifiers:
        notes.append(note("identifiers", identifiers))
    return columns, notes


def _judged_column(cells: pd.Series, counts: np.ndarray | None, notes: list[Note]) -> Column:
    if is_count := is_numeric(cells):
        numbers = cells.to_numpy(np.float64, na_value=np.nan)
        if is_measurement(cells) or holds_personal_numbers(numbers, counts):
            return Column(numbers=numbers)
        if len(suspects := suspect_counts(numbers, counts)):
            notes.append(suspect_note(cells, suspects))
            cells = cells.convert_dtypes().mask(np.isin(np.arange(len(cells)), suspects))
    return _states_column(cells, is_count)


def _states_column(cells: pd.Series, is_count: bool) -> Column:
    states = states_in(cells)
    return Column(states, encode_column(cells, states), None, _is_ordered(cells), is_count)


def _is_ordered(cells: pd.Series) -> bool:
    return bool(getattr(cells.dtype, "ordered", False))
