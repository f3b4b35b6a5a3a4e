"""Posteriors as logarithms, for scores that a probability too small for a float would make infinite."""

import pandas as pd

from pgmstudy.infer import solving
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.regressions import as_any_network, for_predicting
from pgmstudy.tables.coding import Name, state_index


def log_posteriors(model: Model, features: pd.DataFrame, target: Name) -> pd.DataFrame:
    """ln P(target | row) as rows x states, all minus infinity in a row that is impossible."""
    network = as_any_network(model)
    (variable,) = network.positions([target], "target")
    network = for_predicting(network, features, [variable])
    codes = network.encode(features)
    codes[:, variable] = network.gap
    logs, method = solving.row_log_posteriors(network, codes, variable)
    # Without its standard error, so that the warning is the same one in every fold.
    return solving.marked(
        pd.DataFrame(logs, features.index, state_index(network.states[variable], target)), str(method)
    )
