"""What a model remembers of the numbers that it was trained on. It is kept in `model.graph`, and in model files."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pgmstudy.networks.graphs import states_of
from pgmstudy.tables.bins import is_numeric, upper_edges
from pgmstudy.tables.cells import plain_column
from pgmstudy.tables.coding import Name
from pgmstudy.tables.spreads import Spread, learn_spread

_KEY = "pgmstudy_spreads"

Fitted = TypeVar("Fitted")


def spreads_of(model: Any) -> dict[Name, Spread]:
    """For each measurement and binned variable whose training numbers the model knows."""
    if not (stored := model.graph.get(_KEY)):
        return {}
    # The model may have been edited since.
    kinds = _numeric_variables(model)
    return {name: own for name, own in stored.items() if kinds.get(name) == (own.scale is not None)}


def with_spreads(model: Fitted, spreads: Mapping[Name, Spread]) -> Fitted:
    """A model that shares its tables with this one, which is not changed."""
    if not spreads:
        return model
    twin: Any = copy.copy(model)
    twin.graph = {**twin.graph, _KEY: dict(spreads)}
    return twin


def trained_on(model: Fitted, data: pd.DataFrame, earlier: Any = None) -> Fitted:
    """The model, knowing these rows' numbers. A spread that it or the `earlier` model has already is only widened."""
    spreads = spreads_of(model if earlier is None else earlier)
    for name, binned in _numeric_variables(model).items():
        if name not in data.columns or not is_numeric(column := plain_column(data[name])):
            continue
        if new := learn_spread(column.to_numpy(np.float64, na_value=np.nan), binned and name not in spreads):
            old = spreads.get(name, new)
            low, high, decimals = min(old.low, new.low), max(old.high, new.high), max(old.decimals, new.decimals)
            spreads[name] = replace(old, low=low, high=high, decimals=decimals)
    return with_spreads(model, spreads)


def _numeric_variables(model: Any) -> dict[Name, bool]:
    """True for a binned one, and False for a measurement."""
    return {name: bool(own) for name, own in states_of(model).items() if not own or upper_edges(own) is not None}
