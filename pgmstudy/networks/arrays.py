"""pgmpy models to the engine's arrays and back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import networkx as nx
import numpy as np

from pgmstudy.engine.discrete.factor_graph import MISSING, FactorGraph, Scope, factor_graph, log_of
from pgmstudy.errors import ModelError, listing, suggestion
from pgmstudy.limits import MAX_MODEL_CELLS, MAX_STATES, require_within
from pgmstudy.networks.graphs import has_regressions
from pgmstudy.networks.memory import state_counts_of
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.knowledge import require_acyclic
from pgmstudy.tables.states import Name, State, match_states, sort_key

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork, DiscreteMarkovNetwork, LinearGaussianBayesianNetwork

    from pgmstudy.networks.mixed import MixedNetwork

Model: TypeAlias = "DiscreteBayesianNetwork | DiscreteMarkovNetwork | LinearGaussianBayesianNetwork | MixedNetwork"

SUM_TOLERANCE = 2e-3  # lets 0.333, 0.333, 0.333 through, to be rescaled


@dataclass(frozen=True, eq=False)
class Network(Variables):
    """A checked model. In a directed one, factor i is variable i's table, over its parents and then itself."""

    graph: FactorGraph
    directed: bool
    gap: ClassVar[float] = MISSING

    @property
    def has_zeros(self) -> bool:
        return bool(np.isneginf(self.graph.log_values).any())

    def known(self, codes: np.ndarray) -> np.ndarray:
        return codes >= 0

    def arranged(self, like: Variables) -> Network:
        """The same distribution, with its variables and states numbered as in `like`."""
        if (self.names, self.states) == (like.names, like.states):
            return self
        new_position = match_variables(self, like)
        picks = [state_picks(self.names[old], self.states[old], like.states[new]) for old, new in new_position.items()]
        scopes = self.graph.scopes()
        order = sorted(new_position, key=new_position.__getitem__) if self.directed else range(len(scopes))
        graph = factor_graph(
            like.cards,
            [[new_position[variable] for variable in scopes[factor]] for factor in order],
            [self.graph.table(factor)[np.ix_(*(picks[variable] for variable in scopes[factor]))] for factor in order],
            conditional=self.directed,
        )
        return Network(like.names, like.states, graph, self.directed)

    def sorted(self) -> Network:
        """Numbered by name, so that ties between states break alike however the model was written."""
        return self.arranged(by_name(self))


def by_name(variables: Variables) -> Variables:
    order = sorted(range(len(variables.names)), key=lambda position: sort_key(variables.names[position]))
    states = tuple(tuple(sorted(variables.states[position], key=sort_key)) for position in order)
    return Variables(tuple(variables.names[position] for position in order), states)


def as_network(model: Model) -> Network:
    """Check a pgmpy model and copy it into arrays. The model is not changed."""
    from pgmpy.models import DiscreteBayesianNetwork, DiscreteMarkovNetwork

    if has_regressions(model):
        raise ModelError(
            f"This needs a discrete network of tables, not a {type(model).__name__}. "
            'fit_parameters(model, data, local="tables") makes one with the same graph, on bins.'
        )
    if not isinstance(model, DiscreteBayesianNetwork | DiscreteMarkovNetwork):
        raise ModelError(
            f"Expected a pgmpy DiscreteBayesianNetwork or DiscreteMarkovNetwork, not {type(model).__name__}. "
            "load_network reads one from a file, and fit_parameters makes one from a graph."
        )
    if len(model) == 0:
        raise ModelError("The model has no variables.")
    network = _from_bayesian(model) if isinstance(model, DiscreteBayesianNetwork) else _from_markov(model)
    return replace(network, state_counts=state_counts_of(model))


def bayesian_network(
    variables: Variables, families: Sequence[Scope], tables: Sequence[np.ndarray]
) -> DiscreteBayesianNetwork:
    """A pgmpy network from probability tables over acyclic families, each the parents and then the child."""
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    names = variables.names
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(names)
    # pgmpy's own add_edge and add_cpds each take time in proportion to the model, which is quadratic in all.
    nx.DiGraph.add_edges_from(model, [(names[p], names[family[-1]]) for family in families for p in family[:-1]])
    for family, table in zip(families, tables, strict=True):
        *parents, child = family
        cpd = TabularCPD(
            names[child],
            table.shape[-1],
            table.reshape(-1, table.shape[-1]).T,
            [names[parent] for parent in parents] or None,
            list(table.shape[:-1]) or None,
            {names[member]: list(variables.states[member]) for member in (child, *parents)},
        )
        model.cpds.append(cpd)
    return model


def markov_network(
    variables: Variables, scopes: Sequence[Scope], tables: Sequence[np.ndarray]
) -> DiscreteMarkovNetwork:
    """A pgmpy Markov network from tables of non-negative weights."""
    from pgmpy.factors.discrete import DiscreteFactor
    from pgmpy.models import DiscreteMarkovNetwork

    model = DiscreteMarkovNetwork()
    model.add_nodes_from(variables.names)
    for scope, table in zip(scopes, tables, strict=True):
        names = [variables.names[member] for member in scope]
        model.add_edges_from([(a, b) for i, a in enumerate(names) for b in names[:i]])
        states = {variables.names[member]: list(variables.states[member]) for member in scope}
        model.factors.append(DiscreteFactor(names, table.shape, table, states))
    return model


