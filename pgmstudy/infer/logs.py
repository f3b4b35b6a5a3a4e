"""Posteriors as logarithms, for scores that a probability too small for a float would make infinite."""

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.factor_graph import log_of
from pgmstudy.infer import solving
from pgmstudy.limits import MEMORY_BUDGET
from pgmstudy.networks.arrays import Model, as_network
from pgmstudy.tables.coding import Name, state_index


def log_posteriors(model: Model, features: pd.DataFrame, target: Name) -> pd.DataFrame:
    """ln P(target | row) as rows x states, all minus infinity in a row that is impossible."""
    network = as_network(model)
    (variable,) = network.positions([target], "target")
    codes = network.encode(features)
    (table,), method = solving.row_posteriors(network, codes, [variable], MEMORY_BUDGET)
    logs, (rows, states) = log_of(table), np.nonzero(table == 0)
    if len(rows):
        given, joint = codes[rows], codes[rows]
        joint[:, variable] = states
        with_state, without = (solving.log_weights(network, each, MEMORY_BUDGET, 0)[0] for each in (joint, given))
        logs[rows, states] = with_state - np.where(without > -np.inf, without, 0)
    return solving.marked(pd.DataFrame(logs, features.index, state_index(network.states[variable], target)), method)
