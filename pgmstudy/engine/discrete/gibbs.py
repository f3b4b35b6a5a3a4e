"""Many Gibbs chains side by side, on a path of distributions from independent variables to the model.

Each table is split into the effects of its single variables and what remains, its interaction. The single effects
count in full along the whole path, so its start can be sampled exactly. The interactions are weighted by `beta`.
A zero costs a penalty that grows without bound as `beta` nears 1, so that chains can cross zeros on the way.
"""

from typing import NamedTuple

import numpy as np

from pgmstudy.engine.compiled import inner, kernel
from pgmstudy.engine.discrete.factor_graph import CODE, FactorGraph, factor_graph, unobserved

_NEVER = 1e100  # the penalty at the end of the path; infinity times no zeros would be NaN


class Path(NamedTuple):
    """The model over the unobserved variables `free`, which are numbered anew from 0.

    `layers[0]` holds the interactions, and `layers[1]`, if the tables have zeros, is 1 at each zero. Variable v is in
    the factors `touching[touch_start[v]:touch_start[v + 1]]`.
    """

    free: np.ndarray
    constant: float
    single: np.ndarray
    single_start: np.ndarray
    graph: FactorGraph
    layers: np.ndarray
    touch_start: np.ndarray
    touching: np.ndarray

    @property
    def log_start_total(self) -> float:
        if len(self.free) == 0:
            return self.constant
        return self.constant + float(np.logaddexp.reduceat(self.single, self.single_start[:-1]).sum())

    @property
    def work(self) -> int:
        """About how many table cells one sweep of one chain reads."""
        cards = self.graph.cards
        return int(cards @ (len(self.layers) * np.diff(self.touch_start) + 5))

    def strengths(self, beta: float) -> np.ndarray:
        """What each layer is multiplied by at this point of the path."""
        return np.array([beta, -2 * beta / (1 - beta) if beta < 1 else -_NEVER])[: len(self.layers)]


class Chains:
    """`states` is variables x chains, first drawn from the start of the path; `totals` is each layer's sum for them."""

    def __init__(self, path: Path, n_chains: int, rng: np.random.Generator) -> None:
        self.path, self.rng = path, rng
        self.states = np.zeros((len(path.free), n_chains), dtype=CODE)
        self.totals = np.repeat(path.layers[:, path.graph.table_start].sum(axis=1, keepdims=True), n_chains, axis=1)
        self.sweep(0.0)

    def sweep(self, beta: float) -> None:
        """Draw each variable of each chain anew, given the others."""
        _sweep(self.path, self.path.strengths(beta), self.rng.random(self.states.shape), self.states, self.totals)

    def keep(self, chains: np.ndarray) -> None:
        self.states, self.totals = self.states.take(chains, axis=1), self.totals.take(chains, axis=1)

    def rows(self, evidence: np.ndarray) -> np.ndarray:
        """Chains x all variables: the evidence, filled in."""
        rows = np.tile(np.asarray(evidence, dtype=CODE), (self.states.shape[1], 1))
        rows[:, self.path.free] = self.states.T
        return rows


def make_path(graph: FactorGraph, row: np.ndarray) -> Path:
    observed, free = row.tolist(), np.flatnonzero(row < 0)
    number = (np.cumsum(row < 0) - 1).tolist()
    single_start = np.cumsum([0, *graph.cards[free]], dtype=np.int64)
    single, constant = np.zeros(single_start[-1]), 0.0
    scopes, table_of, effects_of = [], [], []
    tables: list[tuple[np.ndarray, np.ndarray]] = []
    known: dict[tuple[int, ...], int] = {}  # tied factors with the same evidence stay tied
    for factor, scope in enumerate(graph.scopes()):
        if graph.table_start[factor] >= len(graph.log_values):
            continue
        states = [observed[variable] for variable in scope]
        table = graph.table(factor)[tuple(slice(None) if state < 0 else state for state in states)]
        members = [number[variable] for variable in scope if observed[variable] < 0]
        if not members:
            constant += float(table)
            continue
        effects = [table]
        if len(members) > 1:
            position = known.setdefault((int(graph.table_start[factor]), *states), len(known))
            if position == len(tables):
                effects, interaction = _split(table)
                effects_of.append(effects)
                tables.append(interaction)
            effects = effects_of[position]
            scopes.append(members)
            table_of.append(position)
        for member, effect in zip(members, effects, strict=True):
            single[single_start[member] : single_start[member + 1]] += effect
    reduced = factor_graph(graph.cards[free], scopes, [table[0] for table in tables], table_of=table_of)
    zeros = np.concatenate([np.empty(0), *(table[1].ravel() for table in tables)])
    layers = np.stack([reduced.log_values, zeros] if zeros.any() else [reduced.log_values])
    return Path(free, constant, single, single_start, reduced, layers, *factors_by_variable(reduced))


