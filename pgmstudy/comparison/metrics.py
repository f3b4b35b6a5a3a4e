"""The metrics of a comparison. Each says what it needs of a fitted thing, and computes itself."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.comparison.rows import Rows, View
from pgmstudy.errors import DataError, ModelError
from pgmstudy.estimate import Estimate, mean_estimate
from pgmstudy.evaluate.density import kl_divergence
from pgmstudy.evaluate.discovery import compare_structures
from pgmstudy.evaluate.forecasts import Forecast, zero_probability_note
from pgmstudy.evaluate.likelihood import log_likelihood
from pgmstudy.evaluate.prediction import classification_error
from pgmstudy.infer.queries import sample
from pgmstudy.infer.size import count_free
from pgmstudy.learn.learner import Task
from pgmstudy.networks.graphs import has_tables
from pgmstudy.networks.regressions import as_any_network
from pgmstudy.protocols import GivesDensity, GivesGraph, GivesNumbers, GivesPredictions
from pgmstudy.tables.ranges import learn_range
from pgmstudy.tables.states import Name

BEST, WORSE, UNDECIDED, AHEAD = "best", "worse", "cannot be told apart", "ahead"

INTERVAL_LEVEL = 0.95  # of the interval around a predicted number

_KL_ROWS = 10_000
_SLIPS = 1e-6


@dataclass(frozen=True, eq=False)
class Case:
    """A fitted thing, and all that it may be scored against."""

    fitted: Any
    rows: Rows
    view: View
    own_bins: frozenset[Name]  # cut otherwise than the fold's, so that their probabilities compare with no one's
    explains: bool
    task: Task
    truth: Any

    @property
    def data(self) -> pd.DataFrame:
        return getattr(self.rows, self.view)

    @property
    def targets(self) -> tuple[Name, ...]:
        return self.task.targets

    @property
    def measurements(self) -> tuple[Name, ...]:
        return self.rows.whole.measurements

    @property
    def takes_numbers(self) -> bool:
        return bool(self.measurements) and self.view != "binned"

    @cached_property
    def log_likelihood(self) -> Estimate:
        return self.log_likelihood_of(self.data)

    def log_likelihood_of(self, data: pd.DataFrame) -> Estimate:
        """In time, that of each row given its past."""
        joint = self.fitted.log_likelihood(data)
        if not self.rows.given:
            return joint
        is_hidden = np.broadcast_to([name not in self.rows.given for name in data.columns], data.shape)
        of_past = self.fitted.log_likelihood(data.mask(is_hidden))
        with np.errstate(invalid="ignore"):
            logs = np.nan_to_num(
                np.asarray(joint.pointwise) - np.asarray(of_past.pointwise), nan=-np.inf, neginf=-np.inf
            )
        return mean_estimate(pd.Series(logs, data.index), "nats", joint.note, joint.exact and of_past.exact)

    @cached_property
    def numbers(self) -> pd.DataFrame:
        """A numeric target's mean and interval."""
        if isinstance(self.fitted, GivesNumbers):
            return self.fitted.forecast_numbers(self.data.drop(columns=list(self.targets)), self.targets[0])
        return _numbers_from_bins(self.forecasts[0].logs, self.rows, self.targets[0])

    @cached_property
    def forecasts(self) -> list[Forecast]:
        """Of each target from the features alone."""
        return [self.forecast(target, self.targets) for target in self.targets]

    def forecast(self, target: Name, hidden: tuple[Name, ...]) -> Forecast:
        features = self.data.drop(columns=list(hidden), errors="ignore")
        return Forecast.of(self.fitted.log_probabilities(features, target), self.rows.binned[target])


@dataclass(frozen=True)
class Metric:
    goal: str
    higher_is_better: bool
    label: str
    short: str
    needs: Any = object
    compute: Callable[[Case], Estimate] | None = None
    applies: Callable[[Case], object] = lambda case: True
    per_row: bool = False


