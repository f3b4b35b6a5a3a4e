"""A pairwise Markov random field over superpixels, learned from labelled images."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import asdict, replace
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, ModelError, PgmStudyWarning, listing
from pgmstudy.limits import require_within
from pgmstudy.models.segmentation.edge_learning import Example, learn_edges, stage
from pgmstudy.models.segmentation.extra import vision_module
from pgmstudy.models.segmentation.field import ImageField
from pgmstudy.models.segmentation.fitted import Fitted, load_fitted, require_classes, save_fitted
from pgmstudy.models.segmentation.mask_files import Legend, MaskFile
from pgmstudy.models.segmentation.node_learning import NodeData, learn_nodes
from pgmstudy.models.segmentation.pixels import MAX_CLASSES, ClassNames, names_of
from pgmstudy.models.segmentation.samples import Described, Sample, Settings, describe, samples_of
from pgmstudy.runtime.parallel import Progress, run_tasks
from pgmstudy.runtime.storage import PathLike

Images = Sequence[np.ndarray | PathLike]

_LABELLED_SHARE = 0.3


class Segmenter:
    """Labels each pixel of an image with a class.

    classifier: any scikit-learn classifier for the node potentials; by default a small neural network, which is the
        only one that `save` accepts.
    superpixels: about how many to cut each image into.
    resolution: a larger image is analysed with its longer side shrunk to this. Results have the original size.
    context: what the classifier sees beyond a superpixel: the whole "image", what is "nearby", or "none".
    contrast: whether the penalty may be weaker across strong contrast.
    pair_table: a learned cost for each pair of classes, kept "metric" so that alpha-expansion applies, or left
        "free"; or "potts" for one cost whenever neighbours differ.
    folds: the edges are learned against node potentials predicted in this many folds of images.
    """

    def __init__(
        self,
        classifier: Any = None,
        *,
        superpixels: int = 300,
        resolution: int = 320,
        context: str = "image",
        contrast: bool = True,
        pair_table: str = "metric",
        folds: int = 4,
        seed: int = 0,
        n_jobs: int = 1,
    ) -> None:
        if classifier is not None and (isinstance(classifier, type) or not hasattr(classifier, "get_params")):
            raise ModelError(f"Expected a scikit-learn classifier such as LogisticRegression(), not {classifier!r}.")
        self._settings = Settings(superpixels, resolution, context, bool(contrast), pair_table, folds, seed)
        self._classifier, self.n_jobs = classifier, n_jobs
        self._state: Fitted | None = None

    def fit(
        self,
        images: Images,
        masks: Sequence[Any],
        *,
        probabilities: Sequence[np.ndarray] | None = None,
        class_names: ClassNames | None = None,
        progress: Progress | None = None,
    ) -> Segmenter:
        """Learn from RGB arrays (or image files) and integer masks, in which -1 is unlabelled.

        `probabilities` replaces the classifier: for each image, height x width x classes from any other model, which
        must not have been trained on that image. `class_names` is a list or a mapping by class number.
        """
        vision_module("maxflow")
        if probabilities is not None and self._classifier is not None:
            raise ModelError("Give either a classifier or probabilities, not both.")
        if masks is None:
            raise DataError("masks must be a list with one item for each image.")
        samples, settings = samples_of(images, masks, probabilities), self._settings
        described = run_tasks(describe, settings, samples, self.n_jobs, stage(progress, 0, 30))
        classes = _classes_of(described)
        named = pd.Series(names_of(classes, class_names), classes)
        described = [image for image in described if len(image.classes)]
        counts = [_counts_by_class(image, classes) for image in described]
        labelled = [_enough_labelled(own) for own in counts]
        if probabilities is None:
            _check_learnable(named, counts, labelled)
            looks = [image.looks for image in described]
            data = NodeData(looks, counts, labelled, self._classifier, settings.context, settings.seed)
            classifier, predicted = learn_nodes(data, settings.folds, self.n_jobs, stage(progress, 30, 65))
        else:
            classifier, predicted = None, [image.probabilities for image in described]
        examples = list(map(Example, (image.superpixels for image in described), predicted, counts, labelled))
        edges, search = learn_edges(
            examples, settings.pair_table, settings.contrast, self.n_jobs, stage(progress, 65, 100)
        )
        legend = samples[0].mask.legend if isinstance(samples[0].mask, MaskFile) else Legend()
        self._state = Fitted(settings, named, classifier, edges, search, legend)
        return self

    def predict(
        self,
        images: Images,
        *,
        probabilities: Sequence[np.ndarray] | None = None,
        penalty: float | None = None,
        progress: Progress | None = None,
    ) -> list[np.ndarray]:
        """A mask for each image. `penalty` replaces the learned one; 0 gives the node potentials alone."""
        fitted = fitted_state(self)
        if penalty is not None:
            fitted = replace(fitted, edges=replace(fitted.edges, penalty=penalty))
        return run_tasks(_segmentation, fitted, samples_of(images, None, probabilities), self.n_jobs, progress)

    def fields(
        self, images: Images, *, probabilities: Sequence[np.ndarray] | None = None, progress: Progress | None = None
    ) -> list[ImageField]:
        """Each image's Markov random field, for marginals, other penalties and export to pgmpy."""
        return run_tasks(_field, fitted_state(self), samples_of(images, None, probabilities), self.n_jobs, progress)

    def save(self, path: PathLike) -> None:
        """Write a NumPy archive (.npz). Only an earlier segmenter is ever replaced."""
        save_fitted(fitted_state(self), path)

    @classmethod
    def load(cls, path: PathLike, *, n_jobs: int = 1) -> Segmenter:
        """Read what `save` wrote. No code in the file is run."""
        fitted = load_fitted(path)
        segmenter = cls(**asdict(fitted.settings), n_jobs=n_jobs)
        segmenter._state = fitted
        return segmenter

    @property
    def classes_(self) -> pd.Series:
        """The class names, indexed by the numbers that masks hold."""
        return fitted_state(self).classes.rename("name").rename_axis("class")

    @property
    def penalty_(self) -> float:
        """Lambda: the cost, in nats, of an average boundary between two classes."""
        return fitted_state(self).edges.penalty

    @property
    def contrast_(self) -> float:
        """The share of the penalty that is waived across the strongest contrast."""
        return fitted_state(self).edges.contrast

    @property
    def pair_table_(self) -> pd.DataFrame:
        """Classes x classes: the relative cost of being neighbours. The mean off the diagonal is one."""
        fitted = fitted_state(self)
        names = fitted.classes.tolist()
        return pd.DataFrame(fitted.edges.pair_costs, pd.Index(names, name="class"), names, copy=True)

    @property
    def edge_search_(self) -> pd.DataFrame:
        """The out-of-fold Hamming loss on the training images of each penalty and contrast that was tried."""
        return fitted_state(self).search.copy()

    def __repr__(self) -> str:
        if self._state is None:
            return "Segmenter(not fitted)"
        return f"Segmenter({len(self.classes_)} classes, penalty {self.penalty_:g}, contrast {self.contrast_:g})"

    def _repr_html_(self) -> str:
        table = "" if self._state is None else self.pair_table_.to_html(float_format="{:.2f}".format)
        return f"<p>{escape(repr(self))}</p>{table}"


