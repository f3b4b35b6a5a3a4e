"""What to observe next."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from pgmstudy.errors import DataError
from pgmstudy.infer import solving
from pgmstudy.infer.queries import Evidence, target_positions
from pgmstudy.limits import MEMORY_BUDGET
from pgmstudy.networks.arrays import Model, as_network
from pgmstudy.tables.coding import Name, as_names, state_index


def next_observation(
    model: Model,
    target: Name | Sequence[Name],
    evidence: Evidence = None,
    *,
    costs: Mapping[Name, float] | None = None,
    candidates: Sequence[Name] | None = None,
    memory_budget: float = MEMORY_BUDGET,
) -> pd.DataFrame:
    """Rank the unobserved variables by their expected `information_gain` about the target, in bits.

    With `costs` (1 for a variable not listed) the ranking is by `gain_per_cost`. It looks one observation ahead.
    """
    network = as_network(model)
    targets, row = target_positions(network, target), network.encode_evidence(evidence)
    allowed = range(len(network.names)) if candidates is None else network.positions(as_names(candidates))
    open_variables = [variable for variable in allowed if row[variable] < 0 and variable not in targets]
    network.positions(list(costs or {}))
    for name, cost in (costs or {}).items():
        if not 0 < cost < math.inf:
            raise DataError(f"The cost of observing {str(name)!r} must be a positive number, not {cost}.")

    scopes = [targets] + [[*targets, variable] for variable in open_variables]
    (_, *joints), method = solving.scope_posteriors(network, row, scopes, memory_budget)
    names = [network.names[variable] for variable in open_variables]
    gains = np.array([_mutual_bits(joint.reshape(-1, joint.shape[-1])) for joint in joints])
    table = pd.DataFrame({"information_gain": gains}, index=state_index(names, "variable"))
    if costs is not None:
        table["cost"] = np.array([costs.get(name, 1.0) for name in names], dtype=float)
        table["gain_per_cost"] = table["information_gain"] / table["cost"]
    return solving.marked(table.sort_values(table.columns[-1], ascending=False, kind="stable"), method)


def _mutual_bits(joint: np.ndarray) -> float:
    nats = rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum()
    # Independence leaves rounding errors of either sign, which must not decide the ranking.
    return float(nats) / math.log(2) if nats > 1e-14 else 0.0
