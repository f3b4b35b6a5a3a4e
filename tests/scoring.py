"""Scores of families and graphs, straight from their definitions. Nothing here uses pgmstudy."""

import math
from collections import Counter

import numpy as np
import pandas as pd

from tests.dags import all_dags


def family_score(data, child, parents, score, equivalent_sample_size=1.0, rows=None):
    """Higher is better. The columns are categoricals, and `rows` marks those that count."""
    used = data if rows is None else data[rows]
    cells = Counter(zip(*(used[name] for name in (*parents, child)), strict=True))
    totals = Counter()
    for cell, count in cells.items():
        totals[cell[:-1]] += count
    r, q = len(data[child].cat.categories), math.prod(len(data[parent].cat.categories) for parent in parents)
    if score in ("bic", "aic"):
        fit = sum(count * math.log(count / totals[cell[:-1]]) for cell, count in cells.items())
        return fit - q * (r - 1) * (math.log(len(data)) / 2 if score == "bic" else 1)
    alpha = 1 if score == "k2" else equivalent_sample_size / (q * r)
    return sum(math.lgamma(alpha + count) - math.lgamma(alpha) for count in cells.values()) - sum(
        math.lgamma(alpha * r + total) - math.lgamma(alpha * r) for total in totals.values()
    )


def graph_score(data, edges, score="bic"):
    return sum(family_score(data, child, [a for a, b in edges if b == child], score) for child in data.columns)


def dag_scores(data, score, rows_of=None):
    """The score of every DAG on the columns 0 to n - 1."""
    known = {}

    def family(child, parents):
        if (child, parents) not in known:
            known[child, parents] = family_score(data, child, parents, score, rows=rows_of and rows_of(child))
        return known[child, parents]

    return {
        edges: sum(family(child, tuple(sorted(a for a, b in edges if b == child))) for child in data.columns)
        for edges in all_dags(data.shape[1])
    }


def tangled_table(cards, n_rows, seed, noise=0.5):
    """Categorical columns 0 to n - 1, each a noisy function of up to two others."""
    rng = np.random.default_rng(seed)
    columns = {}
    for name in rng.permutation(len(cards)).tolist():
        parents = [columns[other] for other in rng.permutation(list(columns))[: rng.integers(1, 3)]]
        signal = sum(rng.integers(cards[name], size=max(cards))[parent] for parent in parents) % cards[name]
        is_noise = rng.random(n_rows) < (noise if parents else 1)
        columns[name] = np.where(is_noise, rng.integers(cards[name], size=n_rows), signal)
    return pd.DataFrame({name: pd.Categorical(columns[name], range(cards[name])) for name in range(len(cards))})


def agreeing_pair():
    """Two binary columns with the counts 40, 10, 10 and 40."""
    return pd.DataFrame([(0, 0)] * 40 + [(0, 1)] * 10 + [(1, 0)] * 10 + [(1, 1)] * 40, columns=["A", "B"])


def experiment(n_rows=3000, seed=0):
    """The chain A -> B -> C, with B set at random in half of the rows."""
    rng = np.random.default_rng(seed)
    is_set, a = np.arange(n_rows) % 2 == 1, rng.random(n_rows) < 0.5
    b = np.where(is_set, rng.random(n_rows) < 0.5, a ^ (rng.random(n_rows) < 0.15))
    c = b ^ (rng.random(n_rows) < 0.15)
    return pd.DataFrame({"A": a, "B": b, "C": c, "set": np.where(is_set, "B", None)})
