"""Drawn values as the training rows recorded them: numbers in place of bins, the same decimals, and dates."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from pgmstudy.errors import ModelError, listing
from pgmstudy.local.protocol import grid_of
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.memory import past_of, ranges_of
from pgmstudy.networks.regressions import AnyNetwork, Regressions
from pgmstudy.notes import warn
from pgmstudy.tables.bins import upper_edges
from pgmstudy.tables.filling import integers_if_whole
from pgmstudy.tables.ranges import TrainingRange, can_guess_range, guessed_range


def is_binned(network: AnyNetwork, variable: int) -> bool:
    return upper_edges(network.states[variable]) is not None


def ranges_for(model: Model, network: AnyNetwork, variables: Iterable[int]) -> dict[int, TrainingRange]:
    """Those that the model has and, with a warning, a guess for any other variable whose bins allow one."""
    known = ranges_of(model)
    names = {variable: network.names[variable] for variable in variables}
    guessed = [v for v, name in names.items() if name not in known and can_guess_range(network.states[v])]
    if guessed:
        warn(
            f"The model does not know how {listing(names[v] for v in guessed)} was spread in training, so "
            "numbers are spread evenly in each bin, and an outer bin is taken to be as wide as its neighbour. "
            "Fit it again on the raw numbers for better ones.",
            stacklevel=5,
        )
    found = {v: known[name] for v, name in names.items() if name in known}
    return found | {v: guessed_range(network.states[v]) for v in guessed}


def required_ranges(model: Model, network: AnyNetwork, variables: list[int]) -> dict[int, TrainingRange]:
    """`ranges_for` variables that must all get numbers."""
    ranges = ranges_for(model, network, variables)
    if lacking := [network.names[v] for v in variables if network.states[v] and v not in ranges]:
        raise ModelError(
            f"The model has no training range for {listing(lacking)}, and one bin or an empty one, "
            "so it can give no number."
        )
    return ranges


def drawn_numbers(
    network: AnyNetwork,
    variable: int,
    own: TrainingRange,
    values: np.ndarray,
    rng: np.random.Generator,
    extrapolates: bool = False,
) -> np.ndarray:
    """A random number in each drawn bin, or each drawn measurement as it would be recorded."""
    if states := network.states[variable]:
        return own.in_bins(states, values.astype(np.intp), rng.random(len(values)))
    local = cast(Regressions, network).models[variable]
    numbers = own.recorded(own.clipped(values, extrapolates), grid_of(local))
    # A number that many rows share comes back with all of its digits.
    return np.where(np.isin(values, getattr(local, "heaps", ())), values, numbers)


def beyond_training(model: Model, network: AnyNetwork, numbers: Mapping[int, Any]) -> Any:
    """Whether any of the numbers, which may be arrays with one for each row, is outside its training range.

    A series in time is always free to leave its range.
    """
    ranges = ranges_of(model) if numbers else {}
    known = [(own, number) for v, number in numbers.items() if (own := ranges.get(network.names[v]))]
    is_beyond = np.any([(number < own.low) | (number > own.high) for own, number in known], axis=0)
    return is_beyond | (past_of(model) is not None)


def with_numbers(
    model: Model, network: AnyNetwork, codes: np.ndarray, given: Mapping[int, float], extrapolates: bool, seed: int
) -> pd.DataFrame:
    """Drawn rows as a table. The numbers that were `given` stay as they are.

    The others keep to their training ranges, unless the question `extrapolates`.
    """
    rng = np.random.default_rng([seed, 1])
    columns: dict[int, Any] = {}
    for variable, own in ranges_for(model, network, (v for v in range(len(network.names)) if v not in given)).items():
        numbers = drawn_numbers(network, variable, own, codes[:, variable], rng, extrapolates)
        columns[variable] = own.dated(integers_if_whole(numbers))
    ranges = ranges_of(model) if given else {}
    for variable, number in given.items():
        columns[variable] = integers_if_whole(np.full(len(codes), number))
        if dates := getattr(ranges.get(network.names[variable]), "dates", None):
            columns[variable] = replace(dates, step="ms").from_days(columns[variable])
    for variable in network.positions(list(network.state_counts)):
        columns[variable] = np.array(network.states[variable])[codes[:, variable].astype(np.intp)]
    table = network.decode(codes)
    if not columns:
        return table
    return pd.DataFrame({name: columns.get(v, own) for v, (name, own) in enumerate(table.items())})
