"""What a user says of a table's columns, and the one set of rules for what they leave open."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgmstudy.errors import DataError, PgmStudyError, listing, require_whole
from pgmstudy.limits import FEWEST_SHARING, MAX_LAGS, MAX_STATES, require_within
from pgmstudy.notes import Note, note
from pgmstudy.tables.bins import DEFAULT_BINS, Bins, ColumnBins, is_numeric, named_bins, tally
from pgmstudy.tables.cells import holds_single_values, ordinary_column, require_columns, require_single_values
from pgmstudy.tables.spelling import one_spelling
from pgmstudy.tables.states import NUMBER_PATTERNS, Name, Names, State, as_names, as_number, sort_key, to_python

MOST_FRACTIONAL_STATES = 10  # doses such as 0.5, 1 and 2 are states; more different fractions are measurements
MOST_WHOLE_STATES = 20  # more different whole numbers than this are measurements, such as ages
ROLES = {
    "counts": "column of counts",
    "interventions": "intervention column",
    "groups": "group column",
    "weights": "column of weights",
    "time": "time column",
}

_FEWEST_IDENTIFIERS = 10
_FEWEST_NEIGHBOURS = 25  # pairs of consecutive whole numbers. Chance would give half as many ties
_FEWEST_PERSONAL = 3
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|mrn|seqn)$|^(index|row|no\.?|nr\.?|#)$|^unnamed)|[a-z](ID|Id)$"
)


@dataclass(frozen=True)
class Schema:
    """How to read a table. The fields are the keywords of `compare` and `learn_structure` that have these names."""

    categorical: tuple[Name, ...] = ()
    numeric: tuple[Name, ...] = ()
    states: Mapping[Name, tuple[State, ...]] = field(default_factory=dict)
    bins: Bins | None = None
    counts: Name | None = None
    interventions: Name | None = None
    ignore: tuple[Name, ...] = ()
    groups: Name | None = None  # for this and `time`, False is none, and None leaves it to the rows
    weights: Name | None = None
    time: Name | None = None  # True is the order of the rows, or the dates in their index
    lags: int | None = None

    @classmethod
    def of(
        cls,
        *,
        categorical: Names = (),
        numeric: Names = (),
        states: Mapping[Name, Sequence[State]] | None = None,
        bins: Bins | None = None,
        counts: Name | None = None,
        interventions: Name | None = None,
        ignore: Names = (),
        groups: Name | None = None,
        weights: Name | None = None,
        time: Name | None = None,
        lags: int | None = None,
    ) -> Schema:
        """From the keywords as users give them."""
        if lags is not None:
            require_whole("lags", lags, 0)
            require_within("The network", lags, MAX_LAGS, "lags")
        if counts is not None and weights is not None:
            raise PgmStudyError("Give counts or weights, not both. Repeat each row by its count, and keep its weight.")
        if lags and time is False:
            raise PgmStudyError("Lags need rows that are in time, so leave out time=False or lags.")
        by_column = named_bins(bins)
        return cls(
            tuple(as_names(categorical)),
            tuple(as_names(numeric)),
            {name: tuple(own) for name, own in (states or {}).items()},
            by_column if isinstance(bins, Mapping) else bins and int(bins),
            counts,
            interventions,
            tuple(as_names(ignore)),
            groups,
            weights,
            time,
            None if lags is None else int(lags),
        )

    @property
    def roles(self) -> dict[str, Name]:
        """By keyword, the columns that say how the rows were collected, and so are no variables."""
        named = {keyword: getattr(self, keyword) for keyword in ROLES}
        return {keyword: name for keyword, name in named.items() if name is not None and not isinstance(name, bool)}

    @property
    def named_bins(self) -> Mapping[Name, ColumnBins]:
        return self.bins if isinstance(self.bins, Mapping) else {}

    @property
    def measurements(self) -> set[Name]:
        return {*self.numeric, *self.named_bins}

    @property
    def declared(self) -> set[Name]:
        """The columns whose kind is not left to the rules."""
        return {*self.measurements, *self.categorical, *self.states}

    def bins_of(self, name: Name) -> ColumnBins:
        return self.bins if isinstance(self.bins, int) else self.named_bins.get(name, DEFAULT_BINS)

    def with_states(self, states: Mapping[Name, Sequence[State]]) -> Schema:
        """With a model's states for the columns of which it says nothing. No states make a measurement."""
        added = {name: tuple(own) for name, own in states.items() if name not in self.declared}
        numeric = (*self.numeric, *(name for name, own in added.items() if not own))
        with_states = {name: own for name, own in added.items() if own}
        return replace(self, numeric=numeric, states={**with_states, **self.states})

    def with_kinds_of(self, other: Schema, columns: Collection[Name]) -> Schema:
        """With what `other` said of those of the columns of which this says nothing: their kinds and roles."""
        open_columns = [name for name in columns if name not in self.declared]
        categorical = [name for name in open_columns if name in other.categorical]
        numeric = [name for name in open_columns if name in other.measurements]
        roles: dict[str, Any] = {
            keyword: name
            for keyword in ("counts", "groups", "weights", "time")
            if getattr(self, keyword) is None
            if isinstance(name := getattr(other, keyword), bool) or name in open_columns
        }
        return replace(self, categorical=(*self.categorical, *categorical), numeric=(*self.numeric, *numeric), **roles)

    def require_unbinned(self, local: str | None) -> None:
        if local not in (None, "tables") and self.bins is not None:
            raise PgmStudyError("Regressions take measurements as numbers. Leave out bins, or choose local='tables'.")

    def check(self, data: pd.DataFrame, variables: Collection[Name] = ()) -> None:
        """`variables` may have states without having a column."""
        require_columns(data, [name for name in (*self.ignore, *self.declared) if name not in variables])
        taken: dict[Name, str] = {}
        for keyword, name in self.roles.items():
            if not isinstance(name, Hashable):
                raise DataError(f"The {ROLES[keyword]} is one column's name, not {name!r}.")
            require_columns(data, [name], ROLES[keyword])
            if name in taken:
                raise DataError(f"{str(name)!r} cannot be both the {taken[name]} and the {ROLES[keyword]}.")
            taken[name] = ROLES[keyword]
        with_states = {*self.categorical, *self.states}
        if both := [name for name in self.named_bins if name in with_states]:
            raise PgmStudyError(f"Both bins and states are given for {listing(both)}. Choose one.")
        if both := [name for name in self.numeric if name in with_states]:
            raise PgmStudyError(f"{listing(both)} cannot be both categorical and numeric.")
        if both := [name for name in self.named_bins if name in self.ignore]:
            raise PgmStudyError(f"Bins are given for {listing(both)}, which is to be left out.")


