import pandas as pd

from pgmstudy.plot.curves import plot_curves


def test_each_series_has_its_line_and_band_and_stays_text():
    runs = pd.DataFrame({"n": [1, 2, 1, 2], "$y^$": [4, 3, 2, 1], "model": ["_b", "_b", "a", "a"], "stderr": 0.25})
    ax = plot_curves(runs, "n", "$y^$", "model", log_x=True)
    ax.figure.canvas.draw()
    assert [list(line.get_ydata()) for line in ax.lines] == [[4, 3], [2, 1]]
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == 4.5
    assert len(ax.get_legend().get_texts()) == 2
