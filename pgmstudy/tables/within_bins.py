"""From the probability of a bin to a density on the recorded numbers, so that any bins can be compared."""

from collections.abc import Sequence

import numpy as np

from pgmstudy.errors import ModelError, listing
from pgmstudy.tables.bins import upper_edges
from pgmstudy.tables.scales import Grid, Scale, log_normal_mass
from pgmstudy.tables.states import State


def log_within_bins(values: np.ndarray, states: Sequence[State], grid: Grid, scale: Scale) -> np.ndarray:
    """ln(P(cell) / P(bin) / step) for each number under the scale's distribution, and 0 for NaN.

    A cell belongs whole to the bin of its centre, so callers bin `grid.snapped(values)`. The exponential then
    integrates to one over each bin. A bin without a centre gets no number: a model forfeits what it puts there.
    """
    edges = upper_edges(states)
    if edges is None:
        raise ModelError(f"The states {listing(states)} are not bins that cover all numbers.")
    cuts = np.sort(edges)[:-1]
    below, above = grid.cells(cuts)
    bounds = np.concatenate([[-np.inf], scale(np.where(grid.snapped(cuts) <= cuts, above, below)), [np.inf]])
    log_bins = log_normal_mass(bounds[:-1], bounds[1:])[np.searchsorted(cuts, grid.snapped(values))]
    low, high = grid.cells(values)
    # Far enough out, floats no longer tell a cell's edges from its bin's.
    log_shares = np.minimum(log_normal_mass(scale(low), scale(high)) - log_bins, 0)
    return np.where(np.isnan(values), 0.0, log_shares - np.log(grid.step))
