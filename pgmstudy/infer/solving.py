"""Inference on checked networks: exact within the memory budget, and approximate past it for Markov networks only.

Each question is written here for a `Network` of tables, and dispatched to `mixed` for `Regressions`.
"""

from collections.abc import Sequence
from functools import cache, singledispatch
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete import rows
from pgmstudy.engine.discrete.conflicts import conflicting_variables
from pgmstudy.engine.discrete.contraction import Contraction
from pgmstudy.engine.discrete.factor_graph import Scope, log_of
from pgmstudy.engine.discrete.marginals import scope_marginals
from pgmstudy.engine.discrete.sampling import sample_rows
from pgmstudy.errors import ImpossibleEvidenceError, ModelError, TooLargeError
from pgmstudy.estimate import Estimate
from pgmstudy.infer.methods import EXACT as EXACT
from pgmstudy.infer.methods import Sampled, roughest
from pgmstudy.infer.methods import method_note as method_note
from pgmstudy.infer.mixed import answers, summaries
from pgmstudy.limits import MEMORY_BUDGET
from pgmstudy.networks.arrays import Network
from pgmstudy.networks.regressions import AnyNetwork, Regressions
from pgmstudy.notes import warn

ANNEALING = "annealed importance sampling"
GIBBS = "Gibbs sampling"
LOOPY = "loopy belief propagation"
UNSETTLED = "loopy belief propagation, which did not converge"

_ROUGH: dict[str, Any] = {"n_chains": 32, "aim": 0.1}

Answer = TypeVar("Answer", pd.Series, pd.DataFrame)


def log_normaliser(network: AnyNetwork, memory_budget: float, seed: int) -> Estimate:
    """The log of the partition function, which is 0 for a Bayesian network."""
    if network.directed:
        return Estimate(0.0)
    (value,), (stderr,), method = log_weights(network, network.encode_evidence(None)[None], memory_budget, seed)
    if value == -np.inf:
        raise ModelError("The model's factors give every assignment weight zero, so it is no distribution.")
    return Estimate(float(value), float(stderr), method == EXACT, note=method_note(method))


@singledispatch
def log_weights(network: Any, codes: np.ndarray, memory_budget: float, seed: int) -> tuple[np.ndarray, np.ndarray, str]:
    """Each row's unnormalised log-probability, its standard error, and the method."""
    try:
        return rows.log_evidence(network.graph, codes, memory_budget), np.zeros(len(codes)), EXACT
    except TooLargeError:
        if network.directed:
            raise
    from pgmstudy.engine.discrete.annealing import anneal

    values, errors = np.zeros((2, len(codes)))
    rng = np.random.default_rng(seed)
    for index, row in enumerate(codes):
        contraction = Contraction(network.graph, row, memory_budget=memory_budget)
        if contraction.fits:
            values[index] = contraction.log_shares().sum()
        else:
            # The error of one total, such as the partition function, is shared by all rows; that of many averages out.
            annealed = anneal(network.graph, row, rng, **({"aim": 0.005} if len(codes) == 1 else _ROUGH))
            values[index] = annealed.log_total
            errors[index] = annealed.stderr
    return values, errors, ANNEALING


@singledispatch
def log_conditionals(
    network: Any, codes: np.ndarray, targets: Scope, memory_budget: float, seed: int
) -> tuple[np.ndarray, str]:
    """Each row's ln P(the targets that it has | its other cells), and the method."""
    features = codes.copy()
    features[:, list(targets)] = network.gap
    joint, _, joint_method = log_weights(network, codes, memory_budget, seed)
    given, _, method = log_weights(network, features, memory_budget, seed)
    logs = np.subtract(joint, given, out=np.full(len(joint), -np.inf), where=joint > -np.inf)
    return logs, roughest(method, joint_method)


@singledispatch
def scope_posteriors(
    network: Any, row: np.ndarray, scopes: Sequence[Scope], memory_budget: float
) -> tuple[list[np.ndarray], str]:
    """The joint posterior of each scope given one row, and the method. Impossible evidence is refused."""
    try:
        tables = scope_marginals(network.graph, scopes, row, memory_budget)
        method = EXACT
    except TooLargeError:
        if network.directed or any(np.prod(network.graph.shape(scope), dtype=float) > 1e4 for scope in scopes):
            raise
        tables, method = _loopy_posteriors(network, row, scopes)
    if tables and not tables[0].any():
        raise impossible_evidence(network, row)
    return tables, method


@singledispatch
def row_posteriors(
    network: Any, codes: np.ndarray, variables: Scope, memory_budget: float
) -> tuple[list[np.ndarray], str]:
    """For each variable, rows x states of posteriors, all zero in an impossible row; and the method."""
    scopes = [(variable,) for variable in variables]
    try:
        return rows.posteriors(network.graph, codes, scopes, memory_budget)[1], EXACT
    except TooLargeError:
        if network.directed:
            raise
    answers = [_loopy_posteriors(network, row, scopes) for row in codes]
    tables = [np.array([found[index] for found, _ in answers]) for index in range(len(scopes))]
    return tables, max(method for _, method in answers)


