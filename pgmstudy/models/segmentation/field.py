"""The Markov random field of one image."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.loopy import Beliefs, loopy_beliefs
from pgmstudy.errors import ModelError, require_non_negative
from pgmstudy.limits import MAX_MODEL_CELLS, require_within
from pgmstudy.models.segmentation.decoding import Energy, decode, decoding_method
from pgmstudy.models.segmentation.superpixels import Superpixels
from pgmstudy.networks.arrays import markov_network
from pgmstudy.notes import warn
from pgmstudy.tables.coding import Variables

if TYPE_CHECKING:
    from pgmpy.models import DiscreteMarkovNetwork

_NODE_SMOOTHING = 1e-4  # the share of a uniform distribution in each node potential, so that neighbours can overrule 0
_FORBIDDEN = 1e4  # a cost whose exponential is exactly zero, but which a graph cut can still subtract


@dataclass(frozen=True, eq=False)
class EdgeModel:
    """Neighbours of classes a and b cost `penalty * weight * pair_costs[a, b]`. `temperature` divides all costs."""

    pair_costs: np.ndarray
    penalty: float
    contrast: float
    temperature: float = 1.0

    def __post_init__(self) -> None:
        require_non_negative("penalty", self.penalty)

    def energy(self, superpixels: Superpixels, probabilities: np.ndarray) -> Energy:
        weights = self.penalty * superpixels.edge_weights(self.contrast)
        return Energy(node_costs(probabilities), superpixels.edges, weights, self.pair_costs)

    def beliefs(self, energy: Energy) -> Beliefs:
        return loopy_beliefs(energy.graph(self.temperature), damping=0.2, max_sweeps=300, tolerance=0.01)


class Held(NamedTuple):
    """The scribbles that a field is conditioned on."""

    positions: np.ndarray  # each superpixel's class position, or -1 if it is free
    strays: np.ndarray  # row, column and class of each pixel that lost its place in the shrunk image to another class

    def imposed(self, energy: Energy) -> Energy:
        """Any other class costs a held superpixel more than all the edges together could save."""
        cost = _FORBIDDEN + energy.weights.sum() * np.ptp(energy.pair_costs)
        others = self.positions[:, None] != np.arange(len(energy.pair_costs))
        return energy._replace(node_costs=np.where(self.positions[:, None] < 0, energy.node_costs, cost * others))


def node_costs(probabilities: np.ndarray) -> np.ndarray:
    return -np.log((1 - _NODE_SMOOTHING) * probabilities + _NODE_SMOOTHING / probabilities.shape[1])


class ImageField:
    """The Markov random field of one image: one variable for each superpixel, whose state is its class.

    `Segmenter.fields` and `Segmenter.complete` make these, and there is no need to make one yourself.

    Args:
        superpixels: The image's partition, and the graph of the parts that touch.
        probabilities: The node potentials, superpixels x classes.
        edges: The penalty, contrast, pair table and temperature.
        classes: The class names, indexed by class number.

    Examples:
        >>> from pgmstudy.datasets import generate_scenes
        >>> from pgmstudy.models.segmentation import Segmenter
        >>> scenes = generate_scenes(3)
        >>> segmenter = Segmenter(superpixels=40, context="none", folds=2).fit(scenes.images, scenes.masks)
        >>> [field] = segmenter.fields(scenes.images[:1])
        >>> field.segmentation().shape, field.with_edges(penalty=0).method
        ((60, 80), 'independent')
    """

    def __init__(
        self,
        superpixels: Superpixels,
        probabilities: np.ndarray,
        edges: EdgeModel,
        classes: pd.Series,
        _held: Held | None = None,
    ) -> None:
        self._superpixels, self._probabilities, self._edges, self._classes = superpixels, probabilities, edges, classes
        self._held = _held

    def __repr__(self) -> str:
        return (
            f"ImageField({len(self._superpixels)} superpixels, {len(self._superpixels.edges)} edges, "
            f"{len(self._classes)} classes, penalty {self._edges.penalty:g}, decoding: {self.method})"
        )

    @property
    def superpixels(self) -> np.ndarray:
        """Height x width: the number of each pixel's superpixel, from 0."""
        return self._superpixels.paint(np.arange(len(self._superpixels), dtype=np.int32))

    @property
    def method(self) -> str:
        """How `segmentation` finds its labelling, which depends on the pair table.

        `"independent"` (no penalty) and `"graph cut"` (two classes) give the exact optimum. `"alpha-expansion"` (a
        metric table) gives a labelling in which no class can gain by taking over any set of superpixels.
        `"message passing"` (any other table) never gives more energy than the node potentials' own labelling has.
        """
        return decoding_method(self._energy())

    def with_edges(self, *, penalty: float | None = None, pair_table: pd.DataFrame | None = None) -> ImageField:
        """The same field with other edges. Any scribbles stay fixed.

        Args:
            penalty: The cost in nats of an average boundary. 0 leaves the node potentials alone, and None keeps it.
            pair_table: The relative cost of each two classes being neighbours: a symmetric table with the class
                names on both axes, like `Segmenter.pair_table_`. None keeps the field's own.

        Returns:
            A new field. This one is not changed.
        """
        edges = self._edges if penalty is None else replace(self._edges, penalty=penalty)
        if pair_table is not None:
            edges = replace(edges, pair_costs=self._costs_in(pair_table))
        return ImageField(self._superpixels, self._probabilities, edges, self._classes, self._held)

    def segmentation(self) -> np.ndarray:
        """The best labelling that `method` finds.

        Returns:
            Height x width of class numbers, at the image's original size.
        """
        numbers = self._classes.index.to_numpy()
        small = np.int16 if numbers.max() <= np.iinfo(np.int16).max else np.int32
        mask = self._superpixels.paint(numbers.astype(small)[decode(self._energy())])
        if self._held is not None:
            down, across, classes = self._held.strays
            mask[down, across] = classes
        return mask

    def marginals(self) -> pd.DataFrame:
        """Each superpixel's approximate probabilities, by loopy belief propagation. It warns if they did not settle.

        Returns:
            A row for each superpixel, numbered as in `superpixels`, and a column for each class name.
        """
        beliefs = self._edges.beliefs(self._energy())
        if not beliefs.converged:
            warn("Message passing did not settle, so the marginals are rough.")
        return pd.DataFrame(beliefs.variables, columns=self._classes.tolist()).rename_axis("superpixel")

    def uncertainty(self) -> np.ndarray:
        """Where the field is unsure.

        Returns:
            Height x width: one less the largest of the `marginals` of each pixel's superpixel.
        """
        return self._superpixels.paint(1 - self.marginals().to_numpy(np.float32).max(axis=1))

    def to_pgmpy(self) -> DiscreteMarkovNetwork:
        """The field as a pgmpy model, with a factor for each superpixel and for each two that touch.

        Returns:
            A network with variables `s0`, `s1`, ... for the superpixels, and the class names as states.
        """
        energy, n_nodes = self._energy(), len(self._superpixels)
        cells = energy.node_costs.size + len(energy.edges) * energy.pair_costs.size
        require_within("The image's field", cells, MAX_MODEL_CELLS, "table entries", "Use fewer superpixels.")
        graph = energy.graph(self._edges.temperature)
        variables = Variables(tuple(f"s{node}" for node in range(n_nodes)), (tuple(self._classes),) * n_nodes)
        tables = [np.exp(graph.table(factor)) for factor in range(graph.n_factors)]
        return markov_network(variables, graph.scopes(), tables)

    def _energy(self) -> Energy:
        energy = self._edges.energy(self._superpixels, self._probabilities)
        return energy if self._held is None else self._held.imposed(energy)

    def _costs_in(self, table: pd.DataFrame) -> np.ndarray:
        names = self._classes.tolist()
        if not isinstance(table, pd.DataFrame) or any(sorted(map(str, axis)) != sorted(names) for axis in table.axes):
            raise ModelError("pair_table must be a DataFrame with a row and a column for each class, like pair_table_.")
        costs = table.rename(index=str, columns=str).loc[names, names].to_numpy(float)
        if not (np.isfinite(costs).all() and np.allclose(costs, costs.T)):
            raise ModelError("pair_table must be finite and symmetric: neighbours have no order.")
        return costs


def field_classes(field: ImageField) -> pd.Series:
    return field._classes
