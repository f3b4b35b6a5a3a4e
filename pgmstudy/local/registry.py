"""Every local model by its kind."""

from collections.abc import Sequence

from pgmstudy.local.boosted.model import Boosted
from pgmstudy.local.choice import REGRESSIONS, fit_regression
from pgmstudy.local.protocol import LocalModel
from pgmstudy.local.training import Training
from pgmstudy.tables.states import Name

LOCAL_MODELS: dict[str, type[LocalModel]] = {
    **REGRESSIONS,
    Boosted.kind: Boosted,
}


def fit_local(rows: Training, name: Name, parents: Sequence[Name], kind: str | None = None) -> LocalModel:
    """Of that `kind` if it can model the variable, and otherwise the table or regression that suits it."""
    rows = rows.for_family(name, parents)
    if kind is not None and LOCAL_MODELS[kind].can_model(rows, name, parents):
        return LOCAL_MODELS[kind].fit(rows, name, parents)
    return fit_regression(rows, name, parents)
