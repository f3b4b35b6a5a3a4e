"""From the learners' outcomes to the table of scores and verdicts. See docs/methods/verdicts.md."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.comparison.design import Design
from pgmstudy.comparison.evidence import Evidence, FromModels, FromRows, FromTimes
from pgmstudy.comparison.metrics import AHEAD, BEST, METRICS, UNDECIDED, WORSE
from pgmstudy.comparison.repeats import fresh_scores, second_folds, second_scores
from pgmstudy.comparison.trials import Outcome, Record, Trial

COLUMNS = ["learner", "goal", "metric", "value", "stderr", "delta", "delta_stderr", "verdict"]

_ROUNDING = 1e-10  # equivalent graphs can differ by this much, consistently enough to pass any test


def score_table(
    design: Design, records: Mapping[str, Record], pointwise: pd.DataFrame, outcomes: Mapping[Trial, Outcome]
) -> pd.DataFrame:
    """The scores, with a further column `margin`: the difference that a verdict of worse needs."""
    rows = []
    for metric in METRICS:
        scored = {name: record for name, record in records.items() if record.has(metric)}
        if not scored:
            continue
        if METRICS[metric].per_row:
            values, evidence = _from_rows(design, pointwise[metric], outcomes, metric)
        else:
            values, evidence = _from_models(design, scored, outcomes, metric)
        if not np.isnan(list(values.values())).all():
            rows += judge(metric, values, evidence, [name for name in scored if design.learners[name].yardstick])
    return pd.DataFrame(rows, columns=[*COLUMNS, "margin"])


def judge(
    metric: str, values: Mapping[str, float], evidence: Evidence, yardsticks: Collection[str] = ()
) -> list[tuple[Any, ...]]:
    """A row for each learner, best first and yardsticks last. Of learners that tie, the one listed first is best."""
    sign, n_rivals = _sign(metric), len(values) - len(yardsticks) - 1
    ranked = sorted(values, key=lambda name: (name in yardsticks, round(sign * values[name], 10)))
    best, rows = ranked[0], []
    for place, name in enumerate(ranked):
        delta = 0.0 if values[name] == values[best] else values[name] - values[best]
        if name == best:
            margin = 0.0
        elif name not in yardsticks:
            margin = _margin(evidence, name, ranked[:place], abs(delta), n_rivals)
        else:
            behind, ahead = (name, best) if sign * delta > 0 else (best, name)
            margin = _margin(evidence, behind, [ahead], abs(delta), n_rivals)
        differs = math.isinf(delta) or (abs(delta) > margin and abs(delta) > _ROUNDING)
        verdict = UNDECIDED if not differs else WORSE if sign * delta > 0 else AHEAD
        verdict = BEST if name == best and math.isfinite(values[name]) and name not in yardsticks else verdict
        own, paired = evidence.spread(name).stderr, 0.0 if name == best else evidence.spread(name, best).stderr
        rows.append((name, METRICS[metric].goal, metric, values[name], own, delta, paired, verdict, margin))
    return rows


def _margin(evidence: Evidence, name: str, rivals: Sequence[str], gap: float, n_rivals: int) -> float:
    """The plain margin against the first rival, unless the evidence as a whole gives another verdict than that would.

    Then it is the part of `gap` that the evidence leaves in doubt.
    """
    shortfalls = (each for rival in rivals for each in evidence.shortfalls(name, rival))
    estimate, error = next(shortfalls)
    plain = error.margin(n_rivals)
    if math.isfinite(gap) and gap > _ROUNDING:
        for shortfall, spread in chain([(estimate, error)], shortfalls):
            if (certain := shortfall - spread.margin(n_rivals)) > _ROUNDING:
                return plain if plain < gap else max(gap - certain, 0.0)
        if plain < gap:
            return gap + max(plain - estimate, 0.0)
    return plain


def _from_rows(
    design: Design, table: pd.DataFrame, outcomes: Mapping[Trial, Outcome], metric: str
) -> tuple[dict[str, float], Evidence]:
    held_out, second = design.held_out, second_scores(design, outcomes, metric)
    positions = np.flatnonzero(held_out)
    table = table.apply(lambda column: design.as_sampled(column.to_numpy(), positions))
    second = {name: design.as_sampled(scores, positions) for name, scores in second.items()}
    return table.mean().to_dict(), FromRows(
        _as_losses(metric, {name: column.to_numpy() for name, column in table.items()}),
        design.fold_of[held_out],
        None if design.group_of is None else design.group_of[held_out],
        _as_losses(metric, second),
        second_folds(design) if second else None,
    )


def _from_models(
    design: Design, records: Mapping[str, Record], outcomes: Mapping[Trial, Outcome], metric: str
) -> tuple[dict[str, float], Evidence]:
    by_fold = {name: record.by_fold(metric) for name, record in records.items()}
    if metric == "seconds":
        return {name: float(np.median(seconds)) for name, seconds in by_fold.items()}, FromTimes(by_fold)
    values = {name: float(record.final.values[metric]) for name, record in records.items()}
    return values, FromModels(
        _as_losses(metric, values),
        _as_losses(metric, by_fold),
        _as_losses(metric, fresh_scores(design, outcomes, metric)),
        {name: record.final.values[metric].stderr for name, record in records.items()},
    )


def _as_losses(metric: str, scores: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _sign(metric) * score for name, score in scores.items()}


def _sign(metric: str) -> int:
    return -1 if METRICS[metric].higher_is_better else 1
