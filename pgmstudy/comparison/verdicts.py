"""From the learners' outcomes to the table of scores and verdicts."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.comparison.design import Design
from pgmstudy.comparison.metrics import AHEAD, BEST, METRICS, UNDECIDED, WORSE
from pgmstudy.comparison.trials import Record
from pgmstudy.comparison.uncertainty import Spread, held_out_spread, refit_spread, timing_spread
from pgmstudy.evaluate.discovery import compare_structures
from pgmstudy.networks.graphs import has_tables

COLUMNS = ["learner", "goal", "metric", "value", "stderr", "delta", "delta_stderr", "verdict"]

_ROUNDING = 1e-10  # equivalent graphs can differ by this much, consistently enough to pass any test

SpreadOf = Callable[[str, str | None], Spread]
"""The spread of a learner's score, or of its difference from a second learner's."""


def score_table(design: Design, records: Mapping[str, Record], pointwise: pd.DataFrame) -> pd.DataFrame:
    """The scores, with a further column `margin`: the difference that a verdict of worse needs."""
    rows = []
    for metric in METRICS:
        scored = {name: record for name, record in records.items() if record.has(metric)}
        if not scored:
            continue
        if METRICS[metric].per_row:
            values, spread_of = _from_rows(design, pointwise[metric])
        else:
            values, spread_of = _from_models(design, scored, metric)
        if not np.isnan(list(values.values())).all():
            rows += judge(metric, values, spread_of, [name for name in scored if design.learners[name].yardstick])
    return pd.DataFrame(rows, columns=[*COLUMNS, "margin"])


def judge(
    metric: str, values: Mapping[str, float], spread_of: SpreadOf, yardsticks: Collection[str] = ()
) -> list[tuple[Any, ...]]:
    """A row for each learner, best first and yardsticks last. Of learners that tie, the one listed first is best."""
    sign = -1 if METRICS[metric].higher_is_better else 1
    ranked = sorted(values, key=lambda name: (name in yardsticks, round(sign * values[name], 10)))
    best, rows = ranked[0], []
    for name in ranked:
        delta = 0.0 if values[name] == values[best] else values[name] - values[best]
        spread = Spread(0.0) if name == best else spread_of(name, best)
        margin = spread.margin(max(len(values) - len(yardsticks), 2))
        differs = math.isinf(delta) or (abs(delta) > margin and abs(delta) > _ROUNDING)
        verdict = UNDECIDED if not differs else WORSE if sign * delta > 0 else AHEAD
        verdict = BEST if name == best and math.isfinite(values[name]) and name not in yardsticks else verdict
        own = spread_of(name, None).stderr
        rows.append((name, METRICS[metric].goal, metric, values[name], own, delta, spread.stderr, verdict, margin))
    return rows


def _from_rows(design: Design, table: pd.DataFrame) -> tuple[dict[str, float], SpreadOf]:
    held_out = design.held_out
    fold_of, group_of = design.fold_of[held_out], None if design.group_of is None else design.group_of[held_out]

    def spread_of(name: str, other: str | None) -> Spread:
        return held_out_spread(_minus(table[name], None if other is None else table[other]), fold_of, group_of)

    return table.mean().to_dict(), spread_of


def _from_models(design: Design, records: Mapping[str, Record], metric: str) -> tuple[dict[str, float], SpreadOf]:
    wrong = {name: _wrong_pairs(design, record) for name, record in records.items() if METRICS[metric].goal != "cost"}

    def spread_of(name: str, other: str | None) -> Spread:
        pair = {member: records[member] for member in (name, other) if member is not None}
        by_fold = _minus(records[name].by_fold(metric), None if other is None else records[other].by_fold(metric))
        if metric == "seconds":
            return timing_spread(by_fold)
        if metric == "parameters":
            return refit_spread(by_fold)
        tosses = 0 if other is None else _tosses(wrong[name], wrong[other])
        if metric == "shd":
            return refit_spread(by_fold, tosses)
        spread = refit_spread(by_fold, _least_kl_variance(design, pair, tosses))
        sampling = sum(record.final.values[metric].stderr ** 2 for record in pair.values())
        return Spread(spread.variance + sampling, spread.degrees_of_freedom)

    if metric == "seconds":
        return {name: float(np.median(record.by_fold(metric))) for name, record in records.items()}, spread_of
    return {name: float(record.final.values[metric]) for name, record in records.items()}, spread_of


def _wrong_pairs(design: Design, record: Record) -> dict[frozenset[str], str]:
    if not record.has("shd"):
        return {}
    edges = compare_structures(
        design.truth, record.final.model if isinstance(record.final.model, nx.Graph) else record.final.model.graph
    ).edges
    wrong = edges.loc[edges["truth"] != edges["learned"], ["source", "target", "status"]]
    return {frozenset((str(source), str(target))): status for source, target, status in wrong.values}


def _tosses(one: Mapping[frozenset[str], str], other: Mapping[frozenset[str], str]) -> int:
    """As in McNemar's test, each pair of variables that only one graph gets wrong is a coin toss.

    Directions are won and lost a v-structure at a time, so a wrong direction counts twice.
    """
    statuses = {**one, **other}
    return sum(1 + (statuses[pair] == "misoriented") for pair in one.keys() ^ other.keys())


def _least_kl_variance(design: Design, records: Mapping[str, Record], tosses: int) -> float:
    """k parameters cost about chi-square(k) / 2n nats, and an edge that is barely learned its BIC penalty."""
    n_rows, n_columns = design.table.data.shape
    learners = {name: design.learners[name] for name in records if not has_tables(design.learners[name].fixed)}
    n_parameters = sum(records[name].final.values["parameters"].value for name in learners)
    variance = n_parameters / (2 * n_rows**2)
    if any(learner.searches for learner in learners.values()):
        variance += tosses * (n_parameters / len(learners) / n_columns * math.log(n_rows) / (2 * n_rows)) ** 2
    return variance


def _minus(own: np.ndarray | pd.Series, other: np.ndarray | pd.Series | None) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.asarray(own) - (0 if other is None else np.asarray(other))
