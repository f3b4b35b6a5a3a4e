"""Where each variable's card and each edge goes on the page. Lengths are pixels."""

import math
from typing import Any

import numpy as np
from rich.cells import cell_len

from pgmstudy.limits import require_within
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.graphs import states_of
from pgmstudy.plot.bars import MOST_STATES
from pgmstudy.plot.drawing import MOST_ROUTED_EDGES
from pgmstudy.plot.layout import label_positions
from pgmstudy.plot.networks import without_unused_past
from pgmstudy.plot.routes import MARGIN, route_edges
from pgmstudy.tables.bins import upper_edges
from pgmstudy.tables.dates import as_measurement
from pgmstudy.tables.states import Name, State

MOST_CARDS = 500

_FEW_CARDS = 8  # among which even all edges can be followed
_PER_INCH = 100
_HEAD = 26
_ROW = 18
_FOOT = 4
_HISTOGRAM_ROWS = 4
_PER_LETTER = 8
_PER_BOLD_LETTER = 11
_FIGURES = 84  # beside a state: its change and its percentage
_HISTOGRAM = 168
_WIDTHS = (132, 220)
_SCREEN = 1.6  # times as wide as high
_EVERY = 3  # of a route's points is enough for a smooth line


def laid_out(model: Model) -> dict[str, Any]:
    graph = without_unused_past(model)
    n_cards = len(graph.names)
    edges = graph.edges()
    is_dense = n_cards > _FEW_CARDS and len(edges) > math.comb(n_cards, 2) / 2
    if is_dense:
        edges = []
    require_within("A network to explore", n_cards, MOST_CARDS, "variables", "Ask it with pgmstudy query.")
    require_within("A network to explore", len(edges), MOST_ROUTED_EDGES, "edges", "Ask it with pgmstudy query.")
    states = states_of(model)
    sizes = np.array([_size(name, states[name]) for name in graph.names])
    inches = sizes / _PER_INCH
    largest = inches.max(axis=0)
    centres = _in_rows(n_cards, largest) if is_dense else label_positions(graph.adjacency, largest, _SCREEN)
    centres += MARGIN - (centres - inches / 2).min(axis=0)
    corners = centres - inches / 2
    position = {name: place for place, name in enumerate(graph.names)}
    ends = np.array([(position[source], position[target]) for source, target, _ in edges], np.int64).reshape(-1, 2)
    routes = route_edges(centres, inches, ends)
    return {
        "size": _pixels((corners + inches).max(axis=0) + MARGIN),
        "hidesEdges": is_dense,
        "head": _HEAD,
        "row": _ROW,
        "mostRows": MOST_STATES,
        "cards": [
            {
                "name": str(name),
                "states": list(map(str, states[name])),
                "takesNumbers": _takes_numbers(states[name]),
                "corner": _pixels(corner),
                "size": size.tolist(),
            }
            for name, corner, size in zip(graph.names, corners, sizes, strict=True)
        ],
        "edges": [
            {
                "source": str(source),
                "target": str(target),
                "directed": directed,
                "points": _pixels(np.vstack([route[:-1:_EVERY], route[-1]])),
            }
            for (source, target, directed), route in zip(edges, routes, strict=True)
        ],
    }


def _in_rows(n_cards: int, largest: np.ndarray) -> np.ndarray:
    """Centres in the model's order, filling the screen."""
    step = largest + MARGIN
    n_across = math.ceil(math.sqrt(_SCREEN * n_cards * step[1] / step[0]))
    rows, columns = np.divmod(np.arange(n_cards), n_across)
    return np.column_stack([columns, rows]) * step


def _size(name: Name, states: tuple[State, ...]) -> tuple[int, int]:
    widest_row = max((_PER_LETTER * cell_len(str(state)) + _FIGURES for state in states), default=_HISTOGRAM)
    width = np.clip(max(_PER_BOLD_LETTER * (cell_len(str(name)) + 1), widest_row), *_WIDTHS)
    n_rows = min(len(states), MOST_STATES) or _HISTOGRAM_ROWS
    return int(width), _HEAD + n_rows * _ROW + _FOOT


def _takes_numbers(states: tuple[State, ...]) -> bool:
    return None not in map(as_measurement, states) or upper_edges(states) is not None


def _pixels(inches: np.ndarray) -> list[Any]:
    return np.round(inches * _PER_INCH, 1).tolist()
