"""What a discovery believes, as one picture for a paper."""

from typing import Any

from matplotlib.axes import Axes

from pgmstudy.discovery.findings import CAUSE, CAUSE_OR_HIDDEN, DOUBTED, LINK, TESTED, Findings
from pgmstudy.errors import PgmStudyError
from pgmstudy.networks.edge_tables import between_nodes
from pgmstudy.networks.patterns import MixedGraph
from pgmstudy.plot.drawing import Stroke, draw_graph
from pgmstudy.plot.style import BLUE, INK, VERMILION
from pgmstudy.tables.states import sort_key

_DASHES = {CAUSE: "solid", CAUSE_OR_HIDDEN: (0, (3.5, 1.8)), LINK: (0, (1, 1.3))}
_SIGNS = {"positive": ("+", BLUE), "negative": ("\N{MINUS SIGN}", VERMILION), "": ("", INK)}
_MOST_NUMBERS = 40  # edges. More show only their signs


def plot_findings(found: Findings, ax: Axes | None = None, *, labels: bool | None = None) -> Axes:
    """Draw the edges that a discovery believes, with any tiers from the top down and the target marked.

    A cause is a solid arrow, a cause or a hidden common cause a dashed one, and a link a dotted line. Each is as wide
    as it is strong, and shows its sign and `strength` with its child's other parents held fixed.

    Args:
        found: The result of `discover`.
        ax: The axes to draw in, to which the drawing is scaled. None makes a figure sized for 8-point labels.
        labels: Whether to show names. False draws dots. None shows them for up to 120 variables.

    Returns:
        The axes.

    Examples:
        >>> from pgmstudy import discover
        >>> from pgmstudy.infer import sample
        >>> from pgmstudy.models import sinus_network
        >>> ax = plot_findings(discover(sample(sinus_network(), 1000), n_resamples=20))
    """
    if not isinstance(found, Findings):
        raise PgmStudyError(f"Expected the result of discover, not {type(found).__name__}.")
    shown = between_nodes(found.edges[~found.edges["advice"].isin([*DOUBTED, TESTED])])
    names = sorted({*found.edges.attrs["nodes"], *shown["source"]}, key=sort_key)
    position = {name: index for index, name in enumerate(names)}
    edges = [(edge.source, edge.target, edge.reading != LINK) for edge in shown.itertuples()]
    strokes = [_stroke(edge, len(shown) <= _MOST_NUMBERS) for edge in shown.itertuples()]
    styled = [(position[a], position[b], head, own) for (a, b, head), own in zip(edges, strokes, strict=True)]
    return draw_graph(
        MixedGraph.of_edges(names, edges),
        styled,
        ax,
        labels=labels,
        legend=[Stroke(INK, 1.3, dashes, own) for own, dashes in _DASHES.items() if own in set(shown["reading"])],
        highlight=[position[name] for name in names if name == found.settings["target"]],
        tiers=[[position[name] for name in tier if name in position] for tier in found.settings.get("tiers", ())],
    )


def _stroke(edge: Any, with_number: bool) -> Stroke:
    sign, colour = _SIGNS[edge.partial_sign]
    text = f"{sign}{edge.strength:.2f}" if with_number else sign
    return Stroke(colour, 0.7 + 2.3 * edge.strength, _DASHES[edge.reading], text=text)
