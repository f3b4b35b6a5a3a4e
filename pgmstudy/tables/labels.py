"""Whole numbers that only label, such as sites: rows with one number are alike, and those with the next are not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import fdtrc

from pgmstudy.tables.bins import is_numeric
from pgmstudy.tables.cells import holds_single_values
from pgmstudy.tables.column import Column
from pgmstudy.tables.repeats import some_cases
from pgmstudy.tables.states import Name

_LEVEL = 1e-4  # over all features together
_MOST_LABELS = 200
_FEWEST_ROWS_FOR_A_LABEL = 8
_MOST_ROWS = 10_000
_MOST_COLUMNS = 60
_MOST_SHARE = 0.3  # of the rows under one label. Amounts have such heaps, often at 0


@dataclass(frozen=True, eq=False)
class Likeness:
    """For each feature, the correlation of two rows in one group, and of two in groups with consecutive numbers."""

    correlations: np.ndarray
    p_values: np.ndarray
    with_next: np.ndarray
    n_groups: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, group_of: np.ndarray) -> Self:
        """`features` is rows x features, with NaN for a gap. It is a one-way analysis of variance of their ranks."""
        ranks = pd.DataFrame(features).rank()
        scores = ((ranks - ranks.mean()) / ranks.std()).to_numpy()
        seen = ~np.isnan(scores)
        scores = np.nan_to_num(scores)
        members = csr_array((np.ones(len(group_of)), (group_of, np.arange(len(group_of)))))
        sizes = members @ seen.astype(np.float64)
        sums = members @ scores
        n_groups = np.maximum((sizes > 0).sum(axis=0), 2)
        freedom = sizes.sum(axis=0) - n_groups
        between = (sums**2 / np.maximum(sizes, 1)).sum(axis=0)
        within = np.maximum((scores**2).sum(axis=0) - between, 1e-12) / np.maximum(freedom, 1)
        p_values = np.where(
            freedom > 0, fdtrc(n_groups - 1, np.maximum(freedom, 1), between / (n_groups - 1) / within), 1
        )
        products = (sums[1:] * sums[:-1]).sum(axis=0)
        n_pairs = np.maximum((sizes[1:] * sizes[:-1]).sum(axis=0), 1)
        return cls(np.where(p_values < 1, 1 - within, 0), p_values, products / n_pairs, n_groups)

    def is_alike(self, least: float = 0.0) -> np.ndarray:
        return (self.p_values < _LEVEL / len(self.p_values)) & (self.correlations >= least)

    def follows_order(self) -> bool:
        """Whether some feature changes smoothly with the groups' numbers."""
        is_smooth = self.with_next > self.correlations * np.maximum(2.5 / np.sqrt(self.n_groups), 0.5)
        return bool((self.is_alike() & is_smooth).any())


def features_in(data: pd.DataFrame, names: Sequence[Name]) -> np.ndarray:
    """Rows x features of columns that are not typed yet: numbers, and for words whether each is the commonest."""
    features = [np.zeros(len(data))]
    for cells in (data[name] for name in names[:_MOST_COLUMNS]):
        if is_numeric(cells):
            features.append(cells.to_numpy(np.float64, na_value=np.nan))
        elif holds_single_values(cells) and (codes := pd.factorize(cells)[0]).max() >= 0:
            tally = np.bincount(codes[codes >= 0])
            if tally.max() > len(codes) / 10:
                features.append(np.where(codes < 0, np.nan, codes == tally.argmax()))
    return np.column_stack(features)


def label_columns(
    columns: Mapping[Name, Column], names: Sequence[Name], counts: np.ndarray | None, group_of: np.ndarray | None
) -> list[Name]:
    """Those of the named measurements that other columns depend on, though on nothing that their order could tell."""
    n_rows = len(next(iter(columns.values())).values)
    rows = some_cases(n_rows, counts, _MOST_ROWS)
    if group_of is not None:  # a subject's own number, such as its age, would pass for a label
        rows = np.unique(group_of, return_index=True)[1][:_MOST_ROWS]
    found = []
    for name in names:
        numbers = columns[name].values[rows]
        if (np.nan_to_num(numbers) % 1).any():
            continue
        seen = ~np.isnan(numbers)
        _, label_of, sizes = np.unique(numbers[seen], return_inverse=True, return_counts=True)
        others = [other for other in columns if other != name][:_MOST_COLUMNS]
        if not others or not 0 < len(sizes) <= _MOST_LABELS or np.median(sizes) < _FEWEST_ROWS_FOR_A_LABEL:
            continue
        if sizes.max() > _MOST_SHARE * sizes.sum():
            continue
        likeness = Likeness.of(np.hstack([columns[other].take(rows).features for other in others])[seen], label_of)
        is_rough = likeness.is_alike() & (likeness.with_next < likeness.correlations / 2)
        if is_rough.any() and not likeness.follows_order():
            found.append(name)
    return found
