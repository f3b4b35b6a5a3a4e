"""DataFrames to integer codes and back. States are matched by name, never by position."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.factor_graph import CODE, MISSING
from pgmstudy.errors import DataError, PgmStudyWarning, first_few, suggestion
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.cells import encode_column, require_table, state_codes, state_index
from pgmstudy.tables.prepared import learner_states
from pgmstudy.tables.states import Name, State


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
                row[position] = state_codes([value], self.states[position], f"The evidence on {str(name)!r}")[0]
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


def code_table(
    data: pd.DataFrame,
    states: Mapping[Name, Sequence[State]] | None = None,
    bins: Bins | None = None,
    columns: Sequence[Name] | None = None,
) -> CodedTable:
    """Code a training table, or its `columns`. States that are not given are the schema's, with its warnings."""
    variables = schema_variables(data, states or {}, bins, columns)
    present = data if columns is None else data.loc[:, data.columns.isin(variables.names)]
    return CodedTable(variables.names, variables.states, variables.encode(present))


def schema_variables(
    data: pd.DataFrame,
    states: Mapping[Name, Sequence[State]],
    bins: Bins | None,
    columns: Sequence[Name] | None,
    binned: bool = True,
) -> Variables:
    require_table(data)
    names = list(data.columns if columns is None else columns)
    if len(data) == 0 or not names:
        raise DataError("The table has no rows or no columns, so there is nothing to learn from.")
    found, notes = learner_states(data, names, states, bins, binned)
    for note in notes:
        warnings.warn(note, PgmStudyWarning, stacklevel=5)
    return Variables(tuple(names), tuple(found[name] for name in names))


def column_states(column: pd.Series) -> tuple[State, ...]:
    """The states that a learner gives a training column. Measurements are binned, with a warning."""
    return schema_variables(column.to_frame(column.name), {}, None, None).states[0]
