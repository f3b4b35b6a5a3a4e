"""The one place that decides what a column holds: states, measurements, text or identifiers."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgmstudy.errors import DataError, PgmStudyError, listing
from pgmstudy.limits import MAX_STATES, require_within
from pgmstudy.tables.bins import DEFAULT_BINS, Bins, ColumnBins, is_numeric, learn_bins, named_bins, upper_edges
from pgmstudy.tables.cells import (
    as_numbers,
    encode_column,
    holds_single_values,
    plain_column,
    require_columns,
    require_single_values,
    require_table,
    state_index,
)
from pgmstudy.tables.repeats import weight_notes
from pgmstudy.tables.spelling import one_spelling
from pgmstudy.tables.states import NUMBER_PATTERNS, Name, State, as_number, plain, sort_key

MOST_FRACTIONAL_STATES = 10  # doses such as 0.5, 1 and 2 are states; more different fractions are measurements
MOST_WHOLE_STATES = 20  # more different whole numbers than this are counts or measurements, such as ages
ROWS_FOR_A_STATE = 10  # with this many rows for each whole number, a learner still takes them as states

_MOST_CODES = 10  # a Gaussian loses nothing to bins, so it takes over sooner
_FEWEST_IDENTIFIERS = 10
_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key|mrn)$|^(index|row|no\.?|nr\.?|#)$|^unnamed)|[a-z](ID|Id)$")


def is_measurement(column: pd.Series, *, prefer_states: bool = False) -> bool:
    """Whether a column is to be binned. With `prefer_states`, whole numbers are not if each has enough rows."""
    if not is_numeric(column):
        return False
    values = np.asarray(column.dropna().unique(), dtype=np.float64)
    if not np.array_equal(values, np.round(values)):
        return len(values) > MOST_FRACTIONAL_STATES
    well_filled = len(values) <= min(MAX_STATES, column.count() / ROWS_FOR_A_STATE)
    return len(values) > MOST_WHOLE_STATES and not (prefer_states and well_filled)


def evident_measurements(data: pd.DataFrame) -> list[Name]:
    """Those whose first rows already meet `is_measurement`, which column by column takes longer than a hill climb."""
    floats = data.head(4 * MOST_FRACTIONAL_STATES).select_dtypes(np.float64)
    rising = np.sort(floats.to_numpy(np.float64, na_value=np.nan), axis=0)
    new_fractions = (rising[1:] > rising[:-1]) & (rising[1:] != np.round(rising[1:]))
    return list(floats.columns[new_fractions.sum(axis=0) > MOST_FRACTIONAL_STATES])


def is_gaussian_feature(column: pd.Series) -> bool:
    """Whether a model that needs no bins takes a column as a measurement: any numbers but a few integer codes."""
    if not is_numeric(column):
        return False
    values = column.dropna().unique()
    # A gap turns integers into floats, and indicator columns are often stored as floats.
    was_integer = pd.api.types.is_integer_dtype(column) or column.hasnans or set(values[:3]) <= {0, 1}
    return not (was_integer and len(values) <= _MOST_CODES and all(float(value).is_integer() for value in values))


def stray_text(texts: pa.Array, decimal: str | None = None) -> str | None:
    """The first value that is no number, in a column of distinct texts that otherwise holds measurements."""
    point, comma = (np.asarray(pc.match_substring_regex(texts, pattern)) for pattern in NUMBER_PATTERNS.values())
    numeric = comma if decimal == "," or (decimal is None and comma.sum() > point.sum()) else point
    numbers = texts.filter(point | comma)
    measured = len(numbers) > MOST_FRACTIONAL_STATES or pc.any(pc.match_substring_regex(numbers, "[.,]")).as_py()
    if measured and 2 * len(numbers) > len(texts) and not numeric.all():
        return texts[int(numeric.argmin())].as_py()
    return None


def stray_note(name: Name, stray: str, row: int) -> str:
    return f"Column {str(name)!r} was read as text, because {stray[:60]!r} in data row {row:,} is not a number."


def learner_states(
    data: pd.DataFrame,
    names: Sequence[Name],
    given: Mapping[Name, Sequence[State]],
    bins: Bins | None,
    cut: bool = True,
) -> tuple[dict[Name, tuple[State, ...]], list[str]]:
    """The states of each named column for a learner, which leaves none out, and what its user should be told.

    Without `cut`, a measurement gets no bins, and so no states.
    """
    named, n_bins = _named_bins(data, bins, given), None if isinstance(bins, Mapping) else bins
    found: dict[Name, tuple[State, ...]] = {}
    notes: list[str] = []
    binned, many_valued, identifiers = [], [], []
    for name in names:
        if name in given:
            found[name] = tuple(given[name])
        elif name in named:
            found[name] = learn_bins(as_numbers(data[name]), named[name])
        else:
            column = _tidied(data[name], notes)
            require_single_values(column)
            if not cut and is_measurement(column):
                found[name] = ()
            elif is_measurement(column, prefer_states=n_bins is None):
                found[name] = learn_bins(column, n_bins or DEFAULT_BINS)
                binned += [name] * (n_bins is None)
            else:
                found[name] = _states(column)
                many_valued += [name] * (len(found[name]) > MOST_WHOLE_STATES and column.dtype.kind in "iufmM")
            identifiers += [name] * bool(_reason_to_leave_out(column))
    sentences = [
        (binned, f"Taken as continuous and cut into {DEFAULT_BINS} bins: {{}}."),
        (many_valued, f"Taken as states, although each has more than {MOST_WHOLE_STATES} different values: {{}}."),
        (binned + many_valued, "To choose otherwise, give bins= or make a column categorical."),
        (identifiers, "Probably identifiers or free text, and better left out: {}."),
    ]
    summary = " ".join(text.format(listing(columns, 30)) for columns, text in sentences if columns)
    notes += weight_notes(data, [name for name in names if name not in given])
    return found, [*notes, summary] if summary else notes


@dataclass(frozen=True, eq=False)
class Prepared:
    """A table whose columns are categorical, except the `continuous` ones, which are floats still to be binned."""

    data: pd.DataFrame
    continuous: tuple[Name, ...]
    notes: tuple[str, ...]

    def binned(self, bins: Bins = DEFAULT_BINS) -> pd.DataFrame:
        """All columns categorical, with bins learned from all rows. Not for scoring on held-out rows."""
        return with_states(self.data, self.learn_bins(self.data, bins))

    def learn_bins(self, training: pd.DataFrame, bins: Bins) -> dict[Name, Sequence[State]]:
        """Each continuous column's bins. One that a mapping does not name gets the default number."""
        named = _named_bins(self.data, bins, set(self.data.columns) - set(self.continuous))
        n_bins = DEFAULT_BINS if isinstance(bins, Mapping) else bins or DEFAULT_BINS
        return {name: learn_bins(training[name], named.get(name, n_bins)) for name in self.continuous}


