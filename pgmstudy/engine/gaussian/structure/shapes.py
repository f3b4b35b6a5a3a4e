"""Curves and products that a child's regression needs, as further features that only count as parents.

They are found in what the regressions of a graph leave unexplained, so a table without any pays for none.
"""

import math
from dataclasses import dataclass
from typing import Self

import networkx as nx
import numpy as np

from pgmstudy.engine.gaussian.structure.moments import features_of
from pgmstudy.engine.gaussian.structure.problem import ValueProblem, standardised
from pgmstudy.engine.strata import strata_of

BENDS = (  # of a standardised number, the smoothest first
    np.square,
    lambda x: np.sin(1.2 * x),
    lambda x: np.cos(1.5 * x),
    lambda x: x * x * x,
    lambda x: np.sin(2.4 * x),
    lambda x: np.cos(3 * x),
)
PRODUCT = len(BENDS)
CHILD, FIRST, SECOND, KIND = range(4)  # columns of `terms`

_REACH = 4.0  # standard deviations, so that no few rows rule a bend
_MOST_ROWS = 10_000
_MOST_CELLS = 2_000_000
_FEWEST_ROWS = 50
_MOST_VARIABLES = 1_000
_MOST_FOR_ANY_PRODUCT = 40  # variables. Among more, one factor must be a parent already
_MOST_CURVED_PARENTS, _MOST_PRODUCTS = 8, 2  # that one child gains in a round
_MOST_STRATUM_TERMS = 150
_FEW_GAPS = 0.03
_TELLING, _WEAK = 0.2, 0.15  # correlations
_LEAST_GAIN = 0.005  # nats a row
_LEAST_MISFIT = 0.4  # of a curve's gain; chosen on random networks


@dataclass(frozen=True, eq=False)
class Shapes:
    """A row of `terms` is a bend of one variable, which is then both factors, or the product of two.

    It is part of its child's regression whenever both factors are parents.
    """

    terms: np.ndarray

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros((0, 4), np.int64))

    def __len__(self) -> int:
        return len(self.terms)

    def features(self) -> tuple[np.ndarray, np.ndarray]:
        """The different terms without their children, and which of those each term is."""
        distinct, feature_of = np.unique(self.terms[:, FIRST:], axis=0, return_inverse=True)
        return distinct, feature_of.ravel()

    def in_use(self, graph: np.ndarray) -> np.ndarray:
        child, first, second, _ = self.terms.T
        return np.asarray(graph[first, child] & graph[second, child])

    def added_to(self, problem: ValueProblem) -> ValueProblem:
        """With each feature as a further variable."""
        if not len(self):
            return problem
        distinct = self.features()[0]
        n = len(problem.cards)
        wider = problem.variables(np.array([*range(n), *distinct[:, 0]], np.intp))
        for place, term in enumerate(distinct.tolist(), n):
            wider.columns[place] = standardised(_values(problem.columns, *term), problem.weights)
        wider.cards[n:] = 0
        wider.allowed[n:, :n] = True
        wider.allowed[:, n:] = wider.required[:, n:] = wider.required[n:] = False
        return wider

    def with_products_in(self, graph: np.ndarray, required: np.ndarray) -> np.ndarray:
        """A search adds one parent at a time, so it would never try two that only matter together."""
        graph = graph.copy()
        kept = required.copy()
        for child, *factors, _ in self.terms[self.terms[:, KIND] == PRODUCT].tolist():
            leads_back = graph[child] & _descendants(graph)[:, factors].any(axis=1)
            if not (leads_back & kept[child]).any():
                graph[child, leads_back] = False
                graph[factors, child] = kept[factors, child] = True
        return graph


