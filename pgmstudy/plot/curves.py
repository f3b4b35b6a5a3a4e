"""Several series against one quantity, such as a loss against the number of rows."""

import pandas as pd
from matplotlib.axes import Axes

from pgmstudy.comparison.names import label
from pgmstudy.plot.style import axes, learner_style, literal, series_style


def plot_curves(
    runs: pd.DataFrame, x: str, y: str, by: str, ax: Axes | None = None, *, log_x: bool = False, log_y: bool = False
) -> Axes:
    """A line of column `y` against `x` for each value of `by`, with a band of twice any `stderr` column.

    If `by` is "learner", the lines have the names and colours that learners have in every other figure.
    """
    ax = axes(ax)
    for position, (name, own) in enumerate(runs.groupby(by, sort=False)):
        style = learner_style(name, position) if by == "learner" else series_style(position)
        ax.plot(own[x], own[y], label=literal(label(str(name)) if by == "learner" else name), linewidth=1.4, **style)
        if "stderr" in own:
            reach = 2 * own["stderr"]
            ax.fill_between(own[x], own[y] - reach, own[y] + reach, color=style["color"], alpha=0.15, linewidth=0)
    ax.set(xlabel=literal(x, 60), ylabel=literal(y, 60))
    ax.set(xscale="log" if log_x else "linear", yscale="log" if log_y else "linear")
    ax.legend(frameon=False, fontsize="small", ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    return ax
