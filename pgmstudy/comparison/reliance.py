"""What a predictor relies on: how much its held-out score falls when one column's cells are shuffled."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pgmstudy.comparison.design import Design
from pgmstudy.comparison.metrics import METRICS
from pgmstudy.comparison.trials import Outcome, Trial, fitted_case
from pgmstudy.comparison.uncertainty import held_out_spread
from pgmstudy.engine.cases import at_rows
from pgmstudy.tables.states import Name

COLUMNS = ["learner", "column", "loss", "stderr", "rows"]

_ENOUGH_ROWS, _MOST_ROWS, _MOST_COLUMNS = 500, 2_000, 100


@dataclass(frozen=True)
class Shuffle(Trial):
    metric: str = ""


def shuffle_trials(design: Design, learner: str, metric: str) -> list[Trial]:
    """On as many folds as hold enough rows."""
    if design.learners[learner].outside or not 0 < len(_features(design)) <= _MOST_COLUMNS:
        return []
    sizes = np.bincount(design.fold_of[design.held_out]).cumsum()
    return [Shuffle(learner, fold, metric=metric) for fold in range(design.n_folds)[: (sizes < _ENOUGH_ROWS).sum() + 1]]


def reliance_table(design: Design, outcomes: Mapping[Trial, Outcome]) -> pd.DataFrame:
    """The largest loss first."""
    found = {trial: each.rows for trial, each in outcomes.items() if isinstance(trial, Shuffle) and not each.failure}
    rows = []
    positions = np.concatenate([np.zeros(0, np.intp), *(outcomes[trial].positions for trial in found)])
    groups = at_rows(design.group_of, positions)
    for place, name in enumerate(_features(design) if found else ()):
        losses = design.as_sampled(np.concatenate([own[str(place)] for own in found.values()]), positions)
        error, known = held_out_spread(losses, np.zeros(len(losses), int), groups).stderr, losses[~np.isnan(losses)]
        rows.append((next(iter(found)).learner, str(name), known.mean(), error, len(known)))
    return pd.DataFrame(rows, columns=COLUMNS).sort_values("loss", ascending=False, kind="stable", ignore_index=True)


def shuffled_losses(design: Design, trial: Shuffle) -> Outcome:
    case, compute = fitted_case(design, trial)[0], METRICS[trial.metric].compute
    assert compute is not None
    rows, rng = case.rows.at_most(_MOST_ROWS), np.random.default_rng(design.task.seed)
    whole, *shuffled = (
        np.asarray(compute(replace(case, rows=replace(rows, shuffled=each))).pointwise)
        for each in (None, *((name, rng.permutation(len(rows))) for name in _features(design)))
    )
    with np.errstate(invalid="ignore"):
        return Outcome(rows={str(place): whole - own for place, own in enumerate(shuffled)}, positions=rows.positions)


def _features(design: Design) -> list[Name]:
    return [name for name in design.table.names if name not in design.task.targets]
