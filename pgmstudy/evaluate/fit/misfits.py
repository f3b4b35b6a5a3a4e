"""Chi-square tests of real against simulated rows: of each column's shares, and of each pair's dependence."""

import numpy as np
import pandas as pd
from scipy.stats import chi2

from pgmstudy.evaluate.fit.histograms import classes, matched_classes, shares
from pgmstudy.evaluate.fit.samples import Samples

MOST_PAIRED = 200  # columns

_RAKING_ROUNDS = 100
_RAKING_STEPS = 10
_SETTLED = 0.01  # rows, in any margin
_TINY = 1e-300
_DRAWN = 3  # columns, and as many pairs


def misfit_tests(samples: list[Samples], group_of: np.ndarray) -> pd.DataFrame:
    """For each column and pair, by position in `samples` with -1 for no second: its `size`, and its own `p_value`."""
    n_rows = len(group_of)
    # Kish's design effect for rows that are all alike within a group, of which the simulated half is free.
    design_effect = (1 + (np.bincount(group_of) ** 2).sum() / n_rows) / 2

    def tested(statistic: np.ndarray, freedom: np.ndarray) -> pd.DataFrame:
        excess = np.maximum(statistic - design_effect * freedom, 0)
        p_value = chi2.sf(statistic / design_effect, np.maximum(freedom, 1))
        return pd.DataFrame({"size": np.sqrt(excess / (2 * n_rows)), "p_value": p_value})

    of_columns = np.array([_homogeneity(classes(each, _n_classes(n_rows))[0]) for each in samples])
    columns = tested(*of_columns.T).assign(first=range(len(samples)), second=-1)
    paired = np.sort(columns["size"].nlargest(MOST_PAIRED).index)
    if len(paired) < 2:
        return columns
    codes = [classes(samples[place], _n_paired_classes(n_rows))[0] for place in paired]
    matched = [matched_classes(samples[place], own) for place, own in zip(paired, codes, strict=True)]
    # A shifted column changes the odds ratios between fixed classes, and ties those between matched ones.
    fixed, by_quantile = (tested(*_interactions(np.array(own))) for own in (codes, matched))
    first, second = paired[np.array(np.triu_indices(len(paired), 1))]
    pairs = fixed.where(fixed["p_value"] >= by_quantile["p_value"], by_quantile, axis=0)
    return pd.concat([columns, pairs.assign(first=first, second=second)], ignore_index=True)


def worst_shares(samples: list[Samples], tests: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    """The histograms of the first few columns and pairs in `tests`."""
    is_pair = tests["second"] >= 0
    columns = [shares([samples[place]], _n_classes(n_rows)) for place in tests.loc[~is_pair, "first"][:_DRAWN]]
    pairs = [
        shares([samples[first], samples[second]], _n_paired_classes(n_rows))
        for first, second in tests.loc[is_pair, ["first", "second"]].to_numpy()[:_DRAWN]
    ]
    return pd.concat([*columns, *pairs], ignore_index=True)


def _n_classes(n_rows: int) -> int:
    return int(np.clip(n_rows // 25, 4, 16))


def _n_paired_classes(n_rows: int) -> int:
    return int(np.clip(np.sqrt(n_rows / 20), 3, 6))


def _homogeneity(codes: np.ndarray) -> tuple[float, int]:
    """Pearson's statistic for two samples of one size, and its degrees of freedom."""
    real, simulated = (np.bincount(own + 1, minlength=codes.max() + 2)[1:] for own in codes)
    return float(((real - simulated) ** 2 / (real + simulated)).sum()), max(len(real) - 1, 0)


def _interactions(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of columns x 2 x rows of codes, Pearson's statistic of equal odds ratios, and its freedom.

    That is the log-linear model without a three-way term, in which each sample has margins of its own.
    """
    n_columns, _, n_rows = codes.shape
    n_classes = max(codes.max() + 1, 1)
    indicators = (codes[..., None] == np.arange(n_classes)).transpose(1, 2, 0, 3).reshape(2, n_rows, -1)
    indicators = indicators.astype(np.float32)
    crossed = (indicators.transpose(0, 2, 1) @ indicators).reshape(2, n_columns, n_classes, n_columns, n_classes)
    first, second = np.triu_indices(n_columns, 1)
    counts = np.ascontiguousarray(crossed[:, first, :, second].transpose(1, 2, 3, 0), np.float64)
    n_first, n_second = ((counts.sum(axis=(0, other)) > 0).sum(axis=0) for other in (2, 1))
    freedom = np.maximum(n_first - 1, 0) * np.maximum(n_second - 1, 0)
    expected = np.ones_like(counts)
    statistic = np.zeros(len(first))
    # Raking is slow under strong dependence, and stopping early would look like a misfit. So suspects get more.
    suspects = np.arange(len(first))
    for _ in range(_RAKING_ROUNDS):
        observed = counts[..., suspects]
        fitted = _raked(expected[..., suspects], observed)
        expected[..., suspects] = fitted
        statistic[suspects] = ((observed - fitted) ** 2 / np.maximum(fitted, _TINY)).sum(axis=(0, 1, 2))
        errors = [np.abs((observed - fitted).sum(axis)).max(axis=(0, 1)) for axis in range(3)]
        is_unsettled = np.max(errors, axis=0) > _SETTLED
        suspects = suspects[is_unsettled & (statistic[suspects] > chi2.isf(0.05, np.maximum(freedom[suspects], 1)))]
        if not len(suspects):
            break
    return statistic, freedom


def _raked(expected: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Iterative proportional fitting of samples x classes x classes x pairs to the counts' two-way margins."""
    margins = [counts.sum(axis, keepdims=True) for axis in range(3)]
    for _ in range(_RAKING_STEPS):
        for axis, margin in enumerate(margins):
            expected = expected * (margin / np.maximum(expected.sum(axis, keepdims=True), _TINY))
    return expected
