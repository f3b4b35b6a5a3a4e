"""What the leaves of a boosted model are, for states and for a measurement, and what its regression gives them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from typing import Any, Self

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from pgmstudy.engine.discrete.factor_graph import log_of
from pgmstudy.limits import FEWEST_SHARING
from pgmstudy.local.boosted.partition import leaf_edges
from pgmstudy.local.checks import check_array, check_scale, require
from pgmstudy.local.gaussian import Gaussian
from pgmstudy.local.protocol import Columns, LocalModel
from pgmstudy.local.serialising import Reader, Writer
from pgmstudy.local.states import pick
from pgmstudy.local.training import Training, WasEmpty
from pgmstudy.tables.bins import tally
from pgmstudy.tables.scales import Grid, Scale, learn_scale, log_normal_mass
from pgmstudy.tables.states import Name

LogMass = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From rows and a range of leaves in each, to the log-probability that the regression gives that range."""

_MOST_SCALE_CASES = 200_000
_REGRESSION_SHARES = (0.02, 0.2, 0.5, 0.8, 0.98)
_NO_HEAPS = 1e15
_IMAGINED_CASES = (_NO_HEAPS, 1024.0, 256.0, 64.0, 16.0, 4.0, 1.0, 0.25)  # in each leaf, which are in no heap
_DISCOUNTS = (0.0, 1.0, 2.0)  # cases of each heap, which may have met by chance
_MEAN_SHARES = (np.arange(8) + 0.5) / 8
_QUANTILE_DRAWS = 256
_FAR = 1e6  # standard deviations: an outer leaf ends here, since a mass needs finite ends


@dataclass(frozen=True, eq=False)
class StateLeaves:
    """Each leaf is one state. `order` lists them: by rank, or else the commonest first."""

    order: np.ndarray

    @classmethod
    def fit(cls, rows: Training, name: Name, regression: LocalModel) -> tuple[Self, np.ndarray]:
        """Also each row's log-probability within its leaf, which is 0."""
        levels = rows.levels[name]
        if levels is None:
            levels = -np.bincount(rows.columns[name].astype(np.intp), rows.weights, len(rows.states[name]))
        return cls(np.argsort(levels, kind="stable")), np.zeros(len(rows))

    def __len__(self) -> int:
        return len(self.order)

    def leaf_of(self, values: np.ndarray) -> np.ndarray:
        return np.argsort(self.order)[values.astype(np.intp)]

    def log_mass(self, regression: Any, columns: Columns, n_rows: int) -> LogMass:
        given = {name: columns[name][:, None] for name in regression.parents}
        logs = regression.log_density(self.order[None].astype(np.float64), given)
        # While a target is fitted, the trees must not learn again what the regression reads from empty cells.
        for place, parent in enumerate(regression.parents):
            if (was_empty := columns.get(WasEmpty(parent))) is not None:
                logs = logs + was_empty[:, None] * regression.gap_weights[place, self.order]
        probabilities = np.exp(logs)
        below = np.broadcast_to(np.pad(probabilities.cumsum(axis=1), ((0, 0), (1, 0))), (n_rows, len(self) + 1))
        return lambda rows, low, high: np.log(below[rows, high] - below[rows, low] + 1e-12)

    def log_density_within(self, regression: LocalModel, values: np.ndarray, columns: Columns) -> np.ndarray:
        return np.zeros(len(values))

    def draw_within(
        self, regression: LocalModel, leaves: np.ndarray, columns: Columns, rng: np.random.Generator
    ) -> np.ndarray:
        return self.order[leaves].astype(np.float64)

    def without_heaps(self) -> Self:
        return self

    def check(self, regression: LocalModel) -> None:
        require(sorted(self.order.tolist()) == list(range(len(regression.states))), "its leaves are not its states")

    def to_dict(self, writer: Writer) -> dict[str, Any]:
        return {"order": self.order.tolist()}

    @classmethod
    def from_dict(cls, reader: Reader) -> Self:
        return cls(reader.numbers("order").astype(np.intp))


