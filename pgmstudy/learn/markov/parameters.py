"""The tables of a Markov network from data, by maximum likelihood or pseudo-likelihood."""

from __future__ import annotations

import math
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.engine.cases import cases_per_piece
from pgmstudy.engine.discrete.contraction import Contraction
from pgmstudy.engine.discrete.counts import count, distinct_rows
from pgmstudy.engine.discrete.gibbs import redraw
from pgmstudy.engine.discrete.pseudo_likelihood import PseudoLikelihood
from pgmstudy.engine.discrete.rows import expected_counts
from pgmstudy.errors import PgmStudyError, PgmStudyWarning, TooLargeError, require_choice
from pgmstudy.learn.families import schema_for
from pgmstudy.learn.markov.factors import Ties, factor_names, shared_tables, tied_names, with_tied_states
from pgmstudy.learn.markov.optimiser import Objective, maximise
from pgmstudy.learn.markov.weights import FactorWeights
from pgmstudy.limits import MAX_MODEL_CELLS, MEMORY_BUDGET, require_within
from pgmstudy.networks.arrays import markov_network
from pgmstudy.networks.graphs import Structure
from pgmstudy.networks.memory import provenance_of, trained_on, with_provenance
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.cells import require_columns, require_table
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.states import Name, States
from pgmstudy.tables.table import Table, training_table, with_bins

if TYPE_CHECKING:
    from pgmpy.models import DiscreteMarkovNetwork

METHODS = ("auto", "likelihood", "pseudo_likelihood")

_TRACTABLE_CELLS = 2**20  # a fit contracts the model some hundred times, so this is well under the memory budget
_ENOUGH_PER_CASE = 1e-6  # nats
_MOST_ROUNDS, _ROUNDS_AVERAGED, _SWEEPS = 100, 10, 3
_FILLED_ROWS, _MOST_COPIES = 5_000, 20


def fit_markov_network(
    structure: Structure,
    data: pd.DataFrame,
    *,
    penalty: float = 0.1,
    method: str = "auto",
    tied: Ties = False,
    states: States | None = None,
    bins: Bins | None = None,
    seed: int = 0,
    memory_budget: float = MEMORY_BUDGET,
    counts: Name | None = None,
) -> DiscreteMarkovNetwork:
    """Learn the tables of a Markov network, in which a row's probability is in proportion to a product of weights.

    Args:
        structure: Which tables there are, besides one for each variable. An undirected graph has one for each edge, a
            Markov network also for each factor, and a DAG for each variable with its parents. With a list of edges
            every column is a variable, and a longer tuple such as `("a", "b", "c")` gets one table.
        data: The training rows. Cells are taken to be missing at random: the likelihood sums them out, and the
            pseudo-likelihood draws them from the model.
        penalty: The precision of a normal prior on the log weights, or 0 for none. It does not grow with the rows, so
            it matters only where they are few.
        method: What is maximised. `"likelihood"` needs exact inference, whose cost is exponential in the graph's
            treewidth. `"pseudo_likelihood"`, of each cell given the rest of its row, is cheap on any graph but needs
            more rows for the same accuracy. `"auto"` takes the first where it is cheap, and otherwise the second with a
            warning.
        tied: Which tables are shared. True gives all edges one symmetric table. A list of groups of edges, such as
            `[[("a", "b"), ("b", "c")]]`, gives each group one, read in the order written; `("a",)` stands for a
            variable's own table. Variables that share an axis of a table must have the same states.
        states: The states of each named variable, which may include some that the rows lack.
        bins: How measurements are cut: a number of bins for all, or by column a number or the cut points, as in
            `{"age": [18, 65], "weight": 3}`. None gives four bins of about equal counts.
        seed: Fixes the draws of missing cells for the pseudo-likelihood.
        memory_budget: The bytes that exact inference may use.
        counts: The column that says how many cases each row stands for. With None, each row is one case.

    Returns:
        A pgmpy `DiscreteMarkovNetwork`, whose `graph["method"]` says which method was used. It holds a copy of a tied
        table for each edge, so `parameter_count`, `aic` and `bic` count it as untied.

    Raises:
        TooLargeError: `"likelihood"` was asked for, and does not fit in `memory_budget`.

    Examples:
        Two columns agree in 80 rows of 100, so agreeing weighs four times as much as differing.

        >>> import pandas as pd
        >>> data = pd.DataFrame({"A": [0, 0, 1, 1], "B": [0, 1, 0, 1], "n": [40, 10, 10, 40]})
        >>> model = fit_markov_network([("A", "B")], data, penalty=0, counts="n")
        >>> model.factors[-1].values.round(2).tolist()
        [[2.0, 0.5], [0.5, 2.0]]
    """
    require_table(data)
    is_graph = isinstance(structure, nx.Graph)
    require_columns(data, list(structure) if is_graph else [])
    schema = schema_for(structure, data, Schema.of(states=states, bins=bins, counts=counts))
    if tied and bins is None:  # a shared table pools its columns' rows, and needs the same states in each
        whole_numbers = [name for name in data.select_dtypes("integer") if name not in schema.declared]
        schema = replace(schema, categorical=(*schema.categorical, *whole_numbers))
    table = training_table(data, schema, [name for name in data.columns if name in structure] if is_graph else None)
    return trained_on(markov_tables(structure, with_bins(table), seed, penalty, method, tied, memory_budget), table)


