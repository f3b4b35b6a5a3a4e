"""Columns of codes as the terms of a regression."""

import numpy as np


def strata_of(codes: np.ndarray) -> np.ndarray:
    """For rows x variables of codes, each row's number among the combinations that occur."""
    strata = np.zeros(len(codes), np.int64)
    for column in codes.T.astype(np.int64):
        strata = np.unique(strata * (column.max(initial=0) + 1) + column, return_inverse=True)[1]
    return strata


def indicators(codes: np.ndarray) -> np.ndarray:
    """Rows x the codes that occur."""
    return (codes[:, None] == np.unique(codes)).astype(np.float64)
