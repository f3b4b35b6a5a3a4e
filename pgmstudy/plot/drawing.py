"""Drawing labelled nodes and styled edges. One data unit is an inch of the figure at its natural size."""

import re
import textwrap
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection, PolyCollection
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from pgmstudy.limits import require_within
from pgmstudy.networks.patterns import MixedGraph
from pgmstudy.plot.fonts import families_for
from pgmstudy.plot.layout import dot_positions, label_positions, tiered_positions
from pgmstudy.plot.routes import MARGIN, route_edges
from pgmstudy.plot.style import GREY, INK, YELLOW, axes, literal

MOST_LABELS = 120  # past this many nodes they are dots, unless labels are asked for
MOST_NODES = 2_000
MOST_ROUTED_EDGES = 2_000

_POINTS = 8.0
_LEGEND_HEIGHT = 0.25


@dataclass(frozen=True)
class Stroke:
    """How an edge looks. One with a `label` is explained in the legend, and its `text` stands on it."""

    colour: str = INK
    width: float = 0.9
    dashes: Any = "solid"
    label: str = ""
    text: str = ""


StyledEdge = tuple[int, int, bool, Stroke]
"""The positions of an edge's source and target, whether it has an arrowhead, and its stroke."""


class Panel(Protocol):
    """What a node shows below its name."""

    @property
    def size(self) -> tuple[float, float]: ...

    def draw(self, ax: Axes, left: float, right: float, top: float) -> list[Text]: ...


def draw_graph(
    frame: MixedGraph,
    edges: Sequence[StyledEdge],
    ax: Axes | None,
    *,
    labels: bool | None,
    legend: Sequence[Stroke] = (),
    highlight: Sequence[int] = (),
    panels: Sequence[Panel] = (),
    tiers: Sequence[Sequence[int]] = (),
) -> Axes:
    """Draw `edges` among nodes whose places depend only on `frame`, any `panels`, and any `tiers` from the top down."""
    n = len(frame.names)
    require_within("The graph to draw", n, MOST_NODES, "nodes", "Draw a part of it.")
    ends = np.array([edge[:2] for edge in edges], dtype=np.int64).reshape(-1, 2)
    labelled = n <= MOST_LABELS and len(edges) <= MOST_ROUTED_EDGES if labels is None else labels
    texts = [_wrapped(name) for name in frame.names] if labelled else []
    bodies = np.array([panel.size for panel in panels]) if panels else np.zeros((n, 2))
    if not n:
        centres, sizes, paths = np.zeros((1, 2)), np.zeros((1, 2)), []
    elif labelled:
        heads = np.array([label_size(text) for text in texts])
        sizes = np.column_stack([np.maximum(heads, bodies)[:, 0], (heads + bodies)[:, 1]])
        if tiers:
            centres = tiered_positions(frame.adjacency, sizes.max(axis=0), tiers)
        else:
            centres = _positions(frame.adjacency.tobytes(), n, tuple(sizes.max(axis=0)))
        paths = route_edges(centres, sizes, ends)
    else:
        centres, sizes = _positions(frame.adjacency.tobytes(), n, None), np.full((n, 2), 0.06)
        paths = [_between_dots(*centres[pair]) for pair in ends]

    low, high = (centres - sizes / 2).min(axis=0) - MARGIN, (centres + sizes / 2).max(axis=0) + MARGIN
    ax = _canvas(ax, low, high, len(legend))
    scaler = _Scaler(ax)
    ax.add_artist(scaler)
    for stroke in dict.fromkeys(edge[3] for edge in edges):
        chosen = [(path, edge[2]) for path, edge in zip(paths, edges, strict=True) if edge[3] == stroke]
        scaler.lines.append(_draw_edges(ax, chosen, stroke, 1 if labelled else 0.55))
    if labelled:
        scaler.marks += _edge_texts(ax, paths, [edge[3] for edge in edges])
    boxes = [
        FancyBboxPatch(corner, width, height, f"round,pad=0,rounding_size={min(0.05, height / 2)}")
        for corner, (width, height) in zip((centres - sizes / 2)[:n], sizes[:n], strict=True)
    ]
    fills = [YELLOW if node in highlight else "#f4f4f4" if labelled else INK for node in range(n)]
    ax.add_collection(PatchCollection(boxes, facecolors=fills, edgecolors="#555555", linewidths=0.6, zorder=3))
    for text, (x, y), (_, below) in zip(texts, centres, bodies, strict=False):
        shown = "\n".join(literal(line) for line in text.split("\n"))
        style: dict[str, Any] = {"ha": "center", "va": "center", "linespacing": 1.1, "in_layout": False, "zorder": 4}
        scaler.texts.append(ax.text(x, y - below / 2, shown, size=_POINTS, color=INK, **style))
    for panel, (left, _), (right, bottom) in zip(panels, centres - sizes / 2, centres + sizes / 2, strict=False):
        scaler.texts += panel.draw(ax, left, right, bottom - panel.size[1])
    if labels is None and not labelled:
        ax.text(
            1, 1, f"{n:,} variables; names left out", transform=ax.transAxes, ha="right", va="top", color=GREY, size=8
        )
    if legend:
        _add_legend(ax, legend)
    return ax


@lru_cache(maxsize=8)
def _positions(adjacency: bytes, n: int, size: tuple[float, float] | None) -> np.ndarray:
    # Cached, since a comparison draws every learner on the same truth.
    matrix = np.frombuffer(adjacency, dtype=np.bool_).reshape(n, n)
    return dot_positions(matrix, 7.0) if size is None else label_positions(matrix, np.array(size))


