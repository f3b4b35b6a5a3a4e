"""DataFrames to integer codes and back. States are matched by name, never by position."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.factor_graph import CODE, MISSING
from pgmstudy.errors import DataError, PgmStudyWarning, first_few, listing, suggestion
from pgmstudy.limits import MAX_COLUMNS, MAX_STATES, require_within
from pgmstudy.tables.bins import DEFAULT_BINS, bin_positions, is_continuous, is_numeric, learn_bins, upper_edges
from pgmstudy.tables.states import State, as_number, match_states, plain, sort_key

Name = Hashable


@dataclass(frozen=True, eq=False)
class Variables:
    """Named variables and their named states, in the order in which the engine numbers them."""

    names: tuple[Name, ...]
    states: tuple[tuple[State, ...], ...]

    @property
    def cards(self) -> np.ndarray:
        return np.array([len(states) for states in self.states], dtype=np.int64)

    def positions(self, names: Sequence[Name], kind: str = "variable") -> list[int]:
        """Where each name is. An unknown one is refused, with the nearest valid name."""
        known = {name: position for position, name in enumerate(self.names)}
        for name in names:
            if name not in known:
                raise DataError(f"Unknown {kind} {str(name)!r}. {suggestion(name, self.names)}")
        return [known[name] for name in names]

    def encode(self, data: pd.DataFrame) -> np.ndarray:
        """Rows x variables of codes. An absent column is missing in every row, and other columns are ignored."""
        require_table(data)
        by_column = np.full((len(self.names), len(data)), MISSING, dtype=CODE)
        for position, column in self.columns_in(data).items():
            by_column[position] = encode_column(data[column], self.states[position])
        return np.ascontiguousarray(by_column.T)

    def columns_in(self, data: pd.DataFrame) -> dict[int, Name]:
        """The table's column for each variable that has one. The column 0 serves the variable "0" from a file."""
        columns = data.columns.tolist()
        present, by_text = set(columns), {str(column): column for column in columns}
        found = {
            position: name if name in present else by_text[str(name)]
            for position, name in enumerate(self.names)
            if name in present or str(name) in by_text
        }
        # A column spelled almost like a variable would otherwise be summed out without a word.
        used = set(found.values())
        spare = {text.strip().casefold(): text for text, column in by_text.items() if column not in used}
        for position, name in enumerate(self.names):
            if position not in found and (near := spare.get(str(name).strip().casefold())):
                raise DataError(f"The table has a column {near!r}, but the model calls it {str(name)!r}. Rename it.")
        return found

    def encode_evidence(self, evidence: Mapping[Name, State] | pd.Series | None) -> np.ndarray:
        """One row of codes from a mapping of variable to observed state."""
        row = np.full(len(self.names), MISSING, dtype=CODE)
        if evidence is not None and not isinstance(evidence, Mapping | pd.Series):
            raise DataError(f"Evidence maps each variable to its state, as in {{'Nose': 'yes'}}, not {evidence!r}.")
        observed = {} if evidence is None else dict(evidence)
        for position, (name, value) in zip(self.positions(list(observed)), observed.items(), strict=True):
            if not isinstance(value, Hashable):
                raise DataError(f"The evidence on {str(name)!r} must be one state, not {value!r}.")
            if pd.isna(value) is not True:
                row[position] = _state_codes([value], self.states[position], f"The evidence on {str(name)!r}")[0]
        return row

    def decode(self, codes: np.ndarray, index: pd.Index | None = None) -> pd.DataFrame:
        """A DataFrame of categoricals that declare all of their variable's states."""
        columns = {
            name: pd.Categorical.from_codes(codes[:, position], categories=state_index(self.states[position]))
            for position, name in enumerate(self.names)
        }
        return pd.DataFrame(columns, index=index)

    def describe(self, row: np.ndarray, variables: Sequence[int]) -> str:
        """Observations as text, such as `Flu=yes, Nose=no`."""
        return first_few([f"{self.names[v]}={self.states[v][row[v]]}" for v in variables], 12)


