"""Whether local models, from a file or a user's hand, make a distribution."""

from collections.abc import Mapping

import numpy as np

from pgmstudy.errors import ModelError, listing
from pgmstudy.limits import MAX_MODEL_CELLS, MAX_STATES, require_within
from pgmstudy.networks.local import Gaussian, LocalModel, Logistic, Table, Term
from pgmstudy.tables.coding import Name
from pgmstudy.tables.scales import Scale

_SUM_TOLERANCE = 1e-6


def require_sound(models: Mapping[Name, LocalModel]) -> None:
    for name, local in models.items():
        if type(local) not in _CHECKS:
            raise ModelError(f"The local model of {str(name)!r} is a {type(local).__name__}, which is not one.")
        require_within(f"Variable {str(name)!r}", len(local.states), MAX_STATES, "states")
    cards, n_cells = {name: len(local.states) for name, local in models.items()}, 0
    checked: set[int] = set()
    for name, local in models.items():
        try:
            _require(len(set(local.states)) == len(local.states), f"it lists a state twice: {listing(local.states)}")
            _require(bool(local.states) != isinstance(local, Gaussian), "a measurement has no states, and all else has")
            for term in local.terms:
                _check_term(term, cards[term.parent])
            for part in (local, *local.terms):
                if (scale := getattr(part, "scale", None)) is not None and id(scale) not in checked:
                    checked.add(id(scale))
                    check_scale(scale)
            n_cells += _CHECKS[type(local)](local, cards)  # type: ignore[operator]
        except ModelError as error:
            raise ModelError(f"The local model of {str(name)!r} cannot be used: {error}.") from None
    require_within("The model", n_cells, MAX_MODEL_CELLS, "numbers")


def _check_table(local: Table, cards: Mapping[Name, int]) -> int:
    table = local.probabilities
    _check_array("table", table, (*_axes(local.parents, cards), len(local.states)))
    _require(table.min() >= 0, f"its table holds {table.min()}")
    _require(np.abs(table.sum(axis=-1) - 1).max() < _SUM_TOLERANCE, "a distribution in its table does not sum to 1")
    return table.size


def _check_logistic(local: Logistic, cards: Mapping[Name, int]) -> int:
    _check_array("weights", local.weights, (1 + sum(term.width for term in local.terms), len(local.states)))
    if local.gap_weights is not None:
        _check_array("gap weights", local.gap_weights, (len(local.parents), len(local.states)))
    return local.weights.size


def _check_gaussian(local: Gaussian, cards: Mapping[Name, int]) -> int:
    strata = _axes(local.strata, cards)
    _check_array("weights", local.weights, (1 + sum(term.width for term in local.terms), *strata))
    _check_array("standard deviations", local.deviations, strata)
    _require(local.deviations.min() > 1e-150, f"it has the standard deviation {local.deviations.min()}")
    _require(local.scale is None or local.grid is not None, "it has a scale but no grid")
    if local.grid is not None:
        _check_array("grid", np.array([local.grid.origin, local.grid.step]), (2,))
        _require(local.grid.step > 0, f"its grid has the step {local.grid.step}")
    return local.weights.size


def _check_term(term: Term, card: int) -> None:
    if term.n_states != card or (card and (term.scale is not None or term.knots is not None)):
        raise ModelError(f"its term for {str(term.parent)!r} does not fit that variable's {card} states")
    if term.knots is not None:
        _check_rising("spline knots", term.knots)


def check_scale(scale: Scale) -> None:
    _check_rising("scale's knots", scale.knots)
    _check_array("scale's scores", scale.scores, scale.knots.shape)
    _check_rising("scale's scores", scale.scores)
    _check_array("scale's rates", scale.rates, (2,))
    _require(scale.rates.min() > 0, "its scale's rates must be positive")


def _check_rising(what: str, values: np.ndarray) -> None:
    _check_array(what, values, (max(np.size(values), 2),))
    _require((values[1:] > values[:-1]).all(), f"its {what} must rise")


def _check_array(what: str, values: np.ndarray, shape: tuple[int, ...]) -> None:
    _require(isinstance(values, np.ndarray | np.generic), f"its {what} must be a NumPy array")
    _require(values.shape == shape, f"the shape of its {what} is {values.shape}, where {shape} is needed")
    _require(np.isfinite(values).all(), f"not all of its {what} are finite numbers")


def _axes(parents: tuple[Name, ...], cards: Mapping[Name, int]) -> tuple[int, ...]:
    _require(len(set(parents)) == len(parents), "it names a parent twice")
    _require(all(cards[name] for name in parents), f"each of {listing(parents)} must have states")
    return tuple(cards[name] for name in parents)


def _require(holds: bool | np.bool_, fault: str) -> None:
    if not holds:
        raise ModelError(fault)


_CHECKS = {Table: _check_table, Logistic: _check_logistic, Gaussian: _check_gaussian}
