"""Boosted trees as plain arrays. LightGBM grows them, and is not needed to use or to load them."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from pgmstudy.engine.forest import sum_of_trees
from pgmstudy.errors import PgmStudyError
from pgmstudy.limits import MAX_STATES
from pgmstudy.local.checks import check_array, require
from pgmstudy.local.serialising import Reader, as_whole

_SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.2,
    "num_leaves": 31,
    "max_bin": 127,
    "min_data_in_leaf": 5,
    "min_sum_hessian_in_leaf": 2.0,
    "lambda_l2": 10.0,
    "max_delta_step": 3.0,
    "min_data_per_group": 20,
    "feature_pre_filter": False,
    "use_missing": False,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}
_CAREFUL = {
    "learning_rate": 0.12,
    "num_leaves": 48,
    "extra_trees": True,
    "max_bin": 255,
    "lambda_l2": 3.0,
    "min_sum_hessian_in_leaf": 0.5,
}
_MOST_ROUNDS = 600
_PATIENCE = 8  # rounds without a clear gain on the held-out rows
_CLEAR_GAIN = 1e-5  # nats for each decision
_DIGITS = 6  # of a leaf's value, which keeps files short


@dataclass(frozen=True, eq=False)
class Decisions:
    """Weighted answers of yes or no, with the features of each and the log odds that the trees are to correct."""

    features: np.ndarray
    cards: Sequence[int]  # of each feature: its number of unordered states, or 0
    answers: np.ndarray
    log_odds: np.ndarray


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
    def of(cls, trees: Sequence[dict[str, Any]], weight: float = 1.0) -> Self:
        """From trees as LightGBM dumps them."""
        feature: list[int] = []
        threshold: list[float] = []
        children: list[list[int]] = []
        value: list[float] = []
        subsets = {}

        def add(node: dict[str, Any]) -> int:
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
            children[place] = [add(node["left_child"]), add(node["right_child"])]
            return place

        roots = [add(tree) for tree in trees]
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


def grow_trees(decisions: Decisions, weights: np.ndarray, held_out: np.ndarray, careful: bool) -> list[dict[str, Any]]:
    """As many as improve the decisions under their `held_out` weights, from those under the other `weights`."""
    lightgbm = _lightgbm()
    settings = _SETTINGS | (_CAREFUL if careful else {})
    categorical = [place for place, card in enumerate(decisions.cards) if card]

    def dataset(own: np.ndarray, reference: Any = None) -> Any:
        used = own > 0
        return lightgbm.Dataset(
            decisions.features[used],
            decisions.answers[used],
            reference,
            own[used],
            init_score=decisions.log_odds[used],
            categorical_feature=categorical,
            params=settings,
        )

    training = dataset(weights)
    stopping = lightgbm.early_stopping(_PATIENCE * (3 if careful else 1), verbose=False, min_delta=_CLEAR_GAIN)
    booster = lightgbm.train(settings, training, _MOST_ROUNDS, [dataset(held_out, training)], callbacks=[stopping])
    return [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]


def _lightgbm() -> Any:
    try:
        import lightgbm
    except OSError as error:
        fix = "`brew install libomp`" if sys.platform == "darwin" else "`apt install libgomp1`, or your system's like"
        raise PgmStudyError(f"Boosting needs the OpenMP library, which LightGBM could not load. Run {fix}.") from error
    return lightgbm
