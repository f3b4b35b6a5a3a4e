"""The Markov random field of one image."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.loopy import Beliefs, loopy_beliefs
from pgmstudy.errors import ModelError, PgmStudyError, PgmStudyWarning
from pgmstudy.limits import MAX_MODEL_CELLS, require_within
from pgmstudy.models.segmentation.decoding import Energy, decode, decoding_method
from pgmstudy.models.segmentation.superpixels import Superpixels
from pgmstudy.networks.arrays import markov_network
from pgmstudy.tables.coding import Variables

if TYPE_CHECKING:
    from pgmpy.models import DiscreteMarkovNetwork

_NODE_SMOOTHING = 1e-4  # the share of a uniform distribution in each node potential, so that neighbours can overrule 0


@dataclass(frozen=True, eq=False)
class EdgeModel:
    """Neighbours of classes a and b cost `penalty * weight * pair_costs[a, b]`. `temperature` divides all costs."""

    pair_costs: np.ndarray
    penalty: float
    contrast: float
    temperature: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.penalty < math.inf:
            raise PgmStudyError(f"penalty must be a number from 0 upwards, not {self.penalty}.")

    def energy(self, superpixels: Superpixels, probabilities: np.ndarray) -> Energy:
        weights = self.penalty * superpixels.edge_weights(self.contrast)
        return Energy(node_costs(probabilities), superpixels.edges, weights, self.pair_costs)

    def beliefs(self, superpixels: Superpixels, probabilities: np.ndarray) -> Beliefs:
        graph = self.energy(superpixels, probabilities).graph(self.temperature)
        return loopy_beliefs(graph, damping=0.2, max_sweeps=300, tolerance=0.01)


def node_costs(probabilities: np.ndarray) -> np.ndarray:
    return -np.log((1 - _NODE_SMOOTHING) * probabilities + _NODE_SMOOTHING / probabilities.shape[1])


class ImageField:
    """One variable for each superpixel, whose state is its class. `Segmenter.fields` makes these."""

    def __init__(
        self, superpixels: Superpixels, probabilities: np.ndarray, edges: EdgeModel, classes: pd.Series
    ) -> None:
        self._superpixels, self._probabilities, self._edges, self._classes = superpixels, probabilities, edges, classes

    def __repr__(self) -> str:
        return (
            f"ImageField({len(self._superpixels)} superpixels, {len(self._superpixels.edges)} edges, "
            f"{len(self._classes)} classes, penalty {self._edges.penalty:g}, decoding: {self.method})"
        )

    @property
    def superpixels(self) -> np.ndarray:
        """Height x width: the number of each pixel's superpixel."""
        return self._superpixels.paint(np.arange(len(self._superpixels), dtype=np.int32))

    @property
    def method(self) -> str:
        """How `segmentation` decodes: graph cut, independent (both exact), alpha-expansion or message passing."""
        return decoding_method(self._energy())

    def with_edges(self, *, penalty: float | None = None, pair_table: pd.DataFrame | None = None) -> ImageField:
        """The same field with another penalty (0 leaves node potentials alone), or a table like `pair_table_`."""
        edges = self._edges if penalty is None else replace(self._edges, penalty=penalty)
        if pair_table is not None:
            edges = replace(edges, pair_costs=self._costs_in(pair_table))
        return ImageField(self._superpixels, self._probabilities, edges, self._classes)

    def segmentation(self) -> np.ndarray:
        """Height x width: each pixel's class in the best labelling that `method` finds."""
        numbers = self._classes.index.to_numpy()
        small = np.int16 if numbers.max() <= np.iinfo(np.int16).max else np.int32
        return self._superpixels.paint(numbers.astype(small)[decode(self._energy())])

    def marginals(self) -> pd.DataFrame:
        """Superpixels x classes: approximate probabilities, by loopy belief propagation."""
        beliefs = self._edges.beliefs(self._superpixels, self._probabilities)
        if not beliefs.converged:
            warnings.warn("Message passing did not settle, so the marginals are rough.", PgmStudyWarning, stacklevel=2)
        return pd.DataFrame(beliefs.variables, columns=self._classes.tolist()).rename_axis("superpixel")

    def uncertainty(self) -> np.ndarray:
        """Height x width: the approximate probability that a pixel is not of its likeliest class."""
        return self._superpixels.paint(1 - self.marginals().to_numpy(np.float32).max(axis=1))

    def to_pgmpy(self) -> DiscreteMarkovNetwork:
        """The field with variables s0, s1, ... for the superpixels, and the class names as states."""
        energy, n_nodes = self._energy(), len(self._superpixels)
        cells = energy.node_costs.size + len(energy.edges) * energy.pair_costs.size
        require_within("The image's field", cells, MAX_MODEL_CELLS, "table entries", "Use fewer superpixels.")
        graph = energy.graph(self._edges.temperature)
        variables = Variables(tuple(f"s{node}" for node in range(n_nodes)), (tuple(self._classes),) * n_nodes)
        tables = [np.exp(graph.table(factor)) for factor in range(graph.n_factors)]
        return markov_network(variables, graph.scopes(), tables)

    def _energy(self) -> Energy:
        return self._edges.energy(self._superpixels, self._probabilities)

    def _costs_in(self, table: pd.DataFrame) -> np.ndarray:
        names = self._classes.tolist()
        if not isinstance(table, pd.DataFrame) or any(sorted(map(str, axis)) != sorted(names) for axis in table.axes):
            raise ModelError("pair_table must be a DataFrame with a row and a column for each class, like pair_table_.")
        costs = table.rename(index=str, columns=str).loc[names, names].to_numpy(float)
        if not (np.isfinite(costs).all() and np.allclose(costs, costs.T)):
            raise ModelError("pair_table must be finite and symmetric: neighbours have no order.")
        return costs
