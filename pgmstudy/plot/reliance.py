"""What a predictor relies on."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pgmstudy.plot.style import INK, axes, learner_colour, literal

_MOST_BARS = 15


def plot_reliance(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The largest losses in a comparison's `reliance`, with their standard errors."""
    shown = table[np.isfinite(table["loss"])].head(_MOST_BARS)
    ax = axes(ax, (7.0, 1.0 + 0.26 * len(shown)))
    colour = learner_colour(table["learner"].iloc[0])
    ax.barh(range(len(shown)), shown["loss"], 0.65, xerr=shown["stderr"], color=colour, ecolor=INK)
    ax.set_yticks(range(len(shown)), [literal(name, 28) for name in shown["column"]])
    ax.invert_yaxis()
    ax.set_xlabel("Fall in the log score when the column is shuffled (nats per row)")
    return ax
