"""Posterior probabilities and samples."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, listing, require_choice, require_whole
from pgmstudy.estimate import Estimate
from pgmstudy.infer import solving
from pgmstudy.limits import MAX_TABLE_CELLS, MEMORY_BUDGET, require_within
from pgmstudy.networks.arrays import Model, as_network
from pgmstudy.networks.regressions import AnyNetwork, as_any_network
from pgmstudy.tables.coding import Name, as_names, require_table, state_index
from pgmstudy.tables.states import State
from pgmstudy.tables.unseen import without_unseen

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
    index = _variable_state_index(network, variables)
    return solving.marked(pd.Series(np.concatenate(tables), index, name="probability"), method)


def evidence_probability(
    model: Model, evidence: Evidence, *, log: bool = False, memory_budget: float = MEMORY_BUDGET, seed: int = 0
) -> Estimate:
    """P(evidence), or with `log` its natural logarithm, which much evidence cannot round to zero.

    For evidence with measurements it is a density.
    """
    network = as_any_network(model)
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
    model: Model,
    data: pd.DataFrame,
    target: Name | Sequence[Name],
    *,
    unseen: str = "error",
    memory_budget: float = MEMORY_BUDGET,
) -> pd.DataFrame:
    """Each target's posterior in each row, given the row's cells that are not targets.

    Args:
        model: A discrete pgmpy network.
        data: The rows. Missing cells and absent columns are summed out, and no target's own column is read.
        target: A variable, or a list of them. A tuple that is a variable's name is one target.
        unseen: A value that is none of the model's states, such as a word in a binned column, is refused
            (`"error"`), or counts as missing, with a warning (`"ignore"`).
        memory_budget: The most bytes of working tables.

    Returns:
        Rows x states of probabilities. For a list the columns are (variable, state), so `result["Flu"]` is one
        target's table.
    """
    require_choice("choice for unseen", unseen, ("error", "ignore"))
    network = as_any_network(model)
    targets = target_positions(network, target)
    require_table(data)
    column_of = network.columns_in(data)
    features = data.drop(columns=[column_of.pop(variable) for variable in targets if variable in column_of])
    if unseen == "ignore":
        for variable, column in column_of.items():
            features[column] = without_unseen(features[column], network.states[variable], warn=True)
    codes = encode_rows(network, features) if features.shape[1] else network.encode(features)
    codes[:, targets] = network.gap
    tables, method = solving.row_posteriors(network, codes, targets, memory_budget)
    for index in np.flatnonzero(~tables[0].any(axis=1))[:1]:
        raise solving.impossible_evidence(network, codes[index], f"Row {data.index[index]}")
    if isinstance(target, Hashable) and target in network.names:
        columns = state_index(network.states[targets[0]], network.names[targets[0]])
    else:
        columns = _variable_state_index(network, targets)
    return solving.marked(pd.DataFrame(np.hstack(tables), index=data.index, columns=columns), method)


def sample(
    model: Model, n: int, seed: int = 0, *, evidence: Evidence = None, memory_budget: float = MEMORY_BUDGET
) -> pd.DataFrame:
    """n independent rows, given the evidence, as categoricals that declare all of the model's states."""
    require_whole("The number of rows", n, 0)
    require_whole("seed", seed, 0)
    network = as_any_network(model)
    require_within("The sample", n * len(network.names), MAX_TABLE_CELLS, "cells")
    codes, method = solving.draw_rows(network, network.encode_evidence(evidence), n, memory_budget, seed)
    return solving.marked(network.decode(codes), method)


def target_positions(network: AnyNetwork, targets: Name | Sequence[Name]) -> list[int]:
    names = [targets] if isinstance(targets, tuple) and targets in network.names else as_names(targets)
    if not names:
        raise DataError("Name at least one target.")
    return network.positions(names, "target")


def encode_rows(network: AnyNetwork, data: pd.DataFrame) -> np.ndarray:
    """Code a table for a model. One that has nothing to do with the model would get a perfect score, so is refused."""
    codes = network.encode(data)
    if len(network.names) > 1 and not network.columns_in(data):
        raise DataError(
            f"None of the table's columns ({listing(data.columns, 4)}) is a variable of the model "
            f"({listing(network.names, 4)})."
        )
    return codes


def _variable_state_index(network: AnyNetwork, variables: Sequence[int]) -> pd.MultiIndex:
    codes: dict[State, int] = {}
    state_codes = [codes.setdefault(state, len(codes)) for variable in variables for state in network.states[variable]]
    return pd.MultiIndex(
        [state_index([network.names[variable] for variable in variables]), state_index(list(codes))],
        [np.repeat(range(len(variables)), network.cards[list(variables)]), state_codes],
        names=["variable", "state"],
        verify_integrity=False,
    )
