"""Decide what each column of a raw table is: states, a measurement to bin, or an identifier to leave out."""

import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from pgmstudy.errors import DataError, listing, require_at_least, suggestion
from pgmstudy.limits import MAX_STATES
from pgmstudy.tables.bins import DEFAULT_BINS, is_continuous, is_numeric, learn_bins, upper_edges
from pgmstudy.tables.coding import Name, column_states, encode_column, require_table, state_index
from pgmstudy.tables.spelling import merge_spellings
from pgmstudy.tables.states import State

MOST_WHOLE_STATES = 20  # more different whole numbers than this are counts or measurements, such as ages

_FEWEST_IDENTIFIERS = 10
_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key|mrn)$|^(index|row|no\.?|nr\.?|#)$|^unnamed)|[a-z](ID|Id)$")


@dataclass(frozen=True, eq=False)
class Prepared:
    """A table whose columns are categorical, except the `continuous` ones, which are floats still to be binned."""

    data: pd.DataFrame
    continuous: tuple[Name, ...]
    notes: tuple[str, ...]

    def binned(self, n_bins: int = DEFAULT_BINS) -> pd.DataFrame:
        """All columns categorical, with bins learned from all rows. Not for scoring on held-out rows."""
        return with_states(self.data, self.learn_bins(self.data, n_bins))

    def learn_bins(self, training: pd.DataFrame, n_bins: int) -> dict[Name, Sequence[State]]:
        require_at_least("The number of bins", n_bins, 2)
        return {name: learn_bins(training[name], n_bins) for name in self.continuous}


def prepare_table(
    data: pd.DataFrame,
    *,
    keep: Collection[Name] = (),
    ignore: Collection[Name] = (),
    categorical: Collection[Name] = (),
    states: Mapping[Name, Sequence[State]] | None = None,
) -> Prepared:
    """Type the columns. None in `keep` is left out, and those in `categorical` or `states` are taken as they are."""
    require_table(data)
    declared = dict(states or {})
    require_columns(data, [*keep, *ignore, *categorical, *declared])
    data = data.drop(columns=list(ignore)).infer_objects()
    if data.empty:
        raise DataError("The table has no rows or no columns, so there is nothing to learn from.")
    merged, notes = merge_spellings(data.drop(columns=[name for name in declared if name in data]))
    columns, continuous, notes = {}, [], list(notes)
    for name in data.columns:
        column = data[name] if name in declared else merged[name]
        if name in categorical and name not in declared:
            column = column.astype("category")
        if name in declared:
            columns[name] = as_categorical(column, declared[name])
        elif name not in keep and (reason := _reason_to_leave_out(column)):
            notes.append(f"Column {str(name)!r} is left out: {reason}.")
        elif is_continuous(column, MOST_WHOLE_STATES):
            columns[name] = column.astype("float64")
            continuous.append(name)
        else:
            columns[name] = as_categorical(column, column_states(column))
    if not columns:
        raise DataError("No column is left to model. " + " ".join(notes))
    if continuous:
        notes.append(f"Taken as continuous and cut into bins of about equal counts: {listing(continuous)}.")
    return Prepared(pd.DataFrame(columns, copy=False), tuple(continuous), tuple(notes))


def as_categorical(column: pd.Series, states: Sequence[State]) -> pd.Series:
    ordered = upper_edges(states) is not None or bool(getattr(column.dtype, "ordered", False))
    values = pd.Categorical.from_codes(encode_column(column, states), state_index(states), ordered=ordered)
    return pd.Series(values, index=column.index, name=column.name)


def with_states(data: pd.DataFrame, states: Mapping[Name, Sequence[State]]) -> pd.DataFrame:
    """The table with the named columns as categoricals of the given states or bins."""
    if not states:
        return data
    columns = {
        name: as_categorical(column, states[name]) if name in states else column for name, column in data.items()
    }
    return pd.DataFrame(columns, copy=False)


def require_columns(data: pd.DataFrame, names: Collection[Name], kind: str = "column") -> None:
    for name in names:
        if name not in data.columns:
            raise DataError(f"Unknown {kind} {str(name)!r}. {suggestion(name, data.columns)}")


def _reason_to_leave_out(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "" if len(column.cat.categories) else "it is empty"
    values = column.dropna()
    if values.dtype == object and not all(isinstance(value, Hashable) for value in values):
        return "its cells are lists or the like, not single values"
    n_distinct = values.nunique()
    all_differ = n_distinct == len(values) >= _FEWEST_IDENTIFIERS
    if n_distinct == 0:
        return "it is empty"
    if _IDENTIFIER_NAME.search(str(column.name)) and (all_differ or n_distinct > MOST_WHOLE_STATES):
        return "it looks like an identifier"
    if is_numeric(column):
        numbered = all_differ and (values % 1 == 0).all() and values.max() - values.min() < 1.5 * n_distinct
        return "it looks like a numbering of the rows" if numbered else ""
    if all_differ or n_distinct > min(MAX_STATES, max(MOST_WHOLE_STATES, len(values) / 2)):
        return f"with {n_distinct:,} different values in {len(values):,} rows it looks like an identifier or free text"
    return ""
