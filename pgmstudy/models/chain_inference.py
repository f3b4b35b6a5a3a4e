"""Many label sequences as one factor graph, planned once and run with new potentials."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pgmstudy.engine.discrete.contraction import Contraction
from pgmstudy.engine.discrete.factor_graph import factor_graph

_CELLS_AT_ONCE = 2**19  # whole sequences are contracted together up to about this size, which stays in the cache


class LabelChains:
    """Sequences laid end to end. `nodes` is positions x labels and `pair` is labels x labels, both logarithms."""

    def __init__(self, lengths: np.ndarray, n_labels: int, linked: bool, maximise: bool = False) -> None:
        self.lengths, self.stops = lengths, np.cumsum(lengths)
        self.sequence = np.repeat(np.arange(len(lengths)), lengths)
        self.first, self.last = (self.stops - lengths)[lengths > 0], self.stops[lengths > 0] - 1
        self.followed = np.flatnonzero(self.sequence[:-1] == self.sequence[1:])
        self._batches: list[tuple[slice, Contraction]] = []
        batch_of = self.first * n_labels ** (2 if linked else 1) // _CELLS_AT_ONCE
        starts = self.first[np.unique(batch_of, return_index=True)[1]].tolist()
        for start, stop in pairwise([*starts, len(self.sequence)]):
            n, sequence = stop - start, self.sequence[start:stop]
            links = np.flatnonzero(sequence[:-1] == sequence[1:]).tolist() if linked else []
            graph = factor_graph(
                [n_labels] * n,
                [(at,) for at in range(n)] + [(at, at + 1) for at in links],
                [*np.zeros((n, n_labels)), np.zeros((n_labels, n_labels))],
                table_of=[*range(n), *[n] * len(links)],
            )
            self._batches.append((slice(start, stop), Contraction(graph, maximised=range(n) if maximise else ())))

    def posteriors(self, nodes: np.ndarray, pair: np.ndarray) -> "Posteriors":
        shares, marginals, pairs = np.empty(len(nodes)), np.empty(nodes.shape), np.zeros(pair.shape)
        for part, contraction, log_values in self._filled(nodes, pair):
            shares[part], counts = contraction.expected_counts(log_values)
            marginals[part] = counts[: -pair.size].reshape(-1, len(pair))
            pairs += counts[-pair.size :].reshape(pair.shape)
        return Posteriors(self.totals(shares), marginals, pairs)

    def best(self, nodes: np.ndarray, pair: np.ndarray) -> np.ndarray:
        """The labels of each sequence's most probable labelling. Needs `maximise`."""
        labels = np.empty(len(nodes), dtype=np.int64)
        for part, contraction, log_values in self._filled(nodes, pair):
            labels[part] = contraction.best(log_values)[1]
        return labels

    def totals(self, by_position: np.ndarray) -> np.ndarray:
        return np.bincount(self.sequence, by_position, len(self.lengths))

    def split(self, by_position: np.ndarray) -> list[np.ndarray]:
        return np.split(by_position, self.stops)[:-1]

    def _filled(self, nodes: np.ndarray, pair: np.ndarray) -> Iterator[tuple[slice, Contraction, np.ndarray]]:
        for part, contraction in self._batches:
            yield part, contraction, np.concatenate([nodes[part].ravel(), pair.ravel()])


class Posteriors(NamedTuple):
    """Each sequence's log partition function, each position's marginal, and the expected count of each label pair."""

    log_totals: np.ndarray
    marginals: np.ndarray
    pairs: np.ndarray
