"""What to observe next."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from pgmstudy.errors import DataError
from pgmstudy.infer import solving
from pgmstudy.infer.queries import Evidence, target_positions
from pgmstudy.infer.questions import conditioned
from pgmstudy.limits import MEMORY_BUDGET
from pgmstudy.networks.arrays import Model, as_network
from pgmstudy.tables.cells import state_index
from pgmstudy.tables.states import Name, as_names


def next_observation(
    model: Model,
    target: Name | Sequence[Name],
    evidence: Evidence = None,
    *,
    costs: Mapping[Name, float] | None = None,
    candidates: Sequence[Name] | None = None,
    memory_budget: float = MEMORY_BUDGET,
) -> pd.DataFrame:
    """Rank the unobserved variables by how much observing each would tell about a target.

    It looks one observation ahead, so two that help only together both score low.

    Args:
        model: A discrete pgmpy network, Bayesian or Markov. One with measurements is refused.
        target: The variable that you want to know, or a list of them.
        evidence: What is already known, as for `posterior`.
        costs: By variable, a positive cost of observing it; 1 for one that is not listed. The ranking is then by gain
            per cost.
        candidates: The variables that could be observed. None takes all but the targets and the evidence.
        memory_budget: The most bytes of working tables; 1 GiB by default.

    Returns:
        A table indexed by variable, best first. `information_gain` is its mutual information with the target given the
        evidence, in bits. With `costs` there are also its `cost` and `gain_per_cost`.

    Examples:
        >>> from pgmstudy.models import sinus_network
        >>> next_observation(sinus_network(), "Flu", {"Nose": "yes"})["information_gain"].round(2).to_dict()
        {'Sinus': 0.12, 'Allergy': 0.03, 'Headache': 0.02}
    """
    network = as_network(model)
    targets = target_positions(network, target)
    allowed = range(len(network.names)) if candidates is None else network.positions(as_names(candidates))
    network, row = conditioned(model, network, evidence)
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
