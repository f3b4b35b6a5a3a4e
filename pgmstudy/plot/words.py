"""Words and their weights."""

import pandas as pd
from matplotlib.axes import Axes

from pgmstudy.plot.style import COLOURS, axes, literal

_HATCHES = ("", "///", "...", "xxx", "\\\\\\")


def plot_words(words: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The rows of `TextNaiveBayes.telling_words` or `word_weights` as bars, coloured by the label that each favours."""
    ax = axes(ax, (6.4, 1.2 + 0.22 * len(words)))
    words = words.reset_index(drop=True)
    for position, (label, own) in enumerate(words.groupby("label")):
        colour, hatch = COLOURS[position % len(COLOURS)], _HATCHES[position % len(_HATCHES)]
        ax.barh(
            own.index, own["weight"], color=colour, hatch=hatch, ec="white", lw=0, label=f"favours {literal(label)}"
        )
    ax.set_yticks(words.index, [literal(word) for word in words["word"]])
    ax.set(xlabel="Added to the log-odds (nats)", ylim=(len(words) - 0.4, -0.6))
    ax.tick_params(axis="y", length=0)
    if len(words):
        ax.legend(frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1))
    return ax
