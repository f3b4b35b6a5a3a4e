"""The boosted local model: a regression, and trees that correct the odds which it gives each of a chain of decisions.

The values are cut into leaves, and a binary tree of decisions leads to each. For the decision k and parents x,

    ln odds(yes) = ln(P(yes side | x) / P(no side | x)) + forest(x, where k cuts, how wide it is, those log odds)

with P from the regression. That is a distribution of any shape, and without trees it is the regression's own.
A `regression_weight` below 1 replaces that much of the first term by the log odds over all cases.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit, log_expit

from pgmstudy.local.boosted.forest import Forest
from pgmstudy.local.boosted.growing import Decisions, grow_forest, log_answer, standard_errors_above_zero
from pgmstudy.local.boosted.leaves import NumberLeaves, StateLeaves
from pgmstudy.local.boosted.partition import Partition, anonymous
from pgmstudy.local.checks import check_array, require
from pgmstudy.local.choice import REGRESSIONS, affordable_regression
from pgmstudy.local.protocol import Columns, LocalModel, no_sharper_than
from pgmstudy.local.serialising import Reader, Writer, as_array
from pgmstudy.local.states import pick
from pgmstudy.local.training import Training
from pgmstudy.tables.scales import CLEAR_GAIN, Grid
from pgmstudy.tables.states import Name, State

_MOST_ODDS = 8.0  # in logs: the regression alone rules nothing out, so the trees can mend its mistakes
_FEWEST_CASES = 100
_MOST_FEATURE_CELLS = 2e7
_MOST_POINTS = 2**16  # at once, which bounds the memory
_MOST_GAIN = 10.0  # nats from one row


@dataclass(frozen=True, eq=False)
class Boosted:
    """`regression` is the readable part. `shares` has each leaf's share of the cases, which shapes the decisions.

    The trees see each parent as its number, its place among `levels`, or else its state.
    """

    regression: LocalModel
    parents: tuple[Name, ...]
    levels: tuple[np.ndarray | None, ...]
    leaves: StateLeaves | NumberLeaves
    shares: np.ndarray
    forest: Forest
    regression_weight: float = 1.0
    kind: ClassVar[str] = "boosted"
    has_zeros: ClassVar[bool] = False

    @staticmethod
    def can_model(rows: Training, name: Name, parents: Sequence[Name]) -> bool:
        return len(rows.states[name]) != 1

    @classmethod
    def fit(cls, rows: Training, name: Name, parents: Sequence[Name]) -> Any:
        """The regression alone, unless the trees do clearly better on held-out rows. A target gets more fits."""
        rows = rows.select([name, *parents, *rows.gap_signs(parents)]).distinct()
        regression = affordable_regression(rows, name, parents)
        if rows.n_cases < _FEWEST_CASES:
            return regression
        rows = rows.within_memory(_MOST_FEATURE_CELLS / 7 / (len(parents) + 3))
        leaves, within = (StateLeaves if rows.states[name] else NumberLeaves).fit(rows, name, regression)
        counts = np.bincount(leaves.leaf_of(rows.columns[name]), rows.weights, len(leaves)) + 0.5
        levels = tuple(rows.levels[parent] for parent in parents)
        bare = cls(regression, tuple(parents), levels, leaves, counts / counts.sum(), Forest.of([]))
        decisions = bare._decisions(rows, name)
        if (grown := grow_forest(decisions, rows)) is None:
            return regression
        if bare.grid is None:
            alone = np.bincount(decisions.rows, log_answer(decisions.start(1), decisions.answers), len(rows))
        else:
            alone = no_sharper_than(regression, bare.grid).log_density(rows.columns[name], rows.columns)
        gains = np.minimum(grown.logs + within - alone, _MOST_GAIN)
        if grown.weights @ gains < CLEAR_GAIN or standard_errors_above_zero(gains, grown.weights) < 1:
            return regression
        return replace(bare, forest=grown.forest(), regression_weight=grown.regression_weight)

    def _decisions(self, rows: Training, name: Name) -> Decisions:
        at, decision, answers = self._partition.paths(self.leaves.leaf_of(rows.columns[name]))
        features = self._features(rows.columns, len(rows))(at, decision)
        for place, parent in enumerate(self.parents):
            if not rows.states[parent]:
                features[:, place] = anonymous(rows.columns[parent], rows.sharing_of(parent))[at]
        cards = [len(rows.states[parent]) * (rows.levels[parent] is None) for parent in self.parents]
        return Decisions(at, features, cards, answers, self._partition.log_odds[decision])

    @property
    def states(self) -> tuple[State, ...]:
        return self.regression.states

    @property
    def grid(self) -> Grid | None:
        return getattr(self.leaves, "grid", None)

    @property
    def gap_weights(self) -> np.ndarray | None:
        """The regression's, for all parents."""
        if (weights := getattr(self.regression, "gap_weights", None)) is None:
            return None
        by_parent = dict(zip(self.regression.parents, weights, strict=True))
        return np.array([by_parent.get(parent, np.zeros(len(self.states))) for parent in self.parents])

    @property
    def heaps(self) -> np.ndarray:
        return getattr(self.leaves, "heaps", np.zeros(0))

    @property
    def n_parameters(self) -> int:
        return self.regression.n_parameters + len(self.forest.value) + len(self.heaps)

    def log_density(self, values: np.ndarray, columns: Columns) -> np.ndarray:
        shape = np.broadcast_shapes(np.shape(values), *(np.shape(columns[parent]) for parent in self.parents))
        values = np.broadcast_to(values, shape).ravel()
        logs = np.empty(len(values))
        for points, rows, given in self._batches(columns, shape):
            at, decision, answers = self._partition.paths(self.leaves.leaf_of(values[points]))
            log_odds = self._log_odds(given, rows.max() + 1)(rows[at], decision)
            logs[points] = np.bincount(at, log_answer(log_odds, answers), len(rows))
            logs[points] += self.leaves.log_density_within(self.regression, values[points], _taken(given, rows))
        return logs.reshape(shape)

    def draw(self, columns: Columns, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        drawn = np.empty(math.prod(shape))
        for points, rows, given in self._batches(columns, shape):
            log_odds = self._log_odds(given, rows.max() + 1)
            node = np.full(len(rows), 0 if len(self.leaves) > 1 else ~0)
            while len(at := np.flatnonzero(node >= 0)):
                answers = rng.random(len(at)) < expit(log_odds(rows[at], node[at]))
                node[at] = self._partition.children[node[at], answers.astype(np.intp)]
            drawn[points] = self.leaves.draw_within(self.regression, ~node, _taken(given, rows), rng)
        return drawn.reshape(shape)

    def mean(self, columns: Columns, n_rows: int) -> np.ndarray:
        """Of a measurement."""
        assert isinstance(self.leaves, NumberLeaves)
        means = np.empty(n_rows)
        for rows, given, chances in self._leaf_probabilities(columns, n_rows):
            means[rows] = (chances * self.leaves.means(self.regression, given, len(chances))).sum(axis=1)
        return means

    def quantiles(self, columns: Columns, n_rows: int, shares: Sequence[float]) -> np.ndarray:
        """Of a measurement, as rows x shares."""
        assert isinstance(self.leaves, NumberLeaves)
        numbers = np.empty((n_rows, len(shares)))
        for rows, given, chances in self._leaf_probabilities(columns, n_rows):
            through = chances.cumsum(axis=1)
            for place, share in enumerate(shares):
                leaves = (through[:, :-1] < share).sum(axis=1)
                within = 1 - (pick(through, leaves) - share) / pick(chances, leaves)
                numbers[rows, place] = self.leaves.quantiles_within(self.regression, leaves, given, within)
        return numbers

    def _leaf_probabilities(self, columns: Columns, n_rows: int) -> Iterator[tuple[slice, Columns, np.ndarray]]:
        """Some of the rows, their parents, and rows x leaves."""
        n_decisions = len(self.leaves) - 1
        size = max(_MOST_POINTS // len(self.leaves), 1)
        leaf, decision, answers = self._partition.paths(np.arange(len(self.leaves)))
        on_path = np.zeros((2, n_decisions, len(self.leaves)))
        on_path[answers.astype(np.intp), decision, leaf] = 1
        for start in range(0, n_rows, size):
            rows = slice(start, min(start + size, n_rows))
            n_taken = rows.stop - start
            given = {parent: columns[parent][rows] for parent in self.parents}
            at, asked = np.indices((n_taken, n_decisions)).reshape(2, -1)
            log_odds = self._log_odds(given, n_taken)(at, asked).reshape(n_taken, n_decisions)
            yield rows, given, np.exp(log_expit(-log_odds) @ on_path[0] + log_expit(log_odds) @ on_path[1])

    def rounded_if_sharp(self, grid: Grid) -> Self:
        """No other model gives each repeated number a share of its own, so those must not decide a ranking."""
        return replace(self, leaves=self.leaves.without_heaps())

    @cached_property
    def _partition(self) -> Partition:
        return Partition.balanced(self.shares)

    def _batches(self, columns: Columns, shape: tuple[int, ...]) -> Iterator[tuple[slice, np.ndarray, Columns]]:
        """Some of the flattened points, the row of parents that each has, and those rows, which points may share."""
        of_parents = np.broadcast_shapes(*(np.shape(columns[parent]) for parent in self.parents))
        flat = {parent: np.broadcast_to(columns[parent], of_parents).ravel() for parent in self.parents}
        row_of = np.broadcast_to(np.arange(math.prod(of_parents)).reshape(of_parents), shape).ravel()
        for start in range(0, len(row_of), _MOST_POINTS):
            points = slice(start, start + _MOST_POINTS)
            used, rows = np.unique(row_of[points], return_inverse=True)
            yield points, rows, _taken(flat, used)

    def _features(self, columns: Columns, n_rows: int) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """From rows, and a decision for each, to what the trees see. The last is the regression's log odds."""
        seen = np.empty((n_rows, len(self.parents) + 3))
        for place, (parent, levels) in enumerate(zip(self.parents, self.levels, strict=True)):
            seen[:, place] = columns[parent] if levels is None else levels[columns[parent].astype(np.intp)]
        log_mass = self.leaves.log_mass(self.regression, columns, n_rows)
        low, cut, high = self._partition.low, self._partition.cut, self._partition.high

        def features(rows: np.ndarray, decision: np.ndarray) -> np.ndarray:
            log_odds = log_mass(rows, cut[decision], high[decision]) - log_mass(rows, low[decision], cut[decision])
            found = seen[rows]
            found[:, -3] = cut[decision]
            found[:, -2] = (high - low)[decision]
            found[:, -1] = np.clip(np.nan_to_num(log_odds), -_MOST_ODDS, _MOST_ODDS)
            return found

        return features

    def _log_odds(self, columns: Columns, n_rows: int) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        features_of = self._features(columns, n_rows)

        def log_odds(rows: np.ndarray, decision: np.ndarray) -> np.ndarray:
            pairs, pair_of = np.unique(rows * len(self.leaves) + decision, return_inverse=True)
            rows, decision = np.divmod(pairs, len(self.leaves))
            features = features_of(rows, decision)
            weight = self.regression_weight
            start = weight * features[:, -1] + (1 - weight) * self._partition.log_odds[decision]
            return (start + self.forest(features))[pair_of]

        return log_odds

    def check(self, cards: Mapping[Name, int]) -> None:
        require(set(self.regression.parents) <= set(self.parents), "its regression has a parent that it lacks")
        self.regression.check(cards)
        self.leaves.check(self.regression)
        check_array("leaves' shares", self.shares, (len(self.leaves),))
        require((self.shares > 0).all() and 0 <= self.regression_weight <= 1, "a share or a weight is out of range")
        require(len(self.levels) == len(self.parents), "its levels do not fit its parents")
        unordered = []
        for parent, levels in zip(self.parents, self.levels, strict=True):
            if levels is not None:
                require(cards[parent] > 0, f"it has levels for the measurement {str(parent)!r}")
                check_array("levels", levels, (cards[parent],))
            unordered.append(cards[parent] if levels is None else 0)
        self.forest.check([*unordered, 0, 0, 0])

    def to_dict(self, writer: Writer) -> dict[str, Any]:
        return {
            "regression": {"model": self.regression.kind, **self.regression.to_dict(writer)},
            "parents": writer.variables(self.parents),
            "levels": [None if levels is None else levels.tolist() for levels in self.levels],
            "leaves": self.leaves.to_dict(writer),
            "shares": self.shares.tolist(),
            "forest": self.forest.to_dict(),
            "regression_weight": self.regression_weight,
        }

    @classmethod
    def from_dict(cls, reader: Reader) -> Self:
        regression = reader.read(reader.take("regression"), lambda own: REGRESSIONS[own.take("model")].from_dict(own))
        leaves: Any = StateLeaves if regression.states else NumberLeaves
        return cls(
            regression,
            reader.variables("parents"),
            tuple(None if levels is None else as_array(levels) for levels in reader.items("levels")),
            reader.read(reader.take("leaves"), leaves.from_dict),
            reader.numbers("shares"),
            reader.read(reader.take("forest"), Forest.from_dict),
            reader.numbers("regression_weight").item(),
        )


def _taken(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: column[rows] for name, column in columns.items()}