def factors_by_variable(graph: FactorGraph) -> tuple[np.ndarray, np.ndarray]:
    """`start` and `factors`, such that variable v is in `factors[start[v]:start[v + 1]]`."""
    factor_at = np.repeat(np.arange(graph.n_factors), np.diff(graph.scope_start))
    start = np.cumsum([0, *np.bincount(graph.scope_vars, minlength=len(graph.cards))], dtype=np.int64)
    return start, factor_at[np.argsort(graph.scope_vars, kind="stable")]


def redraw(graph: FactorGraph, states: np.ndarray, hidden: np.ndarray, n_sweeps: int, rng: np.random.Generator) -> None:
    """Gibbs sweeps in place over the `hidden` cells of `states`, which is variables x rows."""
    path = make_path(graph, unobserved(graph))
    totals = np.zeros((len(path.layers), states.shape[1]))
    for _ in range(n_sweeps):
        uniforms = np.full(states.shape, -1.0)  # a negative one leaves its cell as it is
        uniforms[hidden] = rng.random(np.count_nonzero(hidden))
        _sweep(path, path.strengths(1.0), uniforms, states, totals)


def _split(table: np.ndarray) -> tuple[list[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """Each variable's mean effect; and what remains of the table, with where its zeros are."""
    zeros = np.isneginf(table)
    rest = np.where(zeros, 0.0 if zeros.all() else table[~zeros].min(), table)
    effects = []
    for axis in range(table.ndim):
        others = tuple(other for other in range(table.ndim) if other != axis)
        effect = rest.mean(axis=others, keepdims=True)
        rest = rest - effect
        effects.append(np.where(zeros.all(axis=others), -np.inf, effect.ravel()))
    return effects, (rest, zeros)


@inner
def locate(graph: FactorGraph, factor: int, variable: int, states: np.ndarray, cell: np.ndarray) -> int:
    """Put in `cell` each column's place in the factor's table, with `variable` at state 0. Returns its stride."""
    size, jump, start = 1, 0, graph.table_start[factor]
    for column in range(len(cell)):
        cell[column] = start
    for at in range(graph.scope_start[factor + 1] - 1, graph.scope_start[factor] - 1, -1):
        member = graph.scope_vars[at]
        if member == variable:
            jump = size
        else:
            for column in range(len(cell)):
                cell[column] += size * states[member, column]
        size *= graph.cards[member]
    return jump


@kernel
def _sweep(path: Path, strengths: np.ndarray, uniforms: np.ndarray, states: np.ndarray, totals: np.ndarray) -> None:
    graph, n_layers, n_chains = path.graph, len(strengths), states.shape[1]
    cards, most_states = graph.cards, 1
    for n_states in cards:
        most_states = max(most_states, n_states)
    local = np.empty((n_layers, most_states, n_chains), np.float64)
    weight = np.empty((most_states, n_chains), np.float64)
    peak, cell = np.empty(n_chains, np.float64), np.empty(n_chains, np.int64)
    # Chains are the inner loop throughout, so that the walk over the factors is paid once for all of them.
    for variable in range(len(cards)):
        n_states = cards[variable]
        for layer in range(n_layers):
            for state in range(n_states):
                for chain in range(n_chains):
                    local[layer, state, chain] = 0.0
        for touch in range(path.touch_start[variable], path.touch_start[variable + 1]):
            jump = locate(graph, path.touching[touch], variable, states, cell)
            for layer in range(n_layers):
                for state in range(n_states):
                    for chain in range(n_chains):
                        local[layer, state, chain] += path.layers[layer, np.uint64(cell[chain] + state * jump)]

        for state in range(n_states):
            own = path.single[path.single_start[variable] + state]
            for chain in range(n_chains):
                weight[state, chain] = own
            for layer in range(n_layers):
                strength = strengths[layer]
                for chain in range(n_chains):
                    weight[state, chain] += strength * local[layer, state, chain]
        if n_states == 2:
            for chain in range(n_chains):
                odds_against = np.exp(min(weight[0, chain] - weight[1, chain], 700.0))
                cell[chain] = (1.0 - uniforms[variable, chain]) * (1.0 + odds_against) <= 1.0
        else:
            for chain in range(n_chains):
                peak[chain], cell[chain] = -np.inf, 0
            for state in range(n_states):
                for chain in range(n_chains):
                    peak[chain] = max(peak[chain], weight[state, chain])
            for state in range(n_states):
                for chain in range(n_chains):
                    below = weight[state - 1, chain] if state else 0.0
                    weight[state, chain] = below + np.exp(weight[state, chain] - peak[chain])
            for state in range(n_states - 1):
                for chain in range(n_chains):
                    cell[chain] += weight[state, chain] <= uniforms[variable, chain] * weight[n_states - 1, chain]
        for chain in range(n_chains):
            if uniforms[variable, chain] < 0:
                cell[chain] = states[variable, chain]
        for layer in range(n_layers):
            for chain in range(n_chains):
                old, new = np.uint64(states[variable, chain]), np.uint64(cell[chain])
                totals[layer, chain] += local[layer, new, chain] - local[layer, old, chain]
        for chain in range(n_chains):
            states[variable, chain] = cell[chain]
