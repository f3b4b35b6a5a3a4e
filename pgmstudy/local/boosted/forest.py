"""Boosted trees as plain arrays. LightGBM grows them, and is not needed to use or to load them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from pgmstudy.engine.forest import sum_of_trees
from pgmstudy.limits import MAX_STATES
from pgmstudy.local.checks import check_array, require
from pgmstudy.local.serialising import Reader, as_whole

_DIGITS = 6  # of a leaf's value, which keeps files short


@dataclass(frozen=True, eq=False)
class Forest:
    """The arrays of `engine.forest.sum_of_trees`. `subsets` has, by split, the states that go left."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    value: np.ndarray
    subsets: dict[int, list[int]]

    @classmethod
    def of(cls, trees: Sequence[dict[str, Any]], weights: Sequence[float] = ()) -> Self:
        """From trees as LightGBM dumps them. Without `weights`, each counts once."""
        feature: list[int] = []
        threshold: list[float] = []
        children: list[list[int]] = []
        value: list[float] = []
        subsets = {}

        def add(node: dict[str, Any], weight: float) -> int:
            if "leaf_value" in node:
                value.append(round(weight * node["leaf_value"], _DIGITS))
                return ~(len(value) - 1)
            place = len(feature)
            is_subset = node["decision_type"] == "=="
            if is_subset:
                subsets[place] = [int(state) for state in str(node["threshold"]).split("||")]
            feature.append(node["split_feature"])
            threshold.append(0.0 if is_subset else node["threshold"])
            children.append([])
            children[place] = [add(node["left_child"], weight), add(node["right_child"], weight)]
            return place

        roots = [add(tree, weight) for tree, weight in zip(trees, weights or [1.0] * len(trees), strict=True)]
        pairs = np.array(children, np.int64).reshape(-1, 2)
        return cls(
            np.array(roots, np.int64), np.array(feature, np.int64), np.array(threshold), pairs, np.array(value), subsets
        )

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return sum_of_trees(
            features, self.roots, self.feature, self.threshold, self.children, self.value, *self._lookup
        )

    @cached_property
    def _lookup(self) -> tuple[np.ndarray, np.ndarray]:
        subset = np.full(len(self.feature), -1, np.int64)
        goes_right = np.ones((len(self.subsets), MAX_STATES), np.bool_)
        for row, (split, states) in enumerate(self.subsets.items()):
            subset[split] = row
            goes_right[row, states] = False
        return subset, goes_right

    def check(self, cards: Sequence[int]) -> None:
        """The kernel checks no index, so a damaged file must not reach it."""
        n_splits = len(self.feature)
        check_array("trees' thresholds", self.threshold, (n_splits,))
        check_array("trees' children", self.children, (n_splits, 2))
        check_array("trees' values", self.value, (len(self.value),))
        require(((self.feature >= 0) & (self.feature < len(cards))).all(), "a tree splits on no feature")
        is_later = (self.children < 0) | (self.children > np.arange(n_splits)[:, None])
        nodes = np.append(self.roots, self.children)
        require(is_later.all() and ((nodes < n_splits) & (~nodes < len(self.value))).all(), "a tree is broken")
        for split, states in self.subsets.items():
            require(
                split < n_splits and max(states, default=0) < cards[self.feature[split]], "a tree splits on no state"
            )

    def to_dict(self) -> dict[str, Any]:
        return {
            "roots": self.roots.tolist(),
            "features": self.feature.tolist(),
            "thresholds": self.threshold.tolist(),
            "children": self.children.ravel().tolist(),
            "values": self.value.tolist(),
            "subsets": [[split, states] for split, states in self.subsets.items()],
        }

    @classmethod
    def from_dict(cls, reader: Reader) -> Self:
        roots, feature, children = (
            reader.numbers(key).astype(np.int64).ravel() for key in ("roots", "features", "children")
        )
        subsets = {as_whole(split): list(map(as_whole, states)) for split, states in reader.items("subsets")}
        return cls(
            roots, feature, reader.numbers("thresholds"), children.reshape(-1, 2), reader.numbers("values"), subsets
        )
