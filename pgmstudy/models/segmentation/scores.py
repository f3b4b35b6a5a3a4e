"""How good a set of segmentations is. Images, not pixels, are the independent units behind every interval."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError
from pgmstudy.limits import require_within
from pgmstudy.models.segmentation.pixels import MAX_CLASSES, ClassNames, as_list, as_mask, names_of, require_same_size

_METRICS = pd.Index(["pixel_accuracy", "hamming_loss", "class_accuracy", "mean_iou", "zero_one_loss"], name="metric")
_RESAMPLES = 2_000


@dataclass(frozen=True, eq=False)
class SegmentationScores:
    """Scores over the labelled pixels.

    summary: each metric's value, standard error and 95% interval, from resampling the images.
    classes: each class's pixels, accuracy and intersection over union.
    confusion: pixels by true class (rows) and predicted class (columns).
    images: each image's labelled pixels and Hamming loss.
    """

    summary: pd.DataFrame
    classes: pd.DataFrame
    confusion: pd.DataFrame
    images: pd.DataFrame
    _tallies: np.ndarray = field(repr=False)  # images x (right, true, predicted) x classes
    _seed: int = field(repr=False)

    def against(self, baseline: SegmentationScores) -> pd.DataFrame:
        """Each metric less the baseline's, with a paired interval: both are scored on the same resampled images."""
        own, other = (scores._tallies[:, 1][:, scores._tallies[:, 1].any(axis=0)] for scores in (self, baseline))
        if not np.array_equal(own, other):
            raise DataError("Paired scores must be for the same true masks, in the same order.")
        return _intervals(_resampled(self._tallies, self._seed) - _resampled(baseline._tallies, self._seed), "delta")

    def __repr__(self) -> str:
        return self.summary.to_string()

    def _repr_html_(self) -> str:
        return self.summary.to_html(float_format="{:.4f}".format)


def segmentation_scores(
    masks: Sequence[np.ndarray],
    predicted: Sequence[np.ndarray],
    *,
    class_names: ClassNames | None = None,
    seed: int = 0,
) -> SegmentationScores:
    """Score predicted masks against true ones. Pixels that are -1 in the truth are left out."""
    masks = as_list(masks, "masks", dimensions=2)
    pairs = enumerate(zip(masks, as_list(predicted, "predicted masks", len(masks), dimensions=2), strict=True))
    counted = [pair_counts(*pair, f"masks[{place}]", f"predicted[{place}]") for place, pair in pairs]
    return scores_of_counts(counted, class_names, seed)


def pair_counts(mask: Any, predicted: Any, name: str, predicted_name: str) -> np.ndarray:
    """One row (true class, predicted class, pixels) for each pair that occurs."""
    mask, predicted = as_mask(mask, name), as_mask(predicted, predicted_name)
    require_same_size(name, mask.shape, predicted_name, predicted.shape)
    labelled = mask >= 0
    if (predicted[labelled] < 0).any():
        raise DataError(f"{predicted_name} is -1 where {name} has a class. The true masks come first.")
    places, pairs = pd.factorize(mask[labelled].astype(np.int64) << 32 | predicted[labelled])
    return np.column_stack([*np.divmod(pairs, 2**32), np.bincount(places)])


def scores_of_counts(
    counted: Iterable[np.ndarray], class_names: ClassNames | None = None, seed: int = 0
) -> SegmentationScores:
    counted = list(counted)
    if not any(map(len, counted)):
        raise DataError("There is no labelled pixel to score.")
    true, guessed, pixels = np.concatenate(counted).T
    classes = np.union1d(true, guessed)
    require_within("The set of masks", len(classes), MAX_CLASSES, "classes")
    true, guessed = np.searchsorted(classes, np.stack([true, guessed]))
    image = np.repeat(np.arange(len(counted)), list(map(len, counted)))
    confusion = np.zeros((len(classes), len(classes)), dtype=np.int64)
    np.add.at(confusion, (true, guessed), pixels)
    tallies = np.zeros((len(counted), 3, len(classes)), dtype=np.int64)
    for kind, (positions, amounts) in enumerate(
        [(true, pixels * (true == guessed)), (true, pixels), (guessed, pixels)]
    ):
        np.add.at(tallies[:, kind], (image, positions), amounts)
    names = pd.Index(names_of(classes, class_names), name="class")
    right, wanted, given = (pd.Series(totals, names) for totals in tallies.sum(axis=0))
    image_right, image_pixels, _ = map(pd.Series, tallies.sum(axis=2).T)
    return SegmentationScores(
        _intervals(_resampled(tallies, seed), "value"),
        pd.DataFrame({"pixels": wanted, "accuracy": right / wanted, "iou": right / (wanted + given - right)}),
        pd.DataFrame(confusion, names.rename("true"), names.rename("predicted")),
        pd.DataFrame({"pixels": image_pixels, "hamming_loss": 1 - image_right / image_pixels}).rename_axis("image"),
        tallies,
        seed,
    )


def _resampled(tallies: np.ndarray, seed: int) -> np.ndarray:
    """Rows x metrics: first for the images as they are, then for each resample of them."""
    tallies = tallies[tallies[:, 1].any(axis=1)]
    n = len(tallies)
    draws = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), _RESAMPLES if n > 1 else 0)
    weights = np.vstack([np.ones(n), draws])
    right, wanted, given = np.tensordot(weights, tallies, 1).transpose(1, 0, 2)
    accuracy, flawed = right.sum(axis=1) / wanted.sum(axis=1), (tallies[:, 0] != tallies[:, 1]).any(axis=1)
    with np.errstate(invalid="ignore"):
        by_class = [np.nanmean(right / total, axis=1) for total in (wanted, wanted + given - right)]
    return np.column_stack([accuracy, 1 - accuracy, *by_class, weights @ flawed / n])


def _intervals(values: np.ndarray, name: str) -> pd.DataFrame:
    resampled = pd.DataFrame(values[1:], columns=_METRICS)
    columns = {"stderr": resampled.std(), "low": resampled.quantile(0.025), "high": resampled.quantile(0.975)}
    return pd.DataFrame({name: values[0], **columns}, _METRICS)
