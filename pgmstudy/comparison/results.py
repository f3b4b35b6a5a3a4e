"""What a comparison found."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pgmstudy.comparison.metrics import DECIDING, FOR_NUMBERS
from pgmstudy.evaluate.fit.result import FitCheck
from pgmstudy.notes import Note


@dataclass(frozen=True, eq=False)
class Results:
    """The fields of `Comparison`, whose docstring explains them."""

    scores: pd.DataFrame = field(repr=False)
    margins: pd.Series = field(repr=False)
    models: dict[str, Any] = field(repr=False)
    pointwise: pd.DataFrame = field(repr=False)
    edge_stability: pd.DataFrame = field(repr=False)
    calibration: pd.DataFrame = field(repr=False)
    curves: pd.DataFrame = field(repr=False)
    truth: Any = field(repr=False)
    bayes_error: float | None
    failures: dict[str, str]
    notes: tuple[Note, ...]
    settings: dict[str, Any]
    versions: dict[str, str] = field(repr=False)
    estimators: dict[str, Any] = field(repr=False)
    predictions: dict[str, pd.DataFrame] = field(repr=False)
    folds: pd.DataFrame = field(repr=False)
    base_error: float | None
    reliance: pd.DataFrame = field(repr=False)
    fit_check: FitCheck | None = field(repr=False)

    def deciding(self, goal: str) -> str:
        """The metric that a goal's answer rests on.

        Args:
            goal: "density", "prediction" or "discovery".

        Returns:
            "log_likelihood", "conditional_log_likelihood" or "shd". With measurements the first is "log_density", and
            for a numeric target the second is "conditional_log_density".
        """
        return FOR_NUMBERS[goal] if FOR_NUMBERS.get(goal) in self.scores["metric"].values else DECIDING[goal]

    def ranking(self, metric: str) -> pd.DataFrame:
        """One metric's scores by learner, best first. A yardstick comes last, whatever its score.

        Args:
            metric: A name in `scores["metric"]`, such as "log_likelihood" or "classification_error".

        Returns:
            That metric's rows of `scores`, indexed by learner, with the columns `value`, `stderr`, `delta`,
            `delta_stderr` and `verdict`. It is empty if no learner has the metric.
        """
        return self.scores[self.scores["metric"] == metric].drop(columns=["goal", "metric"]).set_index("learner")