def prepare_table(
    data: pd.DataFrame,
    *,
    keep: Collection[Name] = (),
    ignore: Collection[Name] = (),
    categorical: Collection[Name] = (),
    states: Mapping[Name, Sequence[State]] | None = None,
    bins: Bins | None = None,
    numeric: Collection[Name] = (),
) -> Prepared:
    """Type the columns. None in `keep` is left out, and those in `categorical` or `states` are taken as they are.

    A column that `bins` or `numeric` names is continuous.
    """
    require_table(data)
    declared = dict(states or {})
    require_columns(data, [*keep, *ignore, *categorical, *declared])
    named = dict.fromkeys(numeric, DEFAULT_BINS) | _named_bins(data, bins, [*categorical, *declared])
    if both := [name for name in named if name in ignore]:
        raise PgmStudyError(f"Bins are given for {listing(both)}, which is to be left out.")
    data = data.drop(columns=list(ignore))
    if data.empty:
        raise DataError("The table has no rows or no columns, so there is nothing to learn from.")
    columns, continuous = {}, []
    notes: list[str] = []
    for name, column in data.items():
        if name in declared:
            columns[name] = as_categorical(column, declared[name])
            continue
        column = as_numbers(column) if name in named else _tidied(column, notes)
        if name in categorical:
            require_single_values(column)
            column = column.astype("category")
        if name not in keep and name not in named and (reason := _reason_to_leave_out(column)):
            notes.append(f"Column {str(name)!r} is left out: {reason}.")
        elif name in named or is_measurement(column):
            columns[name] = column.astype("float64")
            continuous.append(name)
        else:
            columns[name] = as_categorical(column, _states(column))
    if not columns:
        raise DataError("No column is left to model. " + " ".join(notes))
    if by_counts := [name for name in continuous if not isinstance(named.get(name), list)]:
        notes.append(f"Taken as continuous, and cut into bins where a learner needs states: {listing(by_counts)}.")
    notes += weight_notes(data, [name for name in columns if name not in keep])
    return Prepared(pd.DataFrame(columns, copy=False), tuple(continuous), tuple(notes))


