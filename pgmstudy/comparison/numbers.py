"""What probabilities of bins say about the numbers themselves, so that binned and unbinned learners compare."""

import numpy as np
import pandas as pd

from pgmstudy.comparison.rows import Rows
from pgmstudy.errors import DataError
from pgmstudy.tables.coding import Name
from pgmstudy.tables.spreads import learn_spread

LEVEL = 0.95


def numbers_from_bins(logs: pd.DataFrame, rows: Rows, target: Name) -> pd.DataFrame:
    """The mean, and the ends of an interval, if the numbers in each bin are spread as the training rows' are."""
    states, spread = rows.bins[target], learn_spread(rows.training_values(target), binned=True)
    if spread is None:
        raise DataError(f"The training rows of a fold have no value of {str(target)!r}.")
    shares, each = np.exp(logs[list(states)].to_numpy()), np.arange(len(logs))
    found, through = {"mean": shares @ spread.bin_means(states)}, np.cumsum(np.pad(shares, ((0, 0), (1, 0))), axis=1)
    for end, level in (("lower", (1 - LEVEL) / 2), ("upper", (1 + LEVEL) / 2)):
        at = (through[:, 1:-1] < level).sum(axis=1)
        found[end] = spread.in_bins(states, at, (level - through[each, at]) / shares[each, at])
    return pd.DataFrame(found, logs.index)
