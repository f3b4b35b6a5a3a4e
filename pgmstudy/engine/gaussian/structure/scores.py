"""The score of a regression network: a likelihood from covariances, less a penalty for each edge.

A measurement also earns whatever it clearly gains from slopes and a variance of its own in each stratum of its discrete
parents. That needs the rows, so it is measured on a sample of them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from pgmstudy.engine.cases import at_rows
from pgmstudy.engine.gaussian.structure.covariance import Covariances, covariances_of, likelihoods
from pgmstudy.engine.gaussian.structure.moments import Moments, moments_of
from pgmstudy.engine.gaussian.structure.problem import ValueProblem
from pgmstudy.engine.gaussian.structure.shapes import Shapes
from pgmstudy.engine.gaussian.structure.strata import Strata, strata_gain, strata_of
from pgmstudy.engine.search.bits import flat_kernel
from pgmstudy.engine.search.scorer import SCALE, UNSCORED, log_odds_against_an_edge

_FEW_CASES = 100
_SHARE_OF_ENTROPY = 0.7  # about what indicators gain from a normal parent that decides the state


@dataclass(frozen=True)
class Penalty:
    """BIC's or AIC's for each parameter. If `sparse`, each edge also pays its prior odds."""

    name: str = "bic"
    sparse: bool = True

    def per_parameter(self, n_cases: float) -> float:
        return math.log(max(n_cases, 2)) / 2 if self.name == "bic" else 1.0

    def per_edge(self, n_variables: int, n_cases: float) -> float:
        """In a short table that is as wide as it is long, some pairs look closely joined by chance.

        The price then doubles, as in the extended BIC (Chen and Chen 2008).
        """
        log_odds = log_odds_against_an_edge(n_variables) if self.sparse else 0.0
        wideness = np.clip(2 * n_variables / max(n_cases, 1) - 1, 0, 1)
        shortness = np.clip(2 - n_cases / _FEW_CASES, 0, 1)
        return log_odds * float(1 + wideness * shortness)


class RegressionScorer(NamedTuple):
    whole: Covariances
    penalties: np.ndarray  # [child, parent]
    ceilings: np.ndarray  # the most that a variable's family may score if it has a measurement among its parents
    is_measurement: np.ndarray
    sample: Covariances
    strata: Strata  # the sample's rows; without any, strata earn nothing
    strata_penalty: float  # for each further parameter
    sample_scores: np.ndarray  # scratch
    work: np.ndarray

    @staticmethod
    def kernel() -> Callable[..., None]:
        return _sweep

    def without_ceilings(self) -> "RegressionScorer":
        return self._replace(ceilings=np.full(len(self.ceilings), -UNSCORED))

    def fits(self, family: Sequence[int]) -> bool:
        return bool(np.diff(self.whole.starts)[list(family)].sum() <= self.whole.most_features[family[-1]])


def make_scorer(
    problem: ValueProblem,
    moments: Moments,
    penalty: Penalty,
    sample: ValueProblem | None = None,
    shapes: Shapes | None = None,
) -> RegressionScorer:
    """`sample` holds complete rows of one case each, as `strata_sample` gives them."""
    widths = moments.features.widths[: len(problem.cards)]
    per_edge = penalty.per_edge(int(problem.varies.sum()), problem.n_cases)
    nats = penalty.per_parameter(problem.n_cases) * np.outer(widths, widths) + per_edge
    strata_penalty = 0.0
    if (clustering := problem.clustering) is not None:
        extra = clustering.extra_penalty(problem.n_cases, penalty.name == "aic")
        shared = widths * clustering.correlations
        nats += extra * np.outer(shared, shared) + (clustering.design_effects - 1) * per_edge
        strata_penalty = extra * clustering.correlations.max() ** 2
    if problem.hidden.any():
        # Expected cells repeat what the observed ones say, so chance gains more by just this factor.
        seen = (~problem.hidden).astype(np.float32)
        weighted = seen if problem.weights is None else seen * problem.weights
        nats *= problem.n_cases / np.maximum(weighted @ seen.T, 1)
    of_sample = whole = covariances_of(moments, problem.required, shapes, penalty.per_parameter(problem.n_cases))
    if sample is None:
        sample = problem.rows(np.arange(0))
    else:
        # With the same terms, so that strata earn only what they gain beyond those.
        wider = (shapes or Shapes.none()).added_to(sample)
        price = penalty.per_parameter(sample.n_cases)
        of_sample = covariances_of(moments_of(wider, moments.features), problem.required, shapes, price)
    work = np.zeros(1, np.int64)
    return RegressionScorer(
        whole,
        np.rint(SCALE * nats).astype(np.int64),
        _ceilings(problem, whole),
        problem.is_measurement,
        of_sample,
        strata_of(sample, work),
        strata_penalty + penalty.per_parameter(sample.n_cases),
        np.empty(len(problem.cards), np.int64),
        work,
    )


def _ceilings(problem: ValueProblem, data: Covariances) -> np.ndarray:
    """Measurements that tell more of a state than normal ones can are a mixture of groups, and so its children.

    Without a ceiling they would earn for that twice: from strata of some stand-in, and again as the state's parents.
    """
    ceilings, scores = np.full(len(problem.cards), -UNSCORED), np.empty(len(problem.cards), np.int64)
    for child in np.flatnonzero((problem.cards > 0) & problem.varies).tolist():
        likelihoods(data, child, np.arange(0), np.zeros(len(scores), np.bool_), scores)
        counted = ~problem.hidden[child] & (True if problem.intervened is None else ~problem.intervened[child])
        counts = np.bincount(problem.columns[child, counted].astype(np.intp), at_rows(problem.weights, counted))
        entropy = entr(counts / max(counts.sum(), 1)).sum()
        n_cases = data.n_cases[data.group_of[child]]
        ceilings[child] = scores[child] + round(_SHARE_OF_ENTROPY * SCALE * n_cases * entropy)
    return ceilings


@flat_kernel
def _sweep(scorer: RegressionScorer, child: int, parents: np.ndarray, wanted: np.ndarray, scores: np.ndarray) -> None:
    scorer.work[0] += likelihoods(scorer.whole, child, parents, wanted, scores)
    penalties, paid, has_measurement = scorer.penalties[child], 0, False
    for parent in parents:
        paid += penalties[parent]
        has_measurement |= scorer.is_measurement[parent]
    for other in range(len(scores)):
        if scores[other] != UNSCORED:
            if has_measurement or scorer.is_measurement[other]:
                scores[other] = min(scores[other], scorer.ceilings[child])
            scores[other] -= paid + penalties[other] * (other != child)
    n_sampled = scorer.sample.n_cases[scorer.sample.group_of[child]]
    if len(scorer.strata.stratum) == 0 or not scorer.is_measurement[child] or n_sampled == 0:
        return
    n_features, starts = 1, scorer.sample.starts
    for parent in parents:
        n_features += starts[parent + 1] - starts[parent]
    if n_features > scorer.sample.most_features[child]:
        return
    pooled, weight = scorer.sample_scores, scorer.whole.n_cases[scorer.whole.group_of[child]] / n_sampled
    scorer.work[0] += likelihoods(scorer.sample, child, parents, wanted, pooled)
    for other in range(len(scores)):
        if scores[other] != UNSCORED and pooled[other] != UNSCORED:
            gain = strata_gain(scorer.strata, child, parents, other, pooled[other] / SCALE, scorer.strata_penalty)
            scores[other] += math.floor(weight * gain) * SCALE
