"""Family scores: a child with given parents and, in the same sweep over the rows, with each further parent.

Every state of every variable has a lane: a bitset of the rows that hold it. The rows of one word are grouped by their
cell in the family's table, and each group is counted against all lanes at once with AND and popcount. Variables with
many states, families with very many cells, and weighted rows are counted row by row instead.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

from pgmstudy.engine.clusters import Clustering
from pgmstudy.engine.search.bits import BLOCK, WORD, add_overlaps, flat_inner, flat_kernel
from pgmstudy.engine.search.scorer import SCALE, UNSCORED, log_odds_against_an_edge, require_scorable

MOST_LANE_STATES = 32
MOST_COUNTS = 2**21  # cells x lanes held at once


@dataclass(frozen=True)
class Score:
    """One of sparse, bic, aic, bdeu, k2, likelihood, and lenient, which is AIC with twice the penalty."""

    name: str = "bic"
    equivalent_sample_size: float = 1.0


class TableScorer(NamedTuple):
    """Complete rows, ready to be scored, with the scratch space for it."""

    columns: np.ndarray  # variables x rows
    outcomes: np.ndarray  # the same, but negative where an intervention set the value
    weights: np.ndarray  # empty, not None, if every row is one case: the searches are then compiled only once
    cards: np.ndarray
    first_lane: np.ndarray  # 0 for a variable without lanes; lane 0 holds every row
    bits: np.ndarray  # words x lanes
    terms: np.ndarray  # what a count adds to the score
    is_k2: bool
    prior_rows: float  # BDeu's equivalent sample size, and 0 for the other scores
    penalty: int  # for each free parameter
    edge_penalty: int
    shared_states: np.ndarray  # a variable's free states times its intraclass correlation
    shared_penalty: float  # for each product of those, besides `penalty`
    most_cells: int
    cells: np.ndarray  # each row's cell
    masks: np.ndarray  # for each cell, its rows in the current word
    counts: np.ndarray
    weighted_counts: np.ndarray
    lanes: np.ndarray  # scratch: scores and counts by lane, and the cells met in a word
    work: np.ndarray

    @staticmethod
    def kernel() -> Callable[..., None]:
        return _sweep

    def fits(self, family: Sequence[int]) -> bool:
        return bool(self.cards[list(family)].prod() <= self.most_cells)


def make_scorer(
    columns: np.ndarray,
    outcomes: np.ndarray,
    cards: np.ndarray,
    score: Score,
    most_cells: int,
    weights: np.ndarray | None,
    clustering: Clustering | None,
) -> TableScorer:
    n_rows, most_states = columns.shape[1], int(cards.max())
    n_cases = n_rows if weights is None else weights.sum()
    require_scorable(n_cases)
    most_cells = max(most_cells, most_states)
    widths = np.where((cards <= MOST_LANE_STATES) & (weights is None), cards, 0)
    first_lane = np.where(widths > 0, np.cumsum(widths) - widths + 1, 0)
    n_lanes = (int(widths.sum()) // BLOCK + 1) * BLOCK
    bits = _aligned(-(-n_rows // WORD) * n_lanes).reshape(-1, n_lanes)
    bits.fill(0)
    _set_bits(columns, first_lane, bits)
    clustering = clustering or Clustering(1.0, np.zeros(len(cards)))
    extra_penalty = clustering.extra_penalty(n_cases, score.name in ("aic", "lenient"))
    of_bic = math.log(n_cases) / 2
    per_parameter = {"bic": of_bic, "sparse": of_bic / 2, "aic": 1.0, "lenient": 2.0}.get(score.name, 0.0)
    per_edge = of_bic / 2 + log_odds_against_an_edge(len(cards)) if score.name == "sparse" else 0.0
    return TableScorer(
        columns,
        outcomes,
        np.empty(0) if weights is None else np.array(weights, np.float64),
        cards,
        first_lane,
        bits,
        _terms(score.name == "k2", n_rows + most_states),
        score.name == "k2",
        float(score.equivalent_sample_size) if score.name == "bdeu" else 0.0,
        round(SCALE * per_parameter),
        round(SCALE * per_edge),
        (cards - 1) * clustering.correlations,
        SCALE * extra_penalty * (score.name != "likelihood"),
        most_cells,
        np.empty(n_rows, np.uint32),
        np.zeros(most_cells + 1, np.uint32),
        _aligned(max(min(MOST_COUNTS, (most_cells + 1) * n_lanes), most_cells + most_states)),
        np.empty(0 if weights is None else most_cells + most_states),
        np.zeros((3, max(n_lanes, most_states, WORD + 1)), np.int64),
        np.zeros(1, np.int64),
    )


def _aligned(size: int) -> np.ndarray:
    """Words that start on a cache line, so that no block straddles two."""
    padded = np.empty(size + BLOCK, np.uint32)
    start = -padded.ctypes.data // 4 % BLOCK
    return padded[start : start + size]


@lru_cache(maxsize=2)
def _terms(is_k2: bool, size: int) -> np.ndarray:
    counts = np.arange(size + 1.0)
    return np.rint(SCALE * (gammaln(counts + 1) if is_k2 else xlogy(counts, counts))).astype(np.int64)


@flat_kernel
def _set_bits(columns: np.ndarray, first_lane: np.ndarray, bits: np.ndarray) -> None:
    for word in range(len(bits)):
        lanes = bits[word]
        n_rows = min(WORD, columns.shape[1] - word * WORD)
        lanes[0] = (1 << n_rows) - 1
        for variable in range(len(columns)):
            if first_lane[variable]:
                for row in range(n_rows):
                    state = columns[variable, np.uint64(word * WORD + row)]
                    lanes[np.uint64(first_lane[variable] + state)] |= 1 << row


@flat_kernel
def _sweep(scorer: TableScorer, child: int, parents: np.ndarray, wanted: np.ndarray, scores: np.ndarray) -> None:
    cards, cells, counts = scorer.cards, scorer.cells, scorer.counts
    n_states, n_lanes, outcome = cards[child], scorer.bits.shape[1], scorer.outcomes[child]
    size = n_states
    for row in range(len(cells)):
        cells[row] = outcome[row]
    for parent in parents:
        column = scorer.columns[parent]
        for row in range(len(cells)):
            cells[row] += size * column[row]
        size *= cards[parent]
    for row in range(len(cells)):
        cells[row] = size if outcome[row] < 0 else cells[row]  # a spare cell, which is not scored
    n_wanted = 0
    for other in range(len(cards)):
        fits = wanted[other] and other != child and size * cards[other] <= scorer.most_cells
        scores[other] = 0 if fits or other == child else UNSCORED
        n_wanted += fits
    is_weighted = len(scorer.weights) > 0
    by_lanes = not is_weighted and n_wanted > 0 and (size + 1) * n_lanes <= len(counts)
    if by_lanes:
        _count_lanes(scorer, size)
        if scorer.prior_rows == 0:
            _score_lanes(scorer, size, n_states, n_lanes)
    # Variables with lanes come first, because counting any other overwrites their counts.
    for step in range(2 * len(cards)):
        other = step % len(cards)
        has_lanes = by_lanes and (other == child or scorer.first_lane[other] > 0)
        if scores[other] == UNSCORED or has_lanes != (step < len(cards)):
            continue
        width = 1 if other == child else cards[other]
        first = scorer.first_lane[other] if has_lanes and other != child else 0
        stride = n_lanes if has_lanes else width
        penalty = scorer.penalty * (size - size // n_states) * width
        if is_weighted:
            _count_rows(scorer, scorer.weighted_counts, scorer.weights, size, other, width)
            scores[other] = _score_weighted(scorer, size, n_states, width) - penalty
            continue
        if not has_lanes:
            _count_rows(scorer, counts, None, size, other, width)
        if scorer.prior_rows > 0:
            scores[other] = _bdeu(scorer, counts, size, n_states, stride, first, width)
            continue
        if not has_lanes:
            _score_lanes(scorer, size, n_states, stride)
        scores[other] = -penalty
        for lane in range(first, first + width):
            scores[other] += scorer.lanes[0, lane]
    for other in range(len(scores) if scorer.edge_penalty else 0):
        if scores[other] != UNSCORED:
            scores[other] -= scorer.edge_penalty * (len(parents) + (other != child))
    if scorer.shared_penalty > 0:
        _charge_shared(scorer, child, parents, scores)


@flat_inner
def _charge_shared(scorer: TableScorer, child: int, parents: np.ndarray, scores: np.ndarray) -> None:
    """An interaction is as alike within groups as the product of its members is, and this adds up all of them."""
    shared = scorer.shared_states
    of_parents = 1.0
    for parent in parents:
        of_parents *= 1 + shared[parent]
    for other in range(len(scores)):
        if scores[other] != UNSCORED:
            given = of_parents if other == child else of_parents * (1 + shared[other])
            of_family = given * (1 + shared[child])
            scores[other] -= round(scorer.shared_penalty * of_family) - round(scorer.shared_penalty * given)


@flat_inner
def _count_rows(
    scorer: TableScorer, counts: np.ndarray, weights: np.ndarray | None, size: int, other: int, width: int
) -> None:
    """Fill `counts` with cells x the states of `other`. A `width` of 1 leaves that variable out."""
    cells = scorer.cells
    column = scorer.columns[other]
    is_parent = width > 1
    for cell in range((size + 1) * width):
        counts[cell] = 0
    for row in range(len(cells)):
        counts[np.uint64(cells[row] * width + column[row] * is_parent)] += 1 if weights is None else weights[row]
    scorer.work[0] += len(cells) + size * width


@flat_inner
def _count_lanes(scorer: TableScorer, size: int) -> None:
    """Fill `counts` with cells x lanes."""
    cells, masks, counts, bits, met = scorer.cells, scorer.masks, scorer.counts, scorer.bits, scorer.lanes[2]
    n_lanes, n_groups = bits.shape[1], 0
    for cell in range((size + 1) * n_lanes):
        counts[cell] = 0
    for word in range(len(bits)):
        n_met = 0
        for row in range(min(WORD, len(cells) - word * WORD)):
            cell = cells[np.uint64(word * WORD + row)]
            met[np.uint64(n_met)] = cell
            n_met += masks[cell] == 0
            masks[cell] |= 1 << row
        for group in range(n_met):
            own = np.uint32(met[group])
            mask, masks[own] = masks[own], 0
            for block in range(n_lanes // BLOCK):
                add_overlaps(counts, own * n_lanes + block * BLOCK, bits, word * n_lanes + block * BLOCK, mask)
        n_groups += n_met
    scorer.work[0] += 2 * len(cells) + (n_groups + size) * (n_lanes // BLOCK + 4) // 2


@flat_inner
def _score_lanes(scorer: TableScorer, size: int, n_states: int, n_lanes: int) -> None:
    """Put in `lanes[0]` what the rows of each lane add to the likelihood, or to K2."""
    terms, sums, totals = scorer.terms, scorer.lanes[0], scorer.lanes[1]
    shift = n_states - 1 if scorer.is_k2 else 0
    for lane in range(n_lanes):
        sums[lane] = size // n_states * terms[shift]
    for cell in range(size):
        for lane in range(n_lanes):
            count = scorer.counts[np.uint64(cell * n_lanes + lane)]
            sums[lane] += terms[count]
            totals[lane] += count
        if cell % n_states == n_states - 1:
            for lane in range(n_lanes):
                sums[lane] -= terms[np.uint64(totals[lane] + shift)]
                totals[lane] = 0
    scorer.work[0] += size * n_lanes


@flat_inner
def _score_weighted(scorer: TableScorer, size: int, n_states: int, width: int) -> int:
    """The score of `weighted_counts` before any penalty. They may be too large, or not whole, to look up in `terms`."""
    counts = scorer.weighted_counts
    if scorer.prior_rows > 0:
        return _bdeu(scorer, counts, size, n_states, width, 0, width)
    shift = n_states - 1.0 if scorer.is_k2 else 0.0
    score = 0
    for row in range(size // n_states):
        for lane in range(width):
            total = 0.0
            for state in range(n_states):
                count = counts[np.uint64((row * n_states + state) * width + lane)]
                score += _term(scorer, count)
                total += count
            if total:
                score += _term(scorer, shift) - _term(scorer, total + shift)
    scorer.work[0] += size * width
    return score


@flat_inner
def _term(scorer: TableScorer, count: float) -> int:
    if count == 0:
        return 0
    scorer.work[0] += 10
    return round(SCALE * (math.lgamma(count + 1) if scorer.is_k2 else count * math.log(count)))


@flat_inner
def _bdeu(
    scorer: TableScorer, counts: np.ndarray, size: int, n_states: int, stride: int, first: int, width: int
) -> int:
    in_cell, in_row = scorer.prior_rows / (size * width), scorer.prior_rows / (size * width // n_states)
    empty_cell, empty_row = math.lgamma(in_cell), math.lgamma(in_row)
    score = n_seen = 0
    for row in range(size // n_states):
        for lane in range(first, first + width):
            total = 0
            for state in range(n_states):
                count = counts[np.uint64((row * n_states + state) * stride + lane)]
                if count:
                    score += math.floor(SCALE * (math.lgamma(in_cell + count) - empty_cell) + 0.5)
                    total += count
                    n_seen += 1
            if total:
                score -= math.floor(SCALE * (math.lgamma(in_row + total) - empty_row) + 0.5)
    scorer.work[0] += size * width + 30 * n_seen
    return score