def is_measurement(column: pd.Series) -> bool:
    if not is_numeric(column):
        return False
    values = np.asarray(column.dropna().unique(), dtype=np.float64)
    are_whole = np.array_equal(values, np.round(values))
    return len(values) > (MOST_WHOLE_STATES if are_whole else MOST_FRACTIONAL_STATES)


def holds_personal_numbers(numbers: np.ndarray, counts: np.ndarray | None) -> bool:
    """Several rare numbers of three digits or more, such as a few amounts among zeros. States would list them."""
    values, cases = tally(numbers, counts)
    return sum(float(f"{value:.2g}") != value for value in values[cases < FEWEST_SHARING]) >= _FEWEST_PERSONAL


def evident_measurements(data: pd.DataFrame) -> set[Name]:
    """Those whose first rows already meet `is_measurement`, which column by column takes longer than a hill climb."""
    floats = data.head(4 * MOST_FRACTIONAL_STATES).select_dtypes(np.float64)
    rising = np.sort(floats.to_numpy(np.float64, na_value=np.nan), axis=0)
    new_fractions = (rising[1:] > rising[:-1]) & (rising[1:] != np.round(rising[1:]))
    return set(floats.columns[new_fractions.sum(axis=0) > MOST_FRACTIONAL_STATES])


def states_in(column: pd.Series) -> tuple[State, ...]:
    """A categorical's categories, else the sorted values."""
    require_single_values(column)
    what = f"Column {str(column.name)!r}"
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    values = (column.dtype.categories if declared else column.dropna().unique()).tolist()
    if len(values) > MAX_STATES:
        advice = _why_text(column) or "Leave it out, or group its values."
        require_within(what, len(values), MAX_STATES, "different values", advice)
    if not values:
        raise DataError(f"{what} has no values. Leave it out, or make it categorical to declare its states.")
    states = list(map(to_python, values))
    if len(set(map(str, states))) < len(states):
        raise DataError(f"{what} has different states that are written alike, such as 1 and '1'. Give them one type.")
    return tuple(states if declared else sorted(states, key=sort_key))