def fitted_state(segmenter: Segmenter) -> Fitted:
    if segmenter._state is None:
        raise ModelError("This segmenter is not fitted. Call fit(images, masks) first.")
    return segmenter._state


def _field(fitted: Fitted, sample: Sample) -> ImageField:
    return fitted.field(sample)


def _segmentation(fitted: Fitted, sample: Sample) -> np.ndarray:
    return fitted.field(sample).segmentation()


def _classes_of(described: list[Described]) -> np.ndarray:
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
    if len(classes) < 2:
        raise DataError("The masks hold only one class. Label at least two, such as object and background.")
    require_within("The set of masks", len(classes), MAX_CLASSES, "classes")
    return classes


def _counts_by_class(image: Described, classes: np.ndarray) -> np.ndarray:
    counts = np.zeros((len(image.counts), len(classes)), dtype=np.int32)
    counts[:, np.searchsorted(classes, image.classes)] = image.counts
    return counts


def _enough_labelled(counts: np.ndarray) -> np.ndarray:
    """The superpixels that are labelled about as fully as is usual for their class, which lets scribbles through."""
    totals, leading = counts.sum(axis=1), counts.argmax(axis=1)
    labelled = totals > 0
    for position in np.unique(leading[labelled]):
        own = (leading == position) & (totals > 0)
        labelled[own] = totals[own] >= _LABELLED_SHARE * np.median(totals[own])
    return labelled


def _check_learnable(classes: pd.Series, counts: list[np.ndarray], labelled: list[np.ndarray]) -> None:
    if len(counts) < 2:
        raise DataError("Learning needs at least two labelled images, so that each can be predicted from the others.")
    leading = np.concatenate([own[rows].argmax(axis=1) for own, rows in zip(counts, labelled, strict=True)])
    if slight := classes[~np.isin(np.arange(len(classes)), leading)].tolist():
        warnings.warn(
            f"No superpixel is mostly of class {listing(slight)}, which will hardly be predicted. If the regions are "
            "thin, use more superpixels; if they are the smoothed edges of other regions, mend the masks.",
            PgmStudyWarning,
            stacklevel=3,
        )
