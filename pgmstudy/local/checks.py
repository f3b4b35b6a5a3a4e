"""The parts of a local model's check that its numbers, from a file or a user's hand, make a distribution."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from pgmstudy.errors import ModelError, listing
from pgmstudy.tables.scales import Scale
from pgmstudy.tables.states import Name


def require(holds: bool | np.bool_, fault: str) -> None:
    if not holds:
        raise ModelError(fault)


def check_array(what: str, values: np.ndarray, shape: tuple[int, ...]) -> None:
    require(isinstance(values, np.ndarray | np.generic), f"its {what} must be a NumPy array")
    require(values.shape == shape, f"the shape of its {what} is {values.shape}, where {shape} is needed")
    require(np.isfinite(values).all(), f"not all of its {what} are finite numbers")


def check_rising(what: str, values: np.ndarray) -> None:
    check_array(what, values, (max(np.size(values), 2),))
    require((values[1:] > values[:-1]).all(), f"its {what} must rise")


@lru_cache(maxsize=1024)  # all the children of a measurement share its scale
def check_scale(scale: Scale) -> None:
    check_rising("scale's knots", scale.knots)
    check_array("scale's scores", scale.scores, scale.knots.shape)
    check_rising("scale's scores", scale.scores)
    check_array("scale's rates", scale.rates, (2,))
    require(scale.rates.min() > 0, "its scale's rates must be positive")


def checked_axes(parents: tuple[Name, ...], cards: Mapping[Name, int]) -> tuple[int, ...]:
    """The shape of an array with an axis for each of these parents."""
    require(len(set(parents)) == len(parents), "it names a parent twice")
    require(all(cards[name] for name in parents), f"each of {listing(parents)} must have states")
    return tuple(cards[name] for name in parents)
