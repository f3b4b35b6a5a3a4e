"""Run every learner on every fold, and gather the results."""

import math
import platform
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from operator import attrgetter
from typing import Any

import networkx as nx
import pandas as pd

from pgmstudy.comparison import held_out
from pgmstudy.comparison.advice import recommended
from pgmstudy.comparison.curves import curve_table, curve_trials
from pgmstudy.comparison.design import Design
from pgmstudy.comparison.fit import Check, checked_fold
from pgmstudy.comparison.reliance import Shuffle, reliance_table, shuffle_trials, shuffled_losses
from pgmstudy.comparison.repeats import is_split_twice, n_fresh_samples, repeat_trials, run_trial_or_repeat
from pgmstudy.comparison.results import Results
from pgmstudy.comparison.trials import Outcome, Record, Trial, run_trial
from pgmstudy.comparison.verdicts import COLUMNS, score_table
from pgmstudy.errors import PgmStudyError
from pgmstudy.evaluate.prediction import bayes_error
from pgmstudy.networks.graphs import has_tables
from pgmstudy.notes import OTHER, Note, led_by, note
from pgmstudy.runtime.parallel import Progress, run_tasks, spare_jobs

_LIBRARIES = ("pgmstudy", "pgmpy", "numpy", "pandas", "scipy", "scikit-learn", "numba", "networkx")
_MOST_CURVE_CELLS = 5e6
_MOST_CURVE_COLUMNS = 100
_MOST_CURVE_TEXTS = 20_000
_MANY_CELLS = 20_000  # on which a slow learner is sure to repay the start of workers


