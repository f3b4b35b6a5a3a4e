"""A fitted trait's parameters with their intervals."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pgmstudy.errors import DataError
from pgmstudy.plot.style import BLUE, INK, VERMILION, axes, literal


def plot_trait_estimates(
    estimates: pd.DataFrame, truth: Mapping[str, float] | pd.Series | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw a fitted trait's parameters with their intervals. Those that the data cannot pin down are hollow.

    Args:
        estimates: `FittedTrait.estimates`, from a fit with intervals.
        truth: The true values by the parameters' names, where a simulation knows them. None draws none.
        ax: The axes to draw on. None makes a figure of the right size.

    Returns:
        The axes.
    """
    if not isinstance(estimates, pd.DataFrame) or not {"estimate", "lower", "upper", "pinned"} <= set(estimates):
        raise DataError("Give the .estimates of a trait that was fitted with intervals.")
    ax = axes(ax, (7.0, 1.1 + 0.24 * len(estimates)))
    rows, pinned = np.arange(len(estimates)), estimates["pinned"].to_numpy(dtype=bool)
    for these, colour, face, label in (
        (pinned, BLUE, BLUE, "estimate"),
        (~pinned, VERMILION, "white", "not pinned down"),
    ):
        if these.any():
            part = estimates[these]
            ax.hlines(rows[these], part["lower"], part["upper"], color=colour, linewidth=1.5)
            ax.plot(part["estimate"], rows[these], "o", color=colour, markerfacecolor=face, markersize=4.5, label=label)
    if truth is not None:
        ax.plot(pd.Series(truth).reindex(estimates.index), rows, "|", color=INK, markersize=11, label="truth")
    ax.set_yticks(rows, [literal(name, 60) for name in estimates.index], fontsize=8.5)
    ax.set(xlim=(-0.02, 1.02), ylim=(len(rows) - 0.4, -0.6), xlabel="Probability, with profile-likelihood interval")
    ax.grid(axis="x", color="#e4e4e4")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize=8.5, borderpad=0)
    return ax