def markov_tables(
    structure: Structure,
    table: Table,
    seed: int,
    penalty: float = 0.1,
    method: str = "auto",
    tied: Ties = False,
    memory_budget: float = MEMORY_BUDGET,
) -> DiscreteMarkovNetwork:
    """`fit_markov_network` on a table of the graph's variables that has no measurements."""
    require_choice("method", method, METHODS)
    if not 0 <= penalty < math.inf:
        raise PgmStudyError(f"penalty must be a finite number, 0 or more, not {penalty}.")
    tables = shared_tables(table.variables, factor_names(structure), tied_names(tied), tied is True)
    variables = with_tied_states(table.variables, tables)
    cards = variables.cards.tolist()
    n_cells = sum(math.prod(cards[variable] for variable in scope) for shared in tables for scope in shared.scopes)
    require_within("The model", n_cells, MAX_MODEL_CELLS, "table entries", "Use fewer edges or fewer states.")
    codes = table.codes if variables.states == table.variables.states else variables.encode(table.frame)
    codes, repeats = distinct_rows(codes, table.fit_weights)
    n_cases = repeats.sum()
    state_counts = [count(codes, variables.cards, [variable], repeats) for variable in range(len(cards))]
    parameters = FactorWeights(tables, state_counts, n_cases, penalty)

    whole = Contraction(parameters.graph, memory_budget=memory_budget)
    if method == "auto":
        method = "likelihood" if _is_tractable(whole, codes, n_cells) else "pseudo_likelihood"
        if method != "likelihood":
            message = (
                "This Markov network is too dense for maximum likelihood, and was fitted by pseudo-likelihood. "
                "Set method= to choose, or to silence this."
            )
            warnings.warn(message, PgmStudyWarning, stacklevel=2)
    if method == "likelihood":
        if not whole.fits:
            raise TooLargeError(
                "This Markov network is too dense for maximum likelihood within memory_budget. "
                'Use method="pseudo_likelihood", or fewer edges.'
            )
        point = _climb(parameters, _likelihood(whole, codes, repeats), parameters.start, n_cases)
    elif (codes >= 0).all():
        point = _climb(parameters, PseudoLikelihood(parameters.graph, codes, repeats), parameters.start, n_cases)
    else:
        point = _climb_with_gaps_filled(parameters, codes, repeats, len(table), np.random.default_rng(seed))

    graph = parameters.graph.with_values(parameters.log_values(point))
    log_tables = [graph.table(factor) for factor in range(graph.n_factors)]
    model = markov_network(variables, graph.scopes(), [np.exp(table - table.mean()) for table in log_tables])
    model.graph["method"] = method
    return with_provenance(model, provenance_of(structure))


