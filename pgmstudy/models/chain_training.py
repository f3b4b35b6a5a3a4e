"""The weights of a linear chain, by counting or by conditional likelihood."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import diags_array

from pgmstudy.engine.discrete.counts import count, normalise
from pgmstudy.learn.markov.optimiser import maximise
from pgmstudy.models.chain_inference import LabelChains

_ENOUGH_PER_POSITION = 2e-5  # nats
_LEAST_VARIANCE = 1e-9  # of a feature within labels, as a share of its squared range
_MOST_WHITENED_FEATURES = 2_000


class ChainWeights(NamedTuple):
    """Log potentials. `features` is features x labels, for features measured from `origin`; `pair` is from x to."""

    origin: np.ndarray
    features: np.ndarray
    bias: np.ndarray
    first: np.ndarray
    last: np.ndarray
    pair: np.ndarray

    def nodes(self, inputs: np.ndarray, chains: LabelChains) -> np.ndarray:
        nodes = (inputs - self.origin) @ self.features + self.bias
        nodes[chains.first] += self.first
        nodes[chains.last] += self.last
        return np.asarray(nodes)


def count_weights(
    inputs: np.ndarray, labels: np.ndarray, chains: LabelChains, n_labels: int, linked: bool, pseudo_count: float
) -> ChainWeights:
    """A hidden Markov model, or naive Bayes without links, written as the chain that is its posterior.

    Features of zeros and ones are Bernoulli. Others are normal, with one variance for all labels.
    """
    binary = ((inputs == 0) | (inputs == 1)).all(axis=0)
    origin = np.where(binary, 0.0, inputs.mean(axis=0))
    inputs, sizes = inputs - origin, np.bincount(labels, minlength=n_labels)
    sums = inputs.T @ np.eye(n_labels)[labels]
    features = np.zeros(sums.shape)

    on = (sums[binary] + pseudo_count) / (sizes + 2 * pseudo_count)
    features[binary], bias = np.log(on / (1 - on)), np.log1p(-on).sum(axis=0)

    real = ~binary & (np.ptp(inputs, axis=0) > 0)
    means = sums[real] / np.maximum(sizes, 1)
    spread = np.square(inputs[:, real] - means.T[labels]).mean(axis=0)
    features[real] = means / np.maximum(spread, _LEAST_VARIANCE * np.ptp(inputs[:, real], axis=0) ** 2)[:, None]
    bias -= (features[real] * means).sum(axis=0) / 2

    if not linked:
        bias += np.log(normalise(sizes + pseudo_count))
        return ChainWeights(origin, features, bias, np.zeros(n_labels), np.zeros(n_labels), np.zeros((n_labels,) * 2))
    first, last = (np.bincount(labels[ends], minlength=n_labels) for ends in (chains.first, chains.last))
    # The end of the sequence is one more thing that can follow a label.
    onward = np.log(normalise(np.column_stack([_pair_counts(labels, chains, n_labels), last]) + pseudo_count))
    return ChainWeights(origin, features, bias, np.log(normalise(first + pseudo_count)), onward[:, -1], onward[:, :-1])


def climb_weights(
    inputs: np.ndarray, labels: np.ndarray, chains: LabelChains, n_labels: int, linked: bool, penalty: float
) -> ChainWeights:
    """Maximise ln P(labels | inputs) less `penalty` / 2 x the squared weights, each feature scaled to a range of 1."""
    origin, ranges = inputs.mean(axis=0), np.ptp(inputs, axis=0)
    ranges[ranges == 0] = np.inf
    design = np.zeros((len(inputs), inputs.shape[1] + 3))
    design[:, :-3], design[:, -3] = (inputs - origin) / ranges, 1
    design[chains.first, -2] = design[chains.last, -1] = linked
    seen_pairs = _pair_counts(labels, chains, n_labels) * linked
    seen = design.T @ np.eye(n_labels)[labels]

    # The search runs in coordinates in which the curvature is roughly even. The optimum is the same.
    doubt, floor = 0.25 / n_labels, penalty + 0.1  # a typical p(1 - p) near the optimum
    if design.shape[1] <= _MOST_WHITENED_FEATURES:
        curvatures, directions = np.linalg.eigh(doubt * design.T @ design)
        whiten = directions / np.sqrt(np.maximum(curvatures, 0) + floor)
    else:
        whiten = diags_array(1 / np.sqrt(doubt * np.square(design).sum(axis=0) + floor))
    pair_scale = linked / np.sqrt(0.25 * seen_pairs + floor + 1)

    def unpacked(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = point.reshape(-1, n_labels)
        return whiten @ rows[:-n_labels], pair_scale * rows[-n_labels:]

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights, pair = unpacked(point)
        log_totals, marginals, pairs = chains.posteriors(design @ weights, pair)
        fit = np.vdot(seen, weights) + np.vdot(seen_pairs, pair) - log_totals.sum()
        slopes = [
            whiten.T @ (seen - design.T @ marginals - penalty * weights),
            pair_scale * (seen_pairs - pairs - penalty * pair),
        ]
        return fit - penalty * (np.vdot(weights, weights) + np.vdot(pair, pair)) / 2, np.vstack(slopes).ravel()

    start = np.zeros((design.shape[1] + n_labels) * n_labels)
    weights, pair = unpacked(maximise(objective, start, _ENOUGH_PER_POSITION * len(inputs)))
    return ChainWeights(origin, weights[:-3] / ranges[:, None], weights[-3], weights[-2], weights[-1], pair)


def _pair_counts(labels: np.ndarray, chains: LabelChains, n_labels: int) -> np.ndarray:
    pairs = np.column_stack([labels[chains.followed], labels[chains.followed + 1]])
    return count(pairs, np.array([n_labels, n_labels]), [0, 1])
