"""Growing trees with LightGBM, in the styles that held-out rows favour."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_expit

from pgmstudy.errors import PgmStudyError
from pgmstudy.local.boosted.forest import Forest
from pgmstudy.local.training import Training
from pgmstudy.tables.repeats import dealt_folds

REPEATABLE = {
    "objective": "binary",
    "feature_pre_filter": False,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}

_SETTINGS = {**REPEATABLE, "max_delta_step": 3.0, "use_missing": False}
_FEWEST_CASES = {"min_data_in_leaf": 5, "min_data_per_group": 20, "min_data_in_bin": 3}
_MOST_ROUNDS = 600
_CLEAR_GAIN = 1e-5  # nats for each decision
_FOLDS = 5
_SHARED_CASES = 8  # from here on the cases of one row are split between folds: fewer may be copies of one case
_BLENDS = np.array([[1, 0], [0.75, 0.25], [0.5, 0.5], [0.25, 0.75], [0, 1]])  # of the two styles' log odds
_ENOUGH_DECISIONS = 4_000  # held out, after which a style that has earned no share is not grown again


@dataclass(frozen=True, eq=False)
class _Style:
    settings: Mapping[str, Any]
    patience: int  # rounds without a clear gain on the held-out rows
    regression_weight: float = 1.0


_QUICK = _Style({"learning_rate": 0.2, "max_bin": 127, "lambda_l2": 10.0, "min_sum_hessian_in_leaf": 2.0}, 8)
_SMOOTH = _Style(
    {"learning_rate": 0.15, "num_leaves": 48, "extra_trees": True, "lambda_l2": 3.0, "min_sum_hessian_in_leaf": 0.5}, 16
)
# Where the answer is looked up and not reckoned, as an airport is from a flight's distance, a regression only misleads.
_SHARP = _Style(
    {"learning_rate": 0.12, "num_leaves": 63, "min_data_in_leaf": 8, "min_sum_hessian_in_leaf": 1e-4},
    16,
    regression_weight=0.0,
)


@dataclass(frozen=True, eq=False)
class Decisions:
    """Answers of yes or no, several for each row. The last of their `features` is the regression's log odds."""

    rows: np.ndarray
    features: np.ndarray
    cards: Sequence[int]  # of each parent: its number of unordered states, or 0
    answers: np.ndarray
    overall_odds: np.ndarray  # in logs, over all cases

    def start(self, regression_weight: float) -> np.ndarray:
        """The log odds that trees correct."""
        return regression_weight * self.features[:, -1] + (1 - regression_weight) * self.overall_odds


@dataclass(frozen=True, eq=False)
class Grown:
    """`logs` is each row's log-probability of its answers while it was held out, which `weights` of its cases were."""

    boosters: Sequence[tuple[Any, float]]  # LightGBM's, each with its share
    regression_weight: float
    logs: np.ndarray
    weights: np.ndarray

    def forest(self) -> Forest:
        """It takes a third as long as growing did, so only trees that are kept are read."""
        trees = [(tree, share) for booster, share in self.boosters for tree in booster.dump_model()["tree_info"]]
        return Forest.of([tree["tree_structure"] for tree, _ in trees], [share for _, share in trees])


