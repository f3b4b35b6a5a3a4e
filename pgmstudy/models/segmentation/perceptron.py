"""The default classifier of superpixels: one hidden layer, trained with dropout, and nothing but arrays once fitted.

Superpixels of one image share their context, so without dropout a network learns to recognise the training images.
scikit-learn's perceptron has none.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

_BATCH, _FEWEST_STEPS, _WARM_UP_STEPS = 256, 200, 50
_LEARNING_RATE, _WEIGHT_DECAY, _HIDDEN_DROPOUT = 2e-3, 0.05, 0.3
_SMALLEST_SPREAD = 0.01  # keeps a feature that is almost constant in training from being blown up


class Training(NamedTuple):
    hidden_units: int
    epochs: int
    input_dropout: float


# Chosen on the training and validation lists of MSRC-21, for each context's own best node potentials.
TRAINING_FOR_CONTEXT = {
    "image": Training(256, 6, 0.7),
    "nearby": Training(512, 10, 0.15),
    "none": Training(512, 10, 0.05),
}
TRAINING_WITH_MAP = Training(256, 6, 0.5)


class Perceptron(NamedTuple):
    mean: np.ndarray
    spread: np.ndarray
    hidden_weights: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    output_bias: np.ndarray

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        hidden = np.maximum((features - self.mean) / self.spread @ self.hidden_weights + self.hidden_bias, 0)
        return softmax((hidden @ self.output_weights + self.output_bias).astype(float), axis=1)


def fit_perceptron(features: np.ndarray, shares: np.ndarray, training: Training, seed: int) -> Perceptron:
    """Minimise the cross-entropy to each row's class shares with Adam. `features` is standardised in place."""
    rng, (n_rows, width), units = np.random.default_rng(seed), features.shape, training.hidden_units
    mean = features.mean(axis=0, dtype=float).astype(np.float32)
    features -= mean
    spread = np.sqrt(np.einsum("ij,ij->j", features, features) / n_rows) + np.float32(_SMALLEST_SPREAD)
    features /= spread
    weights = [rng.standard_normal((width, units), dtype=np.float32) / width**0.5]
    weights += [np.zeros(shape, np.float32) for shape in (units, (units, shares.shape[1]), shares.shape[1])]
    momenta, squares = ([np.zeros_like(part) for part in weights] for _ in range(2))
    batch = min(_BATCH, n_rows)
    steps = max(training.epochs * n_rows // batch, _FEWEST_STEPS)
    order = np.concatenate([rng.permutation(n_rows) for _ in range(steps * batch // n_rows + 1)])
    for step, rows in enumerate(order[: steps * batch].reshape(steps, batch), start=1):
        gradients = _gradients(weights, _drop(features[rows], training.input_dropout, rng), shares[rows], rng)
        rate = _LEARNING_RATE * min(step / _WARM_UP_STEPS, 1) * (1 - step / steps)
        for part, gradient, momentum, square in zip(weights, gradients, momenta, squares, strict=True):
            gradient += 1e-15  # else the averages of a constant feature decay into slow subnormal floats
            momentum += 0.1 * (gradient - momentum)
            square += max(0.01, 1 / step) * (gradient * gradient - square)
            part *= 1 - rate * _WEIGHT_DECAY
            part -= rate * momentum / (np.sqrt(square) + 1e-8)
    return Perceptron(mean, spread, *weights)


def averaged(members: Sequence[Perceptron]) -> Perceptron:
    """One wide network whose logits are the mean of the members' logits."""
    mean, spread = members[0].mean, members[0].spread
    return Perceptron(
        mean,
        spread,
        np.hstack([one.hidden_weights * (spread / one.spread)[:, None] for one in members]),
        np.hstack([one.hidden_bias + (mean - one.mean) / one.spread @ one.hidden_weights for one in members]),
        np.vstack([one.output_weights for one in members]) / len(members),
        np.mean([one.output_bias for one in members], axis=0),
    )


def _gradients(
    weights: list[np.ndarray], inputs: np.ndarray, shares: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    hidden = _drop(np.maximum(inputs @ weights[0] + weights[1], 0), _HIDDEN_DROPOUT, rng)
    errors = (softmax(hidden @ weights[2] + weights[3], axis=1) - shares) / len(inputs)
    hidden_errors = errors @ weights[2].T * (hidden > 0) / (1 - _HIDDEN_DROPOUT)
    return [inputs.T @ hidden_errors, hidden_errors.sum(axis=0), hidden.T @ errors, errors.sum(axis=0)]


def _drop(values: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    values *= rng.integers(0, 256, values.shape, dtype=np.uint8) >= round(256 * share)
    values *= 1 / (1 - share)
    return values
