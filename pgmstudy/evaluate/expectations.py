"""The expected logarithm of one model's tables under another model: exact from marginals, or from samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from pgmstudy.engine.discrete.contraction import Contraction
from pgmstudy.engine.discrete.factor_graph import FactorGraph, factor_graph, log_of, unobserved
from pgmstudy.engine.discrete.marginals import scope_marginals
from pgmstudy.infer import solving
from pgmstudy.networks.arrays import Network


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


def sampled_expectation(truth: Network, graph: FactorGraph, rows: np.ndarray) -> Expectation:
    by_variable, zero, per_sample = np.zeros(len(graph.cards)), "", np.zeros(len(rows))
    for factor, scope in enumerate(graph.scopes()):
        values = graph.table(factor)[tuple(rows[:, variable] for variable in scope)]
        if values.min() == -np.inf and not zero:
            zero = _describe(truth, rows[values.argmin()], scope, graph.conditional[factor])
        by_variable[scope[-1]] += values.mean()
        per_sample += values
    return Expectation(by_variable, zero, per_sample)


def conditional_tables(network: Network, targets: list[int], memory_budget: float) -> FactorGraph:
    """P(targets | all else) as one conditional table for each target, found by eliminating the targets first."""
    local = factors_touching(network.graph, targets)
    others = np.setdiff1d(np.arange(len(network.names)), targets)
    contraction = Contraction(local, None, others.tolist(), memory_budget)
    _, tables = contraction.step_tables()
    cliques = contraction.cliques()[: len(targets)]
    return factor_graph(local.cards, cliques, [log_of(table) for table in tables[: len(targets)]], conditional=True)


def sampled_conditional(network: Network, targets: list[int], rows: np.ndarray, memory_budget: float) -> Expectation:
    """E[log P(targets | all else)] by the chain rule, hiding one more target at a time."""
    local = Network(network.names, network.states, factors_touching(network.graph, targets), network.directed)
    hidden, by_variable, per_sample = rows.copy(), np.zeros(len(network.names)), np.zeros(len(rows))
    before = solving.log_weights(local, hidden, memory_budget, 0)[0]
    if before.min() == -np.inf:
        by_variable[targets] = per_sample[:] = -np.inf
        return Expectation(by_variable, solving.conflict(network, rows[before.argmin()]), per_sample)
    for target in reversed(targets):
        hidden[:, target] = -1
        after = solving.log_weights(local, hidden, memory_budget, 0)[0]
        by_variable[target] = np.mean(before - after)
        per_sample += before - after
        before = after
    return Expectation(by_variable, "", per_sample)


def factors_touching(graph: FactorGraph, variables: list[int]) -> FactorGraph:
    """The only factors that the variables' distribution given all else depends on."""
    kept = [factor for factor, scope in enumerate(graph.scopes()) if not set(variables).isdisjoint(scope)]
    return factor_graph(graph.cards, [graph.scope(factor) for factor in kept], [graph.table(factor) for factor in kept])


def _describe(network: Network, row: np.ndarray, scope: Sequence[int], conditional: bool) -> str:
    if conditional and len(scope) > 1:
        return f"{network.describe(row, scope[-1:])} given {network.describe(row, scope[:-1])}"
    return network.describe(row, scope)
