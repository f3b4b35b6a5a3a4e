"""scikit-learn's regressors as learners of a numeric target."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pgmstudy.comparison.learners.learner import Options, Train
from pgmstudy.comparison.numbers import LEVEL
from pgmstudy.comparison.rows import Rows, View
from pgmstudy.tables.coding import Name
from pgmstudy.tables.scales import Grid, log_normal_mass


@dataclass(frozen=True, eq=False)
class FittedRegressor:
    """Its errors are taken to be normal, with one standard deviation for all rows."""

    model: Any
    features: list[Name]
    deviation: float
    grid: Grid

    def forecast_numbers(self, data: pd.DataFrame, target: Name) -> pd.DataFrame:
        mean, reach = np.ravel(self.model.predict(data[self.features])), ndtri((1 + LEVEL) / 2) * self.deviation
        return pd.DataFrame({"mean": mean, "lower": mean - reach, "upper": mean + reach}, data.index)

    def conditional_log_density(self, data: pd.DataFrame, target: Name) -> np.ndarray:
        mean = self.forecast_numbers(data, target)["mean"].to_numpy()
        low, high = self.grid.cells(pd.to_numeric(data[target]).to_numpy(float, na_value=np.nan))
        return log_normal_mass((low - mean) / self.deviation, (high - mean) / self.deviation) - math.log(self.grid.step)


def fit_regressor(fit: Train, view: View, train: Rows, options: Options, seed: int) -> FittedRegressor:
    """The size of its errors comes from a second fit, without a quarter of the rows."""
    (target,) = options.targets
    known = train.typed[target].notna().to_numpy()
    features, outcomes = getattr(train, view).drop(columns=[target])[known], train.typed[target][known]
    aside, grid = np.random.default_rng(seed).permutation(len(outcomes)) % 4 == 0, train.recording(target)[0]
    errors = outcomes[aside] - np.ravel(fit(features[~aside], outcomes[~aside], seed).predict(features[aside]))
    deviation = max(math.sqrt(np.square(errors).mean()), grid.step / math.sqrt(12))
    return FittedRegressor(fit(features, outcomes, seed), list(features), deviation, grid)
