"""Do the 95% intervals of effects cover the truth that often, and how often is a true graph said not to fit?"""

from collections.abc import Callable

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import expit

from pgmstudy import load_network
from pgmstudy.evaluate import associations
from pgmstudy.infer import sample
from pgmstudy.learn import effect, learn_structure

from .measure import show

ROWS = 500
POPULATION = 2_000_000
RESAMPLES = 40
CONFOUNDED = [("z", "x"), ("z", "y"), ("g", "x"), ("g", "y"), ("x", "y")]

World = Callable[..., dict[str, np.ndarray]]
"""Draws n rows, with x set to `held` if that is given."""


def world(cause: str, outcome: str, with_number: bool = True, modifier: float = 0.0) -> World:
    """z and g confound x and y. The `modifier` makes the effect of x differ with g."""

    def draw(rng: np.random.Generator, n: int, held: float | None = None) -> dict[str, np.ndarray]:
        g, z = rng.integers(3, size=n), rng.normal(size=n) if with_number else rng.integers(2, size=n)
        push = 0.7 * z + 0.5 * (g - 1)
        x = push + rng.normal(size=n) if cause == "number" else (rng.random(n) < expit(push - 0.3)).astype(int)
        x = x if held is None else np.full(n, held)
        mean = (0.6 + modifier * (g - 1)) * x + 0.8 * z - 0.4 * g
        if outcome == "number":
            y = mean + rng.normal(size=n) * (0.5 + np.abs(x))
        else:
            y = np.digitize(mean + rng.logistic(size=n), [0.5] if outcome == "binary" else [-0.5, 1])
        return {"x": x, "y": y, "z": z, "g": g}

    return draw


WORLDS = {
    "number on number, unequal variances": world("number", "number"),
    "binary on number, effect differs by group": world("binary", "number", modifier=0.8),
    "number on binary": world("number", "binary"),
    "binary on binary, a measured confounder": world("binary", "binary"),
    "binary on binary, tables": world("binary", "binary", with_number=False, modifier=0.8),
    "binary on three states, tables": world("binary", "states", with_number=False),
}


def true_effects(draw: World) -> list[float]:
    """By experiment on a large population, in the order of the rows of `effect`."""
    low, high = (draw(np.random.default_rng(0), POPULATION, held)["y"] for held in (0, 1))
    if low.dtype.kind == "f":
        return [high.mean() - low.mean()]
    if low.max() > 1:
        return [np.mean(high == state) - np.mean(low == state) for state in range(3)]
    low, high = low.mean(), high.mean()
    return [high - low, high / low, high / (1 - high) / (low / (1 - low))]


def share(hits: list[bool]) -> tuple[int, float, float]:
    return len(hits), np.mean(hits), np.sqrt(np.var(hits) / len(hits))


def given_graph(studies: int) -> pd.DataFrame:
    rows = []
    for name, draw in WORLDS.items():
        truth, rng, hits = true_effects(draw), np.random.default_rng(1), []
        for _ in range(studies):
            found = effect(CONFOUNDED, pd.DataFrame(draw(rng, ROWS)), "x", "y", values=[0, 1])
            hits.append(((found["lower"] <= truth) & (found["upper"] >= truth)).tolist())
        for row, own in zip(found.itertuples(), zip(*hits, strict=True), strict=True):
            rows.append((name, row.outcome, row.measure, *share(own)))
    return pd.DataFrame(rows, columns=["effect", "outcome", "measure", "studies", "coverage", "standard error"])


def linear_network(rng: np.random.Generator, n_nodes: int, weakest: float) -> tuple[np.ndarray, pd.DataFrame]:
    """Random weights, with edges from earlier to later variables, and rows from them."""
    shape = (n_nodes, n_nodes)
    weights = (
        np.triu(rng.random(shape) < 3 / n_nodes, 1) * rng.uniform(weakest, 0.8, shape) * rng.choice([-1, 1], shape)
    )
    return weights, pd.DataFrame(rng.normal(size=(ROWS, n_nodes)) @ np.linalg.inv(np.eye(n_nodes) - weights))


def learned_graph(studies: int) -> pd.DataFrame:
    """In each study a new network of 8 measurements, and a random pair of which the first causes the second."""
    rng, how = np.random.default_rng(2), {"local": "regressions", "method": "hill_climb"}
    hits, widths = {}, {}
    while len(hits.get("true graph", ())) < studies:
        weights, data = linear_network(rng, 8, weakest=0.1)
        totals = np.linalg.inv(np.eye(8) - weights)
        if not len(pairs := np.argwhere(np.abs(np.triu(totals, 1)) > 1e-9)):
            continue
        x, y = rng.choice(pairs).tolist()
        learned = learn_structure(data, **how)
        again = effect(learned, data, x, y, learned=how, n_resamples=RESAMPLES).iloc[0]
        intervals = {
            "true graph": effect(nx.DiGraph(weights), data, x, y).loc[0, ["lower", "upper"]],
            "learned, its arrows taken as they are": effect(learned, data, x, y).loc[0, ["lower", "upper"]],
            "learned, over equivalent graphs": again[["fixed_lower", "fixed_upper"]],
            f"learned again on {RESAMPLES} resamples": again[["lower", "upper"]],
        }
        for name, (lower, upper) in intervals.items():
            hits.setdefault(name, []).append(lower <= totals[x, y] <= upper)
            widths.setdefault(name, []).append(upper - lower)
    rows = [(name, *share(own), np.median(widths[name])) for name, own in hits.items()]
    return pd.DataFrame(rows, columns=["graph", "studies", "coverage", "standard error", "median width"])


def mixed_network(rng: np.random.Generator) -> tuple[nx.DiGraph, pd.DataFrame]:
    """A linear network's graph, with every third variable cut into states, and every fourth recorded skewed."""
    weights, noise = linear_network(rng, 10, weakest=0.3)[0], rng.normal(size=(ROWS, 10))
    values = np.zeros((ROWS, 10))
    for node in range(10):
        own = values @ weights[:, node] + noise[:, node]
        values[:, node] = own if node % 3 else np.digitize(own, [-0.5, 0.7]) - 1
    values[:, 1::4] = np.exp(values[:, 1::4] / 2)
    return nx.DiGraph(weights), pd.DataFrame(values)


def false_alarms(studies: int) -> pd.DataFrame:
    rng = np.random.default_rng(3)

    def linear(_: int) -> tuple[nx.DiGraph, pd.DataFrame]:
        weights, data = linear_network(rng, 10, weakest=0.3)
        return nx.DiGraph(weights), data

    sources = {"10 measurements": linear, "10 mixed, some skewed": lambda _: mixed_network(rng)}
    for name, n_rows in (("asia", 5000), ("child", ROWS)):
        network = load_network(name)
        sources[f"{name}, {n_rows} rows"] = lambda seed, own=network, n=n_rows: (own, sample(own, n, seed=seed))
    rows = [
        (name, *share([associations(*source(seed), bins=4)["rejected"].any() for seed in range(studies)]))
        for name, source in sources.items()
    ]
    return pd.DataFrame(rows, columns=["network", "studies", "share with any rejection", "standard error"])


def run(quick: bool) -> None:
    show(f"Coverage with a given graph, {ROWS} rows", given_graph(5 if quick else 800))
    show(f"Coverage with a learned graph, {ROWS} rows", learned_graph(2 if quick else 150))
    show("False alarms on rows from the true graph, at the 5% level", false_alarms(2 if quick else 150))