def repeating_identifiers(data: pd.DataFrame, prepared: Prepared) -> list[Name]:
    """The columns that were left out for their names, although several rows share a value."""
    left_out = (name for name in data.columns if name not in prepared.data and _IDENTIFIER_NAME.search(str(name)))
    return [name for name in left_out if holds_single_values(data[name]) and data[name].dropna().duplicated().any()]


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


def _named_bins(data: pd.DataFrame, bins: Bins | None, with_own_states: Collection[Name]) -> dict[Name, ColumnBins]:
    named = named_bins(bins)
    require_columns(data, named)
    if both := [name for name in named if name in with_own_states]:
        raise PgmStudyError(f"Both bins and states are given for {listing(both)}. Choose one.")
    return named


def _tidied(column: pd.Series, notes: list[str]) -> pd.Series:
    """The column as it would be read from a file, with the notes that the file would get."""
    column = plain_column(column)
    if _is_text(column) and holds_single_values(column):
        column = one_spelling(column, notes)
        notes += filter(None, [_why_text(column)])
    return column


def _is_text(column: pd.Series) -> bool:
    return column.dtype == object or isinstance(column.dtype, pd.StringDtype)


def _why_text(column: pd.Series) -> str:
    """A note for a column of text that was probably meant to hold measurements."""
    if not _is_text(column):
        return ""
    values = column.dropna().unique().tolist()
    texts = [str(value).strip().encode(errors="replace").decode() for value in values]
    if (stray := stray_text(pa.array(texts, pa.large_string()))) is not None:
        row = int(column.isin([values[texts.index(stray)]]).argmax()) + 1
        return f"{stray_note(column.name, stray, row)} Correct it, or make it missing."
    if all(as_number(text) is not None and not re.match(r"0\d", text) for text in texts) and is_measurement(
        pd.Series(map(float, texts), dtype="float64")
    ):
        return f"Column {str(column.name)!r} holds numbers as text. If they are measurements, name it in bins."
    return ""


def _states(column: pd.Series) -> tuple[State, ...]:
    """A categorical's categories, else the sorted values."""
    require_single_values(column)
    what, declared = f"Column {str(column.name)!r}", isinstance(column.dtype, pd.CategoricalDtype)
    values = (column.dtype.categories if declared else column.dropna().unique()).tolist()
    if len(values) > MAX_STATES:
        advice = _why_text(column) or "Leave it out, or group its values."
        require_within(what, len(values), MAX_STATES, "different values", advice)
    if not values:
        raise DataError(f"{what} has no values. Leave it out, or make it categorical to declare its states.")
    states = list(map(plain, values))
    if len(set(map(str, states))) < len(states):
        raise DataError(f"{what} has different states that are written alike, such as 1 and '1'. Give them one type.")
    return tuple(states if declared else sorted(states, key=sort_key))


def _reason_to_leave_out(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "" if len(column.cat.categories) else "it is empty"
    values = column.dropna()
    if not holds_single_values(values):
        return "its cells are lists or the like, not single values"
    n_distinct = values.nunique()
    all_differ = n_distinct == len(values) >= _FEWEST_IDENTIFIERS
    if n_distinct == 0:
        return "it is empty"
    if _IDENTIFIER_NAME.search(str(column.name)) and (all_differ or n_distinct > MOST_WHOLE_STATES):
        return "it looks like an identifier"
    if is_numeric(column):
        close = all_differ and float(values.max()) - float(values.min()) < 1.5 * n_distinct
        numbered = close and (values == values.round()).all()
        return "it looks like a numbering of the rows" if numbered else ""
    if all_differ or n_distinct > min(MAX_STATES, max(MOST_WHOLE_STATES, len(values) / 2)):
        if values.dtype.kind in "mM":
            return f"it holds {n_distinct:,} different dates or durations. Turn them into numbers, such as days"
        return f"with {n_distinct:,} different values in {len(values):,} rows it looks like an identifier or free text"
    return ""
