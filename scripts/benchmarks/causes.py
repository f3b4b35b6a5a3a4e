"""Are the arrows that `discover` reads as causes true, with hidden causes? Beside FCI (pip install causal-learn)."""

import contextlib
import io
import warnings
from importlib.util import find_spec
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import softmax

from benchmarks._shapes import random_network
from benchmarks.measure import show
from pgmstudy import discover

N_OBSERVED, N_HIDDEN = 15, 3


def with_hidden_causes(rng: np.random.Generator, kind: str, n_rows: int) -> tuple[nx.DiGraph, pd.DataFrame]:
    """The table lacks three variables that have at least two children."""
    while True:
        truth, data = random_network(rng, "linear", N_OBSERVED + N_HIDDEN, n_rows, 3)
        if len(common := [name for name, n_children in truth.out_degree if n_children > 1]) >= N_HIDDEN:
            break
    if kind == "states":
        for name in nx.topological_sort(truth):
            n_states = rng.integers(2, 4)
            logits = np.zeros((n_rows, n_states))
            for parent in truth.pred[name]:
                logits += rng.normal(0, 1.2, (3, n_states))[data[parent]]
            data[name] = (softmax(logits, axis=1).cumsum(axis=1) < rng.random((n_rows, 1))).sum(axis=1)
        data = data.map(["red", "green", "blue"].__getitem__)
    return truth, data.drop(columns=rng.choice(common, N_HIDDEN, replace=False))


def read_as_causes(data: pd.DataFrame) -> list[tuple[str, str]]:
    edges = discover(data, n_resamples=50).edges.query("reading == 'cause'")
    return list(zip(edges["source"], edges["target"], strict=True))


def fci(data: pd.DataFrame) -> list[tuple[str, str]]:
    from causallearn.search.ConstraintBased.FCI import fci

    has_numbers = data.dtypes.iloc[0].kind == "f"
    values = data.to_numpy() if has_numbers else data.apply(lambda cells: pd.factorize(cells)[0]).to_numpy()
    with contextlib.redirect_stdout(io.StringIO()):
        marks = fci(values, "fisherz" if has_numbers else "chisq", 0.01, show_progress=False)[0].graph
    return [(data.columns[a], data.columns[b]) for a, b in np.argwhere((marks == -1) & (marks.T == 1))]


def run(quick: bool, seed: int = 8, n_tables: int = 25) -> None:
    methods = {"discover": read_as_causes, **({"FCI": fci} if find_spec("causallearn") else {})}
    rows = []
    for kind, n_rows, number in product(("numbers", "states"), (1_000, 5_000), range(1 if quick else n_tables)):
        truth, data = with_hidden_causes(np.random.default_rng([seed, number]), kind, n_rows)
        for name, method in methods.items():
            with warnings.catch_warnings(action="ignore"):
                arrows = method(data)
            rows.append((kind, name, len(arrows), sum(nx.has_path(truth, *arrow) for arrow in arrows)))
    totals = pd.DataFrame(rows, columns=["columns", "method", "arrows", "true"]).groupby(["columns", "method"]).sum()
    show("Arrows read as causes, at 1,000 and 5,000 rows", totals.assign(share=totals["true"] / totals["arrows"]))