def run_comparison(
    design: Design, settings: Mapping[str, Any], curves: bool, n_jobs: int | None, progress: Progress | None
) -> Results:
    notes = [*design.notes, *held_out.last_value_notes(design)]
    folds = range(design.n_folds)
    if curves and _too_large_for_curves(design):
        curves = False
        notes.append(note("no_curves"))
    points = curve_trials(design, None, n_sizes=4, most_folds=3) if curves else []
    points = [trial for trial in points if not design.learners[trial.learner].yardstick]
    ends = {Trial(each.learner, each.fold): each for each in points}  # the largest size comes last
    trials = [Trial(name, fold, ends_curve=Trial(name, fold) in ends) for fold in folds for name in design.learners]
    if design.n_folds > 1:
        trials += [Trial(name, None) for name, learner in design.learners.items() if learner.fits_all_rows]
    points = [trial for trial in points if trial not in ends.values()]
    trials += [trial for trial in points if not design.learners[trial.learner].slow] + repeat_trials(design)
    outcomes = run_trials(run_trial_or_repeat, design, trials, n_jobs, progress)

    records, failures = {}, {}
    for name in design.learners:
        by_fold = [outcomes[Trial(name, fold)] for fold in folds]
        record = Record(by_fold, by_fold[0] if design.n_folds == 1 else outcomes.get(Trial(name, None), Outcome()))
        if reasons := [outcome.failure for outcome in (*by_fold, record.final) if outcome.failure]:
            failures[name] = reasons[0]
        else:
            records[name] = record
            notes += _learner_notes(name, record)
    if not records:
        raise PgmStudyError("No learner finished. " + " ".join(f"{name}: {why}" for name, why in failures.items()))

    pointwise = held_out.pointwise_scores(design, records)
    scores = score_table(design, records, pointwise, outcomes)
    fitted = {name: record.final.model for name, record in records.items() if record.final.model is not None}
    results = Results(
        scores=scores[COLUMNS],
        margins=scores["margin"],
        models={name: model for name, model in fitted.items() if isinstance(model, nx.Graph)},
        estimators={name: model for name, model in fitted.items() if not isinstance(model, nx.Graph)},
        predictions=held_out.predictions(design, records),
        folds=pd.DataFrame({"row": design.row_numbers, "fold": design.fold_of[design.held_out] + 1}, pointwise.index),
        base_error=held_out.base_error(design),
        pointwise=pointwise,
        edge_stability=_edge_stability(design, records),
        calibration=held_out.calibration(design, records),
        curves=pd.DataFrame(),
        reliance=pd.DataFrame(),
        fit_check=None,
        truth=design.truth,
        bayes_error=_bayes_error(design),
        failures=failures,
        notes=tuple(notes),
        settings={**_sizes(design), **settings},
        versions={"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
    )

    best = recommended(results)
    metric = results.deciding("prediction")
    leaders = [name for goal, name in best.items() if goal != "discovery" or design.truth is not None]
    trials = [trial for trial in points if trial.learner in leaders and trial not in outcomes]
    if math.isfinite(results.ranking(metric)["value"].get(best.get("prediction"), math.nan)):
        trials += shuffle_trials(design, best["prediction"], metric)
    check = Check(best.get("density", ""), 0)
    if design.table.times is not None:
        notes.append(
            note("no_fit_check", learners=[check.learner], reason="the check is for rows that are not in time.")
        )
    elif has_tables(results.models.get(check.learner)):  # nothing else can be sampled
        trials.append(check)
    if trials:
        trials = [_with_earlier_fit(trial, outcomes) for trial in trials]
        outcomes |= run_trials(_run_on_leader, design, trials, n_jobs, progress)
    checked = outcomes.pop(check, Outcome())
    if checked.failure:
        notes.append(note("no_fit_check", learners=[check.learner], reason=checked.failure))
    outcomes |= {
        point: outcomes[whole]
        for whole, point in ends.items()
        if whole.learner in leaders or not design.learners[whole.learner].slow
    }
    outcomes = {trial: outcome for trial, outcome in outcomes.items() if trial.learner in records}
    return replace(
        results,
        curves=curve_table(design, outcomes),
        reliance=reliance_table(design, outcomes),
        fit_check=checked.fit_check,
        notes=tuple(notes),
    )


def run_trials(
    run: Callable[[Design, Trial], Outcome],
    design: Design,
    trials: Sequence[Trial],
    n_jobs: int | None,
    progress: Progress | None,
) -> dict[Trial, Outcome]:
    learners = design.learners.values()
    if n_jobs is None and any(learner.runs_users_code for learner in learners):
        n_jobs = 1  # it may count its calls, hold a connection or use the cores itself
    elif n_jobs is None and design.n_cells >= _MANY_CELLS and any(learner.slow for learner in learners):
        n_jobs = spare_jobs()
    outcomes = run_tasks(run, design, trials, n_jobs, progress, attrgetter("split"))
    return dict(zip(trials, outcomes, strict=True))


def _with_earlier_fit(trial: Trial, outcomes: Mapping[Trial, Outcome]) -> Trial:
    earlier = outcomes.get(Trial(trial.learner, trial.fold, trial.n_train), Outcome())
    return replace(trial, fit=earlier.fit)


def _run_on_leader(design: Design, trial: Trial) -> Outcome:
    if isinstance(trial, Check):
        return run_trial(design, trial, checked_fold)
    return run_trial(design, trial, shuffled_losses if isinstance(trial, Shuffle) else None)


def _bayes_error(design: Design) -> float | None:
    targets = design.task.targets
    if not (has_tables(design.truth) and targets) or set(targets) & set(design.table.measurements):
        return None
    return bayes_error(design.truth, targets).value


def _too_large_for_curves(design: Design) -> bool:
    if design.text is not None:
        return len(design.table) > _MOST_CURVE_TEXTS
    return design.n_cells > _MOST_CURVE_CELLS or len(design.table.columns) > _MOST_CURVE_COLUMNS


def _sizes(design: Design) -> dict[str, Any]:
    has_test = design.n_folds == 1
    n_train = int((~design.held_out).sum()) if has_test else len(design.fold_of)
    schema = design.table.schema
    roles = {keyword: str(name) for keyword, name in schema.roles.items()}
    in_time = {} if design.table.times is None else {"time": roles.get("time", True), "lags": schema.lags or 0}
    return {
        "groups": None,
        **roles,
        **in_time,
        "rows": n_train,
        "test_rows": len(design.fold_of) - n_train if has_test else None,
        "folds": None if has_test else design.n_folds,
        "splits": None if has_test else 1 + is_split_twice(design),
        "fresh_samples": n_fresh_samples(design) or None,
        "columns": list(map(str, [*design.table.names, *{design.text} - {None}])),
        "learners": list(design.learners),
        "yardsticks": [name for name, learner in design.learners.items() if learner.yardstick],
        "searches": [name for name, learner in design.learners.items() if learner.searches],
    }


def _learner_notes(name: str, record: Record) -> list[Note]:
    """Each kind of note once, though its figures differ between folds."""
    by_topic: dict[object, Note] = {}
    for own in (own for outcome in (record.final, *record.folds) for own in outcome.notes):
        topic = own.sentence if own.kind == OTHER else (own.kind, own.columns, own.figures.get("metric"))
        by_topic.setdefault(topic, led_by(name, own, [name]))
    return list(dict.fromkeys(by_topic.values()))


def _edge_stability(design: Design, records: Mapping[str, Record]) -> pd.DataFrame:
    rows = []
    for name, record in records.items():
        if not design.learners[name].searches or design.n_folds == 1:
            continue
        joined: Counter[tuple[str, str]] = Counter()
        forward: dict[tuple[str, str], float] = defaultdict(float)
        for source, target, directed in (edge for outcome in record.folds for edge in outcome.edges):
            first, second = sorted([str(source), str(target)])
            joined[first, second] += 1
            forward[first, second] += float(str(source) == first) if directed else 0.5
        for pair, times in sorted(joined.items(), key=lambda item: (-item[1], item[0])):
            share = forward[pair] / times
            rows.append((name, *(pair if share >= 0.5 else pair[::-1]), times / design.n_folds, max(share, 1 - share)))
    return pd.DataFrame(rows, columns=["learner", "source", "target", "adjacency", "direction"])
