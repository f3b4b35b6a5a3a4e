"""What a graph or model remembers of its training. It is kept in every copy, and in model files."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from pgmstudy.networks.graphs import states_of
from pgmstudy.networks.provenance import Provenance
from pgmstudy.tables.bins import upper_edges
from pgmstudy.tables.past import Past
from pgmstudy.tables.ranges import TrainingRange, learn_range
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table
from pgmstudy.tables.unseen import StateCounts

LEARNED_BY = "learned_by"
"""The learner's name, in `.graph` and in lists of edges: text, so that networkx can pass it on and write it."""

_ATTRIBUTE = "_pgmstudy_memory"
_COPYING_METHODS = ("copy", "to_pdag", "to_dag")  # pgmpy's keep no attribute. Its `do` calls `copy`.

Graph = TypeVar("Graph")


@dataclass(frozen=True, eq=False)
class Memory:
    ranges: Mapping[Name, TrainingRange] = field(default_factory=dict)
    state_counts: Mapping[Name, StateCounts] = field(default_factory=dict)
    provenance: Provenance | None = None


def memory_of(anything: object) -> Memory:
    if (memory := getattr(anything, _ATTRIBUTE, None)) is not None:
        return memory
    attributes = getattr(anything, "graph", None)
    if isinstance(attributes, dict) and LEARNED_BY in attributes:
        return Memory(provenance=Provenance(str(attributes[LEARNED_BY])))
    return Memory()


def with_memory(graph: Graph, memory: Memory) -> Graph:
    """A graph or model that shares its edges and tables with this one, which is not changed."""
    if not (memory.ranges or memory.state_counts or memory.provenance):
        return graph
    return _remember(copy.copy(graph), memory)


def provenance_of(anything: object) -> Provenance | None:
    return memory_of(anything).provenance


def learned_as_regressions(anything: object) -> bool:
    """Whether a search for regressions found its graph, which may then have too many parents for tables."""
    return (provenance := provenance_of(anything)) is not None and provenance.settings.get("local") == "regressions"


def past_of(anything: object) -> Past | None:
    """What a dynamic network is given at each step."""
    return None if (provenance := provenance_of(anything)) is None else provenance.past


def with_provenance(graph: Graph, provenance: Provenance | None) -> Graph:
    return graph if provenance is None else with_memory(graph, replace(memory_of(graph), provenance=provenance))


def ranges_of(model: object) -> dict[Name, TrainingRange]:
    """For each measurement and binned variable, unless the model was since edited to make it something else."""
    ranges = memory_of(model).ranges
    is_binned = _numeric_variables(model) if ranges else {}
    return {name: own for name, own in ranges.items() if is_binned.get(name) == (own.scale is not None)}


def state_counts_of(model: object) -> dict[Name, StateCounts]:
    """For each variable whose states are just the numbers that training saw."""
    counts = memory_of(model).state_counts
    states = states_of(model) if counts else {}
    return {name: own for name, own in counts.items() if own.keys() == set(states.get(name, ()))}


def trained_on(model: Graph, table: Table, earlier: object = None) -> Graph:
    """The model, knowing these rows. They widen its own ranges, or widen and add to what the `earlier` model knew."""
    known = model if earlier is None else earlier
    ranges = ranges_of(known)
    for name, is_binned in _numeric_variables(model).items():
        column = table.columns.get(name)
        if column is None or column.numbers is None:
            continue
        own = table.once_each(name)
        numbers = np.asarray(own.columns[name].numbers)
        if new := learn_range(numbers, is_binned and name not in ranges, own.counts, column.dates):
            ranges[name] = ranges[name].widened(new) if name in ranges else new

    state_counts = state_counts_of(known)
    for name, column in table.columns.items():
        before = {} if earlier is None else state_counts.get(name, {})
        if column.codes is not None and (column.is_count or before):
            added = column.tally(table.counts)
            state_counts[name] = {state: before.get(state, 0) + added.get(state, 0) for state in before or added}
    return with_memory(model, Memory(ranges, state_counts, provenance_of(model)))


def _numeric_variables(model: object) -> dict[Name, bool]:
    """True for a binned one, and False for a measurement."""
    return {name: bool(own) for name, own in states_of(model).items() if not own or upper_edges(own) is not None}


def _remember(graph: Any, memory: Memory) -> Any:
    setattr(graph, _ATTRIBUTE, memory)
    if memory.provenance is not None:
        graph.graph = {**graph.graph, LEARNED_BY: memory.provenance.learner}
    return _with_wrapped_methods(graph)


def _with_wrapped_methods(graph: Any) -> Any:
    """On the instance, so that its type stays pgmpy's own."""
    for method in _COPYING_METHODS:
        if hasattr(graph, method):
            setattr(graph, method, partial(_copy_with_memory, graph, method))
    graph.__reduce_ex__ = partial(_reduce, graph)
    return graph


def _copy_with_memory(graph: Any, method: str, *arguments: Any, **keywords: Any) -> Any:
    return _remember(getattr(type(graph), method)(graph, *arguments, **keywords), memory_of(graph))


def _reduce(graph: Any, _protocol: int) -> tuple[Any, ...]:
    """For `pickle` and `copy`. Otherwise a shallow copy's methods would go on copying the original."""
    state = {key: value for key, value in vars(graph).items() if key not in (*_COPYING_METHODS, "__reduce_ex__")}
    return _blank, (type(graph),), state


def _blank(kind: type) -> Any:
    return _with_wrapped_methods(object.__new__(kind))
