"""What every figure shares. No global matplotlib setting is changed."""

from typing import Any

from matplotlib.axes import Axes

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW, GREY, INK = "#CC79A7", "#56B4E9", "#F0E442", "#808080", "#222222"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK, GREY)
MARKERS = ("o", "s", "^", "D", "v", "P", "X")


def axes(ax: Axes | None = None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """The given axes, or new ones of `size` inches, in the house style."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=size, layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


def series_style(position: int) -> dict[str, Any]:
    """Colour and marker of the n-th line, so that it is known by its shape too."""
    return {"color": COLOURS[position % len(COLOURS)], "marker": MARKERS[position % len(MARKERS)], "markersize": 4.5}


def literal(name: object, longest: int = 40) -> str:
    """A user's text as matplotlib must be given it: no dollar starts a formula, no underscore hides it in a legend."""
    text = " ".join(str(name).split())
    text = text if len(text) <= longest else f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return ("\u200b" if text.startswith("_") else "") + text.replace("$", r"\$")
