"""A model's training ranges as JSON, for the line of names in a file of tables and for our own JSON format."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pgmstudy.errors import ModelError
from pgmstudy.limits import MAX_NUMBER
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.soundness import check_scale
from pgmstudy.networks.spreads import spreads_of, with_spreads
from pgmstudy.tables.coding import Name
from pgmstudy.tables.scales import Grid, Scale
from pgmstudy.tables.spreads import MOST_DECIMALS, Spread


def stored_memory(model: Model, keys: Mapping[Name, str]) -> dict[str, Any]:
    """`keys` has what the file calls each variable."""
    ranges = {keys[name]: _record(spread) for name, spread in spreads_of(model).items()}
    return {"spreads": ranges} if ranges else {}


def with_stored_memory(model: Model, stored: Any, names: Mapping[str, Name]) -> Model:
    """A variable that was since renamed in the file loses its range."""
    try:
        return with_spreads(
            model, {names[key]: _spread(record) for key, record in stored.get("spreads", {}).items() if key in names}
        )
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        fault = f"one lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise ModelError(f"The training ranges, under 'spreads', are damaged: {fault}.") from error


def _record(spread: Spread) -> dict[str, Any]:
    record: dict[str, Any] = {"range": [spread.low, spread.high], "decimals": spread.decimals}
    if spread.grid is None or spread.scale is None:
        return record
    scale = {field: values.tolist() for field, values in vars(spread.scale).items()}
    return record | {"grid": [spread.grid.origin, spread.grid.step]} | scale


def _spread(record: dict[str, Any]) -> Spread:
    (low, high), decimals = map(float, record["range"]), record["decimals"]
    if not -MAX_NUMBER < low <= high < MAX_NUMBER or type(decimals) is not int or not 0 <= decimals <= MOST_DECIMALS:
        raise ValueError(f"no column has the range {low} to {high} and {decimals!r} decimals")
    if "grid" not in record:
        return Spread(low, high, decimals)
    grid = Grid(*map(float, record["grid"]))
    if not (abs(grid.origin) < MAX_NUMBER and 0 < grid.step < np.inf):
        raise ValueError(f"no grid has the origin {grid.origin} and the step {grid.step}")
    check_scale(scale := Scale(*(np.array(record[field], np.float64) for field in ("knots", "scores", "rates"))))
    return Spread(low, high, decimals, grid, scale)
