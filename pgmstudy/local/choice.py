"""The choice among the local models that can be read: a table, a logistic regression or a Gaussian one."""

import math
from collections.abc import Sequence

from pgmstudy.limits import MAX_MODEL_CELLS
from pgmstudy.local.gaussian import Gaussian
from pgmstudy.local.logistic import Logistic
from pgmstudy.local.protocol import LocalModel
from pgmstudy.local.table import ProbabilityTable, leave_one_out_score
from pgmstudy.local.training import Training
from pgmstudy.tables.scales import CLEAR_GAIN
from pgmstudy.tables.states import Name

REGRESSIONS: dict[str, type[LocalModel]] = {
    ProbabilityTable.kind: ProbabilityTable,
    Logistic.kind: Logistic,
    Gaussian.kind: Gaussian,
}

_CASES_FOR_A_CELL = 100  # with this many, a regression could gain at most 0.005 nats a case


def fit_regression(rows: Training, name: Name, parents: Sequence[Name]) -> LocalModel:
    """A Gaussian, or the better of a table and a logistic model."""
    if Gaussian.can_model(rows, name, parents):
        return Gaussian.fit(rows, name, parents)
    if not ProbabilityTable.can_model(rows, name, parents) or rows.gap_signs(parents):
        return Logistic.fit(rows, name, parents)
    if len(parents) <= 1:
        return ProbabilityTable.fit(rows, name, parents)
    n_cells = math.prod(len(rows.states[member]) for member in (*parents, name))
    if rows.splines or len(rows.states[name]) == 1 or n_cells > min(10 * rows.n_cases, MAX_MODEL_CELLS):
        return Logistic.fit(rows, name, parents)
    if n_cells * _CASES_FOR_A_CELL > rows.n_cases:
        logistic, score = Logistic.fit_and_score(rows, name, parents)
        if score > leave_one_out_score(rows, name, parents) + CLEAR_GAIN:
            return logistic
    return ProbabilityTable.fit(rows, name, parents)
