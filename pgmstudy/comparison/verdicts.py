"""From the learners' outcomes to the table of scores and verdicts."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.comparison.design import TRAINING_ONLY, Design
from pgmstudy.comparison.metrics import BEST, METRICS, ROW_METRICS, UNDECIDED, WORSE
from pgmstudy.comparison.trials import Outcome
from pgmstudy.comparison.uncertainty import Spread, held_out_spread, refit_spread, timing_spread
from pgmstudy.networks.graphs import has_tables

COLUMNS = ["learner", "goal", "metric", "value", "stderr", "delta", "delta_stderr", "verdict"]

_ROUNDING = 1e-10  # equivalent graphs can differ by this much, consistently enough to pass any test

SpreadOf = Callable[[str, str | None], Spread]
"""The spread of a learner's score, or of its difference from a second learner's."""


@dataclass(frozen=True, eq=False)
class Record:
    """A learner's outcome on each fold, and on all rows."""

    folds: list[Outcome]
    final: Outcome

    def has(self, metric: str) -> bool:
        if metric in ROW_METRICS:
            return all(metric in outcome.rows for outcome in self.folds)
        return all(metric in outcome.values for outcome in (*self.folds, self.final))

    def by_fold(self, metric: str) -> np.ndarray:
        return np.array([outcome.values[metric] for outcome in self.folds], dtype=float)


def pointwise_scores(design: Design, records: Mapping[str, Record]) -> pd.DataFrame:
    """Each held-out row's scores, with a column for each metric and learner."""
    held_out = design.fold_of != TRAINING_ONLY
    by_fold = np.argsort(design.fold_of[held_out], kind="stable")
    columns = {}
    for metric in ROW_METRICS:
        for name, record in records.items():
            if record.has(metric):
                columns[metric, name] = np.empty(len(by_fold))
                columns[metric, name][by_fold] = np.concatenate([outcome.rows[metric] for outcome in record.folds])
    table = pd.DataFrame(columns, index=design.table.data.index[held_out], copy=False)
    return table.rename_axis(columns=["metric", "learner"])


def score_table(design: Design, records: Mapping[str, Record], pointwise: pd.DataFrame) -> pd.DataFrame:
    """The scores, with a further column `margin`: the difference that a verdict of worse needs."""
    rows = []
    for metric in METRICS:
        scored = {name: record for name, record in records.items() if record.has(metric)}
        if not scored:
            continue
        if metric in ROW_METRICS:
            values, spread_of = _from_rows(design, pointwise[metric])
        else:
            values, spread_of = _from_models(design, scored, metric)
        rows += judge(metric, values, spread_of)
    return pd.DataFrame(rows, columns=[*COLUMNS, "margin"])


def judge(metric: str, values: Mapping[str, float], spread_of: SpreadOf) -> list[tuple[Any, ...]]:
    """A row for each learner, best first. Of learners that tie, the one listed first is called best."""
    sign = -1 if METRICS[metric].higher_is_better else 1
    ranked = sorted(values, key=lambda name: round(sign * values[name], 10))
    best, rows = ranked[0], []
    for name in ranked:
        delta = 0.0 if values[name] == values[best] else values[name] - values[best]
        spread = Spread(0.0) if name == best else spread_of(name, best)
        margin = spread.margin(len(values))
        worse = math.isinf(delta) or (abs(delta) > margin and abs(delta) > _ROUNDING)
        verdict = BEST if name == best and math.isfinite(values[name]) else WORSE if worse else UNDECIDED
        own = spread_of(name, None).stderr
        rows.append((name, METRICS[metric].goal, metric, values[name], own, delta, spread.stderr, verdict, margin))
    return rows


def _from_rows(design: Design, table: pd.DataFrame) -> tuple[dict[str, float], SpreadOf]:
    held_out = design.fold_of != TRAINING_ONLY
    fold_of, group_of = design.fold_of[held_out], None if design.group_of is None else design.group_of[held_out]

    def spread_of(name: str, other: str | None) -> Spread:
        return held_out_spread(_minus(table[name], None if other is None else table[other]), fold_of, group_of)

    return table.mean().to_dict(), spread_of


def _from_models(design: Design, records: Mapping[str, Record], metric: str) -> tuple[dict[str, float], SpreadOf]:
    def spread_of(name: str, other: str | None) -> Spread:
        pair = {member: records[member] for member in (name, other) if member is not None}
        by_fold = _minus(records[name].by_fold(metric), None if other is None else records[other].by_fold(metric))
        if metric == "seconds":
            return timing_spread(by_fold)
        if metric == "parameters":
            return refit_spread(by_fold)
        tosses = 0 if other is None else _tosses(records[name].final, records[other].final)
        if metric == "shd":
            return refit_spread(by_fold, tosses)
        spread = refit_spread(by_fold, _least_kl_variance(design, pair, tosses))
        sampling = sum(record.final.sampling_variance for record in pair.values())
        return Spread(spread.variance + sampling, spread.degrees_of_freedom)

    if metric == "seconds":
        return {name: float(np.median(record.by_fold(metric))) for name, record in records.items()}, spread_of
    return {name: float(record.final.values[metric]) for name, record in records.items()}, spread_of


def _tosses(one: Outcome, other: Outcome) -> int:
    """As in McNemar's test, each pair of variables that only one graph gets wrong is a coin toss.

    Directions are won and lost a v-structure at a time, so a wrong direction counts twice.
    """
    statuses = one.wrong_pairs | other.wrong_pairs
    return sum(1 + (statuses[pair] == "misoriented") for pair in one.wrong_pairs.keys() ^ other.wrong_pairs.keys())


def _least_kl_variance(design: Design, records: Mapping[str, Record], tosses: int) -> float:
    """k parameters cost about chi-square(k) / 2n nats, and an edge that is barely learned its BIC penalty."""
    n_rows, n_columns = design.table.data.shape
    learners = {name: design.learners[name] for name in records if not has_tables(design.learners[name].fixed)}
    n_parameters = sum(records[name].final.values["parameters"] for name in learners)
    variance = n_parameters / (2 * n_rows**2)
    if any(learner.searches for learner in learners.values()):
        variance += tosses * (n_parameters / len(learners) / n_columns * math.log(n_rows) / (2 * n_rows)) ** 2
    return variance


def _minus(own: np.ndarray | pd.Series, other: np.ndarray | pd.Series | None) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.asarray(own) - (0 if other is None else np.asarray(other))
