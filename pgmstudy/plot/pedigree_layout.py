"""Where each symbol of a family goes: generations in rows, partners side by side, few crossings."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from pgmstudy.models.pedigree.lineage import NOBODY, Lineage

_SEARCH_EFFORT = 4_000  # starts times symbols
_SWEEPS = 6


@dataclass(frozen=True)
class Couple:
    father: int
    mother: int
    children: list[int]


@dataclass(frozen=True, eq=False)
class Layout:
    """Symbol i shows `person[i]`, and the first symbols are the people in order.

    The others repeat someone beside a partner whom they cannot stand next to: one of another generation, or a third.
    """

    person: list[int]
    row: np.ndarray
    x: np.ndarray
    couples: list[Couple]


def lay_out(lineage: Lineage) -> Layout:
    """Lay out one family, with neighbours at least 1 apart."""
    person, row, couples, chains = _symbols(lineage, _rows(lineage))
    # A line runs from the middle of two symbols down to a third; a repeat hangs from the middle of one.
    lines = [(couple.father, couple.mother, child) for couple in couples for child in couple.children]
    lines += [(first, first, repeat) for repeat, first in enumerate(person) if first != repeat]
    twins = np.array([pair for group in lineage.twins() for pair in pairwise(group)], dtype=int).reshape(-1, 2)
    rng = np.random.default_rng(0)
    orders = [_Order(chains, row, lines, twins) for _ in range(max(_SEARCH_EFFORT // len(person), 3))]
    for attempt, order in enumerate(orders):
        order.sweep(rng if attempt else None)
        if order.cost() < 1:
            orders = [order]
            break
    finalists = sorted(orders, key=_Order.cost)[:4]
    for order in finalists:
        order.refine()
    return Layout(person, row, _positions(min(finalists, key=_Order.cost).rows, couples, person), couples)


def _rows(lineage: Lineage) -> np.ndarray:
    """People with no recorded relative go in rows of their own, under the rest."""
    rows = _generation_rows(lineage)
    alone = (lineage.father == NOBODY) & ~np.isin(np.arange(len(rows)), [lineage.father, lineage.mother])
    alone[[twin for twins in lineage.twins() for twin in twins]] = False
    widths = np.bincount(rows[~alone])
    rows[alone] = len(widths) + np.arange(alone.sum()) // widths.max(initial=10)
    return rows


def _generation_rows(lineage: Lineage) -> np.ndarray:
    """Siblings share a row, and parents stand as close above their children as all the couples allow."""
    couples, n = lineage.couples(), len(lineage.father)
    if not couples:
        return np.zeros(n, dtype=int)
    eldest = lineage.first_twin.copy()
    for children in couples.values():
        eldest[children] = children[0]
    above = _combinations([{eldest[p]: 1, children[0]: -1} for couple, children in couples.items() for p in couple], n)
    # The constraints are those of a network, so the optimum is in whole rows.
    found = linprog(1e-4 - above.sum(axis=0), above, -np.ones(above.shape[0]), method="highs-ds")
    return np.rint(found.x[eldest]).astype(int)


def _symbols(lineage: Lineage, rows: np.ndarray) -> tuple[list[int], np.ndarray, list[Couple], list[list[int]]]:
    """Each symbol's person and row, the couples, and the chains of partners that must stand together."""
    person, row, couples = list(range(len(rows))), rows.tolist(), []
    partners = nx.empty_graph(len(rows))

    def place(parent: int, level: int, apart_from: int | None) -> int:
        taken = nx.node_connected_component(partners, apart_from) if apart_from is not None else ()
        for symbol in (s for s, shown in enumerate(person) if shown == parent):
            if row[symbol] == level and partners.degree[symbol] < 2 and symbol not in taken:
                return symbol
        partners.add_node(len(person))
        person.append(parent)
        row.append(level)
        return len(person) - 1

    for (father, mother), children in lineage.couples().items():
        his = place(father, row[children[0]] - 1, None)
        hers = place(mother, row[children[0]] - 1, his)
        partners.add_edge(his, hers)
        couples.append(Couple(his, hers, children))
    chains = []
    for part in sorted(nx.connected_components(partners), key=min):
        end = min((s for s in part if partners.degree[s] < 2), key=lambda s: (lineage.sex[person[s]], s))
        chains.append(list(nx.dfs_preorder_nodes(partners, end)))
    # Siblings come in the order of the table, whenever their partners were listed.
    chains.sort(key=lambda chain: min((lineage.father[person[s]] == NOBODY, s) for s in chain))
    return person, np.array(row), couples, chains