def _numbers_from_bins(logs: pd.DataFrame, rows: Rows, target: Name) -> pd.DataFrame:
    """The mean, and the ends of an interval, if the numbers in each bin are spread as the training rows' are."""
    bins = rows.bins[target]
    training = learn_range(rows.training_values(target), binned=True)
    if training is None:
        raise DataError(f"The training rows of a fold have no value of {str(target)!r}.")
    shares = np.exp(logs[list(bins)].to_numpy())
    below = np.cumsum(np.pad(shares, ((0, 0), (1, 0))), axis=1)
    each = np.arange(len(logs))
    found = {"mean": shares @ training.bin_means(bins)}
    for end, level in (("lower", (1 - INTERVAL_LEVEL) / 2), ("upper", (1 + INTERVAL_LEVEL) / 2)):
        at = (below[:, 1:-1] < level).sum(axis=1)
        found[end] = training.in_bins(bins, at, (level - below[each, at]) / shares[each, at])
    return pd.DataFrame(found, logs.index)


def _log_density(case: Case) -> Estimate:
    rows = case.rows
    as_scored = case.takes_numbers or rows.snapped is rows.binned
    found = case.log_likelihood if as_scored else case.log_likelihood_of(rows.snapped)
    logs = np.asarray(found.pointwise) + (0 if case.takes_numbers else rows.log_within_bins)
    return mean_estimate(_with_slips(logs, rows.log_marginals), "nats", found.note, found.exact)


def _with_slips(logs: np.ndarray, fallback: np.ndarray) -> pd.Series:
    """Every learner allows alike for a mistyped number, or one would outweigh all other rows in a normal tail."""
    with np.errstate(invalid="ignore"):
        return pd.Series(np.logaddexp(logs + np.log1p(-_SLIPS), fallback + np.log(_SLIPS)))


def _kl(case: Case) -> Estimate:
    if len(case.fitted.graph) <= len(case.truth):
        return kl_divergence(case.truth, case.fitted.graph, seed=case.task.seed)
    rows = sample(case.truth, _KL_ROWS, seed=case.task.seed, numbers=False)  # a hidden variable leaves no closed form
    gaps = log_likelihood(case.truth, rows).pointwise - case.fitted.log_likelihood(rows).pointwise
    return replace(mean_estimate(gaps, "nats", f"Its KL is estimated from {_KL_ROWS:,} draws.", False), pointwise=None)


def _conditional_log_density(case: Case) -> Estimate:
    (target,), rows = case.targets, case.rows
    if isinstance(case.fitted, GivesNumbers):
        logs = case.fitted.conditional_log_density(case.data, target)
    else:
        logs = Forecast.of(case.forecasts[0].logs, rows.snapped[target]).log_scores() + rows.log_within_bin(target)
    logs = np.where(rows.typed[target].isna(), np.nan, logs)
    return mean_estimate(_with_slips(logs, rows.log_marginal(target)), "nats")


def _squared_error(case: Case) -> Estimate:
    return mean_estimate(pd.Series(case.numbers["mean"].to_numpy() - case.rows.typed[case.targets[0]].values) ** 2, "")


def _joint_log_score(case: Case) -> Estimate:
    """By the chain rule: each target given the features and the targets before it."""
    later = [case.forecast(target, case.targets[place:]) for place, target in enumerate(case.targets) if place]
    total = pd.DataFrame(np.column_stack([each.log_scores() for each in (case.forecasts[0], *later)])).sum(
        axis=1, min_count=1
    )
    if case.measurements:
        # A regression can be surer of an odd row than any table could justify, and that row would then decide alone.
        total = total.mask(np.isfinite(total) & (total < np.log(_SLIPS)), np.log(_SLIPS))
    return mean_estimate(total, "nats", zero_probability_note(total))


def _any_mistake(case: Case) -> Estimate:
    if len(case.targets) > 1 and has_tables(getattr(case.fitted, "graph", None)):
        # A network's best joint state need not be made of each target's own best.
        return classification_error(case.fitted.graph, case.data, list(case.targets))
    return mean_estimate(_by_target(Forecast.mistakes, case).max(axis=1), "error rate")