@dataclass(frozen=True, eq=False)
class CodedTable(Variables):
    """A table as rows x variables of codes."""

    codes: np.ndarray


def code_table(data: pd.DataFrame, states: Mapping[Name, Sequence[State]] | None = None) -> CodedTable:
    """Code a training table. A column's states are those given, else its categories, else its sorted values."""
    require_table(data)
    if data.empty:
        raise DataError("The table has no rows or no columns, so there is nothing to learn from.")
    given = states or {}
    found = tuple(tuple(given[name]) if name in given else column_states(data[name]) for name in data.columns)
    variables = Variables(tuple(data.columns), found)
    return CodedTable(variables.names, found, variables.encode(data))


def column_states(column: pd.Series) -> tuple[State, ...]:
    """The states of a training column. Measurements are binned, with a warning."""
    what = f"Column {str(column.name)!r}"
    if isinstance(column.dtype, pd.CategoricalDtype):
        states = list(map(plain, column.dtype.categories.tolist()))
    elif is_continuous(column):
        message = (
            f"{what} is continuous, and was cut into {DEFAULT_BINS} bins. Make it categorical to choose otherwise."
        )
        warnings.warn(message, PgmStudyWarning, stacklevel=4)
        return learn_bins(column)
    else:
        states = list(column.dropna().unique())
        if len(states) <= MAX_STATES:
            states = sorted(map(plain, states), key=sort_key)
    require_within(what, len(states), MAX_STATES, "different values", "Leave it out, or group its values.")
    if not states:
        raise DataError(f"{what} has no values. Leave it out, or make it categorical to declare its states.")
    return tuple(states)


def encode_column(column: pd.Series, states: Sequence[State]) -> np.ndarray:
    """The position in `states` of each cell. Numbers fall into their bins if the states are intervals."""
    if isinstance(cells := column.array, pd.Categorical) and cells.categories.tolist() == list(states):
        return cells.codes.astype(CODE)
    if is_numeric(column) and (edges := upper_edges(states)) is not None:
        numbers = column.to_numpy(dtype=np.float64, na_value=np.nan)
        return np.where(np.isnan(numbers), MISSING, bin_positions(np.nan_to_num(numbers), edges)).astype(CODE)
    cells, values = pd.factorize(column)
    positions = _state_codes(list(values), states, f"Column {str(column.name)!r}")
    return np.array([*positions, MISSING], dtype=CODE)[cells]


def state_index(states: Sequence[State], name: Name = None) -> pd.Index:
    return pd.Index(list(states), name=name, tupleize_cols=False)


def require_table(data: pd.DataFrame) -> None:
    if not isinstance(data, pd.DataFrame):
        raise DataError(f"Expected a pandas DataFrame, not {type(data).__name__}. read_table reads one from a file.")
    require_within("The table", data.shape[1], MAX_COLUMNS, "columns")
    if data.columns.has_duplicates:
        repeated = data.columns[data.columns.duplicated()].unique()
        raise DataError(f"The table has more than one column named {listing(repeated)}. Rename or remove the copies.")


def as_names(names: Name | Sequence[Name]) -> list[Name]:
    """One name or several, as a list without repeats."""
    several = not isinstance(names, str) and hasattr(names, "__iter__")
    found = sorted(names, key=str) if isinstance(names, set | frozenset) else names if several else [names]
    return list(dict.fromkeys(found))  # type: ignore[arg-type]


def _state_codes(values: list[State], states: Sequence[State], what: str) -> list[int]:
    codes = []
    for value, position in zip(values, match_states(values, states), strict=True):
        if position is None and (number := as_number(value)) is not None and (edges := upper_edges(states)) is not None:
            position = int(bin_positions(np.array(number), edges))
        if position is None:
            raise DataError(
                f"{what} has the value {str(plain(value))!r}, which is not one of the model's states for it. "
                f"{suggestion(plain(value), states)} A state that training never saw must be declared before fitting."
            )
        codes.append(position)
    return codes
