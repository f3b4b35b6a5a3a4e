import numpy as np
import pandas as pd

from pgmstudy import load_network
from pgmstudy.evaluate import associations, confidence_calibration, identifiability
from pgmstudy.infer import sample
from pgmstudy.plot import plot_associations, plot_confidence_calibration, plot_identifiability


def test_identifiability_shows_the_hardest_edges_first():
    table = identifiability(load_network("asia"), 1000)
    table.loc[table["source"] == "asia", ["source", "rows_needed"]] = ["$x^$", np.inf]
    ax = plot_identifiability(table, most_edges=5)
    ax.figure.canvas.draw()
    assert ax.get_yticklabels()[0].get_text() == r"\$x^\$ — tub"
    assert [text.get_text() for text in ax.texts] == ["never"]
    shown = sorted(x for line in ax.lines[:-1] for x in line.get_xdata())
    assert shown[:-1] == sorted(table["rows_needed"])[-5:-1]
    plot_identifiability(table[:0]).figure.canvas.draw()


def test_associations_shows_every_pair():
    truth = load_network("asia")
    table = associations(truth, sample(truth, 500))
    ax = plot_associations(table)
    assert sorted(x for line in ax.lines for x in line.get_xdata()) == sorted(table["cramers_v"])
    assert "of 8 associated" in ax.get_yticklabels()[0].get_text()


def test_calibration_draws_a_line_for_each_kind():
    edges = pd.DataFrame([("A", "B", 0.9, 0.5)], columns=["source", "target", "adjacency", "direction"])
    table = confidence_calibration([([("A", "B"), ("B", "C")], edges)])
    ax = plot_confidence_calibration({"one": table, "two": table})
    assert [bars.lines[0].get_xydata().tolist() for bars in ax.containers] == [[[0, 0.5], [0.9, 1]]] * 2
    assert len(plot_confidence_calibration(table, claim="direction").containers) == 1
