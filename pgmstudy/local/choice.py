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

MOST_REGRESSED_STATES = 30  # a column with more is left to the trees, whose time does not grow with them
MOST_WEIGHTS = 5_000  # of one variable in a dense network

_CASES_FOR_A_CELL = 100  # with this many, a regression could gain at most 0.005 nats a case


def fit_regression(rows: Training, name: Name, parents: Sequence[Name]) -> LocalModel:
    """A Gaussian, or the better of a table and a logistic model."""
    if Gaussian.can_model(rows, name, parents):
        return Gaussian.fit(rows, name, parents)
    if not ProbabilityTable.can_model(rows, name, parents) or rows.gap_signs(parents):
        return Logistic.fit(rows, name, parents)
    if len(parents) <= 1:
        return ProbabilityTable.fit(rows, name, parents)
    if rows.splines or len(rows.states[name]) == 1 or not _table_fits(rows, name, parents):
        return Logistic.fit(rows, name, parents)
    if _n_cells(rows, name, parents) * _CASES_FOR_A_CELL > rows.n_cases:
        return _fit_and_score(rows, name, parents)[0]
    return ProbabilityTable.fit(rows, name, parents)


def affordable_regression(rows: Training, name: Name, parents: Sequence[Name]) -> LocalModel:
    """On the parents that a search found, or on as many as it can afford. It passes over columns of many states."""
    n_states = len(rows.states[name])
    if n_states > MOST_REGRESSED_STATES:
        return fit_regression(rows, name, [])
    found = rows.found_parents.get(name, ())
    usable = [parent for parent in parents if len(rows.states[parent]) <= MOST_REGRESSED_STATES]
    usable.sort(key=lambda parent: parent in found)
    while rows.width(usable) * max(n_states, 1) > MOST_WEIGHTS:
        del usable[0]
    fewer = [parent for parent in usable if parent in found]
    if name in rows.found_parents and fewer != usable and not rows.splines:
        return _fewer_parents_if_enough(rows, name, fewer, usable)
    return fit_regression(rows, name, usable)


def _fewer_parents_if_enough(rows: Training, name: Name, fewer: Sequence[Name], more: Sequence[Name]) -> LocalModel:
    """The regression on `more` only if it is clearly better, since each needless weight adds noise."""
    small, small_score = _fit_and_score(rows, name, fewer)
    large, large_score = _fit_and_score(rows, name, more)
    return large if large_score > small_score + CLEAR_GAIN else small


def _fit_and_score(rows: Training, name: Name, parents: Sequence[Name]) -> tuple[LocalModel, float]:
    """With the log-likelihood to be expected of as many new cases."""
    if Gaussian.can_model(rows, name, parents):
        return Gaussian.fit_and_score(rows, name, parents)
    logistic, score = Logistic.fit_and_score(rows, name, parents)
    if ProbabilityTable.can_model(rows, name, parents) and _table_fits(rows, name, parents):
        table_score = leave_one_out_score(rows, name, parents)
        if score <= table_score + CLEAR_GAIN:
            return ProbabilityTable.fit(rows, name, parents), table_score
    return logistic, score


def _table_fits(rows: Training, name: Name, parents: Sequence[Name]) -> bool:
    return _n_cells(rows, name, parents) <= min(10 * rows.n_cases, MAX_MODEL_CELLS)


def _n_cells(rows: Training, name: Name, parents: Sequence[Name]) -> int:
    return math.prod(len(rows.states[member]) for member in (*parents, name))
