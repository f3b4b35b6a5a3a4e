"""Annealed importance sampling (Neal 2001): totals and draws for models too dense to contract."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pgmstudy.engine.discrete.factor_graph import CODE, FactorGraph
from pgmstudy.engine.discrete.gibbs import Chains, Path, make_path
from pgmstudy.errors import ImpossibleEvidenceError, TooLargeError, require_at_least

N_CHAINS = 100
_PILOT_STEPS, _FEWEST_STEPS, _MOST_STEPS = 32, 200, 10_000
_AIM = 0.02  # nats
_WORK = 8e8  # table cells that a run may read, unless the fewest steps need more
_MOST_CHAINS = 4_000
_MOST_SWEEPS_APART = 50


class Annealed(NamedTuple):
    """The log of the product of all factors summed over the missing cells, and the weighted chains behind it.

    `states` is chains x variables. The mean of `exp(log_weights)` is an unbiased estimate of the total. A chain that
    ended on a zero has log weight minus infinity.
    """

    log_total: float
    stderr: float
    states: np.ndarray
    log_weights: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """The chains' weights, summing to one."""
        return np.exp(self.log_weights - self.log_total) / len(self.log_weights)

    @property
    def effective_chains(self) -> float:
        return float(1 / np.square(self.weights).sum())


def anneal(
    graph: FactorGraph,
    row: np.ndarray,
    rng: np.random.Generator,
    *,
    n_chains: int = N_CHAINS,
    n_steps: int | None = None,
    aim: float = _AIM,
) -> Annealed:
    """Estimate the log total given `row`.

    Without `n_steps`, a trial run chooses it for a standard error near `aim`, within a budget of work.

    The total is minus infinity only where single tables prove it. If no chain gets clear of the zeros, the total may
    or may not be zero, and a TooLargeError says so.
    """
    require_at_least("n_chains", n_chains, 2)
    require_at_least("n_steps", 1 if n_steps is None else n_steps, 1)
    path = make_path(graph, row)
    if path.log_start_total == -math.inf:
        return Annealed(-math.inf, 0.0, np.tile(np.maximum(row, 0), (n_chains, 1)), np.full(n_chains, -math.inf))
    chains, log_weights = _run(path, n_chains, n_steps or _enough_steps(path, n_chains, aim, rng), rng)
    return _summary(chains.rows(row), log_weights)


def gibbs_samples(graph: FactorGraph, row: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """n x variables of approximate, roughly independent draws given `row`.

    Annealed chains are resampled by weight, which gives each mode its share, and then give a draw whenever they have
    forgotten the last one. Chains that do not forget, being caught in a mode or between zeros, are annealed afresh.
    """
    path = make_path(graph, row)
    if path.log_start_total == -math.inf:
        raise ImpossibleEvidenceError("Every assignment that agrees with the evidence has weight zero.")
    n_steps = min(_enough_steps(path, N_CHAINS, _AIM, rng), 2 * _FEWEST_STEPS)
    n_chains = int(max(N_CHAINS, min(2 * n, _MOST_CHAINS, _WORK / (n_steps * max(path.work, 1)))))
    draws, n_drawn, apart = [np.empty((0, len(row)), dtype=CODE)], 0, 0
    while n_drawn < n:
        if apart in (0, _MOST_SWEEPS_APART):
            chains, log_weights = _run(path, n_chains, n_steps, rng)
            annealed = _summary(chains.states.T, log_weights)
            # Evenly spaced picks repeat a chain only where its weight calls for it.
            n_kept, cumulative = round(annealed.effective_chains), np.cumsum(annealed.weights)
            picks = (rng.random() + np.arange(n_kept)) / n_kept * cumulative[-1]
            chains.keep(rng.permutation(np.searchsorted(cumulative, picks, side="right")))
            apart = _sweep_until_forgotten(chains)
        for _ in range(apart):
            chains.sweep(1.0)
        draws.append(chains.rows(row))
        n_drawn += len(draws[-1])
    return np.concatenate(draws)[:n]


def _run(path: Path, n_chains: int, n_steps: int, rng: np.random.Generator) -> tuple[Chains, np.ndarray]:
    chains, log_weights = Chains(path, n_chains, rng), np.full(n_chains, path.log_start_total)
    for before, beta in pairwise(np.linspace(0, 1, n_steps + 1) if path.graph.n_factors else []):
        log_weights += (path.strengths(beta) - path.strengths(before)) @ chains.totals
        if beta == 1 and len(path.layers) > 1:
            log_weights[chains.totals[1] > 0] = -math.inf
        chains.sweep(beta)
    return chains, log_weights


def _enough_steps(path: Path, n_chains: int, aim: float, rng: np.random.Generator) -> int:
    """The variance of the log weights falls in proportion to the number of steps."""
    _, log_weights = _run(path, N_CHAINS, _PILOT_STEPS, rng)
    variance = log_weights.var() if np.isfinite(log_weights).all() else math.inf
    affordable = _WORK / (n_chains * max(path.work, 1))
    return int(max(_FEWEST_STEPS, min(_PILOT_STEPS * variance / (n_chains * aim**2), affordable, _MOST_STEPS)))


def _summary(states: np.ndarray, log_weights: np.ndarray) -> Annealed:
    if np.isneginf(log_weights).all():
        raise TooLargeError(
            "The model is too dense for an exact answer, and sampling found no assignment that avoids the zeros in "
            "its tables: there may be none. Observe more variables, raise memory_budget or smooth the tables."
        )
    log_total = float(np.logaddexp.reduce(log_weights)) - math.log(len(log_weights))
    seen = np.exp(log_weights - log_total).std(ddof=1) / math.sqrt(len(log_weights))
    return Annealed(log_total, max(float(seen), _error_if_log_normal(log_weights)), states, log_weights)


def _error_if_log_normal(log_weights: np.ndarray) -> float:
    """The root mean square error, bias included, if the log weights are normal with the spread of their upper half.

    The usual error, from the weights' own spread, cannot pass 1 however far off the estimate is: the large weights
    that would show it are the ones that were not drawn.
    """
    finite = log_weights[np.isfinite(log_weights)]
    spread = math.sqrt(2 * np.square(np.maximum(finite - np.median(finite), 0)).mean())
    trials = spread * np.random.default_rng(0).standard_normal((100, len(finite))) - spread**2 / 2
    return math.sqrt(np.square(np.logaddexp.reduce(trials, axis=1) - math.log(len(finite))).mean())


def _sweep_until_forgotten(chains: Chains) -> int:
    """Sweep until no variable agrees with its own first state much more than with another chain's; count the sweeps."""
    first, n_chains = chains.states.copy(), chains.states.shape[1]
    if n_chains < N_CHAINS // 5:
        return _MOST_SWEEPS_APART
    for sweeps in range(1, _MOST_SWEEPS_APART):
        chains.sweep(1.0)
        changed, by_chance = chains.states != first, chains.states != np.roll(first, 1, axis=1)
        excess = (by_chance.sum(axis=1) - changed.sum(axis=1)) / np.sqrt((changed != by_chance).sum(axis=1) + 1)
        if changed.sum() >= 0.9 * by_chance.sum() and excess.max(initial=0) < 4:
            return min(2 * sweeps, _MOST_SWEEPS_APART)  # twice as far squares the correlation that is left
    return _MOST_SWEEPS_APART
