"""The boosted local model: a regression, and trees that correct the odds which it gives each of a chain of decisions.

The values are cut into leaves, and a binary tree of decisions leads to each. For the decision k and parents x,

    ln odds(yes) = ln(P(yes side | x) / P(no side | x)) + forest(x, where k cuts, how wide it is, those log odds)

with P from the regression. That is a distribution of any shape, and without trees it is the regression's own.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit, log_expit

from pgmstudy.local.boosted.forest import Decisions, Forest, grow_trees
from pgmstudy.local.boosted.leaves import NumberLeaves, StateLeaves
from pgmstudy.local.boosted.partition import Partition
from pgmstudy.local.checks import check_array, require
from pgmstudy.local.choice import REGRESSIONS, fit_regression
from pgmstudy.local.protocol import Columns, LocalModel, no_sharper_than
from pgmstudy.local.serialising import Reader, Writer, as_array
from pgmstudy.local.training import Training
from pgmstudy.tables.scales import CLEAR_GAIN, Grid
from pgmstudy.tables.states import Name, State

_MOST_ODDS = 8.0  # in logs: the regression alone rules nothing out, so the trees can mend its mistakes
_FOLDS = 5
_FEWEST_CASES = 100
_SHARED_CASES = 8  # from here on the cases of one row are split between folds: fewer may be copies of one case
_MOST_REGRESSED_STATES = 30  # a column with more is left to the trees, whose time does not grow with them
_MOST_FEATURE_CELLS = 2e7
_MOST_POINTS = 2**16  # at once, which bounds the memory
_MOST_GAIN = 10.0  # nats from one row
_STANDARD_ERRORS = 1.0  # by which the trees must beat the regression on held-out rows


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
    kind: ClassVar[str] = "boosted"
    has_zeros: ClassVar[bool] = False

    @staticmethod
    def can_model(rows: Training, name: Name, parents: Sequence[Name]) -> bool:
        return len(rows.states[name]) != 1

    @classmethod
    def fit(cls, rows: Training, name: Name, parents: Sequence[Name]) -> Any:
        """The regression alone, unless the trees do clearly better on held-out rows. A target gets a mean of five."""
        rows = rows.select([name, *parents, *rows.gap_signs(parents)]).distinct()
        regression = _fit_regression(rows, name, parents)
        if rows.n_cases < _FEWEST_CASES:
            return regression
        rows = rows.within_memory(_MOST_FEATURE_CELLS / 7 / (len(parents) + 3))
        leaves, within = (StateLeaves if rows.states[name] else NumberLeaves).fit(rows, name, regression)
        counts = np.bincount(leaves.leaf_of(rows.columns[name]), rows.weights, len(leaves)) + 0.5
        levels = tuple(rows.levels[parent] for parent in parents)
        bare = cls(regression, tuple(parents), levels, leaves, (counts / counts.sum()).round(6), Forest.of([]))
        model, gains, weights = bare._with_trees(rows, name, within, _FOLDS if rows.splines else 1)
        gain = weights @ gains
        error = math.sqrt(weights @ (gains - gain / weights.sum()) ** 2)
        return model if gain > max(_STANDARD_ERRORS * error, CLEAR_GAIN) else regression

    def _with_trees(
        self, rows: Training, name: Name, within: np.ndarray, n_fits: int
    ) -> tuple[Self, np.ndarray, np.ndarray]:
        """Also what each held-out row gained over the regression, and the weights of those."""
        values = rows.columns[name]
        at, decision, answers = self._partition.paths(self.leaves.leaf_of(values))
        features = self._features(rows.columns, len(rows))(at, decision)
        cards = [len(rows.states[parent]) * (rows.levels[parent] is None) for parent in self.parents]
        decisions = Decisions(features, cards, answers, features[:, -1])
        if self.grid is None:
            alone = np.bincount(at, _log_answer(features[:, -1], answers), len(rows))
        else:
            alone = no_sharper_than(self.regression, self.grid).log_density(values, rows.columns)
        trees, gains, weights = [], [], []
        for held_out in _fold_weights(rows.weights)[:n_fits]:
            if not 0 < held_out.sum() < rows.n_cases:
                continue
            grown = grow_trees(decisions, (rows.weights - held_out)[at], held_out[at], careful=n_fits > 1)
            trees += grown
            asked = held_out[at] > 0
            log_odds = features[asked, -1] + Forest.of(grown)(features[asked])
            of_leaves = np.bincount(at[asked], _log_answer(log_odds, answers[asked]), len(rows))
            gains.append(np.minimum(of_leaves + within - alone, _MOST_GAIN)[held_out > 0])
            weights.append(held_out[held_out > 0])
        if not gains:
            return self, np.zeros(1), np.ones(1)
        return replace(self, forest=Forest.of(trees, 1 / len(gains))), np.concatenate(gains), np.concatenate(weights)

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
    def n_parameters(self) -> int:
        return self.regression.n_parameters + len(self.forest.value) + len(getattr(self.leaves, "heaps", ()))

    def log_density(self, values: np.ndarray, columns: Columns) -> np.ndarray:
        shape = np.broadcast_shapes(np.shape(values), *(np.shape(columns[parent]) for parent in self.parents))
        values = np.broadcast_to(values, shape).ravel()
        logs = np.empty(len(values))
        for points, rows, given in self._batches(columns, shape):
            at, decision, answers = self._partition.paths(self.leaves.leaf_of(values[points]))
            log_odds = self._log_odds(given, rows.max() + 1)(rows[at], decision)
            logs[points] = np.bincount(at, _log_answer(log_odds, answers), len(rows))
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

    def rounded_if_sharp(self, grid: Grid) -> Self:
        """No other model gives each repeated number a share of its own, so those must not decide a ranking."""
        return replace(self, leaves=self.leaves.without_heaps())

    @cached_property
    def _partition(self) -> Partition:
        return Partition.balanced(self.shares)

    def _batches(self, columns: Columns, shape: tuple[int, ...]) -> Any:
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
            features = features_of(*np.divmod(pairs, len(self.leaves)))
            return (features[:, -1] + self.forest(features))[pair_of]

        return log_odds

    def check(self, cards: Mapping[Name, int]) -> None:
        require(set(self.regression.parents) <= set(self.parents), "its regression has a parent that it lacks")
        self.regression.check(cards)
        self.leaves.check(self.regression)
        check_array("leaves' shares", self.shares, (len(self.leaves),))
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
        }

    @classmethod
    def from_dict(cls, reader: Reader) -> Self:
        regression = reader.read(reader.take("regression"), lambda own: REGRESSIONS[own.take("model")].from_dict(own))
        return cls(
            regression,
            reader.variables("parents"),
            tuple(None if levels is None else as_array(levels) for levels in reader.items("levels")),
            reader.read(reader.take("leaves"), (StateLeaves if regression.states else NumberLeaves).from_dict),
            reader.numbers("shares"),
            reader.read(reader.take("forest"), Forest.from_dict),
        )


def _fit_regression(rows: Training, name: Name, parents: Sequence[Name]) -> LocalModel:
    if len(rows.states[name]) > _MOST_REGRESSED_STATES:
        return fit_regression(rows, name, [])
    return fit_regression(rows, name, [own for own in parents if len(rows.states[own]) <= _MOST_REGRESSED_STATES])


def _log_answer(log_odds: np.ndarray, answers: np.ndarray) -> np.ndarray:
    return log_expit(np.where(answers, log_odds, -log_odds))


def _fold_weights(weights: np.ndarray) -> np.ndarray:
    """Folds x rows: the cases of each row that each fold holds out."""
    rng = np.random.default_rng(0)
    by_fold = weights * (rng.permutation(len(weights)) % _FOLDS == np.arange(_FOLDS)[:, None])
    shared = np.flatnonzero(weights >= _SHARED_CASES)
    cases = weights[shared].round()
    by_fold[:, shared] = rng.multinomial(cases.astype(np.int64), [1 / _FOLDS] * _FOLDS).T * weights[shared] / cases
    return by_fold


def _taken(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: column[rows] for name, column in columns.items()}
