"""Gaps like those of a table, for drawn rows."""

import numpy as np

from pgmstudy.local.boosted.model import Boosted
from pgmstudy.local.training import Training
from pgmstudy.networks.regressions import AnyNetwork

_MOST_ROWS = 20_000
_PSEUDO_COUNT = 0.01  # cells that are always missing together stay so


def drawn_gaps(network: AnyNetwork, real: np.ndarray, variables: list[int], drawn: np.ndarray, seed: int) -> np.ndarray:
    """Rows x variables: the cells of the `drawn` rows to leave empty. Both are coded for the network.

    The `variables` take their turn by their number of gaps. Whether a cell is empty is modelled on which cells before
    it are, and on the values of those that are not.
    """
    rng = np.random.default_rng([seed, 2])
    real = real[rng.permutation(len(real))[:_MOST_ROWS]]
    is_known = network.known(real)
    gaps = np.zeros(drawn.shape, np.bool_)
    seen: dict[object, np.ndarray] = {}
    given: dict[object, np.ndarray] = {}
    states: dict[object, tuple[object, ...]] = {}
    for variable in sorted(variables, key=lambda variable: -is_known[:, variable].sum()):
        known = is_known[:, variable]
        if not known.any():
            gaps[:, variable] = True
            continue
        if not known.all():
            sign = "is empty", variable
            seen[sign] = (~known).astype(np.float64)
            states[sign] = (False, True)
            rows = Training(seen, np.ones(len(real)), states, dict.fromkeys(seen), {}, {}, True, _PSEUDO_COUNT)
            given[sign] = Boosted.fit(rows, sign, list(given)).draw(given, (len(drawn),), rng)
            gaps[:, variable] = given[sign] == 1
        # An empty cell tells nothing, so it gets the same value in both.
        usual = np.sort(real[known, variable])[known.sum() // 2]
        seen[variable] = np.where(known, real[:, variable], usual).astype(np.float64)
        given[variable] = np.where(gaps[:, variable], usual, drawn[:, variable]).astype(np.float64)
        states[variable] = network.states[variable]
    return gaps
