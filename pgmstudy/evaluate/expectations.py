"""The expected logarithm of one model's tables under another model: exact from marginals, or from samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

import numpy as np
from scipy.special import entr

from pgmstudy.engine.discrete.contraction import Contraction
from pgmstudy.engine.discrete.factor_graph import FactorGraph, Scope, factor_graph, log_of, unobserved
from pgmstudy.engine.discrete.marginals import scope_marginals
from pgmstudy.evaluate.quadrature import Quadrature
from pgmstudy.infer import solving
from pgmstudy.infer.mixed.blocks import blocks
from pgmstudy.networks.arrays import Network
from pgmstudy.networks.regressions import AnyNetwork, Regressions


@dataclass(frozen=True, eq=False)
class Expectation:
    """E[log table], summed over the factors that end in each variable."""

    by_variable: np.ndarray
    zero: str  # a state that is possible under the truth and has weight zero, if there is one
    per_sample: np.ndarray | None = None
    family_entropy: float = np.nan  # the least that -E[log table] could be with these families, if exact


def exact_expectations(truth: Network, graphs: Sequence[FactorGraph], memory_budget: float) -> list[Expectation]:
    scopes = [graph.scopes() for graph in graphs]
    # The truth's own families come first, and the rest by position, so that neighbouring scopes can share a pass.
    own = set(map(frozenset, truth.graph.scopes()))
    wanted = sorted({s for group in scopes for s in group}, key=lambda s: (frozenset(s) not in own, max(s), s))
    marginal_of = dict(zip(wanted, scope_marginals(truth.graph, wanted, None, memory_budget), strict=True))
    results = []
    for graph, group in zip(graphs, scopes, strict=True):
        by_variable, zero, family_entropy = np.zeros(len(graph.cards)), "", 0.0
        for factor, scope in enumerate(group):
            marginal, table = marginal_of[scope], graph.table(factor)
            possible = marginal > 0
            term = marginal[possible] @ table[possible]
            if term == -np.inf and not zero:
                row = unobserved(graph)
                row[list(scope)] = np.argwhere(possible & np.isneginf(table))[0]
                zero = _describe(truth, row, scope, graph.conditional[factor])
            by_variable[scope[-1]] += term
            family_entropy += entr(marginal).sum() - entr(marginal.sum(axis=-1)).sum()
        results.append(Expectation(by_variable, zero, family_entropy=family_entropy))
    return results


def sampled_expectation(
    truth: AnyNetwork, network: AnyNetwork, rows: np.ndarray, weights: np.ndarray | None = None
) -> Expectation:
    """Over drawn rows, or exactly over weighted ones."""
    by_variable, zero, per_sample = np.zeros(len(network.names)), "", np.zeros(len(rows))
    for scope, values in _factor_logs(network, rows):
        if values.min() == -np.inf and not zero:
            zero = _describe(truth, rows[values.argmin()], scope, network.directed)
        by_variable[scope[-1]] += np.average(values, weights=weights)
        per_sample += values
    return Expectation(by_variable, zero, per_sample if weights is None else None)


@singledispatch
def _factor_logs(network: Any, rows: np.ndarray) -> Iterator[tuple[Scope, np.ndarray]]:
    for factor, scope in enumerate(network.graph.scopes()):
        yield scope, network.graph.table(factor)[tuple(rows[:, variable].astype(np.intp) for variable in scope)]


@_factor_logs.register(Regressions)
def _local_logs(network: Regressions, rows: np.ndarray) -> Iterator[tuple[Scope, np.ndarray]]:
    logs = np.zeros(rows.shape[::-1])
    for at, block in blocks(network, rows.astype(np.float64, copy=False)):
        logs[:, at] = [block.log_density(variable) for variable in range(len(logs))]
    return (((*network.parents[variable].tolist(), variable), own) for variable, own in enumerate(logs))


def chained_conditional(
    network: AnyNetwork, targets: list[int], points: Quadrature, memory_budget: float, seed: int
) -> Expectation:
    """E[log p(targets | all else)] for any network, hiding one more target at a time."""
    hidden, by_variable = points.rows.astype(network.encode_evidence(None).dtype), np.zeros(len(network.names))
    per_sample, zero = np.zeros(len(hidden)), ""
    for target in reversed(targets):
        logs, _ = solving.log_conditionals(network, hidden, [target], memory_budget, seed)
        if logs.min() == -np.inf and not zero:
            zero = solving.conflict(network, hidden[logs.argmin()])
        by_variable[target], hidden[:, target] = np.average(logs, weights=points.weights), network.gap
        per_sample += logs
    return Expectation(by_variable, zero, per_sample if points.weights is None else None)


def gaussian_family_entropy(network: Regressions, points: Quadrature) -> float:
    """The least that -E[log density] could be with linear regressions on these parents, from exact points."""
    assert points.weights is not None
    centred, total = (points.rows - points.weights @ points.rows) * np.sqrt(points.weights)[:, None], 0.0
    for variable, parents in enumerate(network.parents):
        triangle = np.asarray(np.linalg.qr(centred[:, [*parents, variable]], mode="r"))
        total += (1 + np.log(2 * np.pi)) / 2 + np.log(abs(triangle[-1, -1]))
    return total


def conditional_tables(network: Network, targets: list[int], memory_budget: float) -> FactorGraph:
    """P(targets | all else) as one conditional table for each target, found by eliminating the targets first."""
    local = factors_touching(network.graph, targets)
    others = np.setdiff1d(np.arange(len(network.names)), targets)
    contraction = Contraction(local, None, others.tolist(), memory_budget)
    _, tables = contraction.step_tables()
    cliques = contraction.cliques()[: len(targets)]
    return factor_graph(local.cards, cliques, [log_of(table) for table in tables[: len(targets)]], conditional=True)


def factors_touching(graph: FactorGraph, variables: list[int]) -> FactorGraph:
    """The only factors that the variables' distribution given all else depends on."""
    kept = [factor for factor, scope in enumerate(graph.scopes()) if not set(variables).isdisjoint(scope)]
    return factor_graph(graph.cards, [graph.scope(factor) for factor in kept], [graph.table(factor) for factor in kept])


def _describe(network: AnyNetwork, row: np.ndarray, scope: Sequence[int], conditional: bool) -> str:
    if conditional and len(scope) > 1:
        return f"{network.describe(row, scope[-1:])} given {network.describe(row, scope[:-1])}"
    return network.describe(row, scope)
