"""Real rows beside simulated ones."""

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import PercentFormatter

from pgmstudy.errors import PgmStudyError
from pgmstudy.evaluate.fit.result import FitCheck
from pgmstudy.plot.fonts import LayoutWithFonts
from pgmstudy.plot.style import BLUE, ORANGE, axes, literal

_SOURCES = {"real": BLUE, "simulated": ORANGE}
_MOST_PANELS = 4


def plot_fit(check: FitCheck) -> Figure:
    """Draw the columns and pairs that a model fits worst, real beside simulated.

    Args:
        check: The result of `check_fit`, or the `fit_check` of a `Comparison`.

    Returns:
        A figure of up to four of those that differ, the worst first, or else of the two that come nearest. A column has
        a pair of bars for each state or range, and a pair has two maps of its shares, in percent.
    """
    if check.shares.empty:
        raise PgmStudyError("There were too few rows to check the fit, so there is nothing to draw.")
    tables = dict(list(check.shares.groupby(["first", "second"], sort=False)))
    misfits = [own for own in check.misfits.itertuples() if (own.first, own.second) in tables]
    shown = [own for own in misfits if own.differs][:_MOST_PANELS] or misfits[:2]
    n_across = min(len(shown), 2)
    n_down = (len(shown) + 1) // 2
    figure = pyplot.figure(figsize=(4.9 * n_across, 3.1 * n_down), layout=LayoutWithFonts())
    panels = figure.subfigures(n_down, n_across, squeeze=False, wspace=0.04, hspace=0.04)
    for panel, own in zip(panels.flat, shown, strict=False):
        title = " with ".join(literal(name, 22) for name in (own.first, own.second) if name)
        panel.suptitle(title + ("" if own.differs else " (within chance)"), fontsize=10, fontweight="bold")
        if own.second:
            _maps(panel, tables[own.first, own.second])
        else:
            _bars(axes(panel.subplots()), tables[own.first, own.second])
    return figure


def _bars(ax: Axes, table: pd.DataFrame) -> None:
    places = np.arange(len(table))
    for shift, (source, colour) in zip((-0.2, 0.2), _SOURCES.items(), strict=True):
        ax.barh(places + shift, table[source], 0.4, color=colour, label=source)
    ax.set_yticks(places, [literal(value, 28) for value in table["first_value"]])
    ax.invert_yaxis()
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    ax.set_xlabel("Share of rows", fontsize=8)
    ax.tick_params(labelsize=7)
    ax.legend(frameon=False, fontsize=8, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 0.97))


def _maps(panel: SubFigure, table: pd.DataFrame) -> None:
    n_across = table["second_value"].nunique()
    darkest = table[list(_SOURCES)].max(axis=None)
    maps = panel.subplots(1, 2, sharey=True)
    for ax, source in zip(maps, _SOURCES, strict=True):
        shares = table[source].to_numpy().reshape(-1, n_across)
        ax.pcolormesh(shares, cmap="Blues", vmin=0, vmax=darkest)
        for (down, across), share in np.ndenumerate(shares):
            colour = "white" if share > 0.6 * darkest else "black"
            text = f"{100 * share:.0f}" if share else ""
            ax.text(across + 0.5, down + 0.5, text, color=colour, fontsize=7, ha="center", va="center")
        labels = [literal(value, 24) for value in table["second_value"][:n_across]]
        ax.set_xticks(np.arange(n_across) + 0.5, labels, rotation=45, ha="right", rotation_mode="anchor")
        ax.set_title(f"{source}, %", fontsize=8)
        ax.set_xlabel(literal(table["second"].iloc[0], 22), fontsize=8)
        ax.tick_params(labelsize=7, length=0)
    labels = [literal(value, 24) for value in table["first_value"][::n_across]]
    maps[0].set_yticks(np.arange(len(labels)) + 0.5, labels)
    maps[0].set_ylabel(literal(table["first"].iloc[0], 22), fontsize=8)
