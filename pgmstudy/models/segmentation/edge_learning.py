"""Learning the edge potentials, given node potentials from a classifier that has not seen the image."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, xlogy
from threadpoolctl import threadpool_limits

from pgmstudy.models.segmentation.decoding import decode
from pgmstudy.models.segmentation.field import EdgeModel, node_costs
from pgmstudy.models.segmentation.superpixels import Superpixels
from pgmstudy.runtime.parallel import Progress, run_tasks

PAIR_TABLES = ("metric", "free", "potts")

_PENALTIES = (0.0, 0.25, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 16.0)
_CONTRASTS = (0.0, 0.7, 0.95)
_TEMPERATURES = (0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 9.0)
_MOST_IMAGES, _MOST_IMAGES_FOR_MESSAGES = 500, 60  # passing messages takes far longer than cutting graphs
_RIDGE = 2.0


class Example(NamedTuple):
    superpixels: Superpixels
    probabilities: np.ndarray  # superpixels x classes, predicted out of fold
    counts: np.ndarray  # superpixels x classes, of labelled pixels
    labelled: np.ndarray  # the superpixels with enough labelled pixels to learn from


def learn_edges(
    examples: Sequence[Example], pair_table: str, contrast: bool, n_jobs: int | None, progress: Progress | None
) -> tuple[EdgeModel, pd.DataFrame]:
    """The edge model, and the Hamming loss of every penalty and contrast that was tried.

    Pseudo-likelihood shapes the table. It is shown the neighbours' true classes and so trusts neighbours too much:
    how much the table counts is therefore chosen by the loss of whole decoded images.
    """
    examples = _evenly_spaced(examples, _MOST_IMAGES)
    contrasts = _CONTRASTS if contrast else _CONTRASTS[:1]
    table = 1 - np.eye(examples[0].counts.shape[1])
    if pair_table != "potts":
        with threadpool_limits(1):
            table = _pair_costs(examples, contrasts[-1], pair_table == "metric")
    candidates = [EdgeModel(table, penalty, share) for penalty in _PENALTIES for share in contrasts]
    few = _evenly_spaced(examples, _MOST_IMAGES_FOR_MESSAGES)
    decoded = few if pair_table == "free" else examples
    mistakes = np.sum(run_tasks(_mistakes, candidates, decoded, n_jobs, stage(progress, 0, 70)), axis=0)
    search = pd.DataFrame([(model.penalty, model.contrast) for model in candidates], columns=["penalty", "contrast"])
    search["hamming_loss"] = mistakes / sum(example.counts.sum() for example in decoded)
    candidates = [replace(candidates[mistakes.argmin()], temperature=temperature) for temperature in _TEMPERATURES]
    losses = np.sum(run_tasks(_log_losses, candidates, few, n_jobs, stage(progress, 70, 100)), axis=0)
    return candidates[losses.argmin()], search


def decoded_counts(model: EdgeModel, example: Example) -> np.ndarray:
    """One row (true class position, decoded class position, pixels) for each pair that occurs."""
    labels = decode(model.energy(example.superpixels, example.probabilities))
    confusion = example.counts.T @ np.eye(example.counts.shape[1], dtype=np.int64)[labels]
    return np.column_stack([*confusion.nonzero(), confusion[confusion > 0]])


def stage(progress: Progress | None, start: int, end: int) -> Progress | None:
    """Report a stage's tasks as the part of the whole from `start` to `end` per cent."""
    return None if progress is None else lambda done, total: progress(start + (end - start) * done // (total or 1), 100)


def _evenly_spaced(examples: Sequence[Example], most: int) -> list[Example]:
    places = np.linspace(0, len(examples) - 1, min(most, len(examples)))
    return [examples[round(place)] for place in places]


def _mistakes(candidates: list[EdgeModel], example: Example) -> list[int]:
    superpixels, probabilities, counts, _ = example
    decoded = (decode(model.energy(superpixels, probabilities)) for model in candidates)
    return [counts.sum() - counts[np.arange(len(labels)), labels].sum() for labels in decoded]


def _log_losses(candidates: list[EdgeModel], example: Example) -> list[float]:
    superpixels, probabilities, counts, _ = example
    beliefs = (model.beliefs(model.energy(superpixels, probabilities)) for model in candidates)
    return [-xlogy(counts, found.variables).sum() for found in beliefs]


def _pair_costs(examples: Sequence[Example], contrast: float, metric: bool) -> np.ndarray:
    """A symmetric table with a zero diagonal and a mean of one elsewhere."""
    costs, borders, truth = map(np.concatenate, zip(*(_neighbourhoods(one, contrast) for one in examples), strict=True))
    n, rows = costs.shape[1], np.arange(len(truth))
    differ, rarity, borders = 1 - np.eye(n), _rarity(borders, truth), sparse.csr_array(borders)

    def table_of(parameters: np.ndarray) -> np.ndarray:
        departures = parameters[2:].reshape(n, n)
        return (parameters[1] * rarity + (departures + departures.T) / 2) * differ

    # The parameters: how far the node costs are trusted, how much rarity counts, and each pair's departure from it.
    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_shares = log_softmax(-parameters[0] * costs - borders @ table_of(parameters), axis=1)
        surprise = -np.exp(log_shares)
        surprise[rows, truth] += 1
        slopes = (borders.T @ surprise) * differ
        gradient = np.concatenate(
            [[(surprise * costs).sum(), (slopes * rarity).sum()], ((slopes + slopes.T) / 2).ravel()]
        )
        away = parameters - start
        return _RIDGE * away @ away - log_shares[rows, truth].sum(), gradient + 2 * _RIDGE * away

    start = np.concatenate([[1.0, 1.0], np.zeros(n * n)])
    table = np.maximum(table_of(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 150}).x), 0)
    if metric:
        for between in range(n):
            table = np.minimum(table, table[:, between, None] + table[between])
    return _with_mean_one(table)


def _rarity(borders: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """How seldom two classes meet, given how often each meets itself. It decides where node potentials never err."""
    meetings = np.log(1 + np.eye(borders.shape[1])[truth].T @ borders)
    return _with_mean_one(np.maximum(np.add.outer(meetings.diagonal(), meetings.diagonal()) / 2 - meetings, 0))


def _with_mean_one(table: np.ndarray) -> np.ndarray:
    differ = 1 - np.eye(len(table))
    return table * differ.sum() / table.sum() if table.any() else differ


def _neighbourhoods(example: Example, contrast: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each labelled superpixel: its node costs, the weight of its border with each class, and its class."""
    superpixels, probabilities, counts, labelled = example
    truth, weights, borders = counts.argmax(axis=1), superpixels.edge_weights(contrast), np.zeros(counts.shape)
    for here, there in (superpixels.edges.T, superpixels.edges.T[::-1]):
        np.add.at(borders, (here, truth[there]), weights * labelled[there])
    return node_costs(probabilities)[labelled], borders[labelled], truth[labelled]
