"""The graph of a Markov network by L1 neighbourhood selection (Ravikumar, Wainwright and Lafferty 2010)."""

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.counts import distinct_rows
from pgmstudy.engine.discrete.gibbs import redraw
from pgmstudy.errors import PgmStudyError, require_at_least, require_choice
from pgmstudy.learn.markov.neighbours import Columns, neighbourhoods
from pgmstudy.learn.markov.parameters import fit_markov_network
from pgmstudy.networks.arrays import as_network
from pgmstudy.runtime.parallel import Progress, run_tasks
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.repeats import some_cases
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table, training_table, with_bins

Pair = tuple[int, int]

_BATCH = 32  # columns whose gradients come from one matrix product
_SWEEPS = 20


def learn_markov_structure(
    data: pd.DataFrame,
    *,
    penalty: float | None = None,
    rule: str = "or",
    max_rows: int = 50_000,
    bins: Bins | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    counts: Name | None = None,
) -> nx.Graph:
    """Learn the undirected graph of a Markov network. `fit_markov_network` then makes it a model.

    Each column gets a logistic regression on all the others, with an L1 penalty that drops whole columns. Those that
    stay are its neighbours. Dependence that shows only in three variables together, such as parity, is missed. On rows
    from a Bayesian network the aim is its moral graph, in which the parents of a child are linked.

    Args:
        data: The table. Missing cells are filled from a first graph, and the graph is then learned again.
        penalty: The correlation with a column's residuals that another needs to become its neighbour, above 0 and at
            most 1: 1 gives no edges, and 0.01 many. None gives each column the neighbours with the best extended BIC.
        rule: `"or"` joins two columns if either chooses the other. `"and"` needs both, which gives fewer false edges
            and misses more true ones.
        max_rows: A longer table is cut to a random sample of this many cases. So is a table of more cases than
            this, if its gaps have to be filled.
        bins: How measurements are cut: a number of bins for all, or by column a number or the cut points, as in
            `{"age": [18, 65], "weight": 3}`. None gives four bins of about equal counts.
        seed: Fixes that sample and the filling of missing cells.
        n_jobs: The number of worker processes, as for `compare`.
        progress: Called with the numbers of finished tasks and of all tasks.
        counts: The column that says how many cases each row stands for. With None, each row is one case.

    Returns:
        A networkx `Graph` with a node for every column.

    Examples:
        A and B are always equal, and C has nothing to do with them.

        >>> import pandas as pd
        >>> data = pd.DataFrame({"A": [0, 0, 1, 1], "B": [0, 0, 1, 1], "C": [0, 1, 0, 1], "n": 25})
        >>> list(learn_markov_structure(data, counts="n").edges)
        [('A', 'B')]
    """
    table = with_bins(training_table(data, Schema.of(bins=bins, counts=counts)))
    return markov_graph(table, seed, penalty, rule, max_rows, n_jobs, progress)


def markov_graph(
    table: Table,
    seed: int,
    penalty: float | None = None,
    rule: str = "or",
    max_rows: int = 50_000,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> nx.Graph:
    """`learn_markov_structure` on a table without measurements."""
    require_choice("rule", rule, ("or", "and"))
    require_at_least("max_rows", max_rows, 1)
    if penalty is not None and not 0 < penalty <= 1:
        raise PgmStudyError(f"penalty is a correlation, above 0 and at most 1, not {penalty}. None chooses it.")
    cards = table.variables.cards
    sample = table.at_most(int(max_rows), seed)
    codes, repeats = distinct_rows(sample.codes, sample.counts)
    edges = _edges(Columns(codes, repeats, cards), penalty, rule, n_jobs, progress)
    if (codes[:, sorted({v for edge in edges for v in edge})] < 0).any():
        # Where a column is missing, its neighbours stand in for it and look linked. Filling the gaps undoes that.
        codes = codes[some_cases(len(codes), repeats, int(max_rows), seed)]
        filled = _filled(table.variables, codes, edges, seed)
        edges = _edges(Columns(*distinct_rows(filled), cards, codes >= 0), penalty, rule, n_jobs, progress)
    graph = nx.Graph()
    graph.add_nodes_from(table.names)
    graph.add_edges_from((table.names[a], table.names[b]) for a, b in edges)
    return graph


def _edges(
    table: Columns, penalty: float | None, rule: str, n_jobs: int | None, progress: Progress | None
) -> list[Pair]:
    batches = [table.varying[at : at + _BATCH] for at in range(0, len(table.varying), _BATCH)]
    found = run_tasks(neighbourhoods, (table, penalty), batches, n_jobs, progress)
    chosen = {(v, other) for batch in found for v, others in batch.items() for other in others}
    return sorted({(min(pair), max(pair)) for pair in chosen if rule == "or" or pair[::-1] in chosen})


def _filled(variables: Variables, codes: np.ndarray, edges: list[Pair], seed: int) -> np.ndarray:
    """The rows with their gaps drawn from a network with these edges."""
    named = [(variables.names[a], variables.names[b]) for a, b in edges]
    model = fit_markov_network(named, variables.decode(codes), method="pseudo_likelihood", seed=seed)
    states = np.ascontiguousarray(np.maximum(codes, 0).T)
    redraw(as_network(model).graph, states, codes.T < 0, _SWEEPS, np.random.default_rng(seed))
    return states.T