def grow_forest(decisions: Decisions, rows: Training) -> Grown | None:
    """One fit or, for a target, the mean over five folds of the blend of two styles that predicts those best.

    None if the rows cannot be split.
    """
    weights = rows.weights
    careful = rows.splines
    folds = [own for own in _fold_weights(rows) if 0 < own.sum() < weights.sum()][: _FOLDS if careful else 1]
    if not folds:
        return None
    styles = [_SMOOTH, _SHARP] if careful else [_QUICK]
    blends = _BLENDS if careful else np.ones((1, 1))
    boosters: list[list[Any]] = [[] for _ in styles]
    sums = np.zeros((len(blends), len(weights)))  # of the held-out cases' log-probabilities
    is_open = np.ones(len(blends), np.bool_)
    n_judged = 0
    for held_out in folds:
        asked = held_out[decisions.rows] > 0
        log_odds = np.zeros((len(styles), asked.sum()))
        for place in np.flatnonzero(blends[is_open].any(axis=0)):
            booster, log_odds[place] = _grow_trees(decisions, weights - held_out, held_out, styles[place])
            boosters[place].append(booster)
        logs = log_answer(blends @ log_odds, decisions.answers[asked])
        sums += held_out * np.array([np.bincount(decisions.rows[asked], own, len(weights)) for own in logs])
        best = np.where(is_open, sums.sum(axis=1), -np.inf).argmax()
        n_judged += asked.sum()
        if n_judged >= _ENOUGH_DECISIONS:
            is_open &= ~blends[:, blends[best] == 0].any(axis=1)
    shares = blends[best].tolist()
    kept = [(each, share / len(folds)) for share, own in zip(shares, boosters, strict=True) if share for each in own]
    regression_weight = sum(share * style.regression_weight for share, style in zip(shares, styles, strict=True))
    judged = np.sum(folds, axis=0)
    return Grown(kept, regression_weight, sums[best] / np.maximum(judged, 1e-300), judged)


def standard_errors_above_zero(gains: np.ndarray, weights: np.ndarray) -> float:
    total = weights @ gains
    return float(total / max(math.sqrt(weights @ (gains - total / weights.sum()) ** 2), 1e-300))


def log_answer(log_odds: np.ndarray, answers: np.ndarray) -> np.ndarray:
    return log_expit(np.where(answers, log_odds, -log_odds))


def _grow_trees(
    decisions: Decisions, weights: np.ndarray, held_out: np.ndarray, style: _Style
) -> tuple[Any, np.ndarray]:
    """As many as improve the rows under their `held_out` weights, from those under the other `weights`.

    It gives the booster, and the log odds of the held-out decisions.
    """
    lightgbm = load_lightgbm()
    settings: dict[str, Any] = {**_SETTINGS, **_FEWEST_CASES, **style.settings}
    # LightGBM counts rows, each of which may stand for many cases.
    settings |= {key: math.ceil(settings[key] / max(weights[weights > 0].mean(), 1)) for key in _FEWEST_CASES}
    start = decisions.start(style.regression_weight)
    features = decisions.features[:, :-1]
    if style.regression_weight:
        features = np.column_stack([features, decisions.features[:, -1].round(2)])  # more digits would tell of one row

    def dataset(row_weights: np.ndarray, reference: Any = None) -> Any:
        own = row_weights[decisions.rows]
        used = own > 0
        return lightgbm.Dataset(
            features[used],
            decisions.answers[used],
            reference,
            own[used],
            init_score=start[used],
            categorical_feature=np.flatnonzero(decisions.cards).tolist(),
            params=settings,
        )

    training = dataset(weights)
    stopping = lightgbm.early_stopping(style.patience, verbose=False, min_delta=_CLEAR_GAIN)
    booster = lightgbm.train(settings, training, _MOST_ROUNDS, [dataset(held_out, training)], callbacks=[stopping])
    asked = held_out[decisions.rows] > 0
    return booster, start[asked] + booster.predict(features[asked], raw_score=True, num_threads=1)


def _fold_weights(rows: Training) -> np.ndarray:
    """Folds x rows: the cases of each row that each fold holds out."""
    rng = np.random.default_rng(0)
    weights = rows.weights
    by_fold = weights * (dealt_folds(len(rows), rows.cluster_of, _FOLDS, rng) == np.arange(_FOLDS)[:, None])
    shared = np.flatnonzero(rows.sharing >= _SHARED_CASES)
    cases = weights[shared].round()
    by_fold[:, shared] = rng.multinomial(cases.astype(np.int64), [1 / _FOLDS] * _FOLDS).T * weights[shared] / cases
    return by_fold


def load_lightgbm() -> Any:
    try:
        import lightgbm
    except OSError as error:
        fix = "`brew install libomp`" if sys.platform == "darwin" else "`apt install libgomp1`, or your system's like"
        raise PgmStudyError(f"Boosting needs the OpenMP library, which LightGBM could not load. Run {fix}.") from error
    return lightgbm
