"""One task: fit one learner on one training set, and score it."""

import math
import time
import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.comparison.design import Design
from pgmstudy.comparison.learners.networks import FittedNetwork, adapted
from pgmstudy.comparison.metrics import FROM_LABELS, METRICS, Case
from pgmstudy.comparison.rows import Rows
from pgmstudy.errors import PgmStudyError, PgmStudyWarning
from pgmstudy.estimate import Estimate
from pgmstudy.evaluate.fit.result import FitCheck
from pgmstudy.learn.learner import Task
from pgmstudy.learn.network import as_learned
from pgmstudy.networks.graphs import has_tables
from pgmstudy.networks.memory import trained_on
from pgmstudy.networks.patterns import cpdag_edges
from pgmstudy.notes import Note, as_note, note, warn
from pgmstudy.protocols import GivesGraph
from pgmstudy.runtime.parallel import raise_machine_fault
from pgmstudy.tables.knowledge import Knowledge
from pgmstudy.tables.states import Name

_MOST_CURVE_ROWS = 20_000  # scored for each point of a learning curve
_MOST_SLOW_ROWS = 1_000  # of its training rows, for a slow learner


@dataclass(frozen=True)
class Trial:
    """Fold None fits all rows. `n_train` makes it a point of a learning curve."""

    learner: str
    fold: int | None
    n_train: int | None = None
    ends_curve: bool = field(default=False, compare=False)  # so that the fold's own fit serves as the last point
    fit: Any = field(default=None, compare=False)  # of an earlier trial on these rows, which then need no other

    @property
    def split(self) -> Hashable:
        """The same for trials on the same training rows."""
        return self.fold, self.n_train


@dataclass(eq=False)
class Outcome:
    """`rows` holds per-row scores of the held-out rows, and `values` the scores of the model as a whole."""

    failure: str = ""
    notes: list[Note] = field(default_factory=list)
    model: Any = None
    fit: Any = None  # the first fold's network, on which the leaders are looked into
    rows: dict[str, np.ndarray] = field(default_factory=dict)
    positions: np.ndarray = field(default_factory=lambda: np.zeros(0, np.intp))  # of those rows, in the table
    training_means: dict[str, float] = field(default_factory=dict)
    values: dict[str, Estimate] = field(default_factory=dict)
    edges: list[tuple[Name, Name, bool]] = field(default_factory=list)
    predictions: list[pd.DataFrame] = field(default_factory=list)  # for each target, by position in the table
    numbers: list[pd.DataFrame] = field(default_factory=list)  # the same, for a numeric target
    fit_check: FitCheck | None = None


@dataclass(frozen=True, eq=False)
class Record:
    """A learner's outcome on each fold, and on all rows."""

    folds: list[Outcome]
    final: Outcome

    def has(self, metric: str) -> bool:
        if METRICS[metric].per_row:
            return all(metric in outcome.rows for outcome in self.folds)
        return all(metric in outcome.values for outcome in (*self.folds, self.final))

    def by_fold(self, metric: str) -> np.ndarray:
        return np.array([outcome.values[metric].value for outcome in self.folds], dtype=float)


def run_trial(design: Design, trial: Trial, work: Callable[[Design, Any], Outcome] | None = None) -> Outcome:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PgmStudyWarning)
        try:
            outcome = (work or _fit_and_score)(design, trial)
        except Exception as error:  # a user's learner may raise anything, and the others must still finish
            raise_machine_fault(error, f"The run stopped while fitting {trial.learner!r}.")
            own = isinstance(error, PgmStudyError)
            return Outcome(failure=str(error) if own else f"{type(error).__name__}: {error}")
    outcome.notes = [as_note(warning.message) for warning in caught if warning.category is PgmStudyWarning]
    return outcome