class _Order:
    """The chains of each row from left to right."""

    def __init__(
        self, chains: list[list[int]], row: np.ndarray, lines: list[tuple[int, int, int]], twins: np.ndarray
    ) -> None:
        self._twins = twins
        self.rows = [[chain for chain in chains if row[chain[0]] == level] for level in range(row.max() + 1)]
        self.lines = np.array(lines, dtype=int).reshape(-1, 3)
        self.place = np.zeros(len(row))
        self._row_of_line = row[self.lines[:, 2]]
        steps = self._row_of_line - row[self.lines[:, 0]]
        self._rivals = np.nonzero(
            np.triu((self._row_of_line == self._row_of_line[:, None]) & (steps == 1) & (steps == 1)[:, None])
        )
        self._far = self.lines[steps != 1]
        for level in range(len(self.rows)):
            self._set(level, self.rows[level])

    def cost(self) -> float:
        """The number of crossings and of people between twins, and a little for long lines to break ties."""
        top, bottom = self.place[self.lines[:, :2]].mean(axis=1), self.place[self.lines[:, 2]]
        one, other = self._rivals
        crossings = np.count_nonzero((top[one] - top[other]) * (bottom[one] - bottom[other]) < 0)
        reach = abs(self.place[self._far[:, 0]] - self.place[self._far[:, 2]]).sum()
        between = (abs(np.diff(self.place[self._twins])) - 1).sum()
        return crossings + between + 0.3 * reach + abs(top - bottom).sum() / len(self.place) ** 2

    def sweep(self, rng: np.random.Generator | None) -> None:
        """Sort each row by where its parents stand, then by where its children do, and keep the best order seen."""
        for level, chains in enumerate(self.rows if rng else ()):
            assert rng is not None
            self._set(level, [chains[i][:: rng.choice([1, -1])] for i in rng.permutation(len(chains))])
        best, least = self.rows, np.inf
        for turn in range(_SWEEPS):
            downward = turn % 2 == 0
            for level in range(len(self.rows))[:: 1 if downward else -1]:
                self._sort(level, downward)
            if (cost := self.cost()) < least - 0.5:
                best, least = list(self.rows), cost
        for level, chains in enumerate(best):
            self._set(level, chains)

    def refine(self) -> None:
        """Turn chains round and move them a few places while that helps."""
        least = self.cost()
        while least >= 1:
            before = least
            for level in range(len(self.rows)):
                for position in range(len(self.rows[level])):
                    best = chains = self.rows[level]
                    rest = chains[:position] + chains[position + 1 :]
                    for to in range(max(position - 4, 0), min(position + 5, len(chains))):
                        for way in (1, -1)[: len(chains[position])]:
                            self._set(level, [*rest[:to], chains[position][::way], *rest[to:]])
                            if (cost := self.cost()) < least - 1e-9:
                                best, least = self.rows[level], cost
                    self._set(level, best)
            if least > before - 0.1:
                break

    def _sort(self, level: int, downward: bool) -> None:
        father, mother, child = self.lines.T
        if downward:
            pulled, toward = child, (self.place[father] + self.place[mother]) / 2
        else:
            pulled, toward = np.concatenate([father, mother]), np.tile(self.place[child], 2)
        pulls, counts = (np.bincount(pulled, weights, len(self.place)).tolist() for weights in (toward, None))
        keyed = []
        for chain in self.rows[level]:
            aims = [pulls[symbol] / counts[symbol] for symbol in chain if counts[symbol]]
            key = sum(aims) / len(aims) if aims else self.place[chain[0]]
            keyed.append((key, chain[::-1] if aims and aims[0] > aims[-1] else chain))
        self._set(level, [chain for _, chain in sorted(keyed, key=lambda pair: pair[0])])

    def _set(self, level: int, chains: list[list[int]]) -> None:
        self.rows[level] = chains
        symbols = [symbol for chain in chains for symbol in chain]
        self.place[symbols] = np.arange(len(symbols)) - len(symbols) / 2


def _positions(rows: list[list[list[int]]], couples: list[Couple], person: list[int]) -> np.ndarray:
    """Keep the order, and make partners close, parents central above their children and the whole narrow."""
    n = len(person)
    wishes: list[tuple[float, dict[int, float]]] = []  # a weight, and a sum of positions that should be zero
    ranked = {s: rank for chains in rows for rank, s in enumerate(symbol for chain in chains for symbol in chain)}
    for couple in couples:
        first, last = min(couple.children, key=ranked.__getitem__), max(couple.children, key=ranked.__getitem__)
        middle = {first: 1.0} if first == last else {first: 0.5, last: 0.5}
        wishes.append((1.5 if first == last else 1.0, {couple.father: -0.5, couple.mother: -0.5, **middle}))
        wishes.append((3.0, {couple.father: 1, couple.mother: -1}))
        wishes += [(0.1, {first: 1, last: -1})] if first != last else []
    wishes += [(0.45, {first: 1, repeat: -1}) for repeat, first in enumerate(person) if first != repeat]
    wishes.append((0.8, {n: 1}))  # variable n is the width
    limits: list[tuple[dict[int, float], float]] = []
    for chains in filter(None, rows):
        limits += [({left: 1, right: -1}, -1) for left, right in pairwise(s for chain in chains for s in chain)]
        limits.append(({chains[-1][-1]: 1, n: -1}, 0))
    for miss, (_, terms) in enumerate(wishes, n + 1):
        limits += [({**{s: sign * c for s, c in terms.items()}, miss: -1}, 0) for sign in (1, -1)]
    costs = np.concatenate([np.zeros(n + 1), [weight for weight, _ in wishes]])
    sums, bounds = zip(*limits, strict=True)
    return linprog(costs, _combinations(sums, len(costs)), bounds, method="highs-ds").x[:n]


def _combinations(rows: Iterable[dict[int, float]], n_columns: int) -> sparse.csr_array:
    row, column, value = zip(*((i, j, c) for i, terms in enumerate(rows) for j, c in terms.items()), strict=True)
    return sparse.csr_array((value, (row, column)), shape=(row[-1] + 1, n_columns), dtype=float)
