"""What the masks of a set of images say about their superpixels."""

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, listing
from pgmstudy.limits import require_within
from pgmstudy.models.segmentation.fitted import require_classes
from pgmstudy.models.segmentation.pixels import MAX_CLASSES
from pgmstudy.models.segmentation.samples import Described
from pgmstudy.notes import warn

_LABELLED_SHARE = 0.3


def classes_of(described: list[Described]) -> np.ndarray:
    classes = np.unique(np.concatenate([np.zeros(0, np.int32), *(image.classes for image in described)]))
    if not len(classes):
        raise DataError("There is no labelled pixel to learn from.")
    if described[0].probabilities is not None:
        n_classes = described[0].probabilities.shape[1]
        for position, image in enumerate(described):
            require_classes(image.probabilities, n_classes, position)
        if classes[-1] >= n_classes:
            raise DataError(f"The masks hold class {classes[-1]}, but the probabilities cover 0 to {n_classes - 1}.")
        classes = np.arange(n_classes, dtype=np.int32)
    elif len({image.looks.mapped.shape[1] for image in described}) > 1:
        raise DataError("The function given as features must return the same number of channels for every image.")
    if len(classes) < 2:
        raise DataError("The masks hold only one class. Label at least two, such as object and background.")
    require_within("The set of masks", len(classes), MAX_CLASSES, "classes")
    return classes


def counts_by_class(image: Described, classes: np.ndarray) -> np.ndarray:
    counts = np.zeros((len(image.counts), len(classes)), dtype=np.int32)
    counts[:, np.searchsorted(classes, image.classes)] = image.counts
    return counts


def enough_labelled(counts: np.ndarray) -> np.ndarray:
    """The superpixels that are labelled about as fully as is usual for their class, which lets scribbles through."""
    totals, leading = counts.sum(axis=1), counts.argmax(axis=1)
    labelled = totals > 0
    for position in np.unique(leading[labelled]):
        own = (leading == position) & (totals > 0)
        labelled[own] = totals[own] >= _LABELLED_SHARE * np.median(totals[own])
    return labelled


def check_learnable(classes: pd.Series, counts: list[np.ndarray], labelled: list[np.ndarray]) -> None:
    if len(counts) < 2:
        raise DataError(
            "Learning needs at least two labelled images, so that each can be predicted from the others. "
            "To fill in the scribbles of one image, use `complete`."
        )
    leading = np.concatenate([own[rows].argmax(axis=1) for own, rows in zip(counts, labelled, strict=True)])
    if slight := classes[~np.isin(np.arange(len(classes)), leading)].tolist():
        warn(
            f"No superpixel is mostly of class {listing(slight)}, which will hardly be predicted. If the regions are "
            "thin, use more superpixels; if they are the smoothed edges of other regions, mend the masks.",
            stacklevel=4,
        )
