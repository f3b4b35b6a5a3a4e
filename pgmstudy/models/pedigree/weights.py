"""A trait's free parameters as a few distributions, of which every table entry is a linear function.

That one form covers tied genotypes, the order of risks and fixed tables, and keeps EM's second step a division.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from pgmstudy.limits import require_within
from pgmstudy.models.pedigree.families import AFFECTED
from pgmstudy.models.pedigree.locus import Inheritance

LEARNABLE = ("frequencies", "penetrance", "transmission")
# The genotypes AA, Aa and aa that are at raised risk. In the free mode each has a risk of its own.
RAISED_RISK = {"sporadic": (0, 0, 0), "dominant": (0, 1, 1), "recessive": (0, 0, 1)}
MODES = (*RAISED_RISK, "free")
MAX_PARAMETERS = 500
LEAST_WEIGHT = 1e-30  # at zero, a count says nothing about the slope


class Block(NamedTuple):
    """One distribution. Each of its weights adds a column of `effects` to the `entries` of the model's vector."""

    entries: np.ndarray
    effects: np.ndarray
    start: np.ndarray
    reported: dict[str, int]  # a parameter's name, and its entry in the model's vector


class Weights:
    """The map from weights, padded into one row for each distribution, to a model."""

    def __init__(self, model: Inheritance, mode: str | None, learn: Collection[str], keep_zeros: bool) -> None:
        self._model, self._fixed = model, model.vector()
        blocks = [_without_zeros(block) if keep_zeros else block for block in _blocks(model, mode, learn)]
        blocks = [block for block in blocks if len(block.start) > 1]
        advice = "Use fewer liability classes, such as bands of age, or learn fewer tables."
        require_within("The fit", sum(len(block.start) - 1 for block in blocks), MAX_PARAMETERS, "parameters", advice)
        width = max((len(block.start) for block in blocks), default=0)
        self.used = np.zeros((len(blocks), width), dtype=bool)
        self.start = np.zeros(self.used.shape)
        effects = np.zeros((len(self._fixed), *self.used.shape))
        for row, block in enumerate(blocks):
            self.used[row, : len(block.start)] = True
            self.start[row, : len(block.start)] = block.start
            effects[block.entries, row, : len(block.start)] = block.effects
            self._fixed[block.entries] = 0
        self.effects = effects.reshape(len(self._fixed), -1)
        self.reported = {
            name: entry for block in blocks for name, entry in block.reported.items() if self._varies(entry)
        }

    @property
    def n_free(self) -> int:
        return int(self.used.sum()) - len(self.used)

    def vector(self, weights: np.ndarray) -> np.ndarray:
        return self._fixed + self.effects @ weights.ravel()

    def model(self, weights: np.ndarray) -> Inheritance:
        return self._model.with_vector(self.vector(weights))

    def counts(self, weights: np.ndarray, entry_counts: np.ndarray) -> np.ndarray:
        """Share each table entry's expected count among the weights that make it up."""
        vector = self.vector(weights)
        slopes = np.divide(entry_counts, vector, out=np.zeros_like(vector), where=vector > 0)
        return weights * (slopes @ self.effects).reshape(weights.shape)

    def normalised(self, amounts: np.ndarray) -> np.ndarray:
        amounts = np.maximum(amounts, LEAST_WEIGHT) * self.used
        return amounts / amounts.sum(axis=1, keepdims=True)

    def _varies(self, entry: int) -> bool:
        effects = self.effects[entry].reshape(self.used.shape)
        row = effects.sum(axis=1).argmax()
        return bool(np.ptp(effects[row, self.used[row]]) > 0)


