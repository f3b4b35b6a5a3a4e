"""Further fits that change no score, and only measure how much the scores owe to luck. See docs/methods/verdicts.md."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pgmstudy.comparison.design import Design
from pgmstudy.comparison.splits import class_codes, crossed_folds, table_order
from pgmstudy.comparison.trials import Outcome, Trial, run_trial
from pgmstudy.errors import PgmStudyError
from pgmstudy.infer.queries import sample
from pgmstudy.networks.graphs import has_tables
from pgmstudy.tables.table import Table, declared_column

_MOST_RESPLIT_ROWS, _MOST_RESPLIT_CELLS = 2_000, 50_000
_FEWEST_IN_A_FOLD = 4  # rows or groups. With fewer, a second split is much the same as the first
_FRESH_SAMPLES, _MOST_FRESH_CELLS = 8, 250_000


@dataclass(frozen=True)
class Repeat(Trial):
    """Number 0 is a fold of the second split. Any other is a fit to all rows of that fresh sample from the truth."""

    number: int = 0

    @property
    def split(self) -> Hashable:
        return self.fold, self.n_train, self.number


def is_split_twice(design: Design) -> bool:
    is_small = len(design.table) <= _MOST_RESPLIT_ROWS and design.n_cells <= _MOST_RESPLIT_CELLS
    n_units = len(design.table) if design.group_of is None else design.group_of.max() + 1
    return bool(
        is_small and design.n_folds > 1 and design.table.times is None and n_units >= _FEWEST_IN_A_FOLD * design.n_folds
    )


def n_fresh_samples(design: Design) -> int:
    """None for a table in groups, in time or with weights, which the truth's independent rows would not resemble."""
    is_like_the_table = has_tables(design.truth) and design.group_of is None and design.table.survey_weights is None
    is_cheap = design.n_cells <= _MOST_FRESH_CELLS
    return _FRESH_SAMPLES if is_like_the_table and is_cheap and design.n_folds > 1 else 0


def repeat_trials(design: Design) -> list[Trial]:
    learners = {name: learner for name, learner in design.learners.items() if not learner.outside}
    networks = [name for name, learner in learners.items() if learner.view != "raw" and not learner.yardstick]
    folds, samples = range(design.n_folds if is_split_twice(design) else 0), range(1, n_fresh_samples(design) + 1)
    return [
        *(Repeat(name, fold) for fold in folds for name in learners),
        *(Repeat(name, None, number=number) for number in samples for name in networks),
    ]


def run_trial_or_repeat(design: Design, trial: Trial) -> Outcome:
    if not isinstance(trial, Repeat):
        return run_trial(design, trial)
    try:
        repeated = design.latest(trial.number, partial(_repeated, design, trial.number))
    except PgmStudyError as error:
        return Outcome(failure=str(error))
    outcome = run_trial(repeated, trial)
    return Outcome(outcome.failure, rows=outcome.rows, values=outcome.values)


def _repeated(design: Design, number: int) -> Design:
    seed = _seed(design, number)
    task = replace(design.task, seed=seed)
    if number == 0:
        return replace(design, task=task, fold_of=second_folds(design), truth=None)
    return replace(design, task=task, table=_fresh_rows(design, seed))


def second_folds(design: Design) -> np.ndarray:
    return crossed_folds(design.fold_of, _seed(design, 0), class_codes(design.table, design.task), design.group_of)


def second_scores(design: Design, outcomes: Mapping[Trial, Outcome], metric: str) -> dict[str, np.ndarray]:
    """Each row's score in the second split, for the learners that got through all of its folds."""
    if not is_split_twice(design):
        return {}
    in_table_order, found = table_order(second_folds(design)), {}
    for name in design.learners:
        by_fold = [outcomes.get(Repeat(name, fold), Outcome()).rows for fold in range(design.n_folds)]
        if all(metric in rows for rows in by_fold):
            found[name] = np.concatenate([rows[metric] for rows in by_fold])[in_table_order]
    return found


def fresh_scores(design: Design, outcomes: Mapping[Trial, Outcome], metric: str) -> dict[str, np.ndarray]:
    """The model's score on each fresh sample, for the learners that got through them all."""
    found, numbers = {}, range(1, n_fresh_samples(design) + 1)
    for name in design.learners:
        by_sample = [outcomes.get(Repeat(name, None, number=number), Outcome()).values for number in numbers]
        if by_sample and all(metric in values for values in by_sample):
            found[name] = np.array([values[metric].value for values in by_sample], dtype=float)
    return found


def _fresh_rows(design: Design, seed: int) -> Table:
    """As many rows as the table has, and with the same cells missing."""
    table = design.table
    rows = sample(design.truth, len(table), seed, numbers=False)
    return table.with_columns(
        {
            name: declared_column(rows[name].mask(np.isnan(own.values)), own.states)
            for name, own in table.columns.items()
        }
    )


def _seed(design: Design, number: int) -> int:
    """Far from any small seed, with which the user may have drawn the table itself."""
    return int(np.random.default_rng([design.task.seed, number, 1]).integers(2**20, 2**30))
