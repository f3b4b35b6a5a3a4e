"""The forest plot."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pgmstudy.errors import DataError, listing
from pgmstudy.plot.style import BLUE, GREY, INK, axes, literal

_MOST_ROWS = 60


def plot_effects(table: pd.DataFrame, ax: Axes | None = None, *, by: str | None = None) -> Axes:
    """A forest plot of effects on one outcome, each with its interval and its unadjusted value.

    Args:
        table: Up to 60 rows from `effect`, or from a discovery's `drivers`, that share an outcome. Of several measures,
            the first is drawn; a ratio gets a logarithmic axis.
        ax: Where to draw; new axes by default.
        by: A column whose values head groups of rows. None groups by `role` if the table has it, as a discovery's does.

    Returns:
        The Axes.
    """
    by = "role" if by is None and "role" in table else by
    needed = ["cause", "contrast", "outcome", "lower", "upper", "least", "most", "unadjusted", *([by] if by else [])]
    if lacking := [name for name in needed if name not in table]:
        raise DataError(f"A forest plot is drawn from the table that effect returns. This lacks {listing(lacking)}.")
    if table["outcome"].nunique() != 1:
        raise DataError("A forest plot has one scale, so select the rows of one outcome.")
    measure = table["measure"].iloc[0] if "measure" in table else "difference"
    table = table[table["measure"] == measure] if "measure" in table else table
    if len(table) > _MOST_ROWS:
        raise DataError(f"A forest plot shows at most {_MOST_ROWS} rows, not {len(table):,}. Select fewer.")

    groups = list(table.groupby(by, sort=False, dropna=False)) if by else [(None, table)]
    labels, headings, places = list[str](), list[int](), list[int]()
    for heading, rows in groups:
        if by:
            headings.append(len(labels))
            labels.append(literal(heading))
        places += range(len(labels), len(labels) + len(rows))
        labels += [f"{literal(row.cause, 28)}: {literal(row.contrast, 34)}" for row in rows.itertuples()]
    ax = axes(ax, (7.4, 1.4 + 0.23 * len(labels)))
    _draw_rows(ax, pd.concat([rows for _, rows in groups]), np.array(places))
    ax.set_yticks(range(len(labels)), labels, fontsize=8)
    for place in headings:
        ax.get_yticklabels()[place].set_fontweight("bold")
        if place:
            ax.axhline(place - 0.5, color="#dddddd", linewidth=0.8)
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.axvline(float(measure != "difference"), color=GREY, linewidth=0.8, zorder=0)
    outcome, is_event = literal(table["outcome"].iloc[0], 50), " = " in str(table["outcome"].iloc[0])
    if measure == "difference":
        ax.set_xlabel(f"Difference in the {'probability of' if is_event else 'mean of'} {outcome}")
    else:
        ax.set(xscale="log", xlabel=f"{measure.capitalize()} of {outcome}")
    return ax


def _draw_rows(ax: Axes, rows: pd.DataFrame, places: np.ndarray) -> None:
    least, most = rows["least"].to_numpy(np.float64), rows["most"].to_numpy(np.float64)
    ranged, resampled = least < most, "fixed_lower" in rows
    name = "interval, graph learned again" if resampled else "interval, graph taken as known"
    ax.hlines(places, rows["lower"], rows["upper"], color=BLUE, linewidth=1)
    handles = [Line2D([], [], color=BLUE, linewidth=1, label=name)]
    if resampled:
        ax.hlines(places, rows["fixed_lower"], rows["fixed_upper"], color=BLUE, linewidth=4, alpha=0.35)
        handles.append(Line2D([], [], color=BLUE, linewidth=4, alpha=0.35, label="interval, graph taken as known"))
    marks = [
        ("effect", least[least == most], places[least == most], "o", BLUE, BLUE),
        ("range over equivalent graphs", [*least[ranged], *most[ranged]], [*places[ranged]] * 2, "D", BLUE, "white"),
        ("unadjusted", rows["unadjusted"], places, "|", INK, INK),
    ]
    for label, sizes, heights, marker, edge, face in marks:
        if len(sizes):
            size = 11 if marker == "|" else 4.5
            handles += ax.plot(sizes, heights, marker, color=edge, markerfacecolor=face, markersize=size, label=label)
    for place in places[np.isnan(least)]:
        ax.text(0.01, place, "no estimate", transform=ax.get_yaxis_transform(), va="center", fontsize=8, color=GREY)
    ax.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize=8)
