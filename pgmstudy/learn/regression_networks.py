"""Networks on numbers: a sparse one to read, dense and boosted ones for density, and one for a target."""

from typing import Any

import networkx as nx

from pgmstudy.learn.learner import Task
from pgmstudy.learn.regressions import fit_network, parents_in
from pgmstudy.learn.search import Search
from pgmstudy.local.choice import MOST_REGRESSED_STATES, MOST_WEIGHTS
from pgmstudy.networks.memory import provenance_of, with_provenance
from pgmstudy.networks.mixed import to_pgmpy_if_linear
from pgmstudy.tables.knowledge import Edge, Knowledge
from pgmstudy.tables.sharing import once_for_a_table
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table

_MOST_CELLS = 8_000_000  # a longer table is sampled, since floats take several times the memory of bins
_MOST_ROUGH_ROWS = 20_000


def sparse_network(table: Table, task: Task) -> Any:
    """The graph that order search finds."""
    table = _usable(table)
    dag = Search(local="regressions").pose(table, task.knowledge).graph(task.seed)
    model = fit_network(table, parents_in(dag, table.names), task.seed, shrunk=True, curves=True)
    return with_provenance(to_pgmpy_if_linear(model), provenance_of(dag))


def dense_network(table: Table, task: Task) -> Any:
    """Each variable given all before it. Those with most states come first, where they need fewest weights."""
    table = _usable(table)
    return to_pgmpy_if_linear(fit_network(table, _all_earlier(table, task), task.seed, shrunk=True))


def boosted_network(table: Table, task: Task) -> Any:
    """Each variable given all before it, by a regression that boosted trees correct.

    The order is that of a search's graph. Columns of many states come first, and a single target comes last.
    """
    table = _usable(table)
    target = task.target if len(task.targets) == 1 else None
    last = [] if target is None else [target]
    given = [name for name in table.given if name not in task.targets]
    features = [name for name in table.names if name not in (*given, *last)]
    first = [name for name in features if len(table.columns[name].states) > MOST_REGRESSED_STATES]
    searched = table.select(name for name in features if name not in first).at_most(_MOST_ROUGH_ROWS)
    dag = Search().pose(searched, Knowledge()).graph(task.seed) if searched.names else nx.DiGraph()
    order = [*given, *first, *nx.topological_sort(dag), *last]
    earlier = {name: [] if name in given else order[: order.index(name)] for name in table.names}
    found = {} if given else parents_in(dag, searched.names)
    model = fit_network(table, earlier, task.seed, shrunk=True, target=target, kind="boosted", found_parents=found)
    return to_pgmpy_if_linear(model)


def spline_network(table: Table, task: Task) -> Any:
    """The target given all other variables, through splines. Their own sparse network stands in for any gaps."""
    table = _usable(table)
    features = [name for name in table.names if name != task.target]
    dag = _rough_graph(table, task.seed, forbidden=tuple((task.target, name) for name in features))
    parents = parents_in(dag, table.names) | {task.target: features}
    return to_pgmpy_if_linear(fit_network(table, parents, task.seed, shrunk=True, target=task.target))


def _all_earlier(table: Table, task: Task) -> dict[Name, list[Name]]:
    given = set(table.given) - set(task.targets)
    n_states = {name: len(column.states) for name, column in table.columns.items()}
    dag = _rough_graph(table, task.seed)
    order = sorted(nx.topological_sort(dag), key=lambda name: (name not in given, -n_states[name]))
    parents = {}
    for place, name in enumerate(order):
        earlier = [] if name in given else order[:place]
        while (1 + sum(n_states[parent] or 1 for parent in earlier)) * (n_states[name] or 1) > MOST_WEIGHTS:
            earlier = earlier[1:]
        parents[name] = earlier
    return {name: parents[name] for name in table.names}


@once_for_a_table
def _usable(table: Table) -> Table:
    """Without bins to take them, infinities are gaps."""
    return table.at_most(_MOST_CELLS // len(table.columns)).without_infinities()


@once_for_a_table
def _rough_rows(table: Table) -> Table:
    return table.at_most(_MOST_ROUGH_ROWS)


def _rough_graph(table: Table, seed: int, forbidden: tuple[Edge, ...] = ()) -> nx.DiGraph:
    knowledge = Knowledge(forbidden=forbidden, max_parents=3)
    return Search("hill_climb", local="regressions").pose(_rough_rows(table), knowledge).graph(seed)
