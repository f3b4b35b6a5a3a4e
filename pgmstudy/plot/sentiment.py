"""A sentiment index over time, and its correlation with another series at each lag."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import DAILY, AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pgmstudy.plot.style import BLUE, GREY, INK, ORANGE, axes, literal


def plot_sentiment_index(index: pd.DataFrame, ax: Axes | None = None, *, labelled: pd.Series | None = None) -> Axes:
    """An index over time, with its interval. If it is corrected, the uncorrected share is drawn too, dashed.

    Where the interval rests on checked texts, the legend says whether it allows for drift.

    Args:
        index: The result of `sentiment_index`.
        ax: The axes to draw on. None makes a new figure.
        labelled: A known share by period, drawn as dots under that series' name. None draws no dots.

    Returns:
        The axes.
    """
    ax = axes(ax, (7.2, 4.0))
    periods, corrected = index.index.tz_localize(None), not index["raw"].equals(index["share"])
    caveat = ", allowing for past drift" if "drift" in index else ", not allowing for drift" if corrected else ""
    ax.plot(periods, index["share"], color=BLUE, label="Corrected index" if corrected else "Index")
    ax.fill_between(periods, index["low"], index["high"], color=BLUE, alpha=0.18, lw=0, label=f"Interval{caveat}")
    if corrected:
        ax.plot(periods, index["raw"], color=ORANGE, linestyle="--", label="Uncorrected")
    if labelled is not None:
        name = literal(labelled.name or "Labelled")
        ax.plot(labelled.index.tz_localize(None), labelled, "o", color=INK, markersize=3.5, label=name)
    locator = AutoDateLocator(minticks=4, maxticks=10)
    locator.intervald[DAILY] = [1, 7, 14]  # other steps put the 29th or 31st on top of the next month
    ax.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="Start of period", ylabel="Share of texts")
    ax.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    return ax


def plot_lagged_correlation(correlations: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The correlation at each lag, with its interval.

    Args:
        correlations: The result of `lagged_correlation`. A lag without a correlation is left out.
        ax: The axes to draw on. None makes a new figure.

    Returns:
        The axes.
    """
    ax = axes(ax, (6.4, 3.4))
    known = correlations.dropna()
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.vlines(known.index, known["low"], known["high"], color=BLUE, alpha=0.5)
    ax.plot(known.index, known["correlation"], "o", color=BLUE)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Periods by which the index leads the reference", ylabel="Correlation", ylim=(-1.05, 1.05))
    return ax
