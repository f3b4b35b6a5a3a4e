import pandas as pd

from pgmstudy.plot.curves import plot_curves


def test_each_series_has_its_line_and_band_and_stays_text():
    runs = pd.DataFrame({"n": [1, 2, 1, 2], "$y^$": [4, 3, 2, 1], "model": ["_b", "_b", "a", "a"], "stderr": 0.25})
    ax = plot_curves(runs, "n", "$y^$", "model", log_x=True)
    ax.figure.canvas.draw()
    assert [list(line.get_ydata()) for line in ax.lines] == [[4, 3], [2, 1]]
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == 4.5
    assert len(ax.get_legend().get_texts()) == 2


def test_columns_can_be_the_lines_and_the_index_the_bottom_axis():
    runs = pd.DataFrame({"loss": [4, 3], "b": [2, 1], "unused": 0, "stderr": 1}, index=pd.Index([10, 20], name="n"))
    ax = plot_curves(runs, "n", "loss", ["b", "loss"])
    assert {line.get_label(): line.get_xydata().tolist() for line in ax.lines} == {
        "b": [[10, 2], [20, 1]],
        "loss": [[10, 4], [20, 3]],
    }
    assert ax.get_ylabel() == "loss" and not ax.collections
