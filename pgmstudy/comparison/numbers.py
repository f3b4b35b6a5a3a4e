"""What probabilities of bins say about the numbers themselves, so that binned and unbinned learners compare."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from pgmstudy.comparison.rows import Rows
from pgmstudy.tables.bins import bin_positions, upper_edges
from pgmstudy.tables.coding import Name

LEVEL = 0.95


def numbers_from_bins(logs: pd.DataFrame, rows: Rows, target: Name) -> pd.DataFrame:
    """The mean, and the ends of an interval, if the numbers in each bin are spread as the training rows' are."""
    shares, edges = np.exp(logs[list(rows.bins[target])].to_numpy()), upper_edges(rows.bins[target])
    assert edges is not None
    known = rows.training_values(target)
    means = pd.Series(known).groupby(bin_positions(known, edges)).mean().reindex(range(len(edges)))
    scale, through = rows.recording(target)[1], np.cumsum(np.pad(shares, ((0, 0), (1, 0))), axis=1)
    bounds, each = np.concatenate([[0], ndtr(scale(edges[:-1])), [1]]), np.arange(len(shares))
    found = {"mean": shares @ means.fillna(pd.Series(np.clip(known.mean(), [-np.inf, *edges[:-1]], edges))).to_numpy()}
    for end, level in (("lower", (1 - LEVEL) / 2), ("upper", (1 + LEVEL) / 2)):
        at = (through[:, 1:-1] < level).sum(axis=1)
        part = (level - through[each, at]) / shares[each, at]
        found[end] = scale.inverse(ndtri(bounds[at] + part * np.diff(bounds)[at]))
    return pd.DataFrame(found, logs.index)
