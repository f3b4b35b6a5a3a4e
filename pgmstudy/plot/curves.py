"""Several series against one quantity, such as a loss against the number of rows."""

import pandas as pd
from matplotlib.axes import Axes

from pgmstudy.comparison.names import label
from pgmstudy.plot.style import axes, learner_style, literal, series_style


def plot_curves(
    runs: pd.DataFrame,
    x: str,
    y: str,
    by: str | list[str],
    ax: Axes | None = None,
    *,
    log_x: bool = False,
    log_y: bool = False,
) -> Axes:
    """Draw one column of a table against another, with a line for each group of rows.

    Args:
        runs: A row for each point, in the order in which they are to be joined. If it has a column `stderr`, each line
            gets a band of two standard errors on either side. The named levels of its index count as columns.
        x: The column along the bottom. Its name labels the axis.
        y: The column up the side. Its name labels the axis.
        by: The column that names each row's line. If it is "learner", the lines have the names and colours that
            learners have in every other figure. Or a list of columns, each of which is a line, without a band; `y` is
            then only the label.
        ax: The axes to draw on. None makes a new figure.
        log_x: Whether the bottom axis is logarithmic.
        log_y: Whether the side axis is logarithmic.

    Returns:
        The axes, with the legend above them.

    Examples:
        >>> import pandas as pd
        >>> runs = pd.DataFrame({"model": ["tree", "tree", "full", "full"], "rows": [10, 1000] * 2})
        >>> ax = plot_curves(runs.assign(loss=[0.4, 0.2, 0.7, 0.1]), "rows", "loss", "model", log_x=True)
        >>> [line.get_label() for line in ax.lines]
        ['tree', 'full']
    """
    runs = runs.reset_index([level for level in runs.index.names if level is not None and level not in runs])
    if isinstance(by, list):
        runs = pd.concat([pd.DataFrame({x: runs[x], y: runs[column], "": column}) for column in by])
        by = ""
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