def _wrapped(name: Hashable) -> str:
    """A name in short lines, broken at spaces or else after underscores and before capitals."""
    lines = [""]
    for word in literal(name, 44).replace(r"\$", "$").split(" "):
        parts = re.split(r"(?<=[_./-])(?<!\[t-)|(?<=[a-z])(?=[A-Z])|(?=\[t-)", word) if len(word) > 14 else [word]
        for index, piece in enumerate(piece for part in parts for piece in textwrap.wrap(part, 22)):
            longer = f"{lines[-1]}{' ' * (index == 0)}{piece}".strip()
            lines[-1:] = [longer] if len(longer) <= 15 or not lines[-1] else [lines[-1], piece]
    return "\n".join(lines)


def label_size(text: str) -> tuple[float, float]:
    font, lines = FontProperties(size=_POINTS), text.split("\n")
    font.set_family([*font.get_family(), *families_for(text)])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        widest = max(text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] for line in lines)
    return max(widest * 1.04 / 72 + 0.11, 0.26), len(lines) * _POINTS * 1.15 / 72 + 0.09


def _between_dots(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    inset = (end - start) * min(0.04 / max(float(np.linalg.norm(end - start)), 1e-9), 0.4)
    return np.linspace(start + inset, end - inset, 2)


def _canvas(ax: Axes | None, low: np.ndarray, high: np.ndarray, n_legend: int) -> Axes:
    natural = np.maximum(high - low, [4.0 if n_legend else 2.4, 1.0])
    legend_rows = np.ceil(n_legend / _legend_columns(natural[0]))
    ax = axes(ax, (natural[0] + 0.1, natural[1] + 0.35 + legend_rows * _LEGEND_HEIGHT))
    # A small graph in large axes is magnified only a little.
    reach = np.maximum(high - low, _inches(ax) / 1.3) / 2
    middle = (low + high) / 2
    ax.set(xlim=(middle[0] - reach[0], middle[0] + reach[0]), ylim=(middle[1] + reach[1], middle[1] - reach[1]))
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax


def _inches(ax: Axes) -> np.ndarray:
    return np.asarray(ax.bbox.size) / ax.figure.dpi


def _legend_columns(width: float) -> int:
    return max(2, int(width / 1.35))


def _add_legend(ax: Axes, strokes: Sequence[Stroke]) -> None:
    handles = [Line2D([], [], color=s.colour, lw=s.width, ls=s.dashes, label=s.label) for s in strokes]
    columns = _legend_columns(_inches(ax)[0] * 1.1)
    ax.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=columns, frameon=False, fontsize=8)


def _edge_texts(ax: Axes, paths: Sequence[np.ndarray], strokes: Sequence[Stroke]) -> list[Text]:
    """Each near the middle of its edge, where it is furthest from the other edges."""
    if not any(stroke.text for stroke in strokes):
        return []
    shares = np.linspace(0, 1, 21)
    points = []
    for path in paths:
        along = np.append(0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())
        points.append(np.column_stack([np.interp(shares * along[-1], along, axis) for axis in path.T]))
    texts = []
    for place, stroke in enumerate(strokes):
        others = np.vstack([np.full((1, 2), np.inf), *points[:place], *points[place + 1 :]])
        room = np.linalg.norm(points[place][:, None] - others, axis=2).min(axis=1).clip(max=0.2)
        x, y = points[place][(room - (shares - 0.45) ** 2).argmax()]
        box = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}
        texts.append(
            ax.text(x, y, stroke.text, ha="center", va="center", color=stroke.colour, bbox=box, in_layout=False)
        )
    return texts


def _draw_edges(
    ax: Axes, edges: Sequence[tuple[np.ndarray, bool]], stroke: Stroke, scale: float
) -> tuple[LineCollection, float]:
    shafts, heads = [], []
    for path, has_head in edges:
        if has_head:
            tip = path[-1]
            length = min((0.07 + 0.016 * stroke.width) * scale, 0.8 * float(np.linalg.norm(path[0] - tip)))
            path = path[: np.flatnonzero(np.linalg.norm(path - tip, axis=1) >= length)[-1] + 1]
            back = (path[-1] - tip) * length / max(float(np.linalg.norm(path[-1] - tip)), 1e-9)
            side = 0.36 * np.array([-back[1], back[0]])
            heads.append([tip, tip + back + side, tip + back - side])
            path = np.vstack([path, tip + 0.8 * back])
        shafts.append(path)
    width = stroke.width * scale
    drawn = LineCollection(shafts, colors=stroke.colour, linewidths=width, linestyles=[stroke.dashes], gid=stroke.label)
    ax.add_collection(drawn)
    ax.add_collection(PolyCollection(heads, facecolors=stroke.colour, linewidths=0, zorder=2.5))
    return drawn, width


class _Scaler(Artist):
    """Keeps text and lines in proportion to the boxes, whatever size the axes end up. It is drawn first."""

    zorder = -1

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self.ax = ax
        self.texts: list[Text] = []
        self.marks: list[Text] = []  # on edges
        self.lines: list[tuple[LineCollection, float]] = []
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        scale = _inches(self.ax)[0] / np.ptp(self.ax.get_xlim())
        for text in self.texts:
            text.set_fontsize(max(_POINTS * scale, 1))
        for text in self.marks:
            text.set_fontsize(max(0.8 * _POINTS * scale, 1))
        for collection, width in self.lines:
            collection.set_linewidth(width * np.clip(scale, 0.5, 1.2))
