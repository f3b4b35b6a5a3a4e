"""A variable's distribution, drawn inside its node. Lengths are in inches, and y grows downwards."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.text import Text

from pgmstudy.errors import PgmStudyError, listing
from pgmstudy.infer.mixed.summaries import STATISTICS
from pgmstudy.limits import require_within
from pgmstudy.networks.patterns import MixedGraph
from pgmstudy.plot import drawing
from pgmstudy.plot.style import BLUE, GREEN, GREY, INK, ORANGE, VERMILION, literal

MOST_STATES = 8

_ROW, _TRACK, _PAD, _SHARE = 0.145, 0.42, 0.05, 0.42
_TEXT: dict[str, Any] = {"va": "center", "size": 8, "color": INK, "in_layout": False, "zorder": 4}
_ROLES = {
    None: (BLUE, ""),
    "evidence": (ORANGE, "observed"),
    "do": (VERMILION, "set"),
    "likelihoods": (GREEN, "uncertain"),
}


@dataclass(frozen=True)
class Bars:
    """Rows of a label, a share if there is a bar, and a figure."""

    rows: Sequence[tuple[str, float | None, str]]
    colour: str

    @property
    def size(self) -> tuple[float, float]:
        widths = (
            _width(label) + (_width(figure) - _PAD if share is None else _TRACK + _SHARE)
            for label, share, figure in self.rows
        )
        return max(widths) + _PAD, len(self.rows) * _ROW + _PAD / 2

    def draw(self, ax: Axes, left: float, right: float, top: float) -> list[Text]:
        start, texts, boxes = right - _PAD - _SHARE - _TRACK, [], []
        for (label, share, figure), y in zip(self.rows, top + _ROW * (np.arange(len(self.rows)) + 0.5), strict=True):
            texts.append(ax.text(left + _PAD, y, literal(label), **_TEXT))
            texts.append(ax.text(right - _PAD, y, figure, ha="right", **_TEXT))
            for end in () if share is None else (start + _TRACK, start + _TRACK * share):
                boxes.append([(start, y - 0.04), (end, y - 0.04), (end, y + 0.04), (start, y + 0.04)])
        ax.add_collection(
            PolyCollection(boxes, facecolors=["#dddddd", self.colour], linewidths=0, zorder=3.5, gid="bars")
        )
        return texts


def draw_with_bars(
    frame: MixedGraph,
    edges: Sequence[drawing.StyledEdge],
    marginals: pd.Series,
    ax: Axes | None,
    highlight: Sequence[int],
) -> Axes:
    """As `draw_graph`, with each node's distribution below its name."""
    require_within("A graph with bars", len(frame.names), drawing.MOST_LABELS, "nodes", "Draw a part of it.")
    require_within("A graph with bars", len(edges), drawing.MOST_ROUTED_EDGES, "edges", "Draw a part of it.")
    ax = drawing.draw_graph(frame, edges, ax, labels=True, highlight=highlight, panels=_bars_of(marginals, frame.names))
    if not marginals.attrs.get("exact", True):
        remark = f"Approximate, by {marginals.attrs['method']}"
        ax.text(1, 0, remark, transform=ax.transAxes, ha="right", va="bottom", color=GREY, size=8)
    return ax


def _bars_of(marginals: pd.Series, names: Sequence[Hashable]) -> list[Bars]:
    if not isinstance(marginals, pd.Series) or list(marginals.index.names) != ["variable", "state"]:
        raise PgmStudyError("marginals takes the result of pgmstudy.infer.marginals(model, evidence).")
    by_name: dict[str, dict[Hashable, float]] = {}
    for (name, state), value in marginals.items():
        by_name.setdefault(str(name), {})[state] = value
    if lacking := [name for name in names if str(name) not in by_name]:
        raise PgmStudyError(f"The marginals have nothing for {listing(lacking)}. Are they of another model?")
    roles = {str(name): role for name, role in marginals.attrs.get("given", {}).items()}
    return [_bars(by_name[str(name)], *_ROLES[roles.get(str(name))]) for name in names]


def _bars(values: dict[Hashable, float], colour: str, role: str) -> Bars:
    if tuple(values) == STATISTICS:
        mean, _, low, high = (
            f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.3g}" for value in values.values()
        )
        return Bars([(role, None, mean)] if role else [("mean", None, mean), ("95%", None, f"{low} to {high}")], colour)
    shown = [(literal(state, 18).replace(r"\$", "$"), share) for state, share in values.items()]
    if len(shown) > MOST_STATES:
        order = np.argsort([-share for _, share in shown], kind="stable")
        kept, rest = np.sort(order[: MOST_STATES - 1]), order[MOST_STATES - 1 :]
        shown = [*(shown[at] for at in kept), (f"{len(rest)} others", sum(shown[at][1] for at in rest))]
    rows: list[tuple[str, float | None, str]] = [(label, share, _percent(share)) for label, share in shown]
    return Bars([*rows, ("", None, role)] if role else rows, colour)


def _width(text: str) -> float:
    return drawing.label_size(text)[0]


def _percent(share: float) -> str:
    """0% and 100% are kept for what is certain."""
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 - 1e-12 else f"{share:.0%}"
