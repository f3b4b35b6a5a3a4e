"""One task: fit one learner on one training set, and score it."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.comparison.baselines import Baseline
from pgmstudy.comparison.design import Design
from pgmstudy.engine.discrete.factor_graph import log_of
from pgmstudy.errors import ImpossibleEvidenceError, ModelError, PgmStudyError, PgmStudyWarning, listing
from pgmstudy.estimate import Estimate
from pgmstudy.evaluate.calibration import calibration_table
from pgmstudy.evaluate.density import kl_divergence
from pgmstudy.evaluate.discovery import compare_structures
from pgmstudy.evaluate.likelihood import free_parameters, log_likelihood
from pgmstudy.evaluate.prediction import (
    classification_error,
    conditional_log_likelihood,
    in_name_order,
    most_probable_column,
)
from pgmstudy.infer.queries import predict_proba
from pgmstudy.networks.graphs import has_tables
from pgmstudy.networks.patterns import cpdag_edges
from pgmstudy.tables.coding import Name, encode_column, state_index

_MOST_CURVE_ROWS = 20_000  # scored for each point of a learning curve


@dataclass(frozen=True)
class Trial:
    """Fold None fits all rows. `n_train` makes it a point of a learning curve."""

    learner: str
    fold: int | None
    n_train: int | None = None


@dataclass(eq=False)
class Outcome:
    """`rows` holds per-row scores of the held-out rows, and `values` the scores of the model as a whole."""

    failure: str = ""
    notes: list[str] = field(default_factory=list)
    model: Any = None
    rows: dict[str, np.ndarray] = field(default_factory=dict)
    training_means: dict[str, float] = field(default_factory=dict)
    values: dict[str, float] = field(default_factory=dict)
    sampling_variance: float = 0.0  # of a Monte Carlo KL
    edges: list[tuple[Name, Name, bool]] = field(default_factory=list)
    wrong_pairs: dict[frozenset[str], str] = field(default_factory=dict)  # each with how it is wrong
    calibration: pd.DataFrame | None = None


def run_trial(design: Design, trial: Trial) -> Outcome:
    outcome = Outcome()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PgmStudyWarning)
        try:
            _fit_and_score(design, trial, outcome)
        except Exception as error:  # a user's learner may raise anything, and the others must still finish
            own = isinstance(error, PgmStudyError)
            return Outcome(failure=str(error) if own else f"{type(error).__name__}: {error}")
    outcome.notes += [str(warning.message) for warning in caught if warning.category is PgmStudyWarning]
    return outcome


def _fit_and_score(design: Design, trial: Trial, outcome: Outcome) -> None:
    train, test = design.split(trial.fold, trial.n_train)
    is_final = trial.n_train is None and (trial.fold is None or design.n_folds == 1)
    # Each fold has its own seed, so that a learner's luck shows in the spread between folds.
    seed = design.seed if is_final else design.seed + 1 + (trial.fold or 0)
    start = time.perf_counter()
    fitted = design.learners[trial.learner].trained(train, design.options, seed)
    outcome.values["seconds"] = time.perf_counter() - start
    if isinstance(fitted, nx.Graph):
        outcome.model = fitted if is_final else None
        _score_network(design, fitted, outcome)
    elif getattr(fitted, "n_parameters", None) is not None:
        outcome.values["parameters"] = fitted.n_parameters
    if trial.n_train is not None:
        train, test = (rows.iloc[:: len(rows) // _MOST_CURVE_ROWS + 1] for rows in (train, test))
        on_training = Outcome()
        _score_rows(fitted, train, design.options.target, on_training)
        outcome.training_means = {metric: pd.Series(values).mean() for metric, values in on_training.rows.items()}
    if len(test):
        _score_rows(fitted, test, design.options.target, outcome, calibrate=trial.n_train is None)


def _score_network(design: Design, model: Any, outcome: Outcome) -> None:
    outcome.values["parameters"] = free_parameters(model)
    outcome.edges = cpdag_edges(model)
    if has_tables(design.truth):
        with _optional("kl_divergence", outcome):
            divergence = kl_divergence(design.truth, model, seed=design.seed)
            outcome.values["kl_divergence"], outcome.sampling_variance = divergence.value, divergence.stderr**2
            outcome.notes += [divergence.note] if divergence.note else []
    if design.truth is not None:
        with _optional("shd", outcome):
            if design.truth.is_directed() and not model.is_directed():
                raise ModelError(
                    "A Markov network has no directions, so its distance would not compare with the others'."
                )
            found = compare_structures(design.truth, model)
            outcome.values["shd"] = found.shd
            wrong = found.edges[found.edges["truth"] != found.edges["learned"]]
            for source, target, status in wrong[["source", "target", "status"]].values:
                outcome.wrong_pairs[frozenset((str(source), str(target)))] = status


def _score_rows(
    fitted: Any, rows: pd.DataFrame, target: Name | None, outcome: Outcome, calibrate: bool = False
) -> None:
    if isinstance(fitted, nx.Graph) and (lacking := [name for name in rows.columns if name not in fitted]):
        if target is None or target in lacking:
            raise ModelError(f"The model does not have {listing(lacking)}.")
        outcome.notes.append(f"No log_likelihood: without {listing(lacking)} it would not compare with the others'.")
    elif not isinstance(fitted, Baseline):
        score = log_likelihood(fitted, rows) if isinstance(fitted, nx.Graph) else fitted.log_likelihood(rows)
        _record("log_likelihood", score, outcome)
    if target is None:
        return
    if rows[target].isna().all():
        outcome.rows |= dict.fromkeys(
            ("conditional_log_likelihood", "classification_error"), np.full(len(rows), np.nan)
        )
        return
    try:
        _score_predictions(_log_probabilities(fitted, rows, target), rows[target], outcome, calibrate)
        underflow = np.isinf(outcome.rows["conditional_log_likelihood"]).any()
    except ImpossibleEvidenceError:
        underflow = True
    if underflow and isinstance(fitted, nx.Graph):
        # The evaluators are slower, but stay in logarithms and name the cause of a true zero.
        _record("conditional_log_likelihood", conditional_log_likelihood(fitted, rows, [target]), outcome)
        _record("classification_error", classification_error(fitted, rows, [target]), outcome)
    elif underflow:
        outcome.notes.append("It gives probability zero to a class that its training rows lack.")


def _log_probabilities(fitted: Any, rows: pd.DataFrame, target: Name) -> pd.DataFrame:
    if isinstance(fitted, Baseline):
        return pd.DataFrame(fitted.log_probabilities(rows), columns=rows[target].cat.categories)
    table = predict_proba(fitted, rows, target) if isinstance(fitted, nx.Graph) else fitted.predict_proba(rows, target)
    return pd.DataFrame(log_of(table.to_numpy()), columns=table.columns)


def _score_predictions(logs: pd.DataFrame, column: pd.Series, outcome: Outcome, calibrate: bool) -> None:
    logs = in_name_order(logs)
    states = logs.columns.tolist()
    table, truth = logs.to_numpy(), encode_column(column, states)
    probabilities = np.exp(table)
    outcome.rows["conditional_log_likelihood"] = np.where(truth < 0, np.nan, table[np.arange(len(truth)), truth])
    outcome.rows["classification_error"] = np.where(truth < 0, np.nan, most_probable_column(probabilities) != truth)
    if calibrate:
        outcome.calibration = calibration_table(pd.DataFrame(probabilities, columns=state_index(states)), column)


def _record(metric: str, score: Estimate, outcome: Outcome) -> None:
    assert score.pointwise is not None
    outcome.rows[metric] = score.pointwise.to_numpy()
    if np.isinf(score.value) or not score.exact:
        outcome.notes.append(score.note)


@contextmanager
def _optional(metric: str, outcome: Outcome) -> Iterator[None]:
    """A metric that does not apply to this model costs it that score only."""
    try:
        yield
    except PgmStudyError as error:
        outcome.notes.append(f"No {metric}: {error}")
