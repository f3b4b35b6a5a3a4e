"""CPDAGs beside pgmpy's, the time to draw a network, and predicted power beside simulation."""

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib import pyplot
from pgmpy.base import DAG
from scipy.special import xlogy
from scipy.stats import ncx2

from benchmarks.measure import show, timed
from pgmstudy import load_network
from pgmstudy.engine.cpdag import cpdag
from pgmstudy.engine.discrete.marginals import scope_marginals
from pgmstudy.evaluate.power import CRITERIA, Dependence
from pgmstudy.networks.arrays import as_network
from pgmstudy.plot import plot_network

SAMPLES = 2000


def graph_times(name: str) -> dict:
    model = load_network(name)
    adjacency, dag = nx.to_numpy_array(model, dtype=bool, weight=None), DAG(model.edges())
    _, ours = timed(lambda: cpdag(adjacency), repeats=5)
    _, theirs = timed(dag.to_pdag)
    _, drawing = timed(lambda: plot_network(model).figure.canvas.draw())
    pyplot.close("all")
    return {"network": name, "CPDAG (ms)": 1000 * ours, "pgmpy to_pdag (ms)": 1000 * theirs, "drawing (s)": drawing}


def edge_tables(name: str):
    graph = as_network(load_network(name)).graph
    for joint in scope_marginals(graph, graph.scopes()):
        for axis in range(joint.ndim - 1):
            yield np.moveaxis(joint, axis, -2).reshape(-1, joint.shape[axis], joint.shape[-1])


def power_errors(table: np.ndarray, criterion: str, rng: np.random.Generator):
    dependence = Dependence(table, criterion)
    for label, n in (("100", 100), ("1,000", 1000), ("rows_needed", dependence.rows_needed(0.8))):
        if n < 1e9 and dependence.degrees:
            counts = rng.multinomial(int(n), table.ravel() / table.sum(), SAMPLES).reshape(-1, *table.shape)
            margins = counts, counts.sum(2), counts.sum(3), counts.sum((2, 3))
            g = 2 * np.dot([1, -1, -1, 1], [xlogy(part, part).reshape(SAMPLES, -1).sum(1) for part in margins])
            simulated = (g > dependence.threshold(n)).mean()
            textbook = ncx2.sf(dependence.threshold(n), dependence.parameters, 2 * n * dependence.strength)
            yield criterion, label, abs(dependence.power(n) - simulated), abs(textbook - simulated)


def run(quick: bool) -> None:
    names = ["asia"] if quick else ["asia", "alarm", "hepar2", "andes", "munin"]
    show("Equivalence classes and drawings", pd.DataFrame(map(graph_times, names)))

    names, rng = ["asia"] if quick else ["asia", "sachs", "child", "insurance", "alarm"], np.random.default_rng(0)
    tables = [table for name in names for table in edge_tables(name)]
    rows = [row for criterion in CRITERIA for table in tables for row in power_errors(table, criterion, rng)]
    errors = pd.DataFrame(rows, columns=["criterion", "rows", "ours", "noncentral chi-square"])
    summary = errors.groupby(["criterion", "rows"], sort=False).agg(["mean", "max"])
    summary.columns = summary.columns.map(", ".join)
    show(f"Error of predicted power over the {len(tables)} edges of {', '.join(names)}", summary.reset_index())
