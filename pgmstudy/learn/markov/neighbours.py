"""Each column's neighbours, along a path of group lasso penalties."""

import math

import numpy as np

from pgmstudy.engine.discrete.counts import count
from pgmstudy.engine.discrete.factor_graph import CODE, MISSING
from pgmstudy.learn.markov.lasso import LassoFit, Regression
from pgmstudy.learn.markov.weights import contrasts
from pgmstudy.limits import require_within

_SHRINK = 0.6  # from one penalty of the path to the next
_PATIENCE = 2  # neighbourhoods in a row that score worse end a column's path
_MARGIN = 0.6
_ENTRANTS = 8  # predictors that join a regression before it is solved again
_MOST_FEATURE_CELLS = 250_000_000


class Columns:
    """Distinct rows, coded by the states that occur. As predictors, columns are standardised and a gap is 0."""

    def __init__(
        self, codes: np.ndarray, repeats: np.ndarray, cards: np.ndarray, real: np.ndarray | None = None
    ) -> None:
        """`real` is rows x columns, false at the cells that were filled in, if any were."""
        self.codes, self.repeats = np.array(codes, order="F"), repeats
        self.real = None if real is None else real.astype(np.float32)
        self.counts, self.features = [], []
        for v in range(len(cards)):
            counts = count(self.codes, cards, [v], self.repeats)
            self.codes[:, v] = np.append(np.cumsum(counts > 0) - 1, MISSING).astype(CODE)[self.codes[:, v]]
            counts = counts[counts > 0] if counts.any() else np.ones(1)
            self.counts.append(counts)
            self.features.append(np.pad(contrasts(counts / counts.sum()), [(0, 1), (0, 0)]))
        self.varying = [v for v, counts in enumerate(self.counts) if len(counts) > 1]
        self.widths = np.array([len(counts) - 1 for counts in self.counts])
        self.entropies = np.array([counts @ np.log(counts.sum() / counts) for counts in self.counts])
        cells = len(codes) * self.widths.sum()
        require_within("The table", cells, _MOST_FEATURE_CELLS, "rows x states", "Lower max_rows.")
        self.design = np.empty((self.widths.sum(), len(codes)), dtype=np.float32)
        self.starts = np.cumsum(self.widths) - self.widths
        for v in self.varying:
            self.design[self.starts[v] : self.starts[v] + self.widths[v]] = self.features[v][self.codes[:, v]].T


class _Walk:
    """One column's walk down the path of penalties, on a working set of predictors that grows as needed."""

    def __init__(self, table: Columns, v: int, penalty: float | None) -> None:
        self.table, self.v, self.fixed = table, v, penalty
        counts = table.counts[v]
        n_cases, shares = counts.sum(), counts / counts.sum()
        self.unit = n_cases * math.sqrt(shares @ (1 - shares))  # the gradient's norm at a correlation of 1
        self.prices = table.widths * table.widths[v] * math.log(n_cases) / 2 + math.log(len(table.varying)) / 2
        if table.real is not None:
            # Filled cells repeat the errors of the model that drew them, and add their own.
            both = np.maximum(table.real[:, v] @ table.real / len(table.real), 1e-9)
            self.prices *= 1 / both + 1 - both
        # A predictor cannot repay more than either column's entropy, nor have more weights than there are cases.
        affordable = table.widths * table.widths[v] <= n_cases
        self.eligible = (table.widths > 0) & affordable & (np.arange(len(affordable)) != v)
        if penalty is None:
            self.eligible &= self.prices < np.minimum(table.entropies, table.entropies[v])
        self.fit = LassoFit(np.log(shares) - np.log(shares).mean(), {}, -table.entropies[v])
        self.best = self.refit = self.fit
        self.regression = self._regression([])
        self.penalty, self.misses, self.done = 1.0, 0, False

    def residuals(self) -> np.ndarray:
        seen, shares = self.table.codes[:, self.v], self.regression.shares(self.fit)
        weights = np.where(seen >= 0, self.table.repeats, 0).astype(np.float32)
        return ((seen == np.arange(len(shares))[:, None]) - shares) * weights

    def advance(self, gradient: np.ndarray) -> None:
        """Let in the predictors that this penalty cannot keep out; if there are none, go on to the next penalty."""
        table, correlations = self.table, np.zeros(len(self.eligible))
        squares = np.add.reduceat(np.square(gradient, dtype=np.float64).sum(axis=0), table.starts[table.varying])
        correlations[table.varying] = np.sqrt(squares / table.widths[table.varying]) / self.unit
        correlations[~self.eligible] = 0
        correlations[self.regression.predictors] = 0
        kept = self.regression.predictors
        if correlations.max() <= self.penalty * 1.001:
            if self.fixed is None:
                self._judge()
            last = self.fixed or self._last_penalty()
            self.done = self.penalty <= last or self.misses >= _PATIENCE
            if self.done:
                return
            self.penalty, kept = max(self.penalty * _SHRINK, last), list(self.fit.weights)
        strongest = np.argsort(-correlations, kind="stable")[: max(_ENTRANTS, len(kept))]
        predictors = sorted({*kept, *strongest[correlations[strongest] > self.penalty].tolist()})
        if not set(predictors) <= set(self.regression.predictors):
            self.regression = self._regression(predictors)
        self.fit = self.regression.solve(self.fit, self.penalty * self.unit)

    def neighbours(self) -> list[int]:
        if self.fixed is not None:
            return list(self.fit.weights)
        # The lasso lets in stand-ins for the shrunken true neighbours. Without the shrinkage they earn nothing.
        best = self.best
        regression = self._regression(list(best.weights))
        for weakest in sorted(best.weights, key=lambda v: np.square(self.best.weights[v]).sum()):
            without = regression.solve(best, 0.0, [v for v in best.weights if v != weakest])
            best = max(best, without, key=self._score)
        return list(best.weights)

    def _last_penalty(self) -> float:
        """A safe way below the least correlation, with what is still unexplained, that could repay a predictor."""
        table = self.table
        per_weight = self.prices[self.eligible] / (table.widths[self.eligible] * table.widths[self.v])
        unexplained = max(-self.refit.log_likelihood / table.entropies[self.v], 0.01)
        return _MARGIN * math.sqrt(2 * per_weight.min(initial=math.inf) * unexplained / table.counts[self.v].sum())

    def _judge(self) -> None:
        if self.fit.weights.keys() != self.refit.weights.keys():
            self.refit = self.regression.solve(self.refit, 0.0, list(self.fit.weights))
            self.best = max(self.best, self.refit, key=self._score)
            self.misses = 0 if self.best is self.refit else self.misses + 1

    def _score(self, fit: LassoFit) -> float:
        return float(fit.log_likelihood - self.prices[list(fit.weights)].sum())

    def _regression(self, predictors: list[int]) -> Regression:
        return Regression(self.table.codes, self.table.repeats, self.table.features, self.v, predictors)


def neighbourhoods(shared: tuple[Columns, float | None], batch: list[int]) -> dict[int, list[int]]:
    table, penalty = shared
    columns = [_Walk(table, v, penalty) for v in batch]
    while walking := [column for column in columns if not column.done]:
        residuals = [column.residuals() for column in walking]
        gradients = np.split(np.vstack(residuals) @ table.design.T, np.cumsum(list(map(len, residuals)))[:-1])
        for column, gradient in zip(walking, gradients, strict=True):
            column.advance(gradient)
    return {column.v: column.neighbours() for column in columns}
