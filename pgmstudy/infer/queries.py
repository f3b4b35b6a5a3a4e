"""Posterior probabilities and samples."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.factor_graph import MISSING
from pgmstudy.errors import DataError, listing, require_whole
from pgmstudy.estimate import Estimate
from pgmstudy.infer import solving
from pgmstudy.limits import MAX_TABLE_CELLS, MEMORY_BUDGET, require_within
from pgmstudy.networks.arrays import Model, Network, as_network
from pgmstudy.tables.coding import Name, as_names, require_table, state_index
from pgmstudy.tables.states import State

Evidence: TypeAlias = "Mapping[Name, State] | pd.Series | None"


def posterior(
    model: Model, target: Name | Sequence[Name], evidence: Evidence = None, *, memory_budget: float = MEMORY_BUDGET
) -> pd.Series:
    """P(target | evidence), indexed by state. Several targets give their joint posterior, with a level for each."""
    network = as_network(model)
    targets = target_positions(network, target)
    (table,), method = solving.scope_posteriors(network, network.encode_evidence(evidence), [targets], memory_budget)
    levels = [state_index(network.states[variable], network.names[variable]) for variable in targets]
    index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_product(levels)
    return solving.marked(pd.Series(table.ravel(), index, name="probability"), method)


def marginals(model: Model, evidence: Evidence = None, *, memory_budget: float = MEMORY_BUDGET) -> pd.Series:
    """Every variable's posterior, indexed by variable and state: `marginals(model)["Flu"]`."""
    network = as_network(model)
    variables = range(len(network.names))
    scopes = [(variable,) for variable in variables]
    tables, method = solving.scope_posteriors(network, network.encode_evidence(evidence), scopes, memory_budget)
    codes: dict[State, int] = {}
    state_codes = [codes.setdefault(state, len(codes)) for states in network.states for state in states]
    index = pd.MultiIndex(
        [state_index(network.names), state_index(list(codes))],
        [np.repeat(variables, network.cards), state_codes],
        names=["variable", "state"],
        verify_integrity=False,
    )
    return solving.marked(pd.Series(np.concatenate(tables), index, name="probability"), method)


def evidence_probability(
    model: Model, evidence: Evidence, *, log: bool = False, memory_budget: float = MEMORY_BUDGET, seed: int = 0
) -> Estimate:
    """P(evidence), or with `log` its natural logarithm, which much evidence cannot round to zero."""
    network = as_network(model)
    row = network.encode_evidence(evidence)
    (weight,), (error,), method = solving.log_weights(network, row[None], memory_budget, seed)
    normaliser = solving.log_normaliser(network, memory_budget, seed)
    value, stderr = float(weight - normaliser.value), math.hypot(error, normaliser.stderr)
    exact, note = normaliser.exact and method == solving.EXACT, normaliser.note or solving.method_note(method)
    if value == -math.inf:
        note = f"The model gives probability zero to {solving.conflict(network, row)}."
    elif not log and math.exp(value) == 0:
        note = f"Too small for a float: its natural logarithm is {value:.6g}. {note}".strip()
    if log:
        return Estimate(value, stderr, exact, note=note)
    return Estimate(math.exp(value), math.exp(value) * stderr, exact, "probability", note=note)


def predict_proba(
    model: Model, data: pd.DataFrame, target: Name, *, memory_budget: float = MEMORY_BUDGET
) -> pd.DataFrame:
    """P(target | the row's other cells), as rows x states. The target's own column, if there is one, is not read."""
    network = as_network(model)
    (variable,) = network.positions([target], "target")
    require_table(data)
    own_column = network.columns_in(data).get(variable)
    features = data if own_column is None else data.drop(columns=[own_column])
    codes = encode_rows(network, features) if features.shape[1] else network.encode(features)
    codes[:, variable] = MISSING
    (table,), method = solving.row_posteriors(network, codes, [variable], memory_budget)
    for index in np.flatnonzero(~table.any(axis=1))[:1]:
        raise solving.impossible_evidence(network, codes[index], f"Row {data.index[index]}")
    columns = state_index(network.states[variable], network.names[variable])
    return solving.marked(pd.DataFrame(table, index=data.index, columns=columns), method)


def sample(
    model: Model, n: int, seed: int = 0, *, evidence: Evidence = None, memory_budget: float = MEMORY_BUDGET
) -> pd.DataFrame:
    """n independent rows, given the evidence, as categoricals that declare all of the model's states."""
    require_whole("The number of rows", n, 0)
    require_whole("seed", seed, 0)
    network = as_network(model)
    require_within("The sample", n * len(network.names), MAX_TABLE_CELLS, "cells")
    codes, method = solving.draw_rows(network, network.encode_evidence(evidence), n, memory_budget, seed)
    return solving.marked(network.decode(codes), method)


def target_positions(network: Network, targets: Name | Sequence[Name]) -> list[int]:
    names = [targets] if isinstance(targets, tuple) and targets in network.names else as_names(targets)
    if not names:
        raise DataError("Name at least one target.")
    return network.positions(names, "target")


def encode_rows(network: Network, data: pd.DataFrame) -> np.ndarray:
    """Code a table for a model. One that has nothing to do with the model would get a perfect score, so is refused."""
    codes = network.encode(data)
    if len(network.names) > 1 and not network.columns_in(data):
        raise DataError(
            f"None of the table's columns ({listing(data.columns, 4)}) is a variable of the model "
            f"({listing(network.names, 4)})."
        )
    return codes