@singledispatch
def row_log_posteriors(network: Any, codes: np.ndarray, variable: int) -> tuple[np.ndarray, str]:
    """Rows x states of logarithms, which are finite even where a probability is too small for a float."""
    (table,), method = row_posteriors(network, codes, [variable], MEMORY_BUDGET)
    logs = log_of(table)
    at, states = np.nonzero(table == 0)
    if len(at):
        given = codes[at]
        joint = codes[at]
        joint[:, variable] = states
        with_state, without = (log_weights(network, each, MEMORY_BUDGET, 0)[0] for each in (joint, given))
        logs[at, states] = with_state - np.where(without > -np.inf, without, 0)
    return logs, method


@singledispatch
def best_states(
    network: Any, codes: np.ndarray, variables: Scope, memory_budget: float
) -> tuple[np.ndarray, np.ndarray, str]:
    """The rows with the best joint state of `variables` filled in, which rows are possible, and the method."""
    try:
        log_best, states = rows.most_probable(network.graph, codes, variables, memory_budget)
        return states, log_best > -np.inf, EXACT
    except TooLargeError:
        if network.directed:
            raise
    from pgmstudy.engine.discrete.loopy import loopy_beliefs

    states = codes.copy()
    possible = np.ones(len(codes), dtype=np.bool_)
    settled = True
    for index, row in enumerate(codes):
        # Max-product would maximise the other missing variables too, and one variable's best state needs their sum.
        found = loopy_beliefs(network.graph, row, maximise=len(variables) > 1)
        states[index, list(variables)] = found.states[list(variables)]
        possible[index] = found.log_total > -np.inf
        settled &= found.converged
    return states, possible, LOOPY if settled else UNSETTLED


@singledispatch
def draw_rows(network: Any, row: np.ndarray, n: int, memory_budget: float, seed: int) -> tuple[np.ndarray, str]:
    """n rows drawn given one row of evidence, and the method."""
    rng = np.random.default_rng(seed)
    graph = network.graph
    if network.directed and (row < 0).all():
        return sample_rows(graph, n, rng), EXACT
    # The evidence's ancestors are drawn from their posterior, and what lies below them from its own tables.
    contraction = Contraction(graph, row, memory_budget=memory_budget)
    if not contraction.fits and not network.directed:
        from pgmstudy.engine.discrete.annealing import gibbs_samples

        return gibbs_samples(graph, row, n, rng), GIBBS
    log_total, directed = contraction.directed()
    if log_total == -np.inf:
        raise impossible_evidence(network, row)
    drawn = sample_rows(directed, n, rng, np.tile(row, (n, 1)))
    return sample_rows(graph, n, rng, drawn) if network.directed else drawn, EXACT


@singledispatch
def conflicting(network: Any, row: np.ndarray) -> list[int]:
    """The observed variables that make a row impossible, none of which could be spared."""
    return conflicting_variables(network.graph, row)


log_weights.register(Regressions, answers.log_weights)
log_conditionals.register(Regressions, answers.log_conditionals)
scope_posteriors.register(Regressions, summaries.scope_posteriors)
row_posteriors.register(Regressions, answers.row_posteriors)
row_log_posteriors.register(Regressions, answers.row_log_posteriors)
best_states.register(Regressions, answers.best_states)
draw_rows.register(Regressions, answers.draw_rows)
conflicting.register(Regressions, answers.conflicting)


def conflict(network: AnyNetwork, row: np.ndarray) -> str:
    """The observations that make a row impossible, as text."""
    return network.describe(row, conflicting(network, row))


def impossible_evidence(network: AnyNetwork, row: np.ndarray, what: str = "The evidence") -> ImpossibleEvidenceError:
    cause = conflict(network, row) or "every assignment"
    return ImpossibleEvidenceError(f"{what} is impossible: the model gives probability zero to {cause}.")


def marked(answer: Answer, method: str) -> Answer:
    """Record in `attrs` how a table was computed, and warn if that was not exact."""
    answer.attrs.update(exact=method == EXACT, method=str(method))
    if isinstance(method, Sampled):
        answer.attrs["stderr"] = method.stderr
    if method != EXACT:
        warn(method_note(method), stacklevel=4)
    return answer


def _loopy_posteriors(network: Network, row: np.ndarray, scopes: Sequence[Scope]) -> tuple[list[np.ndarray], str]:
    """Beliefs are about single variables, so a joint one is built by the chain rule, conditioning on each in turn."""
    from pgmstudy.engine.discrete.loopy import loopy_beliefs

    converged = []

    @cache
    def beliefs(assumed: tuple[tuple[int, int], ...]) -> Sequence[np.ndarray]:
        extended = row.copy()
        for variable, state in assumed:
            extended[variable] = state
        found = loopy_beliefs(network.graph, extended)
        converged.append(found.converged)
        return found.variables

    def joint(scope: Scope, assumed: tuple[tuple[int, int], ...]) -> np.ndarray:
        if not scope:
            return np.ones(())
        table = np.zeros(network.graph.shape(scope))
        first = beliefs(assumed)[scope[0]]
        for state in np.flatnonzero(first):
            table[state] = first[state] * joint(scope[1:], (*assumed, (scope[0], int(state))))
        return table

    return [joint(scope, ()) for scope in scopes], LOOPY if all(converged) else UNSETTLED
