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
from pgmstudy.evaluate.quadrature import Quadrature, is_conditional_gaussian, monte_carlo_points, sigma_points
from pgmstudy.infer import solving
from pgmstudy.infer.queries import target_positions
from pgmstudy.limits import MAX_TABLE_CELLS, MEMORY_BUDGET, require_within
from pgmstudy.networks.arrays import Model, Network
from pgmstudy.networks.regressions import AnyNetwork, Regressions, as_any_network
from pgmstudy.tables.cells import state_index
from pgmstudy.tables.states import Name

N_SAMPLES = 20_000

_RARE_ZEROS = " The model may have zeros, so a case too rare to be drawn could make the value infinite."


@dataclass(frozen=True, eq=False)
class Information(Estimate):
    """An `Estimate` that is split among the variables.

    Attributes:
        by_variable: The variables' shares, which sum to the value. With a Markov network, whose factors belong to no
            one variable, they are NaN except in `conditional_kl`.
    """

    by_variable: pd.Series = field(kw_only=True, repr=False)


@dataclass(frozen=True, eq=False)
class Divergence(Information):
    """A KL divergence, split into what the model's graph costs and what its tables cost.

    Both parts are NaN if the model is a Markov network or the value is a Monte Carlo estimate. With regressions they
    are known only if every variable is a measurement, and are then about linear regressions on the model's graph.

    Attributes:
        structure: The least KL that any tables on the model's graph could reach.
        parameters: The rest.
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
    """How uncertain a row of a distribution is: `H(p) = -E_p[log p]`, in nats.

    No model can have a lower expected `log_loss` on rows from p. It is at least 0 for states. With measurements it
    depends on their units and can be negative. It is exact where `kl_divergence` is.

    Args:
        p: Any Bayesian or Markov network with its tables or regressions.
        base: The base of the logarithm: None for nats, 2 for bits.
        memory_budget: The bytes that the exact computation may use. Past that, the value is estimated from draws.
        n_samples: How many rows are drawn from p if the value has to be estimated.
        seed: Fixes those draws.

    Returns:
        An `Estimate` with one more field, `by_variable`. It holds each variable's entropy given its parents, and sums
        to the value. It is NaN for a Markov network.

    Examples:
        >>> from pgmstudy.models import network_from_tables
        >>> print(entropy(network_from_tables({"Coin1": 0.5, "Coin2": 0.5}), base=2))
        2 bits
    """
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
    """The expected `log_loss` of a model q on rows from the truth p: `-E_p[log q]`, in nats. Lower is better.

    It is the `entropy` of p plus the `kl_divergence`, and is exact where that is. With measurements it depends on their
    units and can be negative.

    Args:
        p: The true distribution, as any Bayesian or Markov network with its tables or regressions.
        q: The model to score. It needs p's variables and states, in any order, and may have any graph. A variable is a
            measurement in both or in neither.
        base: The base of the logarithm: None for nats, 2 for bits.
        memory_budget: The bytes that the exact computation may use. Past that, the value is estimated from draws.
        n_samples: How many rows are drawn from the truth if the value has to be estimated.
        seed: Fixes those draws.

    Returns:
        An `Estimate` with one more field, `by_variable`. It splits the value among q's tables or regressions, and is
        NaN if q is a Markov network. The value is infinite if q rules out a case that p allows, and `note` names it.

    Examples:
        A model that takes a coin for fair pays one bit a toss, whatever the coin does.

        >>> from pgmstudy.models import network_from_tables
        >>> print(cross_entropy(network_from_tables({"Heads": 0.9}), network_from_tables({"Heads": 0.5}), base=2))
        1 bits
    """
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
    """How far a model q is from the truth p: `KL(p || q) = E_p[log p - log q]`, in nats. Lower is better.

    It is 0 if the two distributions are the same and otherwise positive, and does not depend on the units of
    measurements. It is exact between networks of tables, and between Gaussian or small conditional-Gaussian ones,
    within `memory_budget`. Otherwise it is a Monte Carlo estimate, with `exact` False and a standard error. Draws can
    miss a rare case that would make it infinite.

    Args:
        p: The true distribution, as any Bayesian or Markov network with its tables or regressions.
        q: The model to score. It needs p's variables and states, in any order, and may have any graph. A variable is a
            measurement in both or in neither.
        base: The base of the logarithm: None for nats, 2 for bits.
        memory_budget: The bytes that the exact computation may use. Past that, the value is estimated from draws.
        n_samples: How many rows are drawn from the truth if the value has to be estimated.
        seed: Fixes those draws.

    Returns:
        An `Estimate`, which is infinite if q rules out a case that p allows; `note` then names it. It has three more
        fields.

        - `by_variable`: each variable's share, from its distribution given its parents in each model. They sum to the
          value, can be negative where the graphs differ, and are NaN with a Markov network.
        - `structure`: the least KL that any tables on q's graph could reach, which no amount of data would mend.
        - `parameters`: the rest, which better tables would remove.

        The last two are NaN if q is a Markov network or the value is an estimate. With regressions they are known only
        if every variable is a measurement, and are then about linear regressions on q's graph.

    Examples:
        B is a copy of the fair coin A. A model without the edge loses one bit, all through its graph.

        >>> from pgmstudy.models import network_from_tables
        >>> truth = network_from_tables({"A": 0.5, "B | A": {"no": 0.0, "yes": 1.0}})
        >>> loss = kl_divergence(truth, network_from_tables({"A": 0.5, "B": 0.5}), base=2)
        >>> print(round(loss.value, 3), round(loss.structure, 3), round(loss.parameters, 3))
        1.0 1.0 0.0
    """
    run = _start(p, q, base, memory_budget, n_samples, seed)
    under_p, under_q = run.expectations([run.p, run.q])
    own = run.log_partition(run.p)
    other = run.log_partition(run.q)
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
    """What a model q loses against the truth p as a predictor, in nats. Lower is better, and 0 is the least.

    It is `E_p[log p(targets | all else) - log q(targets | all else)]`, so errors in the distribution of the other
    variables cost nothing. It is exact where `kl_divergence` is, unless a target has states and the networks have
    measurements.

    Args:
        p: The true distribution, as any Bayesian or Markov network with its tables or regressions.
        q: The model to score. It needs p's variables and states, in any order, and may have any graph. A variable is a
            measurement in both or in neither.
        targets: The variable to predict from all the others, or a list of them to predict together.
        base: The base of the logarithm: None for nats, 2 for bits.
        memory_budget: The bytes that the exact computation may use. Past that, the value is estimated from draws.
        n_samples: How many rows are drawn from the truth if the value has to be estimated.
        seed: Fixes those draws.

    Returns:
        An `Estimate` with one more field, `by_variable`, which splits the value among the targets by the chain rule.
        The value is infinite if q rules out what p allows, and `note` names the case.

    Examples:
        The model is wrong about how often it rains, but right about what rain does.

        >>> from pgmstudy.models import network_from_tables
        >>> truth = network_from_tables({"Rain": 0.5, "Wet | Rain": {"no": 0.2, "yes": 0.8}})
        >>> model = network_from_tables({"Rain": 0.1, "Wet | Rain": {"no": 0.2, "yes": 0.8}})
        >>> print(conditional_kl(truth, model, "Wet"))
        0 nats
    """
    run = _start(p, q, base, memory_budget, n_samples, seed)
    variables = target_positions(run.p, targets)
    under_p, under_q = run.conditionals(variables)
    total = run.result(under_p, under_q, Estimate(0.0), has_shares=True)
    return replace(total, by_variable=total.by_variable.iloc[variables])


class _Run:
    """Two discrete models numbered alike, and the settings for one measure between them."""

    def __init__(self, p: Any, q: Any, base: float | None, memory_budget: float, n_samples: int, seed: int) -> None:
        require_at_least("n_samples", n_samples, 2)
        self.p = p
        self.q = q
        self.divisor, self.unit = log_unit(base)
        self.memory_budget = memory_budget
        self.n_samples = n_samples
        self.seed = seed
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
            return self.chained(near, targets, Quadrature(self.draw()))

    def chained(self, networks: list[Any], targets: list[int], points: Quadrature) -> list[Expectation]:
        # The budget was about the whole expectation; one row's sum over the targets is a far smaller matter.
        budget = max(self.memory_budget, MEMORY_BUDGET)
        return [chained_conditional(network, targets, points, budget, self.seed) for network in networks]

    def result(
        self, under_p: Expectation | None, under_q: Expectation, offset: Estimate, has_shares: bool = False
    ) -> Information:
        """E[log p] - E[log q] + offset, without the first term if there is none."""
        shares = (0.0 if under_p is None else under_p.by_variable) - under_q.by_variable
        value = float(shares.sum()) + offset.value
        stderr = offset.stderr
        exact = offset.exact and under_q.per_sample is None
        notes = [self.sampling_note, offset.note]
        if under_q.zero:
            stderr = 0.0
            exact = True  # one possible case of probability zero settles it, however it was found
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

    def points(self, quadratic: bool) -> Quadrature:
        if quadratic and (exact := sigma_points(self.p, self.memory_budget)):
            return exact
        self.sampling_note = f"No closed form or small sum, so a Monte Carlo estimate from {self.n_samples:,} draws."
        if self.q is not self.p and self.q.has_zeros:
            self.sampling_note += _RARE_ZEROS
        require_within("The sample", self.n_samples * len(self.p.names), MAX_TABLE_CELLS, "cells", "Lower n_samples.")
        if isinstance(self.p, Regressions):
            return monte_carlo_points(self.p, self.n_samples, self.seed)
        nothing = self.p.encode_evidence(None)
        return Quadrature(solving.draw_rows(self.p, nothing, self.n_samples, self.memory_budget, self.seed)[0])


def _start(p: Model, q: Model, *settings: Any) -> _Run:
    truth = as_any_network(p)
    model = truth if q is p else as_any_network(q).arranged(truth)
    are_discrete = isinstance(truth, Network) and isinstance(model, Network)
    return _Run(truth, model, *settings) if are_discrete else _RegressionRun(truth, model, *settings)


def _unrounded(value: float) -> float:
    """Rounding can leave a quantity that is zero slightly off it."""
    return 0.0 if -1e-9 < value < 1e-14 else float(value)
