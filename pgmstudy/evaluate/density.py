"""Density estimation, scored against a known distribution: entropy, cross-entropy and KL divergence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.errors import TooLargeError, require_at_least
from pgmstudy.estimate import Estimate, log_unit
from pgmstudy.evaluate.expectations import (
    Expectation,
    chained_conditional,
    conditional_tables,
    exact_expectations,
    factors_touching,
    gaussian_family_entropy,
    sampled_expectation,
)
from pgmstudy.evaluate.points import Points, drawn_points, exact_points, is_conditional_gaussian
from pgmstudy.infer import solving
from pgmstudy.infer.queries import target_positions
from pgmstudy.limits import MAX_TABLE_CELLS, MEMORY_BUDGET, require_within
from pgmstudy.networks.arrays import Model, Network
from pgmstudy.networks.regressions import AnyNetwork, Regressions, as_any_network
from pgmstudy.tables.coding import Name, state_index

N_SAMPLES = 20_000

_RARE_ZEROS = " The model has zeros, so a case too rare to be drawn could make the value infinite."


@dataclass(frozen=True, eq=False)
class Information(Estimate):
    """`by_variable` sums to the value. It is NaN with a Markov network, whose factors belong to no one variable."""

    by_variable: pd.Series = field(kw_only=True, repr=False)


@dataclass(frozen=True, eq=False)
class Divergence(Information):
    """`structure` is the least KL that any tables on q's graph could reach, and `parameters` is the rest.

    Both are NaN if q is a Markov network or the value is a Monte Carlo estimate. With regressions they are known
    only if every variable is a measurement, and are then about linear regressions on q's graph.
    """

    structure: float = field(kw_only=True)
    parameters: float = field(kw_only=True)


def entropy(
    p: Model,
    *,
    base: float | None = None,
    memory_budget: float = MEMORY_BUDGET,
    n_samples: int = N_SAMPLES,
    seed: int = 0,
) -> Information:
    """H(p) = -E_p[log p]."""
    return cross_entropy(p, p, base=base, memory_budget=memory_budget, n_samples=n_samples, seed=seed)


def cross_entropy(
    p: Model,
    q: Model,
    *,
    base: float | None = None,
    memory_budget: float = MEMORY_BUDGET,
    n_samples: int = N_SAMPLES,
    seed: int = 0,
) -> Information:
    """H(p, q) = -E_p[log q], for the truth p and the model q."""
    run = _start(p, q, base, memory_budget, n_samples, seed)
    (under_q,) = run.expectations([run.q])
    return run.result(None, under_q, run.log_partition(run.q))


def kl_divergence(
    p: Model,
    q: Model,
    *,
    base: float | None = None,
    memory_budget: float = MEMORY_BUDGET,
    n_samples: int = N_SAMPLES,
    seed: int = 0,
) -> Divergence:
    """KL(p || q) = E_p[log p - log q], for the truth p and the model q.

    Exact from p's marginals over both models' families. Past `memory_budget` bytes, an estimate from `n_samples` draws.
    With regressions it is exact between Gaussian or small conditional-Gaussian networks, and else such an estimate.
    """
    run = _start(p, q, base, memory_budget, n_samples, seed)
    under_p, under_q = run.expectations([run.p, run.q])
    own, other = run.log_partition(run.p), run.log_partition(run.q)
    offset = Estimate(
        other.value - own.value,
        math.hypot(own.stderr, other.stderr),
        own.exact and other.exact,
        note=own.note or other.note,
    )
    total = run.result(under_p, under_q, offset)
    structure = math.nan
    if run.q.directed and total.exact:
        structure = _unrounded(under_p.by_variable.sum() - own.value + under_q.family_entropy) / run.divisor
    return Divergence(**vars(total), structure=structure, parameters=_unrounded(total.value - structure))


def conditional_kl(
    p: Model,
    q: Model,
    targets: Name | Sequence[Name],
    *,
    base: float | None = None,
    memory_budget: float = MEMORY_BUDGET,
    n_samples: int = N_SAMPLES,
    seed: int = 0,
) -> Information:
    """E_p[log p(targets | all else) - log q(targets | all else)]: what q loses as a predictor."""
    run = _start(p, q, base, memory_budget, n_samples, seed)
    variables = target_positions(run.p, targets)
    under_p, under_q = run.conditionals(variables)
    total = run.result(under_p, under_q, Estimate(0.0), has_shares=True)
    return replace(total, by_variable=total.by_variable.iloc[variables])


class _Run:
    """Two discrete models numbered alike, and the settings for one measure between them."""

    def __init__(self, p: Any, q: Any, base: float | None, memory_budget: float, n_samples: int, seed: int) -> None:
        require_at_least("n_samples", n_samples, 2)
        self.p, self.q, (self.divisor, self.unit) = p, q, log_unit(base)
        self.memory_budget, self.n_samples, self.seed = memory_budget, n_samples, seed
        self.sampling_note = ""

    def log_partition(self, network: AnyNetwork) -> Estimate:
        return solving.log_normaliser(network, self.memory_budget, self.seed)

    def draw(self) -> np.ndarray:
        nothing = self.p.encode_evidence(None)
        rows, method = solving.draw_rows(self.p, nothing, self.n_samples, self.memory_budget, self.seed)
        source = "" if method == solving.EXACT else f" by {method}"
        self.sampling_note = f"Past the memory budget, so a Monte Carlo estimate from {len(rows):,} draws{source}."
        if self.q.has_zeros and self.q is not self.p:
            self.sampling_note += _RARE_ZEROS
        return rows

    def expectations(self, networks: list[Any]) -> list[Expectation]:
        try:
            return exact_expectations(self.p, [network.graph for network in networks], self.memory_budget)
        except TooLargeError:
            rows = self.draw()
            return [sampled_expectation(self.p, network, rows) for network in networks]

    def conditionals(self, targets: list[int]) -> list[Expectation]:
        try:
            graphs = [conditional_tables(network, targets, self.memory_budget) for network in (self.p, self.q)]
            return exact_expectations(self.p, graphs, self.memory_budget)
        except TooLargeError:
            near = [replace(network, graph=factors_touching(network.graph, targets)) for network in (self.p, self.q)]
            return self.chained(near, targets, Points(self.draw()))

    def chained(self, networks: list[Any], targets: list[int], points: Points) -> list[Expectation]:
        # The budget was about the whole expectation; one row's sum over the targets is a far smaller matter.
        budget = max(self.memory_budget, MEMORY_BUDGET)
        return [chained_conditional(network, targets, points, budget, self.seed) for network in networks]

    def result(
        self, under_p: Expectation | None, under_q: Expectation, offset: Estimate, has_shares: bool = False
    ) -> Information:
        """E[log p] - E[log q] + offset, without the first term if there is none."""
        shares = (0.0 if under_p is None else under_p.by_variable) - under_q.by_variable
        value, stderr = float(shares.sum()) + offset.value, offset.stderr
        exact = offset.exact and under_q.per_sample is None
        notes = [self.sampling_note, offset.note]
        if under_q.zero:
            stderr, exact = 0.0, True  # one possible case of probability zero settles it, however it was found
            notes = [f"Infinite: the model gives probability zero to {under_q.zero}, which the truth allows."]
        elif under_q.per_sample is not None:
            own = 0.0 if under_p is None or under_p.per_sample is None else under_p.per_sample
            stderr = math.hypot(stderr, np.std(own - under_q.per_sample, ddof=1) / math.sqrt(self.n_samples))
        if not (has_shares or (self.q.directed and (under_p is None or self.p.directed))):
            shares = np.full(len(shares), np.nan)
        return Information(
            (_unrounded(value) if exact else value) / self.divisor,
            stderr / self.divisor,
            exact,
            self.unit,
            note=" ".join(filter(None, notes)),
            by_variable=pd.Series(shares / self.divisor, state_index(self.p.names, "variable"), name=self.unit),
        )


class _RegressionRun(_Run):
    """Two models of which at least one has regressions."""

    def expectations(self, networks: list[Any]) -> list[Expectation]:
        points = self.points(is_conditional_gaussian(self.q))
        found = [sampled_expectation(self.p, network, points.rows, points.weights) for network in networks]
        if points.weights is not None and not self.q.cards.any():
            found[-1] = replace(found[-1], family_entropy=gaussian_family_entropy(self.q, points))
        return found

    def conditionals(self, targets: list[int]) -> list[Expectation]:
        # Among measurements, the posterior of a state is a logistic function of them.
        quadratic = is_conditional_gaussian(self.q) and (self.p.cards.all() or not self.p.cards[targets].any())
        return self.chained([self.p, self.q], targets, self.points(quadratic))

    def points(self, quadratic: bool) -> Points:
        if quadratic and (exact := exact_points(self.p, self.memory_budget)):
            return exact
        self.sampling_note = f"No closed form or small sum, so a Monte Carlo estimate from {self.n_samples:,} draws."
        if self.q is not self.p and self.q.has_zeros:
            self.sampling_note += _RARE_ZEROS
        require_within("The sample", self.n_samples * len(self.p.names), MAX_TABLE_CELLS, "cells", "Lower n_samples.")
        if isinstance(self.p, Regressions):
            return drawn_points(self.p, self.n_samples, self.seed)
        nothing = self.p.encode_evidence(None)
        return Points(solving.draw_rows(self.p, nothing, self.n_samples, self.memory_budget, self.seed)[0])


def _start(p: Model, q: Model, *settings: Any) -> _Run:
    truth = as_any_network(p)
    model = truth if q is p else as_any_network(q).arranged(truth)
    return (_Run if isinstance(truth, Network) and isinstance(model, Network) else _RegressionRun)(
        truth, model, *settings
    )


def _unrounded(value: float) -> float:
    """Rounding can leave a quantity that is zero slightly off it."""
    return 0.0 if -1e-9 < value < 1e-14 else float(value)
