"""The metrics of a comparison. Each says what it needs of a fitted thing, and computes itself."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.comparison.rows import Rows, View
from pgmstudy.errors import ModelError
from pgmstudy.estimate import Estimate, mean_estimate
from pgmstudy.evaluate.density import kl_divergence
from pgmstudy.evaluate.discovery import compare_structures
from pgmstudy.evaluate.forecasts import Forecast
from pgmstudy.evaluate.likelihood import free_parameters
from pgmstudy.evaluate.prediction import classification_error
from pgmstudy.networks.graphs import has_tables
from pgmstudy.protocols import GivesDensity, GivesGraph, GivesPredictions
from pgmstudy.tables.coding import Name

BEST, WORSE, UNDECIDED, AHEAD = "best", "worse", "cannot be told apart", "ahead"


@dataclass(frozen=True, eq=False)
class Case:
    """A fitted thing, and all that it may be scored against."""

    fitted: Any
    rows: Rows
    view: View
    targets: tuple[Name, ...]
    truth: Any
    seed: int

    @property
    def data(self) -> pd.DataFrame:
        return getattr(self.rows, self.view)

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
    needs: type = object
    compute: Callable[[Case], Estimate] | None = None
    applies: Callable[[Case], object] = lambda case: True
    per_row: bool = False


def _joint_log_score(case: Case) -> Estimate:
    """By the chain rule: each target given the features and the targets before it."""
    later = [case.forecast(target, case.targets[place:]) for place, target in enumerate(case.targets) if place]
    total = pd.DataFrame(np.column_stack([each.log_scores() for each in (case.forecasts[0], *later)])).sum(
        axis=1, min_count=1
    )
    note = (
        f"It gives probability zero to the true label of {np.isinf(total).sum():,} rows, so its log score is infinite."
    )
    return mean_estimate(total, "nats", note)


def _any_mistake(case: Case) -> Estimate:
    if len(case.targets) > 1 and has_tables(getattr(case.fitted, "graph", None)):
        # A network's best joint state need not be made of each target's own best.
        return classification_error(case.fitted.graph, case.data, list(case.targets))
    return mean_estimate(_by_target(Forecast.mistakes, case).max(axis=1), "error rate")


def _mean_over_targets(score: Callable[[Forecast], np.ndarray], case: Case) -> Estimate:
    return mean_estimate(_by_target(score, case).mean(axis=1), "")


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
        return len(case.targets) >= fewest_targets

    return Metric("prediction", higher_is_better, label, short, GivesPredictions, compute, applies, per_row=True)


METRICS = {
    "log_likelihood": Metric(
        "density", True, "log-likelihood (nats per row)", "log-lik",
        GivesDensity, lambda case: case.fitted.log_likelihood(case.data), per_row=True,
    ),
    "kl_divergence": Metric(
        "density", False, "KL divergence from the truth (nats)", "KL",
        GivesGraph, lambda case: kl_divergence(case.truth, case.fitted.graph, seed=case.seed),
        lambda case: has_tables(case.truth),
    ),
    "conditional_log_likelihood": _prediction(
        True, "conditional log-likelihood (nats per row)", "cond. log-lik", _joint_log_score
    ),
    "classification_error": _prediction(False, "classification error", "error", _any_mistake),
    "hamming_loss": _prediction(False, "Hamming loss", "Hamming", partial(_mean_over_targets, Forecast.mistakes), 2),
    "brier_score": _prediction(False, "Brier score", "Brier", partial(_mean_over_targets, Forecast.brier_scores)),
    "auc": _prediction(True, "area under the ROC curve", "AUC", partial(_mean_over_targets, Forecast.auc_shares)),
    "shd": Metric(
        "discovery", False, "structural Hamming distance from the truth", "SHD",
        GivesGraph, _shd, lambda case: case.truth is not None,
    ),
    "parameters": Metric(
        "cost", False, "free parameters", "parameters",
        GivesGraph, lambda case: Estimate(free_parameters(case.fitted.graph)),
    ),
    "seconds": Metric("cost", False, "seconds to fit", "seconds"),
}  # fmt: skip
FROM_LABELS = ("classification_error", "hamming_loss")  # all that a classifier without probabilities can be scored on

# The metric that names a goal's winner.
DECIDING = {"density": "log_likelihood", "prediction": "conditional_log_likelihood", "discovery": "shd"}
GOAL_NAMES = {"density": "Density estimation", "prediction": "Prediction", "discovery": "Knowledge discovery"}