@dataclass(frozen=True, eq=False)
class NumberLeaves:
    """Each leaf is the cells of the `grid` between two `edges`.

    Within one, each of the `heaps`, the numbers that many rows share, has its own share. The rest is spread smoothly:
    by the `regression_share` as the regression has it, and otherwise as the column is on the whole, by its `scale`.
    """

    edges: np.ndarray
    grid: Grid
    scale: Scale
    regression_share: float
    heaps: np.ndarray
    heap_shares: np.ndarray

    @classmethod
    def fit(cls, rows: Training, name: Name, regression: Any) -> tuple[Self, np.ndarray]:
        """Also each row's log density within its leaf given all other cases, which the shares are chosen to raise."""
        values = rows.columns[name]
        grid = rows.grids[name]
        scale = rows.scales.get(name) or learn_scale(rows.sample(_MOST_SCALE_CASES).columns[name], grid)
        leaves = cls(leaf_edges(values, rows.sharing_of(name), grid), grid, scale, 0.5, np.zeros(0), np.zeros(0))
        by_regression, by_column = np.exp(leaves._log_smooth_shares(regression, values, rows.columns))

        leaf = leaves.leaf_of(values)
        in_leaf = np.bincount(leaf, rows.weights)
        numbers, counts = tally(values, rows.weights)
        is_shared = tally(values, rows.sharing_of(name))[1] >= FEWEST_SHARING
        counts = np.where(is_shared, counts, np.minimum(counts, 1))  # one row of great weight is no heap
        heaps = numbers[counts >= FEWEST_SHARING]
        in_heap = counts[counts >= FEWEST_SHARING]
        leaf_of_heap = leaves.leaf_of(heaps)
        own = counts[np.searchsorted(numbers, values)]

        @cache
        def heaped_cases(discount: float) -> tuple[np.ndarray, np.ndarray]:
            """In each row's cell and in its leaf. Without the case itself, its heap is smaller, and may be none."""
            lost = np.select([own - 1 >= FEWEST_SHARING, own >= FEWEST_SHARING], [1, own - discount])
            of_cell = _sums_by_cell(grid, heaps, in_heap - discount, values)
            of_leaf = np.bincount(leaf_of_heap, in_heap - discount, len(leaves))[leaf]
            return np.maximum(of_cell - lost, 0), of_leaf - lost

        def left_out_logs(share: float, imagined: float, discount: float) -> np.ndarray:
            of_cell, of_leaf = heaped_cases(discount)
            others = np.maximum(in_leaf[leaf] - 1, 0)
            smooth = share * by_regression + (1 - share) * by_column
            within = (of_cell + (others - of_leaf + imagined) * smooth) / (others + imagined)
            return np.log(np.maximum(within, 1e-300) / grid.step)

        share = max(_REGRESSION_SHARES, key=lambda share: rows.weights @ left_out_logs(share, _NO_HEAPS, 0))
        options = product(_IMAGINED_CASES, _DISCOUNTS) if len(heaps) else [(_NO_HEAPS, 0)]
        imagined, discount = max(options, key=lambda option: rows.weights @ left_out_logs(share, *option))
        leaves = replace(leaves, regression_share=share)
        if imagined < _NO_HEAPS:
            leaves = replace(leaves, heaps=heaps, heap_shares=(in_heap - discount) / (in_leaf[leaf_of_heap] + imagined))
        return leaves, left_out_logs(share, imagined, discount)

    def __len__(self) -> int:
        return len(self.edges) + 1

    def leaf_of(self, values: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.edges, self.grid.snapped(values))

    def log_mass(self, regression: Any, columns: Columns, n_rows: int) -> LogMass:
        mean, deviation = (np.broadcast_to(moment, n_rows) for moment in regression.moments(columns))
        bounds = self._bounds(regression.scale)

        def log_mass(rows: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
            return log_normal_mass(*(_standard(bounds[end], mean[rows], deviation[rows]) for end in (low, high)))

        return log_mass

    def log_density_within(self, regression: Any, values: np.ndarray, columns: Columns) -> np.ndarray:
        by_regression, by_column = self._log_smooth_shares(regression, values, columns)
        logs = np.logaddexp(by_regression + np.log(self.regression_share), by_column + np.log1p(-self.regression_share))
        if len(self.heaps):
            logs += np.log1p(-self._heaped[self.leaf_of(values)])
            logs = np.logaddexp(logs, log_of(_sums_by_cell(self.grid, self.heaps, self.heap_shares, values)))
        return logs - np.log(self.grid.step)

    def draw_within(
        self, regression: Any, leaves: np.ndarray, columns: Columns, rng: np.random.Generator
    ) -> np.ndarray:
        which, where, heap_chance = rng.random((3, len(leaves)))
        by_regression, by_column = self._smooth_quantiles(regression, leaves, columns, where)
        numbers = np.where(which < self.regression_share, by_regression, by_column)
        is_heap = heap_chance < self._heaped[leaves]
        before = np.append(0, self._heaped.cumsum())[leaves[is_heap]]
        heap = np.searchsorted(self.heap_shares.cumsum()[:-1], before + heap_chance[is_heap], "right")
        numbers[is_heap] = self.heaps[heap]
        return numbers

    def means(self, regression: Any, columns: Columns, n_rows: int) -> np.ndarray:
        """Rows x leaves."""
        by_row = {name: column[:, None, None] for name, column in columns.items()}
        leaves = np.arange(len(self))[:, None]
        by_regression, by_column = self._smooth_quantiles(regression, leaves, by_row, _MEAN_SHARES)
        smooth = (self.regression_share * by_regression + (1 - self.regression_share) * by_column).mean(axis=-1)
        of_heaps = np.bincount(self.leaf_of(self.heaps), self.heap_shares * self.heaps, len(self))
        return np.broadcast_to(of_heaps + (1 - self._heaped) * smooth, (n_rows, len(self)))

    def quantiles_within(self, regression: Any, leaves: np.ndarray, columns: Columns, shares: np.ndarray) -> np.ndarray:
        """For each row, the number that has that share of its leaf below it, from a fixed set of draws."""
        repeated = {name: column.repeat(_QUANTILE_DRAWS) for name, column in columns.items()}
        drawn = self.draw_within(regression, leaves.repeat(_QUANTILE_DRAWS), repeated, np.random.default_rng(0))
        rising = np.sort(drawn.reshape(len(leaves), -1), axis=1)
        return pick(rising, np.clip(shares * _QUANTILE_DRAWS, 0, _QUANTILE_DRAWS - 1))

    def _smooth_quantiles(
        self, regression: Any, leaves: np.ndarray, columns: Columns, shares: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Within the leaves: by the regression, and by the column's scale."""
        mean, deviation = regression.moments(columns)
        bounds = self._bounds(regression.scale)
        low, high = (_standard(bounds[end], mean, deviation) for end in (leaves, leaves + 1))
        scores = mean + deviation * _truncated_quantile(low, high, shares)
        by_regression = scores if regression.scale is None else regression.scale.inverse(scores)
        bounds = np.clip(self._bounds(self.scale), -_FAR, _FAR)
        by_column = self.scale.inverse(_truncated_quantile(bounds[leaves], bounds[leaves + 1], shares))
        # Rounding must not carry a number over its leaf's edge.
        bounds = self._bounds(None)
        least = bounds[leaves] + self.grid.step / 2
        most = bounds[leaves + 1] - self.grid.step / 2
        return self.grid.snapped(by_regression.clip(least, most)), self.grid.snapped(by_column.clip(least, most))

    def without_heaps(self) -> Self:
        return replace(self, heaps=np.zeros(0), heap_shares=np.zeros(0))

    @cached_property
    def _heaped(self) -> np.ndarray:
        """The share of each leaf that its heaps take."""
        return np.bincount(self.leaf_of(self.heaps), self.heap_shares, len(self))

    def _bounds(self, scale: Scale | None) -> np.ndarray:
        """The edges of all leaves, after any scale."""
        return np.concatenate([[-np.inf], self.edges if scale is None else scale(self.edges), [np.inf]])

    def _log_smooth_shares(self, regression: Gaussian, values: np.ndarray, columns: Columns) -> np.ndarray:
        """Each cell's share of its leaf: by the regression, and by the column's scale."""
        leaves = self.leaf_of(values)
        shares = []
        for scale, (mean, deviation) in ((regression.scale, regression.moments(columns)), (self.scale, (0.0, 1.0))):
            bounds = self._bounds(scale)
            cell = (end if scale is None else scale(end) for end in self.grid.cells(values))
            of_cell = log_normal_mass(*(_standard(end, mean, deviation) for end in cell))
            of_leaf = log_normal_mass(*(_standard(bounds[end], mean, deviation) for end in (leaves, leaves + 1)))
            shares.append(np.minimum(of_cell - of_leaf, 0))
        return np.array(shares)

    def check(self, regression: LocalModel) -> None:
        require(not regression.states, "its leaves hold numbers, but its regression has states")
        require(np.isfinite([self.grid.origin, self.grid.step]).all() and self.grid.step > 0, "it has no sound grid")
        check_scale(self.scale)
        for what, values in (("edges", self.edges), ("heaps", self.heaps)):
            check_array(what, values, (np.size(values),))
            require((np.diff(values) > 0).all(), f"its {what} must rise")
        check_array("heaps' shares", self.heap_shares, self.heaps.shape)
        require((self.heap_shares > 0).all() and self._heaped.max() < 1, "its heaps take more than their leaves")
        require(0 < self.regression_share < 1, f"its regression has the share {self.regression_share}")

    def to_dict(self, writer: Writer) -> dict[str, Any]:
        return {
            "edges": self.edges.tolist(),
            "grid": writer.grid(self.grid),
            "scale": writer.scale(self.scale),
            "regression_share": self.regression_share,
            "heaps": self.heaps.tolist(),
            "heap_shares": self.heap_shares.tolist(),
        }

    @classmethod
    def from_dict(cls, reader: Reader) -> Self:
        grid, scale = reader.grid(), reader.scale()
        if grid is None or scale is None:
            raise ValueError("a boosted measurement lacks its grid or its scale")
        share = reader.numbers("regression_share").item()
        return cls(reader.numbers("edges"), grid, scale, share, reader.numbers("heaps"), reader.numbers("heap_shares"))


def _sums_by_cell(grid: Grid, heaps: np.ndarray, amounts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each value, over the rising `heaps` that are in its cell."""
    cells, first = np.unique(grid.numbers(heaps), return_index=True)
    own = grid.numbers(values)
    place = np.searchsorted(cells, own)
    return np.where(np.append(cells, np.nan)[place] == own, np.append(np.add.reduceat(amounts, first), 0)[place], 0)


def _standard(scores: np.ndarray, mean: np.ndarray | float, deviation: np.ndarray | float) -> np.ndarray:
    standard = (scores - mean) / deviation
    return np.where(np.isinf(scores), np.sign(scores) * 1e150, standard)


def _truncated_quantile(low: np.ndarray, high: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Of a standard normal variable that lies between the two, on the side where the CDF is precise."""
    sign = np.where(low > -high, -1.0, 1.0)
    low, high = np.minimum(sign * low, sign * high), np.maximum(sign * low, sign * high)
    with np.errstate(divide="ignore"):
        return sign * ndtri_exp(np.logaddexp(log_ndtr(low) + np.log1p(-shares), log_ndtr(high) + np.log(shares)))
