"""Networks written as, and read back as, tables whose rows and columns carry the names of states."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pgmstudy.errors import ModelError, listing, suggestion
from pgmstudy.limits import MAX_MODEL_CELLS, MAX_STATES, require_within
from pgmstudy.networks.arrays import SUM_TOLERANCE, as_network, bayesian_network
from pgmstudy.networks.graphs import as_digraph
from pgmstudy.tables.cells import state_index
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.states import Name, State, match_states, to_python

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

Distribution = dict[State, float]
Rows = dict[Any, Distribution]  # by a tuple of parent states, or by `...` for all other rows


def network_from_tables(tables: Mapping[Any, Any]) -> DiscreteBayesianNetwork:
    """A Bayesian network from one labelled table for each variable. The order of tables, rows and states is free.

    Args:
        tables: Maps each heading to its table. A heading is `"Rain"`, `"Wet | Rain, Hose"`, or the tuple
            `("Wet", "Rain", "Hose")` for names that hold `|` or `,`. Without parents the table is a distribution: a
            dict or Series from every state to its probability, or one number, P(yes) of a no/yes variable. With
            parents it maps their state, or a tuple of states in the heading's order, to a distribution, with `...` for
            all other rows. It may also be a DataFrame like those of `probability_table`, whose index then names the
            parents, so that the heading can be the bare name.

    Returns:
        A plain pgmpy `DiscreteBayesianNetwork`. A distribution within 0.002 of summing to 1 is rescaled.

    Raises:
        ModelError: A row is missing or repeated, a parent or state is unknown, the rows of a table list different
            states, a distribution does not sum to 1, or the graph has a cycle. It names the table.

    Examples:
        >>> from pgmstudy.infer import posterior
        >>> model = network_from_tables({"Rain": 0.2, "Wet | Rain": {"no": 0.1, "yes": 0.9}})
        >>> posterior(model, "Rain", {"Wet": "yes"}).round(3).to_dict()
        {'no': 0.308, 'yes': 0.692}
    """
    if not isinstance(tables, Mapping) or not tables:
        raise ModelError("Give a dict with one table for each variable, such as {'Rain': 0.2, 'Wet | Rain': {...}}.")
    parents: dict[Name, list[Name]] = {}
    rows: dict[Name, Rows] = {}
    for heading, table in tables.items():
        name, given = _parse_heading(heading, table)
        if name in parents:
            raise ModelError(f"There is more than one table for {str(name)!r}.")
        parents[name], rows[name] = given, _labelled_rows(name, given, table)
    for name, given in parents.items():
        for parent in given:
            if parent not in parents:
                raise ModelError(
                    f"{str(name)!r} has the parent {str(parent)!r}, which has no table. {suggestion(parent, parents)}"
                )
    as_digraph([(parent, name) for name, given in parents.items() for parent in given])

    states = {name: _own_states(name, own) for name, own in rows.items()}
    n_cells = sum(math.prod(len(states[member]) for member in (name, *given)) for name, given in parents.items())
    require_within("The model", n_cells, MAX_MODEL_CELLS, "table entries")
    variables = Variables(tuple(states), tuple(states.values()))
    position = {name: index for index, name in enumerate(states)}
    families = [[position[member] for member in (*given, name)] for name, given in parents.items()]
    values = []
    for name, own in rows.items():
        listed = {label: [row[state] for state in states[name]] for label, row in own.items()}
        values.append(laid_out(f"The table of {str(name)!r}", parents[name], listed, states))
    return bayesian_network(variables, families, values)


def probability_table(model: DiscreteBayesianNetwork, variable: Name) -> pd.DataFrame:
    """One variable's table, P(variable | parents), with its labels. `network_from_tables` takes it back.

    Args:
        model: A discrete Bayesian network.
        variable: The variable whose table is wanted.

    Returns:
        A copy, with a column for each state and a row for each combination of the parents' states. Its index has a
        level named after each parent.

    Examples:
        >>> from pgmstudy.models import sinus_network
        >>> probability_table(sinus_network(), "Nose")["yes"].round(2).to_dict()
        {'no': 0.15, 'yes': 0.8}
    """
    network = as_network(model)
    if not network.directed:
        raise ModelError("A Markov network has factors, not conditional probability tables.")
    (child,) = network.positions([variable])
    levels = [state_index(network.states[p], network.names[p]) for p in network.graph.scope(child)[:-1]]
    index = pd.MultiIndex.from_product(levels) if len(levels) > 1 else levels[0] if levels else None
    values = np.exp(network.graph.table(child)).reshape(-1, len(network.states[child]))
    return pd.DataFrame(values, index, state_index(network.states[child], variable))


def _parse_heading(heading: Any, table: Any) -> tuple[Name, list[Name]]:
    if isinstance(heading, str):
        name, _, rest = heading.partition("|")
        members: list[Name] = [name.strip(), *(parent.strip() for parent in rest.split(",") if rest)]
    else:
        members = list(heading) if isinstance(heading, tuple) else [heading]
    if len(members) == 1 and isinstance(table, pd.DataFrame):
        members += [level for level in table.index.names if level is not None]
    if not members or "" in members or len(set(members)) < len(members):
        raise ModelError(f"The heading {heading!r} must name a variable and each parent once: 'Wet | Rain, Hose'.")
    return members[0], members[1:]


def _labelled_rows(name: Name, parents: list[Name], table: Any) -> Rows:
    what = f"The table of {str(name)!r}"
    if isinstance(table, pd.DataFrame):
        table = _frame_rows(what, parents, table)
    if not parents:
        return {(): _distribution(what, table)}
    if not isinstance(table, Mapping | pd.Series) or len(table) == 0:
        raise ModelError(f"{what} must map the states of {listing(parents)} to distributions.")
    rows = {}
    for label, row in table.items():
        key = label if label is ... or isinstance(label, tuple) else (label,)
        if key is not ... and len(key) != len(parents):
            raise ModelError(f"{what} has the row {label!r}, but a row names one state for each of {listing(parents)}.")
        if key in rows:
            raise ModelError(f"{what} has the row {label!r} twice.")
        rows[key] = _distribution(f"The row {label!r} in the table of {str(name)!r}", row)
    return rows


def _frame_rows(what: str, parents: list[Name], table: pd.DataFrame) -> Any:
    if table.index.has_duplicates or table.columns.has_duplicates:
        raise ModelError(f"{what} repeats a row or a column.")
    if not parents:
        if len(table) != 1:
            raise ModelError(f"{what} has {len(table)} rows but no parents. Name them in the heading or the index.")
        return table.iloc[0]
    levels = list(table.index.names)
    if levels != parents and any(level is not None for level in levels):
        if set(levels) != set(parents):
            raise ModelError(f"{what} is indexed by {listing(levels)}, but its heading says {listing(parents)}.")
        table = table.reorder_levels(parents)
    return dict(table.iterrows())


def _distribution(what: str, row: Any) -> Distribution:
    if isinstance(row, Real):
        row = {"no": 1 - _probability(what, row), "yes": row}
    if not isinstance(row, Mapping | pd.Series):
        raise ModelError(f"{what} must name its states, as in {{'low': 0.3, 'high': 0.7}}, or be one number, P(yes).")
    found = {to_python(state): _probability(what, value) for state, value in row.items()}
    total = math.fsum(found.values())
    if abs(total - 1) > SUM_TOLERANCE:
        raise ModelError(f"{what} sums to {total:.6g}, not 1.")
    return {state: value / total for state, value in found.items()}


def _probability(what: str, value: Any) -> float:
    if isinstance(value, Mapping):
        raise ModelError(f"{what} is nested. List the parents in the heading, and label rows with tuples of states.")
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ModelError(f"{what} holds {to_python(value)!r}, which is not a probability between 0 and 1.")
    return float(value)


def _own_states(name: Name, rows: Rows) -> tuple[State, ...]:
    # A state left out of a row could be read as zero, but so could a misspelled one.
    first, *others = rows.values()
    require_within(f"Variable {str(name)!r}", len(first), MAX_STATES, "states")
    for row in others:
        if row.keys() != first.keys():
            raise ModelError(
                f"Every row in the table of {str(name)!r} must list the same states, with 0 for an impossible one, "
                f"but one has {listing(first)} and another {listing(row)}."
            )
    return tuple(first)


def laid_out(what: str, names: list[Name], rows: dict[Any, Any], states: dict[Name, tuple[State, ...]]) -> np.ndarray:
    """Rows labelled by states or `...` as an array: an axis for each name, and one more if each row is a list."""
    shape = [len(states[name]) for name in names]
    table, unwritten = np.zeros([*shape, *np.shape(next(iter(rows.values())))]), np.ones(shape, dtype=np.bool_)
    for label, row in rows.items():
        if label is ...:
            continue
        at = tuple(_position(what, name, state, states[name]) for name, state in zip(names, label, strict=True))
        if not unwritten[at]:
            raise ModelError(f"{what} has the row {label!r} twice.")
        table[at], unwritten[at] = row, False
    if ... in rows:
        table[unwritten] = rows[...]
    elif unwritten.any():
        labels = itertools.compress(itertools.product(*(states[name] for name in names)), unwritten.flat)
        lacking = ", ".join(f"{name}={state}" for name, state in zip(names, next(labels), strict=True))
        raise ModelError(f"{what} has no row for {lacking}. Add it, or a row labelled ... for all that are left out.")
    return table


def _position(what: str, parent: Name, state: State, states: Sequence[State]) -> int:
    (position,) = match_states([state], states)
    if position is None:
        raise ModelError(
            f"{what} names {str(state)!r}, which is no state of {str(parent)!r}. {suggestion(state, states)}"
        )
    return position
