import numpy as np
import pandas as pd

from pgmstudy.plot import plot_words


def test_an_infinite_weight_gets_the_longest_bar_and_is_marked():
    ax = plot_words(pd.DataFrame({"word": ["win", "now"], "weight": [np.inf, -2.0], "label": ["spam", "ham"]}))
    assert sorted(bar.get_width() for bar in ax.patches) == [-2, 2.5]
    assert [(text.get_text().strip(), text.get_position()[1]) for text in ax.texts] == [("∞", 0)]
