"""The lagged links that `discover` finds, beside tigramite's PCMCI+ (pip install tigramite)."""

import time
import warnings
from importlib.util import find_spec
from itertools import product

import numpy as np
import pandas as pd

from pgmstudy import discover
from pgmstudy.discovery.findings import DOUBTED
from pgmstudy.learn import learn_structure
from pgmstudy.tables.past import split_lag

from .measure import show

Links = set[tuple[int, int, int]]  # source, target and lag. Without a lag, the lower number is first

MOST_LAG = 3
BURN_IN = 100


def simulate(rng: np.random.Generator, n_series: int, n_rows: int, curved: bool) -> tuple[pd.DataFrame, Links]:
    """Each series follows its own past, and there are 1.5 times as many links between series. Half may saturate."""
    while True:
        slopes = {(own, own, 1): rng.uniform(0.3, 0.8) for own in range(n_series)}
        while len(slopes) < 2.5 * n_series:
            source, target = rng.choice(n_series, 2, replace=False).tolist()
            slopes[source, target, int(rng.integers(1, MOST_LAG + 1))] = rng.uniform(0.2, 0.5) * rng.choice([-1, 1])
        bent = {link for link in slopes if curved and link[0] != link[1] and rng.random() < 0.5}
        values = rng.normal(size=(BURN_IN + n_rows, n_series))
        for row in range(MOST_LAG, len(values)):
            for link, slope in slopes.items():
                cause = values[row - link[2], link[0]]
                # The curve of Runge (2020).
                values[row, link[1]] += slope * (cause + (link in bent) * 5 * cause**2 * np.exp(-(cause**2) / 20))
        if np.abs(values).max() < 100:
            return pd.DataFrame(values[BURN_IN:]).rename(columns=str), set(slopes)


def _link(source: int | str, target: int | str, lag: int) -> tuple[int, int, int]:
    ends = int(source), int(target)
    return (*ends, lag) if lag else (min(ends), max(ends), 0)


def searched(table: pd.DataFrame) -> Links:
    edges = [(split_lag(source), target) for source, target in learn_structure(table, time=True).edges]
    return {_link(source, target, lag) for (source, lag), target in edges if source in table}


def believed(table: pd.DataFrame) -> Links:
    edges = discover(table, time=True, n_resamples=30).edges
    return {_link(*edge) for edge in edges[~edges["advice"].isin(DOUBTED)][["source", "target", "lag"]].to_numpy()}


def pcmci_plus(table: pd.DataFrame) -> Links:
    """It is told the deepest lag, and takes the level of its paper."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    graph = PCMCI(DataFrame(table.to_numpy()), ParCorr()).run_pcmciplus(tau_max=MOST_LAG, pc_alpha=0.01)["graph"]
    return {_link(*link) for link in np.argwhere(graph != "").tolist()}


def run(quick: bool) -> None:
    methods = {"learn_structure": searched, "discover, believed": believed}
    if find_spec("tigramite"):
        methods["PCMCI+"] = pcmci_plus
    else:
        print("tigramite is not installed, so PCMCI+ is skipped.")
    sizes, n_tables = ([(4, 200)], 1) if quick else ([(5, 300), (10, 1000)], 10)
    rows = []
    with warnings.catch_warnings(action="ignore"):
        believed(simulate(np.random.default_rng(0), 4, 200, False)[0])  # compiles
        for shape, (n_series, n_rows), seed in product(("linear", "curved"), sizes, range(n_tables)):
            table, truth = simulate(np.random.default_rng([4, seed]), n_series, n_rows, shape == "curved")
            for name, method in methods.items():
                start = time.perf_counter()
                links = method(table)
                seconds = time.perf_counter() - start
                rows.append((f"{shape}, {n_series} x {n_rows}", name, len(links - truth), len(truth - links), seconds))
    results = pd.DataFrame(rows, columns=["series", "method", "false", "missed", "seconds"])
    show(f"Totals over {n_tables} tables", results.groupby(["series", "method"], sort=False).sum())
