"""Words and their weights."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pgmstudy.plot.style import COLOURS, axes, literal

_HATCHES = ("", "///", "...", "xxx", "\\\\\\")


def plot_words(words: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw words' weights as bars, coloured by the label that each favours. An infinite one is marked ∞.

    Args:
        words: The table of `TextNaiveBayes.telling_words` or `word_weights`, or some of its rows.
        ax: The axes to draw in. None makes a new figure.

    Returns:
        The axes.
    """
    ax = axes(ax, (6.4, 1.2 + 0.22 * len(words)))
    words = words.reset_index(drop=True)
    endless = np.isinf(words["weight"].astype(float))
    reach = 1.25 * np.max(words["weight"][~endless].abs().to_numpy(), initial=0.8)
    for position, (label, own) in enumerate(words.groupby("label")):
        colour, hatch = COLOURS[position % len(COLOURS)], _HATCHES[position % len(_HATCHES)]
        lengths = own["weight"].clip(-reach, reach)
        ax.barh(own.index, lengths, color=colour, hatch=hatch, ec="white", lw=0, label=f"favours {literal(label)}")
    for row in words.index[endless]:
        ax.text(reach, row, " ∞", va="center", size="x-large")
    ax.set_yticks(words.index, [literal(word) for word in words["word"]])
    ax.set(xlabel="Added to the log-odds (nats)", ylim=(len(words) - 0.4, -0.6))
    ax.tick_params(axis="y", length=0)
    if len(words):
        ax.legend(frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1))
    return ax
