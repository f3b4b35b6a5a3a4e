"""DataFrames to integer codes or to floats, and back. States are matched by name, never by position.

Among floats, a measurement is its number, a state is its position, and a gap is NaN.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.factor_graph import CODE, MISSING
from pgmstudy.errors import DataError, first_few, suggestion
from pgmstudy.limits import MAX_NUMBER
from pgmstudy.tables.cells import encode_column, require_table, state_codes, state_index
from pgmstudy.tables.dates import as_measurement
from pgmstudy.tables.states import Name, State
from pgmstudy.tables.unseen import StateCounts, nearest_counts


@dataclass(frozen=True, eq=False)
class Variables:
    """Named variables and their named states, in the order in which the engine numbers them.

    A variable that has `state_counts` is a count, which may also take numbers that training never saw.
    """

    names: tuple[Name, ...]
    states: tuple[tuple[State, ...], ...]
    state_counts: Mapping[Name, StateCounts] = field(default_factory=dict, kw_only=True)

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
        present = set(columns)
        by_text = {str(column): column for column in columns}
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
        return np.nan_to_num(evidence_values(self, evidence), nan=MISSING).astype(CODE)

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


def evidence_values(
    variables: Variables, evidence: Mapping[Name, State] | pd.Series | None, role: str = "evidence"
) -> np.ndarray:
    """One row of floats. `role` is what a refusal calls the values."""
    if evidence is not None and not isinstance(evidence, Mapping | pd.Series):
        raise DataError(f"Evidence maps each variable to its state, as in {{'Nose': 'yes'}}, not {evidence!r}.")
    observed = {} if evidence is None else dict(evidence)
    row = np.full(len(variables.names), np.nan)
    for position, (name, value) in zip(variables.positions(list(observed)), observed.items(), strict=True):
        what = f"The {role} on {str(name)!r}"
        if isinstance(value, Hashable) and pd.isna(value) is True:
            continue
        if states := variables.states[position]:
            if not isinstance(value, Hashable):
                raise DataError(f"{what} must be one state, not {value!r}.")
            if counts := variables.state_counts.get(name):
                value = nearest_counts(name, [value], counts).get(value, value)
            (row[position],) = state_codes([value], states, what)
        elif (number := as_measurement(value)) is not None and abs(number) < MAX_NUMBER:
            row[position] = number
        else:
            raise DataError(f"{what} must be a finite number, not {value!r}.")
    return row
