"""Markov networks written as tables of weights whose rows carry the names of states."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from pgmstudy.errors import ModelError, listing
from pgmstudy.limits import MAX_MODEL_CELLS, MAX_STATES, require_within
from pgmstudy.models.labelled_tables import laid_out
from pgmstudy.networks.arrays import markov_network
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.states import Name, State, as_float, to_python

if TYPE_CHECKING:
    from pgmpy.models import DiscreteMarkovNetwork


class _Table(NamedTuple):
    what: str
    names: list[Name]
    weights: dict[Any, float]  # by a tuple of states, or by `...` for all other rows


def markov_network_from_tables(tables: Mapping[Any, Any]) -> DiscreteMarkovNetwork:
    """A Markov network from labelled tables of weights. Variables that share a table are linked.

    An assignment's probability is the product of its weights, divided by the total Z of all such products.

    Args:
        tables: Maps each heading to its table. A heading is `"A"`, `"A, B"`, or the tuple `("A", "B")` for names that
            hold `,` or `|`. A table maps a state, or a tuple of states in the heading's order, to a finite weight of
            at least 0, with `...` for all other rows. It may be nested, as in `{"a0": {"b0": 30, "b1": 5}}`, or be a
            Series or DataFrame, whose levels are matched to the variables by name if they have names. A variable's
            states are those in its first table without `...`, so that a misspelling cannot become a new state.

    Returns:
        A plain pgmpy `DiscreteMarkovNetwork`, with one factor for each table.

    Raises:
        ModelError: A row is missing or repeated, a state is unknown, or a weight is negative. It names the table.

    Examples:
        >>> from pgmstudy.infer import posterior
        >>> friends = markov_network_from_tables({
        ...     "Ann": {"no": 3, "yes": 1},
        ...     "Ann, Bob": {("no", "no"): 4, ("no", "yes"): 1, ("yes", "no"): 1, ("yes", "yes"): 4},
        ... })
        >>> posterior(friends, "Bob").round(2).to_dict()
        {'no': 0.65, 'yes': 0.35}
    """
    if not isinstance(tables, Mapping) or not tables:
        raise ModelError("Give a dict of tables, such as {'A': {'no': 3, 'yes': 1}, 'A, B': {...}}.")
    read = [_read(heading, table) for heading, table in tables.items()]
    states = _states(read)
    n_cells = sum(math.prod(len(states[name]) for name in table.names) for table in read)
    require_within("The model", n_cells, MAX_MODEL_CELLS, "table entries")
    values = [laid_out(table.what, table.names, table.weights, states) for table in read]
    position = {name: index for index, name in enumerate(states)}
    scopes = [[position[name] for name in table.names] for table in read]
    return markov_network(Variables(tuple(states), tuple(states.values())), scopes, values)


def _read(heading: Any, table: Any) -> _Table:
    is_text = isinstance(heading, str)
    names = [name.strip() for name in heading.split(",")] if is_text else list(_as_tuple(heading))
    if not names or "" in names or len(set(names)) < len(names) or (is_text and "|" in heading):
        raise ModelError(f"The heading {heading!r} must name each variable once, and has no parents: 'A, B'.")
    if is_text and any(name.count("(") != name.count(")") or name.count("[") != name.count("]") for name in names):
        raise ModelError(f"The heading {heading!r} must have no brackets around its variables: 'A, B'.")
    what = f"The table of {listing(names)}"
    if isinstance(table, pd.DataFrame) and set(names) < set(table.columns):
        raise ModelError(f"{what} has its variables as columns. Give table.set_index({names})[WEIGHT_COLUMN].")
    if isinstance(table, pd.Series | pd.DataFrame):
        names = _axis_names(what, names, [name for axis in table.axes for name in axis.names])
    weights = {}
    for label, weight in _cells(what, table):
        if label is not ... and (len(label) != len(names) or ... in label):
            raise ModelError(f"{what} has the row {label!r}, but a row names one state for each of its variables.")
        if label in weights:
            raise ModelError(f"{what} has the row {label!r} twice.")
        if not isinstance(weight, Real) or not 0 <= as_float(weight) < math.inf:
            raise ModelError(f"{what} holds {to_python(weight)!r}, but a weight is a finite number of at least 0.")
        weights[label] = float(weight)
    if not any(weights.values()):
        raise ModelError(f"{what} has no weight above 0, which rules out every assignment.")
    return _Table(what, names, weights)


def _axis_names(what: str, names: list[Name], levels: list[Name]) -> list[Name]:
    """The variables in the order of a pandas table's levels. Those without a name take the rest in turn."""
    named = [level for level in levels if level is not None]
    if len(levels) != len(names) or len(set(named) & set(names)) < len(named):
        raise ModelError(f"{what} needs one level of labels for each variable, but has the levels {levels}.")
    rest = (name for name in names if name not in named)
    return [next(rest) if level is None else level for level in levels]


def _cells(what: str, table: Any) -> list[tuple[Any, Any]]:
    """Each weight with its tuple of states, however the table is nested."""
    if not isinstance(table, Mapping | pd.Series | pd.DataFrame):
        raise ModelError(f"{what} must map states to weights, as in {{('no', 'no'): 4, ('no', 'yes'): 1, ...: 2}}.")
    cells: list[tuple[Any, Any]] = []
    for label, entry in table.iterrows() if isinstance(table, pd.DataFrame) else table.items():
        states = tuple(map(to_python, _as_tuple(label)))
        if isinstance(entry, Mapping | pd.Series):
            cells += [((*states, *_as_tuple(inner)), weight) for inner, weight in _cells(what, entry)]
        else:
            cells.append((... if label is ... else states, entry))
    return cells


def _states(tables: list[_Table]) -> dict[Name, tuple[State, ...]]:
    states: dict[Name, tuple[State, ...]] = {name: () for table in tables for name in table.names}
    for table in (table for table in tables if ... not in table.weights):
        for name, labels in zip(table.names, zip(*table.weights, strict=True), strict=True):
            states[name] = states[name] or tuple(dict.fromkeys(labels))
    for name, own in states.items():
        require_within(f"Variable {str(name)!r}", len(own), MAX_STATES, "states")
        if not own:
            raise ModelError(
                f"Every table of {str(name)!r} has a row labelled ..., so its states are not known. Write one in full, "
                f"or add one that only lists them: {name!r}: {{'no': 1, 'yes': 1}}."
            )
    return states


def _as_tuple(label: Any) -> tuple[Any, ...]:
    return label if isinstance(label, tuple) else (label,)