def fitted_case(design: Design, trial: Trial) -> tuple[Case, Rows, float]:
    """The fit with its held-out rows, then its training rows, and the seconds that it took."""
    learner = design.learners[trial.learner]
    train, test = design.split(trial.fold, trial.n_train)
    task = _task_of(design, trial)
    start = time.perf_counter()
    fitted = adapted(learner.fit(train, task) if trial.fit is None else trial.fit, train, task)
    seconds = time.perf_counter() - start
    view = learner.view
    own_bins = {}
    if view == "typed" and hasattr(fitted, "bins_of") and (bins := fitted.bins_of(train.table.measurements)):
        view = "binned"
        own_bins = {name: own for name, own in bins.items() if set(own) != set(train.bins[name])}
    if own_bins:
        train, test = (replace(rows, bins={**rows.bins, **own_bins}) for rows in (train, test))
    return Case(fitted, test, view, frozenset(own_bins), learner.explains, design.task, design.truth), train, seconds


def _task_of(design: Design, trial: Trial) -> Task:
    """Each fold has its own seed, so that a learner's luck shows in the spread between folds."""
    task = design.task
    if not design.learners[trial.learner].obeys_knowledge:
        task = replace(task, knowledge=Knowledge())
    return task if _is_final(design, trial) else replace(task, seed=task.seed + 1 + (trial.fold or 0))


def _is_final(design: Design, trial: Trial) -> bool:
    return trial.n_train is None and (trial.fold is None or design.n_folds == 1)


def _fit_and_score(design: Design, trial: Trial) -> Outcome:
    case, train, seconds = fitted_case(design, trial)
    fitted, test = case.fitted, case.rows
    learner = design.learners[trial.learner]
    outcome = Outcome(model=getattr(fitted, "model", fitted) if _is_final(design, trial) else None)
    if has_tables(outcome.model) and learner.fixed is None:
        outcome.model = as_learned(outcome.model, train.table, _task_of(design, trial).knowledge, trial.learner)
    elif has_tables(outcome.model) and not has_tables(learner.fixed):
        outcome.model = trained_on(outcome.model, train.table)
    if trial == Trial(trial.learner, 0) and isinstance(fitted, FittedNetwork) and learner.fixed is None:
        outcome.fit = fitted.model
    if not learner.outside:
        outcome.values["seconds"] = Estimate(seconds)
    names = FROM_LABELS if getattr(fitted, "labels_only", False) else tuple(METRICS)
    if names is FROM_LABELS:
        warn("Scored on labels alone, for lack of predict_proba.")
    outcome.values |= _scores(case, names, per_row=False)
    if trial.n_train is not None or trial.ends_curve:
        shown = train.at_most(_MOST_SLOW_ROWS if learner.slow else _MOST_CURVE_ROWS)
        outcome.training_means = {
            name: float(pd.Series(design.as_sampled(np.asarray(own.pointwise), shown.positions)).mean())
            for name, own in _scores(replace(case, rows=shown), names, True).items()
        }
    if trial.n_train is not None:
        case = replace(case, rows=test.at_most(_MOST_CURVE_ROWS))
    if len(test):
        outcome.positions = case.rows.positions
        outcome.rows = {name: np.asarray(score.pointwise) for name, score in _scores(case, names, True).items()}
    if trial.n_train is None and learner.explains and isinstance(fitted, GivesGraph):
        outcome.edges = cpdag_edges(fitted.graph)
    if trial.n_train is None and "brier_score" in outcome.rows:
        outcome.predictions = [np.exp(forecast.logs).set_axis(test.positions) for forecast in case.forecasts]
    if trial.n_train is None and "squared_error" in outcome.rows:
        outcome.numbers = [case.numbers.set_axis(test.positions)]
    return outcome


def _scores(case: Case, names: tuple[str, ...], per_row: bool) -> dict[str, Estimate]:
    """A metric that does not suit this model costs it that score only."""
    scores = {}
    for name in names:
        metric = METRICS[name]
        if metric.compute is None or metric.per_row != per_row:
            continue
        if not isinstance(case.fitted, metric.needs) or not metric.applies(case):
            continue
        try:
            scores[name] = score = metric.compute(case)
        except PgmStudyError as error:
            if metric.goal == "prediction":
                raise
            warn(note("no_score", metric=name, reason=str(error)))
            continue
        if score.note and (math.isinf(score.value) or not score.exact):
            warn(score.note if isinstance(score.note, Note) else note("about_score", metric=name, remark=score.note))
    return scores