def _from_bayesian(model: DiscreteBayesianNetwork) -> Network:
    names = tuple(model.nodes)
    cpd_of = {cpd.variable: cpd for cpd in model.cpds}
    if lacking := [name for name in names if name not in cpd_of]:
        raise ModelError(f"The model has no probability table for {listing(lacking)}. fit_parameters learns them.")
    require_acyclic(model)
    cpds = [cpd_of[name] for name in names]
    states = {name: tuple(cpd.state_names[name]) for name, cpd in zip(names, cpds, strict=True)}
    _require_sound(states, cpds)
    position = {name: index for index, name in enumerate(names)}
    families, tables = [], []
    for name, cpd in zip(names, cpds, strict=True):
        parents = cpd.variables[1:]
        if set(parents) != set(model.pred[name]):
            raise ModelError(
                f"The table of {str(name)!r} is given {listing(parents) or 'nothing'}, "
                f"but its parents in the graph are {listing(model.pred[name]) or 'none'}."
            )
        families.append([*(position[parent] for parent in parents), position[name]])
        tables.append(_aligned(cpd, states).transpose(*range(1, len(parents) + 1), 0))
    graph = factor_graph([len(states[name]) for name in names], families, tables, conditional=True)
    _require_weights(graph, cpds)
    return Network(names, tuple(states.values()), graph.with_values(log_of(_rescaled(graph, names))), True)


def _rescaled(graph: FactorGraph, names: Sequence[Name]) -> np.ndarray:
    """The graph's values, still probabilities here, with each distribution summing to exactly one."""
    values = graph.log_values
    starts, widths = graph.distributions()
    totals = np.add.reduceat(values, starts)
    worst = np.abs(totals - 1).argmax()
    if abs(totals[worst] - 1) > SUM_TOLERANCE:
        name = names[np.searchsorted(graph.table_start, starts[worst], side="right") - 1]
        raise ModelError(f"A distribution in the table of {str(name)!r} sums to {totals[worst]:.6g}, not 1.")
    return values / np.repeat(totals, widths)


def _from_markov(model: DiscreteMarkovNetwork) -> Network:
    names = tuple(model.nodes)
    factors = model.factors
    found = {name: tuple(factor.state_names[name]) for factor in reversed(factors) for name in factor.variables}
    if lacking := [name for name in names if name not in found]:
        raise ModelError(f"No factor of the model covers {listing(lacking)}. fit_markov_network learns factors.")
    if strays := [name for name in found if name not in model]:
        raise ModelError(f"The model's factors cover {listing(strays)}, which its graph does not have.")
    states = {name: found[name] for name in names}
    _require_sound(states, factors)
    position = {name: index for index, name in enumerate(names)}
    graph = factor_graph(
        [len(states[name]) for name in names],
        [[position[name] for name in factor.variables] for factor in factors],
        [_aligned(factor, states) for factor in factors],
    )
    _require_weights(graph, factors)
    return Network(names, tuple(states.values()), graph.with_values(log_of(graph.log_values)), False)


def _require_sound(states: dict[Name, tuple[State, ...]], factors: Sequence[Any]) -> None:
    require_within("The model", sum(factor.values.size for factor in factors), MAX_MODEL_CELLS, "table entries")
    for name, own in states.items():
        require_within(f"Variable {str(name)!r}", len(own), MAX_STATES, "states")
        if len(set(own)) < len(own):
            raise ModelError(f"Variable {str(name)!r} lists a state twice: {listing(own)}.")


def _require_weights(graph: FactorGraph, factors: Sequence[Any]) -> None:
    sound = np.isfinite(graph.log_values) & (graph.log_values >= 0)
    if not sound.all():
        cell = sound.argmin()
        factor = factors[np.searchsorted(graph.table_start, cell, side="right") - 1]
        raise ModelError(f"The table over {listing(factor.variables)} holds {graph.log_values[cell]}.")


def _aligned(factor: Any, states: dict[Name, tuple[State, ...]]) -> np.ndarray:
    """A factor's values, with each axis in the order of its variable's own states."""
    values = np.asarray(factor.values)
    for axis, name in enumerate(factor.variables):
        listed = tuple(factor.state_names[name])
        if len(listed) != values.shape[axis]:
            raise ModelError(f"The table over {listing(factor.variables)} does not fit the states of {str(name)!r}.")
        if listed != states[name]:
            values = values.take(state_picks(name, listed, states[name]), axis=axis)
    return values


def match_variables(own: Variables, other: Variables) -> dict[int, int]:
    by_text = {str(name): position for position, name in enumerate(other.names)}
    for these, those in ((own.names, other.names), (other.names, own.names)):
        known = set(map(str, those))
        if extra := [name for name in these if str(name) not in known]:
            raise ModelError(
                f"The two models must have the same variables, but only one has {listing(extra)}. "
                + suggestion(extra[0], those)
            )
    return {position: by_text[str(name)] for position, name in enumerate(own.names)}


def state_picks(name: Name, listed: Sequence[State], wanted: Sequence[State]) -> list[int]:
    """Where each wanted state is in `listed`, which must hold the same ones."""
    if bool(listed) != bool(wanted):
        raise ModelError(
            f"{str(name)!r} is a measurement in one model and has states in the other. "
            "The density at a number cannot be compared with the probability of a state or a bin."
        )
    picks = [pick for pick in match_states(wanted, listed) if pick is not None]
    if len(picks) != len(wanted) or len(set(picks)) != len(listed):
        raise ModelError(
            f"The states of {str(name)!r} do not match: {listing(wanted)} in one table, {listing(listed)} in another."
        )
    return picks
