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
from pgmstudy.errors import first_few
from pgmstudy.infer.queries import Evidence, target_positions
from pgmstudy.infer.questions import conditioned
from pgmstudy.infer.readable import Readable
from pgmstudy.limits import MEMORY_BUDGET
from pgmstudy.networks.arrays import Model, as_network
from pgmstudy.networks.regressions import Regressions, as_any_network
from pgmstudy.tables.states import Name


@dataclass(frozen=True, repr=False)
class ParameterCount(Readable):
    """The model's free parameters, and those of one table over all of its variables, if none is a measurement."""

    free: int
    full_joint: int | None

    def __str__(self) -> str:
        if self.full_joint is None:
            return f"{_amount(self.free)} free parameters."
        return f"{_amount(self.free)} free parameters, against {_amount(self.full_joint)} for the full joint table."


@dataclass(frozen=True, repr=False)
class QueryCost(Readable):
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

    def __repr__(self) -> str:
        return f"{self} Order: {first_few(list(map(str, self.order)), 40)}." if self.order else str(self)


def parameter_count(model: Model) -> ParameterCount:
    """How many numbers a model needs, against one table over all of its variables.

    A conditional table has one fewer than its variable's states for each combination of its parents' states. A
    regression has its free weights, standard deviations and the knots of any transform, whatever penalty it was fitted
    with. A Markov network has the dimension of its log-linear family.

    Args:
        model: A discrete or linear-Gaussian pgmpy network, or a `MixedNetwork`. Tables that a Markov network ties
            together are counted as if they were not tied.

    Returns:
        A result that prints as a sentence. `free` is the number of free parameters, and `full_joint` that of the full
        joint table, or None if a variable is a measurement.

    Examples:
        >>> from pgmstudy.models import sinus_network
        >>> parameter_count(sinus_network())
        10 free parameters, against 31 for the full joint table.
    """
    network = as_any_network(model)
    return ParameterCount(count_free(network), math.prod(network.cards.tolist()) - 1 if network.cards.all() else None)


def query_cost(
    model: Model, target: Name | Sequence[Name], evidence: Evidence = None, *, memory_budget: float = MEMORY_BUDGET
) -> QueryCost:
    """What `posterior` would cost, found without making any table.

    The plan is the best of three greedy rules, and not always the best there is. Past 10^15 cells planning stops: the
    sizes are then lower bounds, and `order` is empty.

    Args:
        model: A discrete Bayesian or Markov network.
        target: A variable, or a list of them.
        evidence: What is known of some variables, as for `posterior`.
        memory_budget: The most bytes of working tables, against which `fits` is judged.

    Returns:
        A result that prints as a sentence. `order` is an order in which to sum out the unobserved variables that
        needs no table above `largest_table` cells. It holds no target, and no variable with nothing observed or asked
        about below it. `total_cells` counts all of the tables that `posterior` makes, `memory_bytes` is 8 bytes for
        each cell, and `fits` says whether that is within the budget. `enumeration_cells` is the size of the joint
        table of all unobserved variables.

    Examples:
        >>> from pgmstudy.models import sinus_network
        >>> cost = query_cost(sinus_network(), "Flu", {"Nose": "yes"})
        >>> sorted(cost.order), cost.largest_table, cost.enumeration_cells
        (['Allergy', 'Sinus'], 8, 16)
    """
    network = as_network(model)
    targets = target_positions(network, target)
    network, row = conditioned(model, network, evidence)
    contraction = Contraction(network.graph.with_scopes([sorted(targets)]), row, memory_budget=memory_budget)
    return QueryCost(
        tuple(network.names[variable] for variable in summing_order(contraction, targets)),
        int(contraction.plan.largest),
        int(contraction.plan.cells),
        math.prod(network.cards[row < 0].tolist()),
        int(contraction.plan.cells) * BYTES_PER_CELL,
        contraction.fits,
    )


def summing_order(contraction: Contraction, targets: Sequence[int]) -> list[int]:
    """The order in which to sum out all but the targets, for a plan whose last factor is over the targets.

    The engine sums out the targets as well, whenever that is cheapest, and gets their posterior from a pass back. Going
    down the steps that follow the targets' own, and not up them, keeps the targets and needs no larger table.
    """
    cliques = contraction.cliques()
    path = {}
    step = int(contraction.plan.home[-1])
    while step >= 0:
        path[step], step = cliques[step], int(contraction.plan.parent[step])
    nearest_first = dict.fromkeys(variable for clique in path.values() for variable in clique)
    aside = [clique[-1] for step, clique in enumerate(cliques) if step not in path]
    return aside + [variable for variable in reversed(nearest_first) if variable not in targets]


@singledispatch
def count_free(network: Any) -> int:
    """For a Markov network, the dimension of the log-linear family with its scopes, which knows of no tied tables."""
    cards = network.cards.tolist()
    scopes = network.graph.scopes()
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