def _is_tractable(whole: Contraction, codes: np.ndarray, n_cells: int) -> bool:
    """Whether contracting the model, and each incomplete row, is cheap or costs little more than reading its tables."""
    if not whole.fits or whole.plan.cells > max(_TRACTABLE_CELLS, 4 * n_cells):
        return False
    incomplete = codes[(codes < 0).any(axis=1)]
    costs = [Contraction(whole.graph, row).plan.cells for row in incomplete[:: len(incomplete) // 20 + 1]]
    return not costs or bool(np.mean(costs) <= max(8 * _TRACTABLE_CELLS / len(incomplete), 4 * n_cells))


def _climb(
    parameters: FactorWeights, fit: Objective, start: np.ndarray, n_cases: float, slack: float = 1.0
) -> np.ndarray:
    def penalised(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = fit(parameters.log_values(point))
        return value - parameters.ridge @ point**2 / 2, parameters.slope(gradient) - parameters.ridge * point

    return maximise(penalised, start, slack * _ENOUGH_PER_CASE * n_cases)


def _likelihood(whole: Contraction, codes: np.ndarray, repeats: np.ndarray) -> Objective:
    graph, complete, n_cases = whole.graph, (codes >= 0).all(axis=1), repeats.sum()
    _, seen = expected_counts(graph, codes[complete], repeats[complete])
    codes, repeats = codes[~complete], repeats[~complete]

    def fit(log_values: np.ndarray) -> tuple[float, np.ndarray]:
        log_shares, expected = whole.expected_counts(log_values)
        log_totals, filled = expected_counts(graph.with_values(log_values), codes, repeats, whole.memory_budget)
        return seen @ log_values + repeats @ log_totals - n_cases * log_shares.sum(), seen + filled - n_cases * expected

    return fit


def _climb_with_gaps_filled(
    parameters: FactorWeights, codes: np.ndarray, repeats: np.ndarray, n_rows: int, rng: np.random.Generator
) -> np.ndarray:
    """Stochastic EM: draw the missing cells from the model, refit until drift is down to noise, and average.

    `n_rows`, the length of the table before equal rows were joined, bounds the number of draws.
    """
    complete = (codes >= 0).all(axis=1)
    incomplete = repeats[~complete]
    # Several fillings of each row of a small table keep the noise of the draws well below that of the data.
    copies = int(np.clip(_FILLED_ROWS // incomplete.sum(), 1, _MOST_COPIES))
    n_pieces = copies * np.ceil(incomplete / cases_per_piece(incomplete.sum(), n_rows)).astype(np.int64)
    gappy = np.repeat(codes[~complete], n_pieces, axis=0)
    states, hidden = np.ascontiguousarray(np.maximum(gappy, 0).T), np.ascontiguousarray(gappy.T < 0)
    row_weights = np.concatenate([repeats[complete], np.repeat(incomplete / n_pieces, n_pieces)])
    points = [parameters.start]
    for done in range(1, _MOST_ROUNDS + 1):
        graph = parameters.graph.with_values(parameters.log_values(points[-1]))
        redraw(graph, states, hidden, _SWEEPS, rng)
        fit = PseudoLikelihood(graph, np.concatenate([codes[complete], states.T]), row_weights)
        points.append(_climb(parameters, fit, points[-1], repeats.sum(), slack=1_000))
        if done > _ROUNDS_AVERAGED and done % _ROUNDS_AVERAGED == 0:
            earlier, latest = np.split(np.array(points[-2 * _ROUNDS_AVERAGED :]), 2)
            if np.square(latest.mean(axis=0) - earlier.mean(axis=0)).sum() <= 2 * latest.var(axis=0).sum():
                break
    return np.asarray(np.mean(points[-_ROUNDS_AVERAGED:], axis=0))
