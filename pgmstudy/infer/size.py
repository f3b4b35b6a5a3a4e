"""How large a model is, and what a question to it costs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import singledispatch
from itertools import combinations
from typing import Any

from pgmstudy.engine.discrete.contraction import BYTES_PER_CELL, Contraction
from pgmstudy.engine.discrete.planning import HOPELESS_CELLS
from pgmstudy.infer.queries import Evidence, target_positions
from pgmstudy.limits import MEMORY_BUDGET
from pgmstudy.networks.arrays import Model, as_network
from pgmstudy.networks.regressions import Regressions, as_any_network
from pgmstudy.tables.coding import Name


@dataclass(frozen=True)
class ParameterCount:
    """The model's free parameters, and those of one table over all of its variables, if none is a measurement."""

    free: int
    full_joint: int | None

    def __str__(self) -> str:
        if self.full_joint is None:
            return f"{_amount(self.free)} free parameters."
        return f"{_amount(self.free)} free parameters, against {_amount(self.full_joint)} for the full joint table."


@dataclass(frozen=True)
class QueryCost:
    """Sizes are in table cells. Past 10^15 planning stops: the sizes are then lower bounds and `order` is empty."""

    order: tuple[Name, ...]
    largest_table: int
    total_cells: int
    enumeration_cells: int
    memory_bytes: int
    fits: bool

    def __str__(self) -> str:
        least = "at least " if self.total_cells >= HOPELESS_CELLS else ""
        return (
            f"Elimination works through {least}{_amount(self.total_cells)} cells (largest table "
            f"{_amount(self.largest_table)}), {'within' if self.fits else 'past'} the memory budget. "
            f"Enumeration would take {_amount(self.enumeration_cells)}."
        )


def parameter_count(model: Model) -> ParameterCount:
    """The model's free parameters against the full joint's."""
    network = as_any_network(model)
    return ParameterCount(count_free(network), math.prod(network.cards.tolist()) - 1 if network.cards.all() else None)


def query_cost(
    model: Model, target: Name | Sequence[Name], evidence: Evidence = None, *, memory_budget: float = MEMORY_BUDGET
) -> QueryCost:
    """What `posterior` would cost, without running it. Variables that cannot affect the answer are not in the order."""
    network = as_network(model)
    row = network.encode_evidence(evidence)
    graph = network.graph.with_scopes([sorted(target_positions(network, target))])
    contraction = Contraction(graph, row, memory_budget=memory_budget)
    return QueryCost(
        tuple(network.names[clique[-1]] for clique in contraction.cliques()),
        int(contraction.plan.largest),
        int(contraction.plan.cells),
        math.prod(network.cards[row < 0].tolist()),
        int(contraction.plan.cells) * BYTES_PER_CELL,
        contraction.fits,
    )


@singledispatch
def count_free(network: Any) -> int:
    """For a Markov network, the dimension of the log-linear family with its scopes, which knows of no tied tables."""
    cards, scopes = network.cards.tolist(), network.graph.scopes()
    if network.directed:
        return sum(math.prod(cards[p] for p in scope[:-1]) * (cards[scope[-1]] - 1) for scope in scopes)
    varying = {tuple(sorted(v for v in scope if cards[v] > 1)) for scope in scopes}
    terms = {part for scope in varying for size in range(len(scope)) for part in combinations(scope, size + 1)}
    return sum(math.prod(cards[v] - 1 for v in term) for term in terms)


@count_free.register
def _count_regressions(network: Regressions) -> int:
    return sum(local.n_parameters for local in network.models)


def _amount(number: int) -> str:
    return f"{number:,}" if number < 10**12 else f"{Decimal(number):.2e}"