def find_shapes(problem: ValueProblem, graph: np.ndarray, known: Shapes, rng: np.random.Generator) -> Shapes:
    """The `known` terms, and any that are clearly missing from the regressions of the graph."""
    n = len(problem.cards)
    if n > _MOST_VARIABLES or problem.n_cases < _FEWEST_ROWS or not problem.varies.any():
        return known
    most_rows = min(_MOST_ROWS, _MOST_CELLS // n)
    rows = _Residuals(problem if problem.n_rows <= most_rows else problem.at_most(most_rows, rng), graph, known)
    old = dict.fromkeys(map(tuple, known.terms.tolist()))
    terms = old | dict.fromkeys([*rows.curves(), *rows.products()])
    return Shapes(np.array(list(terms), np.int64).reshape(-1, 4))


class _Residuals:
    """What each child's regression leaves of each of its features, in the rows that have its whole family."""

    def __init__(self, problem: ValueProblem, graph: np.ndarray, known: Shapes) -> None:
        features = features_of(problem)
        self.problem = problem
        self.owners = features.owners
        self.widths = features.widths
        self.weights = np.ones(problem.n_rows) if problem.weights is None else problem.weights
        self.roots = np.sqrt(self.weights)
        self.values = self._centred(features.values(problem.columns))
        self.graph = graph
        self.counted = ~problem.hidden if problem.intervened is None else ~(problem.hidden | problem.intervened)
        is_cut = self._has_telling_gaps()
        self.may_bend = problem.allowed.T & np.outer(~is_cut & ~graph[is_cut].any(axis=0), ~is_cut)  # [child, parent]
        self.descendants = _descendants(graph)
        self.may_bend[problem.cards > 0] &= ~self.descendants[problem.cards > 0]  # strata give those any shape
        used = known.terms[known.in_use(graph)]
        self.left = np.zeros_like(self.values)
        for child in np.flatnonzero(self.widths).tolist():
            extra = [_values(problem.columns, *term) for term in used[used[:, CHILD] == child, FIRST:].tolist()]
            given = [
                self.values[graph[self.owners, child]],
                *self._by_stratum(graph[:, child]),
                *map(self._centred, extra),
            ]
            is_whole = self.counted[child] & ~problem.hidden[graph[:, child]].any(axis=0)
            self.left[self.owners == child] = self._left_of(child, np.vstack(given), is_whole)

    def curves(self) -> list[tuple[int, int, int, int]]:
        """For each pair, as many of the first bends as pay for themselves, if together they stand out of all pairs."""
        problem = self.problem
        numbers = np.flatnonzero((problem.cards == 0) & problem.varies)
        if not len(numbers):
            return []
        bends = np.array([self._bends(problem.columns[v]) for v in numbers]).reshape(-1, problem.n_rows)
        gains = np.zeros((len(problem.cards), len(bends)))
        np.add.at(gains, self.owners, self._gains(self.left @ bends.T, self.left**2 / self.weights @ bends.T**2))
        gains = gains.reshape(len(gains), len(numbers), -1) / problem.design_effects[:, numbers, None]
        net = np.cumsum(gains - self.widths[:, None, None] * self._price(), axis=2)
        best = np.where(self.may_bend[:, numbers], net.max(axis=2), 0)
        least = max(math.log(best.size), _LEAST_GAIN * problem.n_cases)
        return [
            (child, int(numbers[place]), int(numbers[place]), kind)
            for child, own in enumerate(best)
            for place in np.argsort(-own)[:_MOST_CURVED_PARENTS]
            if own[place] > least and self._reverse_misfit(child, numbers[place]) > _LEAST_MISFIT * own[place]
            for kind in range(net[child, place].argmax() + 1)
        ]

    def products(self) -> list[tuple[int, int, int, int]]:
        """The strongest first. What clearly follows a child is no factor: skew in its noise would look like one."""
        problem = self.problem
        singles = np.flatnonzero(self.widths[self.owners] == 1)
        names = self.owners[singles]
        values = self.values[singles].clip(-_REACH, _REACH)
        squares = values**2
        lengths = np.sqrt(squares @ self.weights) + 1e-300
        is_related = np.abs(values * self.weights @ values.T) > _WEAK * np.outer(lengths, lengths)
        may_be_factor = self.may_bend[:, names]
        may_be_factor[names] &= ~(self.descendants[np.ix_(names, names)] & is_related)
        least = max(self._price() + 3 * math.log(max(len(names), 2)), _LEAST_GAIN * problem.n_cases)
        found = []
        for child, left in zip(names.tolist(), self.left[singles], strict=True):
            is_first = may_be_factor[child] & (self.graph[names, child] | (len(names) <= _MOST_FOR_ANY_PRODUCT))
            sums = (values[is_first] * left * self.roots) @ values.T
            gains = sums**2 / np.maximum((squares[is_first] * left**2) @ squares.T, 1e-300) / 2
            gains *= may_be_factor[child] / problem.design_effects[child, names]
            pairs = {
                (min(a, b), max(a, b)): sums[row, column] ** 2
                / (squares[is_first][row] * squares[column] @ self.weights)
                / 2
                for row, column in np.argwhere(gains > least).tolist()
                if (a := int(names[is_first][row])) != (b := int(names[column]))
            }
            strongest = sorted(pairs, key=pairs.__getitem__, reverse=True)[:_MOST_PRODUCTS]
            for pair in strongest:
                if min(self._reverse_misfit(child, factor) for factor in pair) > _LEAST_MISFIT / 2 * pairs[pair]:
                    found.append((pairs[pair], (child, *pair, PRODUCT)))
        return [term for _, term in sorted(found, reverse=True)]

    def _has_telling_gaps(self) -> np.ndarray:
        """Whether each variable has many gaps that follow other cells. The rows that are left then look curved."""
        is_telling = self.problem.hidden @ self.weights > _FEW_GAPS * self.problem.n_cases
        gaps = self._centred(self.problem.hidden[is_telling].astype(np.float64)) * self.roots
        values = self.values * self.roots
        lengths = np.outer(np.linalg.norm(gaps, axis=1), np.linalg.norm(values, axis=1))
        correlations = np.abs(gaps @ values.T) / np.maximum(lengths, 1e-300)
        least = max(_TELLING, 4.5 / math.sqrt(self.problem.n_cases))
        is_telling[is_telling] = correlations.max(axis=1, initial=0) > least
        return np.asarray(is_telling)

    def _by_stratum(self, is_parent: np.ndarray) -> list[np.ndarray]:
        """A level and slopes for each combination of the discrete parents' states, if the rows allow."""
        problem = self.problem
        has_states = is_parent & (problem.cards > 0)
        if not has_states.any():
            return []
        slopes = [np.ones(problem.n_rows), *self.values[(is_parent & ~has_states)[self.owners]]]
        strata = strata_of(np.nan_to_num(problem.columns[has_states]).T)
        if (strata.max() + 1) * len(slopes) > min(_MOST_STRATUM_TERMS, problem.n_cases / 10):
            return []
        return [(strata == stratum) * slope for stratum in range(strata.max()) for slope in slopes]

    def _reverse_misfit(self, child: int, parent: int) -> float:
        """The nats by which the noise of a straight line the other way round depends on the child.

        A straight link with skewed or flat noise looks curved when it is read backwards, and must not be turned so.
        """
        is_given = self.graph[:, child] | self.graph[:, parent]
        is_given[[child, parent]] = True, False
        given = np.vstack([self.values[is_given[self.owners]], *self._by_stratum(is_given)])
        noise = self._left_of(parent, given, self.counted[child] & self.counted[parent])
        noise = np.vstack([noise, self._left_of_features(np.abs(noise) / self.roots, self.values[:0], noise[0] != 0)])
        own = self.left[self.owners == child]
        directions = own / np.maximum(np.linalg.norm(own, axis=1, keepdims=True), 1e-300)
        if not self.problem.cards[child]:
            directions = np.vstack([directions, self._bends(own[0] / self.roots)])
        statistic = np.square(directions @ noise.T).sum() / self.problem.design_effects[child, parent]
        return float(statistic - 2 * len(directions)) / 2

    def _left_of(self, variable: int, given: np.ndarray, counted: np.ndarray) -> np.ndarray:
        return self._left_of_features(self.values[self.owners == variable], given, counted)

    def _left_of_features(self, own: np.ndarray, given: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """Standardised residuals, times the roots of the weights."""
        roots = self.roots * counted
        terms = np.vstack([roots, given * roots])
        own = own * roots
        left = own - np.linalg.lstsq(terms @ terms.T, terms @ own.T, rcond=1e-10)[0].T @ terms
        deviations = np.sqrt(np.square(left).sum(axis=1) / max(self.weights @ counted, 1))
        return np.asarray(left / np.where(deviations > 1e-6, deviations, np.inf)[:, None])

    def _bends(self, column: np.ndarray) -> np.ndarray:
        """Each of unit length, without what the line and the smoother ones hold. Few values leave few bends."""
        near = column.clip(-_REACH, _REACH)
        raw = self._centred(np.array([column, *(bend(near) for bend in BENDS)])) * self.roots
        bends = np.zeros_like(raw)
        for place, own in enumerate(raw):
            left = own - (bends @ own) @ bends
            if (length := np.linalg.norm(left)) > 1e-5 * np.linalg.norm(own):
                bends[place] = left / length
        return bends[1:]

    def _price(self) -> float:
        return math.log(max(self.problem.n_cases, 2)) / 2

    def _centred(self, values: np.ndarray) -> np.ndarray:
        values = np.atleast_2d(values)
        seen = ~np.isnan(values)
        values = np.where(seen, values, 0)
        return np.where(seen, values - (values @ self.weights / np.maximum(seen @ self.weights, 1e-300))[:, None], 0)

    @staticmethod
    def _gains(sums: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """In nats, by the score test. Noise that is wider where a bend is large must not pass for it."""
        return np.asarray(sums**2 / np.maximum(variances, 1) / 2)


def _values(columns: np.ndarray, first: int, second: int, kind: int) -> np.ndarray:
    near = columns[first].clip(-_REACH, _REACH)
    return np.asarray(near * columns[second].clip(-_REACH, _REACH) if kind == PRODUCT else BENDS[kind](near))


def _descendants(graph: np.ndarray) -> np.ndarray:
    """[variable, other], with the variable itself."""
    below = np.eye(len(graph), dtype=np.bool_)
    for variable in reversed(list(nx.topological_sort(nx.from_numpy_array(graph, create_using=nx.DiGraph)))):
        below[variable] |= below[graph[variable]].any(axis=0)
    return below