def _mean_over_targets(score: Callable[[Forecast], np.ndarray], case: Case) -> Estimate:
    return mean_estimate(_by_target(score, case).mean(axis=1), "")


def _auc(case: Case) -> Estimate:
    return _mean_over_targets(partial(Forecast.auc_shares, weights=case.rows.table.weights), case)


def _by_target(score: Callable[[Forecast], np.ndarray], case: Case) -> pd.DataFrame:
    return pd.DataFrame(np.column_stack([score(forecast) for forecast in case.forecasts]))


def _shd(case: Case) -> Estimate:
    if case.truth.is_directed() and not case.fitted.graph.is_directed():
        raise ModelError("A Markov network has no directions, so its distance would not compare with the others'.")
    return Estimate(compare_structures(case.truth, case.fitted.graph).shd)


def _prediction(
    higher_is_better: bool, label: str, short: str, compute: Callable[[Case], Estimate], fewest_targets: int = 1
) -> Metric:
    def applies(case: Case) -> bool:
        unbinned = isinstance(case.fitted, GivesNumbers) and set(case.targets) & set(case.measurements)
        return len(case.targets) >= fewest_targets and not unbinned and case.own_bins.isdisjoint(case.targets)

    return Metric("prediction", higher_is_better, label, short, GivesPredictions, compute, applies, per_row=True)


def _of_a_number(higher_is_better: bool, label: str, short: str, compute: Callable[[Case], Estimate]) -> Metric:
    needs, applies = GivesNumbers | GivesPredictions, lambda case: case.task.predicts_a_number(case.rows.whole)
    return Metric("prediction", higher_is_better, label, short, needs, compute, applies, per_row=True)


METRICS = {
    "log_density": Metric(
        "density", True, "log density of the recorded numbers (nats per row)", "log density",
        GivesDensity, _log_density, lambda case: case.measurements, per_row=True,
    ),
    "log_likelihood": Metric(
        "density", True, "log-likelihood (nats per row)", "log-lik",
        GivesDensity, lambda case: case.log_likelihood,
        lambda case: not (case.takes_numbers or case.own_bins), per_row=True,
    ),
    "kl_divergence": Metric(
        "density", False, "KL divergence from the truth (nats)", "KL",
        GivesGraph, _kl, lambda case: has_tables(case.truth) and (case.takes_numbers or not case.measurements),
    ),
    "conditional_log_density": _of_a_number(
        True, "conditional log density (nats per row)", "cond. log density", _conditional_log_density
    ),
    "squared_error": _of_a_number(False, "mean squared error", "squared error", _squared_error),
    "conditional_log_likelihood": _prediction(
        True, "conditional log-likelihood (nats per row)", "cond. log-lik", _joint_log_score
    ),
    "classification_error": _prediction(False, "classification error", "error", _any_mistake),
    "hamming_loss": _prediction(False, "Hamming loss", "Hamming", partial(_mean_over_targets, Forecast.mistakes), 2),
    "brier_score": _prediction(False, "Brier score", "Brier", partial(_mean_over_targets, Forecast.brier_scores)),
    "auc": _prediction(True, "area under the ROC curve", "AUC", _auc),
    "shd": Metric(
        "discovery", False, "structural Hamming distance from the truth", "SHD",
        GivesGraph, _shd, lambda case: case.truth is not None and case.explains,
    ),
    "parameters": Metric(
        "cost", False, "free parameters", "parameters",
        GivesGraph, lambda case: Estimate(count_free(as_any_network(case.fitted.graph))),
    ),
    "seconds": Metric("cost", False, "seconds to fit", "seconds"),
}  # fmt: skip
FROM_LABELS = ("classification_error", "hamming_loss")  # all that a classifier without probabilities can be scored on

# The metric that names a goal's best discrete network, and the one that takes its place for measurements.
DECIDING = {"density": "log_likelihood", "prediction": "conditional_log_likelihood", "discovery": "shd"}
FOR_NUMBERS = {"density": "log_density", "prediction": "conditional_log_density"}
GOAL_NAMES = {"density": "Density estimation", "prediction": "Prediction", "discovery": "Knowledge discovery"}
