"""What covariances say of pairs: the test of conditional independence, and what an edge gains."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pgmstudy.engine.gaussian.structure.covariance import covariances_of, likelihoods
from pgmstudy.engine.gaussian.structure.moments import Moments
from pgmstudy.engine.gaussian.structure.optimise import expected_moments, shapes_in, strata_sample
from pgmstudy.engine.gaussian.structure.problem import ValueProblem
from pgmstudy.engine.gaussian.structure.scores import Penalty, make_scorer
from pgmstudy.engine.search.scorer import SCALE, UNSCORED, sweep


class WilksTest:
    """Wilks' lambda with Bartlett's correction, as PC takes it. For two measurements it tests a partial correlation."""

    work = 15_000

    def __init__(self, problem: ValueProblem, moments: Moments) -> None:
        self.covariance, starts = moments.covariances[0], moments.features.starts.tolist()
        self.features = [range(start, stop) for start, stop in pairwise(starts)]
        self.most_features = covariances_of(moments, problem.required).most_features
        self.problem = problem
        self.gaps = [int.from_bytes(np.packbits(own).tobytes(), "little") for own in problem.hidden]

    def statistic(self, x: int, y: int, given: tuple[int, ...]) -> tuple[float, int, float] | None:
        """It counts only the cases that observe every variable involved."""
        n_cases = self._n_observing([x, y, *given])
        n_x = len(self.features[x])
        n_y = len(self.features[y])
        known = [feature for member in given for feature in self.features[member]]
        if n_cases < 2 * (len(known) + n_x + n_y):
            return None
        alone, beside_x = (
            self._pivots([*known, *self.features[y]]),
            self._pivots([*known, *self.features[x], *self.features[y]]),
        )
        log_ratio = 2 * np.log(alone[len(known) :] / beside_x[len(known) + n_x :]).sum()
        return max(float((n_cases - len(known) - (n_x + n_y + 3) / 2) * log_ratio), 0.0), n_x * n_y, n_cases

    def fits(self, family: Sequence[int]) -> bool:
        return bool(sum(len(self.features[member]) for member in family) <= self.most_features[family[-1]])

    def _n_observing(self, members: list[int]) -> float:
        gaps = 0
        for member in members:
            gaps |= self.gaps[member]
        if gaps and self.problem.weights is not None:
            return self.problem.n_cases_where(self.problem.hidden[members].sum(axis=0) == 0)
        return self.problem.n_cases - gaps.bit_count()

    def _pivots(self, features: list[int]) -> np.ndarray:
        return np.linalg.cholesky(self.covariance.take(features, 0).take(features, 1)).diagonal()


def covariance_gains(moments: Moments, graph: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """What each wanted edge would add to the log-likelihood of `graph`, in a scorer's units."""
    data, gains, scores = covariances_of(moments, graph), np.full(graph.shape, -np.inf), np.empty(len(graph), np.int64)
    for child in np.flatnonzero(wanted.any(axis=0)).tolist():
        likelihoods(data, child, np.flatnonzero(graph[:, child]), wanted[:, child].copy(), scores)
        fits = wanted[:, child] & (scores != UNSCORED)
        gains[fits, child] = scores[fits] - scores[child]
    return gains


def edge_strengths(
    problem: ValueProblem, graph: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[tuple[int, int], float, int, int]]:
    """Each edge, the nats a case that it gains beside the child's other parents, its parameters, and its cases."""
    problem = replace(problem, required=graph)
    shapes = shapes_in(problem, graph, rng)
    moments = expected_moments(shapes.added_to(problem), rng)
    scorer = make_scorer(problem, moments, Penalty(), strata_sample(problem, rng), shapes).without_ceilings()
    widths = moments.features.widths
    scores, none = np.empty(len(graph), np.int64), np.zeros(len(graph), np.bool_)

    def score(child: int, parents: np.ndarray) -> int:
        sweep(scorer, child, parents, none, scores)
        return int(scores[child] + scorer.penalties[child, parents].sum())

    for child in np.flatnonzero(graph.any(axis=0)).tolist():
        parents = np.flatnonzero(graph[:, child])
        n_cases = max(moments.n_cases[moments.group_of[child]], 1)
        unusable = problem.hidden[child] | (False if problem.intervened is None else problem.intervened[child])
        whole = score(child, parents)
        for parent in parents.tolist():
            strength = (whole - score(child, parents[parents != parent])) / SCALE / n_cases
            n_seen = round(problem.n_cases_where(~(unusable | problem.hidden[parent])))
            yield (parent, child), strength, int(widths[parent] * widths[child]), n_seen
