"""A regression's parents as a matrix of comparable features, in groups that share a penalty."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from pgmstudy.networks.local import Columns, Term
from pgmstudy.tables.coding import Name
from pgmstudy.tables.states import State

_FIRST_PENALTY, _FIRST_BEND_PENALTY = 10.0, 30.0
_SMALL_SQUARE = 0.05  # of one imagined weight, which keeps the usual size from zero
_LIKE_THE_OTHERS = 12.0  # imagined weights of the usual size in each group, or one weight would set its own penalty
_LEAST_PENALTY, _MOST_PENALTY = 1e-8, 1e7


@dataclass(frozen=True, eq=False)
class Basis:
    """`matrix` is a column of ones and centred features, and `to_terms` turns its weights into those of `terms`.

    A group of features is a main effect, or a bend away from one, which the data must earn by themselves.
    """

    terms: tuple[Term, ...]
    matrix: np.ndarray
    to_terms: np.ndarray
    group_of: np.ndarray
    is_bend: np.ndarray

    @classmethod
    def of(cls, terms: Sequence[Term], columns: Columns, n_rows: int, states: Mapping[Name, Sequence[State]]) -> Self:
        blocks, maps, bends = [np.ones((n_rows, 1))], [np.ones((1, 1))], []
        for term in terms:
            own = []
            for directions, is_bend in _directions(term, states[term.parent]):
                block = term.effect(columns, directions)
                is_indicators = term.n_states == directions.shape[1]
                size = 1.0 if is_indicators or np.ptp(block, axis=0).max() == 0 else np.sqrt(block.var(axis=0).sum())
                blocks.append(block / size)
                own.append(directions / size)
                bends.append(is_bend)
            maps.append(np.hstack(own))
        matrix, to_terms = np.hstack(blocks), block_diag(*maps)
        to_terms[0, 1:] = -matrix[:, 1:].mean(axis=0)
        matrix[:, 1:] += to_terms[0, 1:]
        group_of = np.repeat(np.arange(len(bends)), [block.shape[1] for block in blocks[1:]])
        return cls(tuple(terms), matrix, to_terms, group_of, np.array(bends, dtype=np.bool_))

    def first_penalties(self) -> np.ndarray:
        return np.append(0.0, np.where(self.is_bend, _FIRST_BEND_PENALTY, _FIRST_PENALTY)[self.group_of])

    def next_penalties(self, determined: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """MacKay's step towards the most evidence, from how far the data determine each weight, and its square."""
        counts, totals = (np.bincount(self.group_of, each[1:], len(self.is_bend)) for each in (determined, squares))
        usual = (totals[~self.is_bend].sum() + _SMALL_SQUARE) / (counts[~self.is_bend].sum() + 1)
        main = (counts + _LIKE_THE_OTHERS) / (totals + _LIKE_THE_OTHERS * usual)
        bend = (np.maximum(counts, 0) + 1e-6) / (totals + 1e-6 / _MOST_PENALTY)
        penalties = np.clip(np.where(self.is_bend, bend, main), _LEAST_PENALTY, _MOST_PENALTY)
        return np.append(0.0, penalties[self.group_of])


def _directions(term: Term, states: Sequence[State]) -> Iterator[tuple[np.ndarray, bool]]:
    """Combinations of a term's features, and whether they are bends."""
    if term.knots is not None:
        places = np.convolve(np.pad(term.knots, 2, "edge"), np.ones(3) / 3, "valid")  # these weights give a line
        yield places[:, None], False
        slopes = np.diff(np.eye(term.width), axis=0) / np.diff(places)[:, None]
        yield np.linalg.pinv(np.diff(slopes, axis=0)), True
    elif len(states) > 2 and all(isinstance(state, int | float) and abs(state) < 1e100 for state in states):
        yield np.array(states, dtype=np.float64)[:, None], False
        yield np.eye(term.width), True
    else:
        yield np.eye(term.width), False