def tidied(column: pd.Series, notes: list[Note]) -> pd.Series:
    """The column as it would be read from a file, with the notes that the file would get."""
    column = ordinary_column(column)
    if _is_text(column) and holds_single_values(column):
        column = one_spelling(column, notes)
        notes += filter(None, [_why_text(column)])
    return column


def reason_to_leave_out(column: pd.Series, counts: np.ndarray | None) -> str:
    """Empty for a column that is worth modelling."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "" if len(column.cat.categories) else "it is empty"
    values = column.dropna()
    if not holds_single_values(values):
        return "its cells are lists or the like, not single values"
    n_distinct = values.nunique()
    n_cases = len(values) if counts is None else int(counts[column.notna().to_numpy()].sum())
    all_differ = n_distinct == n_cases >= _FEWEST_IDENTIFIERS
    if n_distinct == 0:
        return "it is empty"
    if has_identifier_name(column.name) and (all_differ or n_distinct > MOST_WHOLE_STATES):
        return "it looks like an identifier"
    if is_numeric(column):
        is_numbering = all_differ and _is_numbering(values.to_numpy(np.float64))
        return "it looks like a numbering of the rows" if is_numbering else ""
    if all_differ or n_distinct > min(MAX_STATES, max(MOST_WHOLE_STATES, n_cases / 2)):
        return f"with {n_distinct:,} different values in {n_cases:,} rows it looks like an identifier or free text"
    return ""


def _is_numbering(distinct: np.ndarray) -> bool:
    """Whole numbers that lie so close together that some would be equal if they had been measured."""
    if not np.array_equal(distinct, distinct.round()) or not np.abs(distinct).max() < 2**53:
        return False
    steps = np.diff(np.sort(distinct))
    return bool(steps.sum() < 1.5 * len(distinct) or (steps == 1).sum() >= _FEWEST_NEIGHBOURS)


def has_identifier_name(name: Name) -> bool:
    return bool(_IDENTIFIER_NAME.search(str(name)))


def stray_text(texts: pa.Array, decimal: str | None = None) -> str | None:
    """The first value that is no number, in a column of distinct texts that otherwise holds measurements."""
    point, comma = (np.asarray(pc.match_substring_regex(texts, pattern)) for pattern in NUMBER_PATTERNS.values())
    numeric = comma if decimal == "," or (decimal is None and comma.sum() > point.sum()) else point
    numbers = texts.filter(point | comma)
    measured = len(numbers) > MOST_FRACTIONAL_STATES or pc.any(pc.match_substring_regex(numbers, "[.,]")).as_py()
    if measured and 2 * len(numbers) > len(texts) and not numeric.all():
        return texts[int(numeric.argmin())].as_py()
    return None


def stray_note(name: Name, stray: str, row: int) -> Note:
    return note("stray_word", [name], word=stray[:60], row=row)


def _is_text(column: pd.Series) -> bool:
    return column.dtype == object or isinstance(column.dtype, pd.StringDtype)


def _why_text(column: pd.Series) -> Note | None:
    """A note for a column of text that was probably meant to hold measurements."""
    if not _is_text(column):
        return None
    values = column.dropna().unique().tolist()
    texts = [str(value).strip().encode(errors="replace").decode() for value in values]
    if (stray := stray_text(pa.array(texts, pa.large_string()))) is not None:
        row = int(column.isin([values[texts.index(stray)]]).argmax()) + 1
        return stray_note(column.name, stray, row)
    are_numbers = all(as_number(text) is not None and not re.match(r"0\d", text) for text in texts)
    if are_numbers and is_measurement(pd.Series(map(float, texts), dtype="float64")):
        return note("numbers_as_text", [column.name])
    return None
