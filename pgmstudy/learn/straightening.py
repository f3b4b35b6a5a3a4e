"""Which measurements a search should see on a normal scale, and which as they are.

A column that is far from normal may still be normal around its regression, as a mixture of groups is, and a transform
would bend its straight relations. So the choice rests mostly on which form the other columns explain better.
"""

from dataclasses import replace

import numpy as np

from pgmstudy.engine.gaussian.structure.moments import features_of, independent_model, moments_of
from pgmstudy.engine.gaussian.structure.optimise import strata_sample
from pgmstudy.engine.gaussian.structure.problem import ValueProblem, standardised
from pgmstudy.engine.gaussian.structure.scores import Penalty, RegressionScorer, make_scorer
from pgmstudy.engine.search.scorer import SCALE, sweep
from pgmstudy.tables.scales import Scale, learn_grid, learn_scale, log_normal_mass, scale_penalty

_MOST_ROWS = 20_000
_FAR_FROM_NORMAL = 20.0  # the Jarque-Bera statistic, which is chi-square with 2 degrees of freedom
_MOST_PREDICTORS = 10
_OWN_FIT_WEIGHT = 0.1  # against the fit of its relations; chosen on random networks


def straightened(problem: ValueProblem) -> ValueProblem:
    rng = np.random.default_rng(0)
    sample = problem.at_most(_MOST_ROWS, rng)
    suspects = [v for v in np.flatnonzero((sample.cards == 0) & sample.varies) if _is_suspect(sample.columns[v])]
    scales = {v: found for v in suspects if (found := _scale_and_gain(sample.columns[v]))[1] > 0}
    if not scales:
        return problem
    # The transformed columns join as further variables, so that each choice can draw on either form of the others.
    sources = np.array([*range(len(sample.cards)), *scales])
    both = replace(sample.variables(sources), required=np.zeros((len(sources),) * 2, np.bool_), intervened=None)
    both.columns[len(sample.cards) :] = [standardised(scale(sample.columns[v])) for v, (scale, _) in scales.items()]
    features = features_of(both)
    model = independent_model(both, features) if both.hidden.any() else None
    scorer = make_scorer(both, moments_of(both, features, model), Penalty(), strata_sample(both, rng))
    columns = problem.columns.copy()
    for twin, (v, (scale, gain)) in enumerate(scales.items(), len(sample.cards)):
        others = (sources != v) & both.varies
        if _OWN_FIT_WEIGHT * gain + _explained(scorer, twin, others) > _explained(scorer, int(v), others):
            columns[v] = standardised(scale(columns[v]))
    return replace(problem, columns=columns)


def _is_suspect(values: np.ndarray) -> bool:
    values = values[~np.isnan(values)]
    squares = values * values
    skewness, kurtosis = squares @ values / len(values), squares @ squares / len(values)
    return bool(len(values) / 6 * (skewness**2 + (kurtosis - 3) ** 2 / 4) > _FAR_FROM_NORMAL)


def _scale_and_gain(values: np.ndarray) -> tuple[Scale, float]:
    """The gain is in the column's own log-likelihood, less the scale's penalty."""
    values = values[~np.isnan(values)]
    grid = learn_grid(values)
    scale, (low, high) = learn_scale(values, grid), grid.cells(values)
    gain = log_normal_mass(scale(low), scale(high)).sum() - log_normal_mass(low, high).sum()
    return scale, float(gain - scale_penalty(scale, len(values)))


def _explained(scorer: RegressionScorer, child: int, others: np.ndarray) -> float:
    """The nats that a stepwise regression gains."""
    wanted, scores, total = others.copy(), np.empty(len(others), np.int64), 0
    parents: list[int] = []
    while len(parents) < _MOST_PREDICTORS:
        sweep(scorer, child, np.array(parents, np.int64), wanted, scores)
        best = int(scores.argmax())
        if scores[best] == scores[child]:
            break
        parents.append(best)
        wanted[best], total = False, total + scores[best] - scores[child]
    return total / SCALE
