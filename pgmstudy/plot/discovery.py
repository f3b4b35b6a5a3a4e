"""Plots of what can be discovered, and of how far confidence in it can be trusted."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pgmstudy.errors import require_at_least, require_choice
from pgmstudy.evaluate.edge_verdicts import IDENTIFIABLE, TOO_WEAK, UNDIRECTABLE
from pgmstudy.plot.style import BLUE, GREEN, GREY, INK, VERMILION, axes, literal, series_style

_VERDICT_MARKS = {IDENTIFIABLE: (BLUE, "o"), UNDIRECTABLE: (GREEN, "s"), TOO_WEAK: (VERMILION, "^")}
_REJECTED = "apart, which the data reject"
_CALIBRATION_LABELS = {
    "adjacency": ("Stated confidence that the edge exists", "Share of those edges that exist"),
    "direction": ("Stated confidence in the direction", "Share of those directions that are right"),
}


def plot_identifiability(table: pd.DataFrame, ax: Axes | None = None, *, most_edges: int = 30) -> Axes:
    """Draw the rows that each edge needs against the rows at hand.

    Args:
        table: The result of `identifiability`, or the `verdicts` of a `Discovery`.
        ax: The axes to draw on. None makes a new figure.
        most_edges: How many edges to show at most. Those that need the most rows come first.

    Returns:
        The axes, with a mark for each edge, coloured by its verdict. One right of the dashed line is too weak to find.
    """
    require_at_least("most_edges", most_edges, 1)
    shown = table.sort_values("rows_needed", ascending=False, kind="stable").head(most_edges).reset_index(drop=True)
    ax = axes(ax, (7.0, 1.7 + 0.19 * len(shown)))
    needed, at_hand = shown["rows_needed"].to_numpy(np.float64), shown["n_rows"].clip(lower=1).to_numpy(np.float64)
    finite = np.append(needed[np.isfinite(needed)], at_hand if len(shown) else [1])
    never = finite.max() * 2
    for verdict, (colour, marker) in _VERDICT_MARKS.items():
        chosen = np.flatnonzero(shown["verdict"] == verdict)
        if len(chosen):
            ax.plot(np.minimum(needed[chosen], never), chosen, marker, color=colour, markersize=5, label=verdict)
    for row in np.flatnonzero(np.isinf(needed)):
        ax.annotate("never", (never, row), xytext=(6, 0), textcoords="offset points", va="center", fontsize=8)
    steps = np.repeat(np.arange(len(shown)), 2) + np.tile([-0.5, 0.5], len(shown))
    ax.plot(np.repeat(at_hand, 2), steps, color=INK, linestyle="--", linewidth=1, label="rows at hand")
    names = [
        f"{literal(row.source, 26)} {'—' if row.direction == 'reversible' else '→'} {literal(row.target, 26)}"
        for row in shown.itertuples()
    ]
    ax.set_yticks(range(len(shown)), names, fontsize=8)
    scope = f" (the {len(shown)} hardest of {len(table):,})" if len(shown) < len(table) else ""
    ax.set(xscale="log", xlim=(finite.min() / 1.6, never * 2), ylim=(max(len(shown), 1) - 0.4, -0.6))
    ax.set_xlabel(f"Rows needed to find the edge{scope}")
    ax.grid(axis="y", color="#eeeeee")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize=8)
    return ax


def plot_associations(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the strength of association of every pair of variables, grouped by what the graph says of the pair.

    Args:
        table: The result of `associations`, or the `pairs` of a `Discovery`.
        ax: The axes to draw on. None makes a new figure.

    Returns:
        The axes, with each pair at its Cramér's V among the direct, the indirect or the independent pairs. Pairs that
        the graph keeps apart against the evidence of the data form a fourth group.
    """
    ax = axes(ax, (6.4, 3.0))
    said = table["verdict"].mask(table["rejected"], _REJECTED) if "rejected" in table else table["verdict"]
    verdicts, labels = ["direct", "indirect", "independent", *[_REJECTED] * bool((said == _REJECTED).any())], []
    for place, verdict in enumerate(verdicts):
        pairs = table[said == verdict]
        heights = place + 0.6 * ((np.arange(len(pairs)) * 0.618034 + 0.5) % 1 - 0.5)  # spread evenly, not at random
        found, strength = pairs["associated"].to_numpy(np.bool_), pairs["cramers_v"].to_numpy()
        style: dict[str, Any] = {"linestyle": "", "markersize": 4, "alpha": 0.7, "rasterized": len(table) > 5000}
        ax.plot(strength[~found], heights[~found], marker="x", color=GREY, **style)
        ax.plot(strength[found], heights[found], marker="o", color=BLUE, markeredgewidth=0, **style)
        labels.append(f"{verdict}\n{found.sum():,} of {len(pairs):,} associated")
    ax.set_yticks(range(len(verdicts)), labels)
    ax.set(xlim=(-0.02, 1.02), ylim=(len(verdicts) - 0.5, -0.5), xlabel="Cramér's V of the pair", ylabel="In the graph")
    handles = [
        Line2D([], [], linestyle="", marker="o", color=BLUE, label="associated by the chi-square test"),
        Line2D([], [], linestyle="", marker="x", color=GREY, label="not associated"),
    ]
    ax.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize=8)
    return ax


def plot_confidence_calibration(
    tables: pd.DataFrame | Mapping[str, pd.DataFrame], ax: Axes | None = None, *, claim: str = "adjacency"
) -> Axes:
    """Draw the stated confidence in edges against the share of them that was right.

    Args:
        tables: A table of `confidence_calibration`, or several by the names for the legend.
        ax: The axes to draw on. None makes a new figure.
        claim: "adjacency" for the confidence that an edge exists, or "direction" for the confidence in its direction.

    Returns:
        The axes. A point above the diagonal is too modest, and one below it too sure. The bars are 95% intervals that
        take the edges as independent.
    """
    require_choice("claim", claim, _CALIBRATION_LABELS)
    ax = axes(ax, (4.4, 4.2))
    lowest = 0.5 if claim == "direction" else 0.0
    ax.plot([lowest, 1], [lowest, 1], color=GREY, linestyle="--", linewidth=1, label="perfect calibration")
    named = {"observed": tables} if isinstance(tables, pd.DataFrame) else tables
    for position, (name, table) in enumerate(named.items()):
        bins = table[table["claim"] == claim]
        if len(bins):
            errors = [bins["observed"] - bins["lower"], bins["upper"] - bins["observed"]]
            style: dict[str, Any] = {**series_style(position), "elinewidth": 0.8, "capsize": 2}
            ax.errorbar(bins["confidence"], bins["observed"], errors, label=literal(name), **style)
    xlabel, ylabel = _CALIBRATION_LABELS[claim]
    ax.set(xlim=(lowest - 0.02, 1.02), ylim=(-0.02, 1.02), xlabel=xlabel, ylabel=ylabel)
    ax.legend(loc="lower right" if claim == "direction" else "upper left", frameon=False, fontsize=8)
    return ax
