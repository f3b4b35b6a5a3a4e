import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.collections import LineCollection, PatchCollection, PolyCollection
from pgmpy.base import PDAG
from sklearn.datasets import load_breast_cancer

from pgmstudy import PgmStudyError, TooLargeError, load_network
from pgmstudy.evaluate import compare_structures
from pgmstudy.plot import plot_edge_confidence, plot_network, plot_structure_comparison
from pgmstudy.plot.layout import label_positions
from tests.dags import digraph, matrix, random_dag

LONG = [str(name) for name in load_breast_cancer().feature_names]
STAR = [("diagnosis", name) for name in LONG]


def paths(ax):
    return [path for lines in ax.collections if isinstance(lines, LineCollection) for path in lines.get_segments()]


def n_arrowheads(ax):
    return sum(len(heads.get_paths()) for heads in ax.collections if isinstance(heads, PolyCollection))


def places(ax):
    return {text.get_text(): text.get_position() for text in ax.texts}


def assert_legible(ax):
    """From the rendered figure: each label is inside its own box, and no box meets another, an edge or the legend."""
    ax.figure.canvas.draw()
    (shapes,) = (each for each in ax.collections if isinstance(each, PatchCollection))
    boxes = [path.get_extents(ax.transData) for path in shapes.get_paths()]
    for text, box in zip(ax.texts, boxes, strict=True):
        assert all(box.contains(*corner) for corner in text.get_window_extent().corners()), text
        assert all(ax.figure.bbox.contains(*corner) for corner in box.corners())
    if legend := ax.get_legend():
        boxes.append(legend.get_window_extent())
        assert all(ax.figure.bbox.contains(*corner) for corner in boxes[-1].corners())
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    for path in paths(ax):
        points = ax.transData.transform(np.linspace(path[:-1], path[1:], 5).reshape(-1, 2))
        assert not any(box.count_contains(points) for box in boxes)


@pytest.mark.parametrize("name", ["asia", "alarm", "hepar2"])
def test_known_networks_are_legible(name):
    model = load_network(name)
    ax = plot_network(model)
    assert_legible(ax)
    assert len(paths(ax)) == n_arrowheads(ax) == len(model.edges())


@pytest.mark.parametrize(
    "structure",
    [
        STAR,
        STAR + list(itertools.pairwise(LONG)),
        [(LONG[a], LONG[b]) for a, b in random_dag(30, 0.12, 0)],
        list(itertools.combinations(LONG[:9], 2)),
        nx.grid_2d_graph(4, 4),
        nx.empty_graph(LONG),
        nx.empty_graph(1),
        digraph([(0, 1), (2, 3)], 12),
    ],
    ids=["star", "tan", "long names", "complete", "markov", "isolated", "one node", "parts"],
)
def test_awkward_shapes_are_legible(structure):
    assert_legible(plot_network(structure))


@pytest.mark.parametrize("size", [(4, 4), (14, 6)])
def test_labels_are_scaled_to_given_axes(size):
    _, (left, right) = pyplot.subplots(1, 2, figsize=size, dpi=200, layout="constrained")
    assert plot_network(load_network("alarm"), left) is left
    assert_legible(plot_network([("A", "B")], right))
    assert_legible(left)


def test_learners_share_the_positions_of_their_truth():
    truth = load_network("alarm")
    order = list(nx.topological_sort(truth))
    learned = [*sorted(truth.edges())[5:], *((order[a], order[36 - a]) for a in range(8))]
    result = compare_structures(truth, learned)
    ax = plot_structure_comparison(result)
    assert_legible(ax)
    assert places(ax) == places(plot_structure_comparison(compare_structures(truth, []))) == places(plot_network(truth))
    assert places(ax) == places(plot_network(learned, like=truth))
    drawn = {c.get_gid(): c for c in ax.collections if isinstance(c, LineCollection)}
    for status in ("missing", "extra", "correct"):
        assert len(drawn[f"{status} ({result.counts[status]})"].get_segments()) == result.counts[status]
    assert {text.get_text() for text in ax.get_legend().get_texts()} == set(drawn)


def test_layout_is_repeatable_and_ignores_the_order_of_edges():
    adjacency = matrix(random_dag(10, 0.3, 0), 10)
    assert np.array_equal(*(label_positions(adjacency, np.array([0.8, 0.2])) for _ in range(2)))
    assert places(plot_network(STAR[:4])) == places(plot_network(STAR[3::-1]))


def test_an_arrow_points_at_its_target_and_an_undirected_edge_has_none():
    ax = plot_network(PDAG([("B", "A")], [("B", "C")]))
    (heads,) = (each for each in ax.collections if isinstance(each, PolyCollection))
    (head,) = heads.get_paths()
    assert min("ABC", key=lambda name: np.linalg.norm(head.vertices[0] - places(ax)[name])) == "A"


def test_edge_confidence():
    rows = [("A", "B", 0.99, 0.5), ("B", "C", 0.6, 0.1), ("C", "D", 0.05, 1.0)]
    table = pd.DataFrame(rows, columns=["source", "target", "adjacency", "direction"])
    ax = plot_edge_confidence(table)
    assert_legible(ax)
    assert (len(ax.texts), len(paths(ax)), n_arrowheads(ax)) == (4, 2, 1)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["90% or more", "50% to 70%"]
    assert len(paths(plot_edge_confidence(table, threshold=0))) == 3
    assert not paths(plot_edge_confidence(table[:0]))


@pytest.mark.filterwarnings("ignore:Glyph")
def test_hostile_names_stay_text():
    names = ["$x^$", "<script>", "_hidden", "a\nb", "=SUM(A1)", "W" * 200, "", r"\$"]
    ax = plot_network(list(itertools.pairwise(names)))
    assert_legible(ax)
    assert r"\$x^\$" in places(ax)


def test_hundreds_of_nodes_are_dots_and_thousands_are_refused():
    ax = plot_network(digraph(random_dag(300, 0.008, 0), 300))
    assert [text.get_text() for text in ax.texts] == ["300 variables; names left out"]
    with pytest.raises(TooLargeError, match="limit is 2,000"):
        plot_network(nx.empty_graph(2001))
    with pytest.raises(PgmStudyError, match="Did you mean 'diagnosis'"):
        plot_network(STAR, highlight="diagnose")
