"""An intervention on a learned model must not follow an arrow that an equally good graph reverses."""

from collections.abc import Collection

import networkx as nx
import numpy as np

from pgmstudy.engine.cpdag import cpdag
from pgmstudy.engine.search.orient import with_knowledge
from pgmstudy.errors import ModelError
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.memory import provenance_of
from pgmstudy.tables.coding import Variables


def require_directed(model: Model, variables: Variables, forced: Collection[int], asked: Collection[int]) -> None:
    """Refuse if a reversible edge at a `forced` variable may lead on to one that is `asked` for or observed."""
    if not forced or (provenance := provenance_of(model)) is None:
        return
    names = variables.names
    dag = nx.to_numpy_array(nx.DiGraph(model), names, weight=None) > 0
    knowledge = provenance.knowledge.among(names)
    constraints = knowledge.constraints(variables)
    pattern = cpdag(dag, [variables.positions(targets) for targets in knowledge.experiments])
    if not (dag & ~constraints.allowed).any():
        pattern = with_knowledge(pattern, constraints.allowed, constraints.required & dag)
    onward = nx.from_numpy_array(pattern, create_using=nx.DiGraph)
    onward.remove_nodes_from(forced)
    for cause in forced:
        for other in np.flatnonzero(pattern[cause] & pattern[:, cause]).tolist():
            if other in onward and not {other, *nx.descendants(onward, other)}.isdisjoint(asked):
                a, b = str(names[cause]), str(names[other])
                raise ModelError(
                    f"What setting {a!r} does depends on the direction of the edge {a} — {b}, which the rows that "
                    f"this model was learned from cannot tell. Learn it again with --require '{a}->{b}' or the "
                    "reverse (required= or tiers= in Python)."
                )
