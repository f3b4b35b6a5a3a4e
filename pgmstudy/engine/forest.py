"""The sum of decision trees that are held in flat arrays."""

import numpy as np

from pgmstudy.engine.compiled import kernel

_BLOCK = 256  # rows that go through one tree after another, while both are in the cache


@kernel
def sum_of_trees(
    features: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    value: np.ndarray,
    subset: np.ndarray,
    goes_right: np.ndarray,
) -> np.ndarray:
    """For rows x features. A child of ~k is the leaf with `value[k]`.

    A split sends a row right if its feature is above the `threshold` or, where the split has a `subset`, if that row of
    `goes_right` is true for its state.
    """
    totals = np.zeros(len(features))
    for start in range(0, len(features), _BLOCK):
        for root in roots:
            for row in range(start, min(start + _BLOCK, len(features))):
                node = root
                while node >= 0:
                    cell = features[row, feature[node]]
                    right = cell > threshold[node] if subset[node] < 0 else goes_right[subset[node], int(cell)]
                    node = children[node, 1 if right else 0]
                totals[row] += value[~node]
    return totals
