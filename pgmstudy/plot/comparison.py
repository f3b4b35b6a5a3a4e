"""Interval plots and learning curves."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullFormatter

from pgmstudy.comparison.metrics import AHEAD, BEST, METRICS, UNDECIDED, WORSE
from pgmstudy.comparison.results import Results
from pgmstudy.errors import require_choice
from pgmstudy.plot.style import BLUE, GREEN, GREY, INK, VERMILION, axes, literal, series_style

_VERDICT_STYLES: dict[str, dict[str, Any]] = {
    BEST: {"marker": "D", "color": BLUE},
    UNDECIDED: {"marker": "o", "color": BLUE, "markerfacecolor": "white"},
    WORSE: {"marker": "s", "color": VERMILION},
    AHEAD: {"marker": "^", "color": GREEN},
}
_PLAIN = FuncFormatter(lambda value, _: f"{value:,.10g}".replace("-", "−"))


def plot_scores(scores: Results | pd.DataFrame, metric: str | None = None, ax: Axes | None = None) -> Axes:
    """Each learner's difference from the best in one metric, with its score on the right.

    For a comparison, a bar is the margin that decided the verdict, so it crosses zero when the learners cannot be told
    apart. For a bare table of scores it is two standard errors.
    """
    if isinstance(scores, Results):
        table, bars = scores.scores.assign(margin=scores.margins), "bars: margin of the verdict"
    else:
        table, bars = scores.assign(margin=2 * scores["delta_stderr"]), "bars: two standard errors"
    metric = _chosen(table, metric)
    table = table[table["metric"] == metric]
    ax = axes(ax, (7.0, 1.45 + 0.3 * len(table)))
    ax.axvline(0, color=GREY, linewidth=0.8, linestyle=":")
    reach = _reach(table)
    for place, row in enumerate(table.itertuples()):
        style = _VERDICT_STYLES[row.verdict]
        if abs(row.delta) <= reach:
            ax.hlines(place, row.delta - row.margin, row.delta + row.margin, color=style["color"], linewidth=1.4)
            ax.plot(row.delta, place, linestyle="", markersize=6, **style)
        else:
            _mark_off_scale(ax, place, row.delta)
    ax.set_yticks(range(len(table)), [literal(name, 28) for name in table["learner"]])
    ax.set_ylim(len(table) - 0.5, -0.5)
    values = ax.secondary_yaxis("right")
    values.set_yticks(range(len(table)), [_short(value) for value in table["value"]])
    values.tick_params(length=0)
    values.spines["right"].set_visible(False)
    ax.set_xlabel(f"Difference from the best ({bars})")
    better = "higher" if METRICS[metric].higher_is_better else "lower"
    ax.set_title(f"{_label(metric)}, {better} is better", fontsize="medium", pad=22)
    present = [verdict for verdict in _VERDICT_STYLES if verdict in table["verdict"].values]
    handles = [Line2D([], [], linestyle="", label=verdict, **_VERDICT_STYLES[verdict]) for verdict in present]
    ax.legend(
        handles=handles,
        ncols=4,
        frameon=False,
        fontsize="small",
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        borderaxespad=0,
    )
    return ax


def plot_learning_curve(curves: pd.DataFrame, metric: str | None = None, ax: Axes | None = None) -> Axes:
    """One metric against the number of training rows: held out as a line with its band, on the training rows dashed."""
    metric = _chosen(curves, metric)
    ax = axes(ax, (7.4, 4.0))
    for position, name in enumerate(curves["learner"].unique()):
        style = series_style(position)
        own = curves[(curves["learner"] == name) & (curves["metric"] == metric)]
        for split, line in own.sort_values("rows").groupby("split"):
            if split == "training":
                ax.plot(line["rows"], line["value"], color=style["color"], linestyle="--", linewidth=0.9)
            else:
                ax.plot(line["rows"], line["value"], label=literal(name, 24), linewidth=1.5, **style)
    # The lines set the scale: with few folds, one band can be many times as wide as they are apart.
    limits = ax.get_ylim()
    for position, name in enumerate(curves["learner"].unique()):
        band = curves[(curves["learner"] == name) & (curves["metric"] == metric) & (curves["split"] != "training")]
        band = band.sort_values("rows")
        ax.fill_between(
            band["rows"], band["lower"], band["upper"], color=series_style(position)["color"], alpha=0.1, lw=0
        )
    ax.set(xscale="log", ylim=limits, xlabel="Training rows", ylabel=_label(metric))
    ax.set_xticks(curves["rows"].unique())
    ax.xaxis.set(major_formatter=_PLAIN, minor_formatter=NullFormatter())
    handles = ax.get_legend_handles_labels()[0]
    if "training" in curves.loc[curves["metric"] == metric, "split"].values:
        handles += [
            Line2D([], [], color=INK, label="held out"),
            Line2D([], [], color=INK, ls="--", lw=0.9, label="training"),
        ]
    ax.legend(handles=handles, frameon=False, fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def _chosen(table: pd.DataFrame, metric: str | None) -> str:
    available = list(table["metric"].unique())
    metric = available[0] if metric is None and available else metric
    require_choice("metric", metric, available)
    return str(metric)


def _reach(table: pd.DataFrame) -> float:
    """How far from the best the axis may go: a hopeless learner would squeeze the close ones into a point."""
    finite = table[np.isfinite(table["delta"])]
    ends, worse = finite["delta"].abs() + finite["margin"].fillna(0), finite["verdict"] == WORSE
    return 10 * float(np.nanmax([0, ends[~worse].max(), ends[worse].min()]))


def _mark_off_scale(ax: Axes, place: int, delta: float) -> None:
    edge, marker, shift = (0.015, "<", 7) if delta < 0 else (0.985, ">", -7)
    ax.plot(edge, place, marker=marker, color=VERMILION, transform=ax.get_yaxis_transform())
    ax.annotate(
        f"{_short(delta)}, off the scale",
        (edge, place),
        (shift, 0),
        xycoords=ax.get_yaxis_transform(),
        textcoords="offset points",
        ha="left" if delta < 0 else "right",
        va="center",
        fontsize="small",
        color=VERMILION,
    )


def _label(metric: str) -> str:
    label = METRICS[metric].label
    return label[0].upper() + label[1:]


def _short(value: float) -> str:
    return (f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}").replace("-", "−").replace("inf", "∞")
