"""Mixtures of independent variables, by EM on a sparse matrix of rows x states.

The general EM plans an elimination for each pattern of missing cells. Here both steps are one matrix product.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from pgmstudy.engine.cases import sampled_rows
from pgmstudy.engine.discrete.counts import distinct_rows

_HELD_OUT = 5  # one case in this many
_TUNING_CELLS, _FITTING_CELLS = 2_000_000, 8_000_000  # a larger table is sampled
_MOST_CLASSES, _MOST_ENTRIES = 128, 1_000_000  # in one fit
_MOST_FITS, _POOLING_WORK = 4, 400_000_000  # cells x classes in all fits
_GROWTH, _PATIENCE = 1.6, 2
_STEPS, _LAST_STEPS = 20, 40
_TOLERANCE = 2e-4  # nats per case
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Mixture:
    """Expected counts by class. Each class also holds `smoothing` imagined rows, spread like the whole table."""

    counts: np.ndarray  # states x classes; the last state is held by every row, and so counts the class
    smoothing: float
    marginals: np.ndarray
    cards: np.ndarray

    @property
    def n_classes(self) -> int:
        return self.counts.shape[1]

    def scattered(self, rng: np.random.Generator) -> "Mixture":
        """A random start with as many classes."""
        return replace(self, counts=self.counts.mean(axis=1, keepdims=True) * rng.gamma(2, 0.5, self.counts.shape))

    def probabilities(self) -> np.ndarray:
        """Of each state given each class, and last of the class."""
        counts = self.counts + self.smoothing * self.marginals[:, None]
        totals = np.add.reduceat(counts, np.cumsum(self.cards) - self.cards)
        totals[-1] = totals[-1].sum()
        return counts / np.repeat(totals, self.cards, axis=0)

    def split(self, n_classes: int, rng: np.random.Generator) -> "Mixture":
        """With the largest classes divided in two at random, until there are `n_classes`."""
        largest = np.argsort(-self.counts[-1], kind="stable")[: n_classes - self.n_classes]
        parted = self.counts[:, largest] * rng.uniform(0.3, 0.7, (len(self.counts), len(largest)))
        counts = np.hstack([self.counts, parted])
        counts[:, largest] -= parted
        return replace(self, counts=counts)


class Indicators:
    """The distinct rows, with a one for each state that they hold. A missing cell has none, and so is summed out."""

    def __init__(self, codes: np.ndarray, cards: np.ndarray, weights: np.ndarray | None = None) -> None:
        rows, repeats = distinct_rows(codes, weights)
        self.n_cases = float(repeats.sum())
        self.blocks = []
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            block = rows[start : start + _ROWS_AT_ONCE]
            states = (block + np.cumsum(cards) - cards)[block >= 0]
            ends = np.append(0, np.cumsum((block >= 0).sum(axis=1)))
            matrix = csr_array((np.ones(len(states), np.float32), states, ends), (len(block), cards.sum()))
            self.blocks.append((matrix, matrix.T, repeats[start : start + _ROWS_AT_ONCE]))

    def step(self, mixture: Mixture) -> tuple[float, Mixture]:
        """The mixture's log-likelihood per case, and the mixture after one step of EM."""
        logs, total, counts = np.log(mixture.probabilities()).astype(np.float32), 0.0, np.zeros(mixture.counts.shape)
        for matrix, transposed, repeats in self.blocks:
            joint = matrix @ logs
            peaks = joint.max(axis=1)
            joint -= peaks[:, None]
            np.exp(np.maximum(joint, -40, out=joint), out=joint)  # subnormal floats are slow
            sums = np.einsum("rc->r", joint)
            joint *= (repeats / sums).astype(np.float32)[:, None]
            counts += transposed @ joint
            total += repeats @ (peaks + np.log(sums))
        return total / self.n_cases, replace(mixture, counts=counts)

    def climb(self, mixture: Mixture, most_steps: int) -> Mixture:
        last = -np.inf
        for step in range(most_steps):
            reached, mixture = self.step(mixture)
            # The two halves of a split class are slow to part.
            if step > most_steps // 2 and abs(reached - last) < _TOLERANCE:
                break
            last = reached
        return mixture


def fit_mixture(
    codes: np.ndarray, cards: np.ndarray, rng: np.random.Generator, weights: np.ndarray | None = None
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The classes' shares, largest first, and each variable's table of classes x states."""
    most_fitted = _FITTING_CELLS // len(cards)
    cards = np.append(cards, 1)
    most_tuned = _TUNING_CELLS // len(cards)

    def indicators(picks: np.ndarray) -> Indicators:
        """Of these cases, given by their rows."""
        distinct, repeats = np.unique(picks, return_counts=True)
        return Indicators(_with_constant(codes[distinct]), cards, None if weights is None else repeats)

    if weights is not None and len(codes) <= most_fitted:
        shuffled = sampled_rows(weights, most_tuned, rng)
        rows = Indicators(_with_constant(codes), cards, weights)
    else:
        shuffled = rng.permutation(len(codes)) if weights is None else sampled_rows(weights, most_fitted, rng)
        shuffled = shuffled[:most_fitted]
        rows = indicators(shuffled)
    _, single = rows.step(Mixture(np.zeros((cards.sum(), 1)), 1.0, 1 / np.repeat(cards, cards), cards))
    mixture = replace(single, marginals=np.append(single.probabilities()[:-1], 1))
    tuning = shuffled[:most_tuned]
    if n_held := len(tuning) // _HELD_OUT:
        mixture = _grown(mixture, indicators(tuning[n_held:]), indicators(tuning[:n_held]), rng)
    # Fits from different starts err differently, and their average is again a mixture.
    n_cells = min(len(codes), most_fitted) * len(cards)
    n_fits = min(_POOLING_WORK // (n_cells * mixture.n_classes), _MOST_FITS) if mixture.n_classes > 1 else 1
    starts = [mixture, *(mixture.scattered(rng) for _ in range(1, n_fits))]
    mixture = replace(mixture, counts=np.hstack([rows.climb(start, _LAST_STEPS).counts for start in starts]))
    by_size = mixture.probabilities()[:, np.argsort(-mixture.counts[-1], kind="stable")]
    *tables, shares = np.split(by_size.T, np.cumsum(cards)[:-1], axis=1)
    return shares[:, 0], tables


def _with_constant(codes: np.ndarray) -> np.ndarray:
    """With a last variable of one state, which counts the classes."""
    return np.pad(codes, ((0, 0), (0, 1)))


def _grown(mixture: Mixture, train: Indicators, held: Indicators, rng: np.random.Generator) -> Mixture:
    """Add classes to the last fit, until that has twice failed to improve on the best for the held-out rows."""
    most = min(_MOST_CLASSES, _MOST_ENTRIES // len(mixture.counts), int(train.n_cases) // 2)
    _, mixture = train.step(mixture)
    best, best_score, n_failed = mixture, held.step(mixture)[0], 0
    while n_failed < _PATIENCE and mixture.n_classes < most:
        mixture = train.climb(mixture.split(min(round(_GROWTH * mixture.n_classes), most), rng), _STEPS)
        options = [replace(mixture, smoothing=mixture.smoothing * factor) for factor in (1, 0.5, 2)]
        scores = [held.step(option)[0] for option in options]
        mixture, n_failed = options[int(np.argmax(scores))], n_failed + 1
        if max(scores) > best_score + _TOLERANCE:
            best, best_score, n_failed = mixture, max(scores), 0
    return best
