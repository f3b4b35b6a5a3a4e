"""What every figure shares. No global matplotlib setting is changed."""

import colorsys
import zlib
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from pgmstudy.plot.fonts import LayoutWithFonts

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW, GREY, INK = "#CC79A7", "#56B4E9", "#F0E442", "#808080", "#222222"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK, GREY)
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
# The learners that most often lead, and so share a figure, have the colours that differ most.
_LEARNER_COLOURS = {
    "independent": GREY, "naive_bayes": ORANGE, "tan": "#999933", "chow_liu": "#8C564B", "hill_climb": SKY,
    "order": "#332288", "pc": "#AA4499", "discriminative": "#44AA99", "logistic_regression": INK, "tuned": PURPLE,
    "latent_classes": "#882255", "regression_network": GREEN, "dense_network": BLUE, "spline_network": VERMILION,
    "least_squares": "#667788", "boosted_trees": "#225522", "discriminative_tan": "#EE3377", "averaged": "#7755DD",
    "markov": "#AA7700", "multinomial": ORANGE, "bernoulli": GREEN, "bigrams": BLUE, "nb_weighted": VERMILION,
    "boosted_network": "#661100",
}  # fmt: skip


def axes(ax: Axes | None = None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """The given axes, or new ones of `size` inches, in the house style."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=size, layout=LayoutWithFonts())
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


def series_style(position: int) -> dict[str, Any]:
    """Colour and marker of the n-th line, so that it is known by its shape too."""
    return {"color": COLOURS[position % len(COLOURS)], "marker": MARKERS[position % len(MARKERS)], "markersize": 4.5}


def learner_colour(name: object) -> str:
    """It depends on the name alone, so it is the same in every figure, whichever other learners are there."""
    hue, shade = divmod(zlib.crc32(str(name).encode(errors="replace")) % 1080, 3)
    return _LEARNER_COLOURS.get(str(name)) or to_hex(colorsys.hsv_to_rgb(hue / 360, 0.85, 0.5 + 0.14 * shade))


def learner_style(name: object, position: int) -> dict[str, Any]:
    """A learner's line. The marker goes by its place in the figure, so that lines of like colours still differ."""
    return series_style(position) | {"color": learner_colour(name)}


def literal(name: object, longest: int = 40) -> str:
    """A user's text as matplotlib must be given it: no dollar starts a formula, no underscore hides it in a legend."""
    text = " ".join(str(name).split())
    text = text if len(text) <= longest else f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return ("\u200b" if text.startswith("_") else "") + text.replace("$", r"\$")
