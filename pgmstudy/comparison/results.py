"""What a comparison found."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pgmstudy.comparison.metrics import DECIDING, FOR_NUMBERS


@dataclass(frozen=True, eq=False)
class Results:
    """The tables are described in docs/comparing.md. One that does not apply is empty."""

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
    notes: tuple[str, ...]
    settings: dict[str, Any]
    versions: dict[str, str] = field(repr=False)
    estimators: dict[str, Any] = field(default_factory=dict, repr=False)
    predictions: dict[str, pd.DataFrame] = field(default_factory=dict, repr=False)
    folds: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["row", "fold"]), repr=False)
    base_error: float | None = None
    reliance: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)

    def deciding(self, goal: str) -> str:
        """The metric that a goal's answer rests on."""
        return FOR_NUMBERS[goal] if FOR_NUMBERS.get(goal) in self.scores["metric"].values else DECIDING[goal]

    def ranking(self, metric: str) -> pd.DataFrame:
        """One metric's scores by learner, best first. A yardstick comes last, whatever its score."""
        return self.scores[self.scores["metric"] == metric].drop(columns=["goal", "metric"]).set_index("learner")
