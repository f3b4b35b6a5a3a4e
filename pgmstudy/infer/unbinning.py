"""Numbers in place of bins, and as many decimals as the training rows had."""

import warnings
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from pgmstudy.errors import ModelError, PgmStudyWarning, listing
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.regressions import AnyNetwork
from pgmstudy.networks.spreads import spreads_of
from pgmstudy.tables.bins import upper_edges
from pgmstudy.tables.spreads import Spread, guessed_spread


def is_binned(network: AnyNetwork, variable: int) -> bool:
    return upper_edges(network.states[variable]) is not None


def spreads_for(model: Model, network: AnyNetwork, variables: Iterable[int]) -> dict[int, Spread]:
    """Those that the model has and, with a warning, a guess for any other binned variable."""
    known, variables = spreads_of(model), list(variables)
    guessed = [v for v in variables if network.names[v] not in known and is_binned(network, v)]
    if lone := [network.names[v] for v in guessed if len(network.states[v]) == 1]:
        raise ModelError(f"The model has one bin for {listing(lone)} and no training range, so it can give no number.")
    if guessed:
        warnings.warn(
            f"The model does not know how {listing(network.names[v] for v in guessed)} was spread in training, so "
            "numbers are spread evenly in each bin, and an outer bin is taken to be as wide as its neighbour. "
            "Fit it again on the raw numbers for better ones.",
            PgmStudyWarning,
            stacklevel=4,
        )
    found = {v: known[network.names[v]] for v in variables if network.names[v] in known}
    return found | {v: guessed_spread(network.states[v]) for v in guessed}


def drawn_numbers(
    network: AnyNetwork, variable: int, spread: Spread, values: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A random number in each drawn bin, or each drawn measurement as it would be recorded."""
    if states := network.states[variable]:
        return spread.in_bins(states, values.astype(np.intp), rng.random(len(values)))
    return spread.rounded(values)


def with_numbers(
    model: Model, network: AnyNetwork, codes: np.ndarray, given: Mapping[int, float], seed: int
) -> pd.DataFrame:
    """Drawn rows as a table. The numbers that were `given` stay as they are."""
    table, rng = network.decode(codes), np.random.default_rng([seed, 1])
    for variable, spread in spreads_for(model, network, sorted({*range(len(network.names))} - {*given})).items():
        numbers = drawn_numbers(network, variable, spread, codes[:, variable], rng)
        table.isetitem(variable, numbers.astype(np.int64) if are_whole(numbers) else numbers)
    for variable, number in given.items():
        numbers = np.full(len(table), number)
        table.isetitem(variable, numbers.astype(np.int64) if are_whole(numbers) else numbers)
    return table


def are_whole(numbers: np.ndarray) -> bool:
    return bool((np.abs(numbers) < 2**53).all() and (numbers == np.round(numbers)).all())
