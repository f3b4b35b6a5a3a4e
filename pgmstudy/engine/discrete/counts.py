"""Contingency tables of integer codes."""

import math

import numpy as np

from pgmstudy.engine.discrete.factor_graph import Scope


def count(codes: np.ndarray, cards: np.ndarray, scope: Scope, weights: np.ndarray | None = None) -> np.ndarray:
    """The table of counts with one axis per variable of `scope`, over the rows that observe all of them."""
    shape = tuple(int(cards[variable]) for variable in scope)
    cells = np.zeros(len(codes), dtype=np.int64)
    seen = np.ones(len(codes), dtype=np.bool_)
    for variable, n_states in zip(scope, shape, strict=True):
        column = np.ascontiguousarray(codes[:, variable])
        cells *= n_states
        cells += column
        seen &= column >= 0
    if not seen.all():
        cells, weights = cells[seen], None if weights is None else weights[seen]
    return np.bincount(cells, weights, math.prod(shape)).astype(np.float64).reshape(shape)


def distinct_rows(codes: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The different rows, in an order that does not depend on the given one, and the cases that each holds."""
    codes = np.ascontiguousarray(codes)
    as_bytes = codes.view(np.dtype((np.void, codes.itemsize * codes.shape[1]))).ravel()
    if weights is not None:
        _, first, kinds = np.unique(as_bytes, return_index=True, return_inverse=True)
        return codes[first], np.bincount(kinds, weights).astype(np.float64)
    _, first, repeats = np.unique(as_bytes, return_index=True, return_counts=True)
    return codes[first], repeats.astype(np.float64)


def normalise(table: np.ndarray) -> np.ndarray:
    """Make the last axis sum to one. Where it holds nothing, it becomes uniform."""
    totals = table.sum(axis=-1, keepdims=True)
    return np.divide(table, totals, out=np.full(table.shape, 1 / table.shape[-1]), where=totals > 0)
