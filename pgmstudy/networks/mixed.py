"""Bayesian networks whose variables may be measurements."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np
from pgmpy.base import DAG

from pgmstudy.errors import ModelError, listing
from pgmstudy.local.gaussian import Gaussian
from pgmstudy.local.protocol import LocalModel, is_linear_normal
from pgmstudy.local.terms import Term
from pgmstudy.tables.knowledge import require_acyclic
from pgmstudy.tables.states import Name


class MixedNetwork(DAG):
    """A Bayesian network of states and measurements: a pgmpy `DAG` with a local model at each node.

    `fit_parameters(structure, data, local="regressions")` makes one, unless pgmpy's `LinearGaussianBayesianNetwork` can
    hold the model. Ask it with `pgmstudy.infer`, score it with `pgmstudy.evaluate`, and save it as `.json`.

    Args:
        local_models: By variable, its distribution given its parents, as in another `MixedNetwork`. The edges follow
            from their parents. None makes an empty network.

    Attributes:
        local_models: By variable, a Gaussian regression for a measurement, or a table or a logistic regression for
            states. Each has its `kind`, its `parents`, its `states` (none for a measurement) and its `n_parameters`.

    Examples:
        >>> from pgmstudy.datasets import load_election
        >>> from pgmstudy.learn import fit_parameters
        >>> model = fit_parameters([("age", "vote")], load_election()[["age", "vote"]], local="regressions")
        >>> model.local_models["vote"].parents
        ('age',)
    """

    def __init__(self, local_models: Mapping[Name, LocalModel] | None = None) -> None:
        super().__init__()
        self.local_models = dict(local_models or {})
        self.add_nodes_from(self.local_models)
        edges = [(parent, name) for name, local in self.local_models.items() for parent in local.parents]
        if unknown := [parent for parent, _ in edges if parent not in self.local_models]:
            raise ModelError(f"The model has no local model for the parent {listing(unknown)}.")
        nx.DiGraph.add_edges_from(self, edges)  # pgmpy's own takes time in proportion to the model for each edge
        require_acyclic(self)

    def __repr__(self) -> str:
        return f"MixedNetwork of {listing(self)}; edges: {self.number_of_edges():,}"

    def copy(self) -> MixedNetwork:
        """A new network with the same graph and local models."""
        twin = nx.DiGraph.copy(self)
        twin.local_models = dict(self.local_models)
        return twin


def as_mixed_network(model: Any) -> MixedNetwork:
    """A MixedNetwork as it is, or the same distribution as pgmpy's LinearGaussianBayesianNetwork."""
    if isinstance(model, MixedNetwork):
        return model
    cpds = {cpd.variable: cpd for cpd in model.cpds}
    if lacking := [name for name in model if name not in cpds]:
        raise ModelError(f"The model has no regression for {listing(lacking)}. fit_parameters learns them.")
    try:
        return MixedNetwork({name: _regression(cpds[name]) for name in model})
    except (TypeError, AttributeError) as error:
        raise ModelError(f"The model holds something that is not a LinearGaussianCPD of numbers: {error}.") from error


def _regression(cpd: Any) -> Gaussian:
    return Gaussian(
        tuple(map(Term, cpd.evidence)), np.array(cpd.beta, float).ravel(), np.array(cpd.std, float).squeeze()
    )


def to_pgmpy_if_linear(model: MixedNetwork) -> Any:
    """pgmpy's LinearGaussianBayesianNetwork if that can hold the model, and otherwise the model."""
    from pgmpy.factors.continuous import LinearGaussianCPD
    from pgmpy.models import LinearGaussianBayesianNetwork

    linear = LinearGaussianBayesianNetwork()
    for name, local in model.local_models.items():
        if not is_linear_normal(local) or local.grid or local.strata:
            return model
        if len(local.terms) != len(local.parents) or not all(term.is_linear for term in local.terms):
            return model
        linear.cpds.append(
            LinearGaussianCPD(name, local.coefficients[:, 0], float(local.deviations), list(local.parents))
        )
    linear.add_nodes_from(model.nodes)
    nx.DiGraph.add_edges_from(linear, model.edges())
    return linear
