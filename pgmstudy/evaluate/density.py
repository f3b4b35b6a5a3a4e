"""Density estimation, scored against a known distribution: entropy, cross-entropy and KL divergence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pgmstudy.errors import TooLargeError, require_at_least
from pgmstudy.estimate import Estimate, log_unit
from pgmstudy.evaluate.expectations import (
    Expectation,
    conditional_tables,
    exact_expectations,
    sampled_conditional,
    sampled_expectation,
)
from pgmstudy.infer import solving
from pgmstudy.infer.queries import target_positions
from pgmstudy.limits import MEMORY_BUDGET
from pgmstudy.networks.arrays import Model, Network, as_network
from pgmstudy.tables.coding import Name, state_index

N_SAMPLES = 20_000


@dataclass(frozen=True, eq=False)
class Information(Estimate):
    """`by_variable` sums to the value. It is NaN with a Markov network, whose factors belong to no one variable."""

    by_variable: pd.Series = field(kw_only=True, repr=False)


@dataclass(frozen=True, eq=False)
class Divergence(Information):
    """`structure` is the least KL that any tables on q's graph could reach, and `parameters` is the rest.

    Both are NaN if q is a Markov network or the value is a Monte Carlo estimate.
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
    run = _Run(p, q, base, memory_budget, n_samples, seed)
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
    """
    run = _Run(p, q, base, memory_budget, n_samples, seed)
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
    run = _Run(p, q, base, memory_budget, n_samples, seed)
    variables = target_positions(run.p, targets)
    try:
        graphs = [conditional_tables(network, variables, memory_budget) for network in (run.p, run.q)]
        under_p, under_q = exact_expectations(run.p, graphs, memory_budget)
    except TooLargeError:
        rows = run.draw()
        # The budget was about the whole expectation; one row's sum over the targets is a far smaller matter.
        budget = max(memory_budget, MEMORY_BUDGET)
        under_p, under_q = (sampled_conditional(network, variables, rows, budget) for network in (run.p, run.q))
    total = run.result(under_p, under_q, Estimate(0.0), has_shares=True)
    return replace(total, by_variable=total.by_variable.iloc[variables])


class _Run:
    """Two models numbered alike, and the settings for one measure between them."""

    def __init__(self, p: Model, q: Model, base: float | None, memory_budget: float, n_samples: int, seed: int) -> None:
        require_at_least("n_samples", n_samples, 2)
        self.divisor, self.unit = log_unit(base)
        self.p = as_network(p)
        self.q = self.p if q is p else as_network(q).arranged(self.p)
        self.memory_budget, self.n_samples, self.seed = memory_budget, n_samples, seed
        self.sampling_note = ""

    def log_partition(self, network: Network) -> Estimate:
        return solving.log_normaliser(network, self.memory_budget, self.seed)

    def draw(self) -> np.ndarray:
        nothing = self.p.encode_evidence(None)
        rows, method = solving.draw_rows(self.p, nothing, self.n_samples, self.memory_budget, self.seed)
        source = "" if method == solving.EXACT else f" by {method}"
        self.sampling_note = f"Past the memory budget, so a Monte Carlo estimate from {len(rows):,} draws{source}."
        if np.isneginf(self.q.graph.log_values).any() and self.q is not self.p:
            self.sampling_note += " The model has zeros, so a case too rare to be drawn could make the value infinite."
        return rows

    def expectations(self, networks: list[Network]) -> list[Expectation]:
        try:
            return exact_expectations(self.p, [network.graph for network in networks], self.memory_budget)
        except TooLargeError:
            rows = self.draw()
            return [sampled_expectation(self.p, network.graph, rows) for network in networks]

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


def _unrounded(value: float) -> float:
    """Rounding can leave a quantity that is zero slightly off it."""
    return 0.0 if -1e-9 < value < 1e-14 else float(value)
