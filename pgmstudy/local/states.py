"""Arrays that have an axis for a variable's states."""

from collections.abc import Sequence

import numpy as np

from pgmstudy.local.protocol import Columns
from pgmstudy.tables.states import Name


def positions(names: Sequence[Name], columns: Columns) -> tuple[np.ndarray, ...]:
    """An index into an array with an axis for each of these variables."""
    return tuple(np.asarray(columns[name]).astype(np.intp) for name in names)


def pick(table: np.ndarray, states: np.ndarray) -> np.ndarray:
    """One entry of the last axis, with the other axes broadcast against `states`."""
    if table.shape[-1] == 2:  # several times as fast
        return np.where(states == 0, table[..., 0], table[..., 1])
    shape = np.broadcast_shapes(table.shape[:-1], np.shape(states))
    places = np.broadcast_to(np.asarray(states).astype(np.intp), shape)[..., None]
    return np.take_along_axis(np.broadcast_to(table, (*shape, table.shape[-1])), places, axis=-1)[..., 0]


def draw_states(probabilities: np.ndarray, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    cumulative = probabilities.cumsum(axis=-1)
    uniform = rng.random((*shape, 1)) * cumulative[..., -1:]
    return (uniform >= cumulative[..., :-1]).sum(axis=-1).astype(np.float64)
