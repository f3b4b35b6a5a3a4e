"""DataFrames to floats and back: a measurement as its number, a state as its position, and a gap as NaN."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pgmstudy.tables.cells import encode_column, finite_numbers, require_table, state_index
from pgmstudy.tables.coding import Name, Variables, schema_variables
from pgmstudy.tables.prepared import evident_measurements
from pgmstudy.tables.states import State


@dataclass(frozen=True, eq=False)
class ValueTable(Variables):
    """A table as rows x variables of floats. A measurement has no states."""

    values: np.ndarray

    @property
    def columns(self) -> dict[Name, np.ndarray]:
        return dict(zip(self.names, self.values.T, strict=True))


def value_table(
    data: pd.DataFrame,
    states: Mapping[Name, Sequence[State]] | None = None,
    columns: Sequence[Name] | None = None,
    measurements: Collection[Name] = (),
) -> ValueTable:
    """A training table, or its `columns`, unbinned. The schema decides what `states` and `measurements` leave open."""
    require_table(data)
    known = dict.fromkeys([*measurements, *evident_measurements(data)], ())
    variables = schema_variables(data, {**known, **(states or {})}, None, columns, False)
    present = data if columns is None else data.loc[:, data.columns.isin(variables.names)]
    return ValueTable(variables.names, variables.states, encode_values(variables, present))


def encode_values(variables: Variables, data: pd.DataFrame) -> np.ndarray:
    """Rows x variables. An absent column is missing in every row."""
    require_table(data)
    values = np.full((len(data), len(variables.names)), np.nan, order="F")
    for position, name in variables.columns_in(data).items():
        if states := variables.states[position]:
            codes = encode_column(data[name], states)
            values[:, position] = np.where(codes < 0, np.nan, codes)
        else:
            values[:, position] = finite_numbers(data[name])
    return values


def decode_values(variables: Variables, values: np.ndarray, index: pd.Index | None = None) -> pd.DataFrame:
    """Floats for measurements, and categoricals that declare all of their states."""
    columns = {
        name: pd.Categorical.from_codes(np.nan_to_num(own, nan=-1).astype(int), state_index(states)) if states else own
        for name, states, own in zip(variables.names, variables.states, values.T, strict=True)
    }
    return pd.DataFrame(columns, index=index)
