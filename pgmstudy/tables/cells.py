"""A DataFrame's columns in ordinary types, and their cells as positions among states."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa

from pgmstudy.engine.discrete.factor_graph import CODE, MISSING
from pgmstudy.errors import DataError, listing, suggestion
from pgmstudy.limits import MAX_COLUMNS, MAX_NUMBER, require_within
from pgmstudy.tables.bins import bin_positions, interval_positions, is_numeric, upper_edges
from pgmstudy.tables.dates import as_measurement, days_if_dates
from pgmstudy.tables.states import Name, State, as_float, as_number, match_states, to_python


def require_table(data: pd.DataFrame) -> None:
    if not isinstance(data, pd.DataFrame):
        raise DataError(f"Expected a pandas DataFrame, not {type(data).__name__}. read_table reads one from a file.")
    require_within("The table", data.shape[1], MAX_COLUMNS, "columns")
    if data.columns.has_duplicates:
        repeated = data.columns[data.columns.duplicated()].unique()
        raise DataError(f"The table has more than one column named {listing(repeated)}. Rename or remove the copies.")


def require_columns(data: pd.DataFrame, names: Collection[Name], kind: str = "column") -> None:
    for name in names:
        if name not in data.columns:
            raise DataError(f"Unknown {kind} {str(name)!r}. {suggestion(name, data.columns)}")


def ordinary_column(column: pd.Series) -> pd.Series:
    """The column in one of pandas' ordinary types, whether Arrow, a sparse array or Python objects held it."""
    if isinstance(column.dtype, pd.ArrowDtype):
        cells = pa.array(column).to_pandas(integer_object_nulls=True)
        column = cells.set_axis(column.index).rename(column.name)
    elif isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if column.dtype.kind == "c":
        raise DataError(f"Column {str(column.name)!r} holds complex numbers. Give it a real number for each row.")
    if column.dtype == np.float16:
        return column.astype("float64")
    if column.dtype != object:
        return column
    kind = pd.api.types.infer_dtype(column)
    if kind == "integer" and column.hasnans and column.dropna().abs().max() < 2**63:
        return column.astype("Int64")
    if kind in ("floating", "mixed-integer-float", "decimal") or (
        kind.startswith("mixed") and all(isinstance(cell, Real | Decimal) for cell in column.dropna())
    ):
        return column.map(as_float, na_action="ignore").astype("Float64").astype("float64")
    return column if kind == "string" or _has_huge_integer(column) else column.infer_objects()


def _has_huge_integer(values: Iterable[object]) -> bool:
    """pandas 2.2 overflows as it infers the type of one."""
    return any(isinstance(value, int) and value.bit_length() > 64 for value in values)


def holds_single_values(column: pd.Series) -> bool:
    return column.dtype != object or all(issubclass(kind, Hashable) for kind in set(map(type, column)))


def require_single_values(column: pd.Series) -> None:
    if not holds_single_values(column):
        raise DataError(f"Column {str(column.name)!r} holds lists or the like, not single values. Leave it out.")


def encode_column(column: pd.Series, states: Sequence[State]) -> np.ndarray:
    """The position in `states` of each cell. Numbers fall into their bins if the states are intervals."""
    if isinstance(cells := column.array, pd.Categorical) and cells.categories.tolist() == list(states):
        return cells.codes.astype(CODE)
    column = ordinary_column(column)
    if (edges := upper_edges(states)) is not None and is_numeric(measured := days_if_dates(column)):
        numbers = measured.to_numpy(dtype=np.float64, na_value=np.nan)
        return np.where(np.isnan(numbers), MISSING, bin_positions(np.nan_to_num(numbers), edges)).astype(CODE)
    require_single_values(column)
    cells, values = pd.factorize(column)
    positions = state_codes(list(values), states, f"Column {str(column.name)!r}")
    return np.array([*positions, MISSING], dtype=CODE)[cells]


def state_index(states: Sequence[State], name: Name = None) -> pd.Index:
    return pd.Index(list(states), dtype=object if _has_huge_integer(states) else None, name=name, tupleize_cols=False)


def state_codes(values: list[State], states: Sequence[State], what: str) -> list[int]:
    """The position of the state that each value names, or whose interval holds it."""
    codes = [-1 if position is None else position for position in match_states(values, states)]
    if unmatched := [at for at, code in enumerate(codes) if code < 0]:
        numbers = np.array([as_measurement(values[at]) for at in unmatched], dtype=np.float64)
        for at, position in zip(unmatched, interval_positions(numbers, states).tolist(), strict=True):
            if position < 0:
                value = to_python(values[at])
                raise DataError(
                    f"{what} has the value {str(value)!r}, which is not one of the model's states for it. "
                    f"{suggestion(value, states)} A state that training never saw must be declared before fitting."
                )
            codes[at] = position
    return codes


def is_wild(numbers: "np.ndarray | pd.Series") -> np.ndarray:
    """Infinite, or too large to square. Only a bin can take such a number."""
    return np.abs(np.asarray(numbers)) >= MAX_NUMBER


def holds_numbers(column: pd.Series) -> bool:
    """Dates count as numbers."""
    return is_numeric(days_if_dates(ordinary_column(column)))


def as_numbers(column: pd.Series) -> pd.Series:
    """A column that is to be a measurement, whatever its type."""
    column = days_if_dates(ordinary_column(column))
    if is_numeric(column):
        return column
    require_single_values(column)
    cells, values = pd.factorize(column)
    numbers = [as_number(value) for value in values]
    if None in numbers:
        word = str(next((value for value in values if as_measurement(value) is None), values[numbers.index(None)]))
        raise DataError(f"Column {str(column.name)!r} cannot be a measurement, because {word[:60]!r} is not a number.")
    return pd.Series(np.array([*numbers, np.nan])[cells], column.index, name=column.name)


def finite_numbers(column: pd.Series) -> np.ndarray:
    """A measurement as floats, with NaN for a missing cell."""
    column = days_if_dates(column)
    parsed = column if is_numeric(column) else pd.to_numeric(column.astype(object).map(_within_floats), errors="coerce")
    numbers = parsed.to_numpy(dtype=np.float64, na_value=np.nan)
    if (faulty := ~(np.abs(numbers) < MAX_NUMBER) & column.notna().to_numpy()).any():
        raise DataError(
            f"Column {str(column.name)!r} is numeric, but row {column.index[faulty][0]} holds "
            f"{str(column[faulty].iloc[0])!r}, which is not a finite number of usable size."
        )
    return numbers


def _within_floats(cell: object) -> object:
    return as_float(cell) if isinstance(cell, Real) else cell
