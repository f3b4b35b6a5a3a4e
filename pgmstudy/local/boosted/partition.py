"""A variable's values cut into leaves, which a binary tree of decisions leads to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from pgmstudy.limits import FEWEST_SHARING
from pgmstudy.tables.bins import tally
from pgmstudy.tables.scales import Grid

_MOST_LEAVES = 64
_CASES_IN_A_LEAF = 40
_CASES_IN_A_TAIL = 8  # the outer leaves are halved down to this many, since they are the widest


@dataclass(frozen=True, eq=False)
class Partition:
    """Decision k asks whether a leaf of the range `low[k]` up to `high[k]` is at least `cut[k]`. The first is the root.

    `children` is decisions x (no, yes), with ~j for the leaf j. `log_odds` are those of a yes, by the leaves' shares.
    """

    low: np.ndarray
    cut: np.ndarray
    high: np.ndarray
    children: np.ndarray
    log_odds: np.ndarray

    @classmethod
    def balanced(cls, shares: np.ndarray) -> Self:
        """Each decision halves the `shares` of its leaves as nearly as it can, so that common ones take few."""
        below = np.append(0, np.cumsum(shares))
        ranges = [(0, len(shares))] if len(shares) > 1 else []
        cuts, children = [], []
        for low, high in ranges:
            cut = low + 1 + int(np.abs(below[low + 1 : high] - (below[low] + below[high]) / 2).argmin())
            cuts.append(cut)
            for start, stop in ((low, cut), (cut, high)):
                children.append(len(ranges) if stop - start > 1 else ~start)
                ranges += [(start, stop)] * (stop - start > 1)
        lows, highs = np.array(ranges, np.intp).reshape(-1, 2).T
        log_odds = np.log(below[highs] - below[cuts]) - np.log(below[cuts] - below[lows])
        return cls(lows, np.array(cuts, np.intp), highs, np.array(children, np.intp).reshape(-1, 2), log_odds)

    def paths(self, leaves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every decision on the way to each leaf: the position among `leaves`, the decision, and its answer."""
        steps = [(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0, np.bool_))]
        at = np.arange(len(leaves) if len(self.cut) else 0)
        decision = np.zeros(len(at), np.intp)
        while len(at):
            answer = leaves[at] >= self.cut[decision]
            steps.append((at, decision, answer))
            decision = self.children[decision, answer.astype(np.intp)]
            at, decision = at[decision >= 0], decision[decision >= 0]
        at, decision, answer = map(np.concatenate, zip(*steps, strict=True))
        return at, decision, answer


def anonymous(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each number as the nearest that is no one's own: one that several cases share, or the mean of three rare ones.

    Trees cut halfway between numbers, so the cuts of several fits could otherwise be solved for the numbers.
    """
    numbers, counts = tally(values, weights)
    rare = numbers[counts < FEWEST_SHARING]
    means = rare[: len(rare) // FEWEST_SHARING * FEWEST_SHARING].reshape(-1, FEWEST_SHARING).mean(axis=1)
    safe = np.union1d(numbers[counts >= FEWEST_SHARING], means)
    return safe[np.searchsorted((safe[:-1] + safe[1:]) / 2, values)]


def leaf_edges(values: np.ndarray, weights: np.ndarray, grid: Grid) -> np.ndarray:
    """The edges of cells at which a measurement is cut: at quantiles, and around each number that fills half a leaf."""
    cells, counts = tally(grid.numbers(values), weights)
    n_cases = counts.sum()
    n_leaves = int(np.clip(n_cases // _CASES_IN_A_LEAF, 2, _MOST_LEAVES))
    n_halvings = int(np.clip(np.log2(n_cases / n_leaves / _CASES_IN_A_TAIL), 0, 6))
    tails = 0.5 ** np.arange(1, n_halvings + 1) / n_leaves
    shares = np.concatenate([np.arange(1, n_leaves) / n_leaves, tails, 1 - tails])
    gaps = np.searchsorted(counts.cumsum(), shares * n_cases)
    gaps = gaps[gaps < len(cells) - 1]
    heaps = cells[counts >= max(n_cases / n_leaves / 2, _CASES_IN_A_TAIL)]
    last_below = np.concatenate([(cells[gaps] + cells[gaps + 1] - 1) // 2, heaps - 1, heaps])
    return grid.origin + grid.step * (np.unique(last_below) + 0.5)