class Angles:
    """Weights as angles, so that an optimiser needs no bounds and can still reach a weight of exactly zero.

    Each weight takes the share sin² of what the earlier ones left. The largest at `centre` goes last, which keeps the
    angles well defined nearby.
    """

    def __init__(self, used: np.ndarray, centre: np.ndarray) -> None:
        self._place = np.arange(len(used))[:, None], np.argsort(np.where(used, centre, -1), axis=1, kind="stable")
        self._free = used[self._place][:, :-1]
        ordered = centre[self._place]
        self.centre = np.arcsin(np.sqrt(ordered / _from_here_on(ordered)))[:, :-1][self._free]

    def weights(self, angles: np.ndarray) -> np.ndarray:
        sines, cosines = self._sines_and_cosines(angles)
        ordered = np.ones((len(sines), sines.shape[1] + 1))
        ordered[:, :-1] = sines**2 * self._free
        ordered[:, 1:] *= np.cumprod(cosines**2, axis=1)
        weights = np.empty_like(ordered)
        weights[self._place] = ordered
        return weights

    def gradient(self, angles: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The gradient of a function, from `counts`: each weight times the derivative by it."""
        sines, cosines = self._sines_and_cosines(angles)
        ordered = counts[self._place]
        return 2 * (ordered[:, :-1] * cosines / sines - _from_here_on(ordered)[:, 1:] * sines / cosines)[self._free]

    def rough_information(self, totals: np.ndarray) -> np.ndarray:
        """Each angle's information if its distribution had been drawn from `totals` times in plain sight."""
        return np.broadcast_to(4 * totals[:, None], self._free.shape)[self._free]

    def _sines_and_cosines(self, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        padded = np.zeros(self._free.shape)
        padded[self._free] = angles
        sines, cosines = (
            np.copysign(np.maximum(abs(x), LEAST_WEIGHT**0.5), x) for x in (np.sin(padded), np.cos(padded))
        )
        return sines, cosines


def _from_here_on(rows: np.ndarray) -> np.ndarray:
    return rows[:, ::-1].cumsum(axis=1)[:, ::-1]


def _without_zeros(block: Block) -> Block:
    positive = block.start > 0
    return block._replace(effects=block.effects[:, positive], start=block.start[positive])


def _blocks(model: Inheritance, mode: str | None, learn: Collection[str]) -> Iterator[Block]:
    vector, locus = model.vector(), model.locus
    entries = model.with_vector(np.arange(len(vector)))

    def unconstrained(row: np.ndarray, names: list[str]) -> Block:
        # Of two outcomes, the second says it all.
        reported = list(zip(names, row.tolist(), strict=True))
        return Block(row, np.eye(len(row)), vector[row], dict(reported[1:] if len(row) == 2 else reported))

    if "frequencies" in learn:
        yield unconstrained(entries.frequencies, [f"frequency of {allele}" for allele in locus.alleles])
    if "transmission" in learn:
        for pair, row in zip(locus.pair_names, entries.gametes, strict=True):
            yield unconstrained(row, [f"P({pair} passes on {allele})" for allele in locus.alleles])
    if "penetrance" in learn:
        for number, table in enumerate(entries.penetrance):
            within = [str(c) if len(str(c)) > 2 else f"class {c}" for c in model.classes[number : number + 1]]
            if mode in RAISED_RISK:
                yield _ordered_risks(table, vector, np.array(RAISED_RISK[mode], dtype=bool), locus.pair_names, within)
                continue
            for pair, row in zip(locus.pair_names, table, strict=True):
                yield unconstrained(row, [_chance(phenotype, [pair, *within]) for phenotype in model.phenotypes])


def _ordered_risks(
    table: np.ndarray, vector: np.ndarray, raised: np.ndarray, pairs: list[str], within: list[str]
) -> Block:
    """Three weights: affected whatever the genotype, affected only with a raised risk, and never affected.

    Without that order, a dominant allele that protects would be the recessive model under another name.
    """
    low, high = vector[table[[0, -1], 1]]
    affected = np.column_stack([np.ones(3), raised, np.zeros(3)])
    effects = np.stack([1 - affected, affected], axis=1).reshape(6, 3)
    start = np.array([low, high - low, 1 - high])
    if not raised.any():
        return Block(table.ravel(), effects[:, ::2], start[::2], {_chance(AFFECTED, within): table[0, 1]})
    groups = {" or ".join(np.array(pairs)[group]): table[group.argmax(), 1] for group in (~raised, raised)}
    return Block(table.ravel(), effects, start, {_chance(AFFECTED, [g, *within]): entry for g, entry in groups.items()})


def _chance(outcome: object, conditions: list[str]) -> str:
    return f"P({outcome} | {', '.join(conditions)})" if conditions else f"P({outcome})"
