"""Learning curves: each metric against the number of training rows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pgmstudy.comparison.design import Design
from pgmstudy.comparison.trials import Outcome, Trial
from pgmstudy.comparison.uncertainty import Spread, held_out_spread, sample_spread
from pgmstudy.engine.cases import at_rows
from pgmstudy.errors import PgmStudyError

COLUMNS = ["learner", "metric", "split", "rows", "value", "stderr", "lower", "upper"]

_FEWEST_ROWS = 10


def curve_trials(
    design: Design, sizes: Sequence[int] | None, n_sizes: int = 5, most_folds: int | None = None
) -> list[Trial]:
    """Nested subsets of each fold's training rows: by default, from a thirtieth of them to all, in equal ratios."""
    folds = range(design.n_folds)[:most_folds]
    available = min(len(design.training_rows(fold)) for fold in folds)
    if sizes is None:
        sizes = np.geomspace(min(max(available / 30, _FEWEST_ROWS), available), available, n_sizes).round().tolist()
    if wrong := [size for size in sizes if not 1 <= size <= available or size != int(size)]:
        raise PgmStudyError(f"A size must be a whole number of rows from 1 to {available:,}, not {wrong[0]}.")
    names = [name for name, learner in design.learners.items() if not learner.outside]
    distinct = sorted(set(map(int, sizes)))
    return [Trial(name, fold, size) for size in distinct for fold in folds for name in names]


def curve_table(design: Design, outcomes: Mapping[Trial, Outcome]) -> pd.DataFrame:
    """Means over the folds, with 95% intervals, which leave out that folds share training rows.

    A point at which any fold failed is left out.
    """
    points = defaultdict(list)
    for trial, outcome in outcomes.items():
        if trial.n_train is not None:
            points[trial.learner, trial.n_train].append(outcome)
    rows = []
    for (name, size), by_fold in points.items():
        if any(outcome.failure for outcome in by_fold):
            continue
        for (metric, split), (value, spread) in _summaries(design, by_fold).items():
            ends = value - spread.margin(), value + spread.margin()
            rows.append((name, metric, split, size, value, spread.stderr, *ends))
    listed = list(dict.fromkeys(trial.learner for trial in outcomes))
    return pd.DataFrame(sorted(rows, key=lambda row: (listed.index(row[0]), row[1:4])), columns=COLUMNS)


def _summaries(design: Design, by_fold: list[Outcome]) -> dict[tuple[str, str], tuple[float, Spread]]:
    found = {}
    positions = np.concatenate([outcome.positions for outcome in by_fold])
    group_of = at_rows(design.group_of, positions)
    for metric in [metric for metric in by_fold[0].rows if all(metric in outcome.rows for outcome in by_fold)]:
        values = design.as_sampled(np.concatenate([outcome.rows[metric] for outcome in by_fold]), positions)
        found[metric, "held_out"] = (
            float(pd.Series(values).mean()),
            held_out_spread(values, design.fold_of[positions], group_of),
        )
        found[metric, "training"] = _over_folds([outcome.training_means.get(metric, np.nan) for outcome in by_fold])
    for metric in [metric for metric in by_fold[0].values if all(metric in outcome.values for outcome in by_fold)]:
        found[metric, "model"] = _over_folds([outcome.values[metric].value for outcome in by_fold])
    return found


def _over_folds(values: list[float]) -> tuple[float, Spread]:
    return float(np.mean(values)), sample_spread(np.array(values)).times(1 / len(values))
