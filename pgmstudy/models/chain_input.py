"""Users' lists of feature arrays and of labels, checked and laid end to end."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, listing
from pgmstudy.tables.states import Name, State


def feature_names(sequences: list[Any]) -> list[Name] | None:
    return list(sequences[0].columns) if sequences and isinstance(sequences[0], pd.DataFrame) else None


def as_list(items: Iterable[Any], what: str) -> list[Any]:
    if isinstance(items, str | pd.DataFrame) or not isinstance(items, Iterable):
        raise DataError(f"{what} must be a list with one entry for each sequence, not {type(items).__name__}.")
    return list(items)


def stacked_features(
    sequences: list[Any], names: list[Name] | None, n_features: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """All positions x features, and each sequence's length. The columns of DataFrames are matched by name."""
    arrays, lengths = [], []
    for number, sequence in enumerate(sequences):
        array = _numbers(sequence, names, number)
        lengths.append(len(array))
        if len(array) == 0:
            continue
        n_features = array.shape[1] if n_features is None else n_features
        if array.shape[1] != n_features:
            raise DataError(f"Sequence {number} has {array.shape[1]} features, where {n_features} are expected.")
        if not np.isfinite(array).all():
            position, feature = np.argwhere(~np.isfinite(array))[0]
            raise DataError(
                f"Sequence {number} has {array[position, feature]} at position {position}, feature "
                f"{names[feature] if names else feature}. Features must be finite numbers: fill in the missing ones."
            )
        arrays.append(array)
    return np.concatenate([np.empty((0, n_features or 0)), *arrays]), np.array(lengths, dtype=np.int64)


def stacked_labels(labels: Iterable[Sequence[State]], lengths: np.ndarray) -> pd.Series:
    lists, stacked = as_list(labels, "labels"), []
    if len(lists) != len(lengths):
        raise DataError(f"There are {len(lengths):,} sequences but {len(lists):,} lists of labels.")
    for number, (own, length) in enumerate(zip(lists, lengths, strict=True)):
        if not isinstance(own, Collection) or getattr(own, "ndim", 1) != 1:
            raise DataError(f"The labels of sequence {number} must be a flat list, with one label for each position.")
        if len(own) != length:
            raise DataError(f"Sequence {number} has {length} positions but {len(own)} labels.")
        stacked += list(own)
    column = pd.Series(stacked, dtype=object, name="labels")
    if column.isna().any():
        number = np.searchsorted(np.cumsum(lengths), column.isna().argmax(), side="right")
        raise DataError(f"Sequence {number} has a missing label. Every position needs one.")
    return column


def _numbers(sequence: Any, names: list[Name] | None, number: int) -> np.ndarray:
    if names is not None and isinstance(sequence, pd.DataFrame):
        if odd := sorted(set(names) ^ set(sequence.columns), key=str):
            raise DataError(
                f"Sequence {number} differs from the first training sequence in the columns {listing(odd)}."
            )
        sequence = sequence[names]
    try:
        array = np.asarray(sequence, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"Sequence {number} is not a table of numbers: {error}") from error
    if array.ndim != 2 and array.shape != (0,):
        raise DataError(
            f"Sequence {number} has the shape {array.shape}, but must be positions x features. "
            "Give a list of such arrays, even for one sequence or one feature."
        )
    return array
