"""Calibration curves."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes

from pgmstudy.comparison.names import label
from pgmstudy.plot.style import GREY, axes, learner_style, literal, series_style


def plot_calibration(curves: pd.DataFrame | Mapping[str, pd.DataFrame], ax: Axes | None = None) -> Axes:
    """Draw predicted probabilities against how often the event happened. A calibrated model lies on the diagonal.

    Args:
        curves: A table of `calibration_table` or `calibration_curve`, or several by the names for the legend. A
            learner's rows of `Comparison.calibration` get the name and colour that it has in the report.
        ax: The axes to draw on. None makes a new figure.

    Returns:
        The axes, with a point and its 95% interval for each range of probability.
    """
    named = {"": curves} if isinstance(curves, pd.DataFrame) else curves
    ax = axes(ax, (4.8, 4.4))
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    for position, (name, curve) in enumerate(named.items()):
        is_learner = name != "" and "learner" in curve
        style = learner_style(name, position) if is_learner else series_style(position)
        shown = literal(label(name) if is_learner else name)
        ax.plot(curve["predicted"], curve["observed"], label=shown, linewidth=1.2, **style)
        ax.vlines(curve["predicted"], curve["lower"], curve["upper"], colors=[style["color"]], alpha=0.35)
    events = [event for curve in named.values() for event in curve["event"][:1]]
    ax.set_xlabel(f"Predicted probability of {literal(events[0], 24)}" if events else "Predicted probability")
    ax.set_ylabel("Observed share")
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    if not isinstance(curves, pd.DataFrame):
        ax.legend(frameon=False, fontsize="small", ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax
