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
    """How well masks were predicted, over the labelled pixels. Every score is a share, from 0 to 1.

    Attributes:
        summary: The `value`, `stderr` and 95% interval (`low`, `high`) of each metric. `pixel_accuracy` and
            `hamming_loss` are the right and the wrong pixels over all pixels of all images. `class_accuracy` is the
            mean accuracy of the true classes, and `mean_iou` the mean `iou` of the classes that are true or predicted
            anywhere. `zero_one_loss` is the share of images with any wrong pixel.
        classes: Each class's true `pixels`, the share of them that are right (`accuracy`), and its intersection over
            union (`iou`): right / (true + predicted - right).
        confusion: Pixels by true class (rows) and predicted class (columns).
        images: Each image's labelled `pixels` and `hamming_loss`.
    """

    summary: pd.DataFrame
    classes: pd.DataFrame
    confusion: pd.DataFrame
    images: pd.DataFrame
    _tallies: np.ndarray = field(repr=False)  # images x (right, true, predicted) x classes
    _seed: int = field(repr=False)

    def against(self, baseline: SegmentationScores) -> pd.DataFrame:
        """Compare with other predictions, scoring both on the same resampled images.

        Args:
            baseline: Scores for the same true masks, in the same order.

        Returns:
            For each metric, this score less the baseline's (`delta`), its `stderr`, and its paired 95% interval
            (`low`, `high`).
        """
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
    """Score predicted masks against true ones.

    Standard errors and intervals come from 2,000 resamples of the images, which are assumed independent; frames of one
    video are not. One image gives no interval.

    Args:
        masks: The true class numbers of each image, height x width. Pixels that are -1 are left out.
        predicted: The predicted class numbers of the same images.
        class_names: A list that names the classes 0, 1, 2, ..., or a mapping from number to name.
        seed: Fixes the resamples.

    Returns:
        The scores in all, by class and by image.

    Examples:
        >>> scores = segmentation_scores([[[0, 0], [1, -1]]], [[[0, 1], [1, 1]]], class_names=["sky", "cow"])
        >>> scores.classes["accuracy"].to_dict()
        {'sky': 0.5, 'cow': 1.0}
    """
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
