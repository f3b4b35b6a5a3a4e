"""A pairwise Markov random field over superpixels, learned from labelled images."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, ModelError
from pgmstudy.models.segmentation.edge_learning import Example, decoded_counts, learn_edges, stage
from pgmstudy.models.segmentation.extra import vision_module
from pgmstudy.models.segmentation.field import ImageField
from pgmstudy.models.segmentation.fitted import Fitted, load_fitted, save_fitted
from pgmstudy.models.segmentation.labels import check_learnable, classes_of, counts_by_class, enough_labelled
from pgmstudy.models.segmentation.mask_files import Legend, MaskFile
from pgmstudy.models.segmentation.node_learning import NodeData, learn_nodes
from pgmstudy.models.segmentation.pixels import ClassNames, as_list, names_of
from pgmstudy.models.segmentation.pretrained import feature_source, signature
from pgmstudy.models.segmentation.samples import Sample, Settings, describe, samples_of, without_canvas
from pgmstudy.models.segmentation.scores import scores_of_counts
from pgmstudy.models.segmentation.scribbles import completed_fields
from pgmstudy.runtime.parallel import Progress, run_tasks
from pgmstudy.runtime.storage import PathLike

Images = Sequence[np.ndarray | PathLike]
Features = PathLike | Callable[[np.ndarray], np.ndarray] | None


class Segmenter:
    """Labels each pixel of an image with a class.

    An image is cut into superpixels, a classifier judges each one (the node potentials), and a Markov random field
    makes those that touch tend to agree (the edges). It needs the extra `vision`.

    Args:
        classifier: Any scikit-learn classifier or pipeline; one without `predict_proba` is calibrated. None is a
            small neural network, the only one that `save` accepts, and in `complete` a logistic regression.
        features: What the classifier sees besides colour, texture and position. `"dinov2"` is the pretrained
            facebook/dinov2-small, which needs the extra `pretrained` and is downloaded on first use. Another DINOv2
            model is given by its name on the Hugging Face hub, or as a folder with `config.json` and
            `model.safetensors`. A function takes the RGB bytes of an image, shrunk to `resolution`, and returns
            rows x columns x channels of any size that covers it. None adds nothing.
        superpixels: About how many SLIC superpixels to cut each image into. Anything thinner than one is missed.
        resolution: A larger image is analysed with its longer side shrunk to this, and DINOv2 sees every image at
            this size. Results have the original size.
        context: Where else the classifier sees colour and texture: over the whole `"image"`, `"nearby"`, or
            `"none"`. None means `"image"`, or `"nearby"` with `features`.
        contrast: Whether the penalty may be weaker between superpixels of unlike colour.
        pair_table: A learned cost for each pair of classes, kept `"metric"` so that alpha-expansion applies, or left
            `"free"`; or `"potts"` for one cost whenever neighbours differ.
        folds: The edges are learned against node potentials predicted in this many folds of images.
        seed: Fixes the folds and the classifier's random choices.
        n_jobs: The number of worker processes; -1 for every core, or None for as many as pay. Results are the same.

    Examples:
        >>> from pgmstudy.datasets import generate_scenes
        >>> train, new = generate_scenes(4, seed=0), generate_scenes(1, seed=1)
        >>> segmenter = Segmenter(superpixels=60, context="none", folds=2)
        >>> [mask] = segmenter.fit(train.images, train.masks).predict(new.images)
        >>> mask.shape, bool((mask == new.masks[0]).mean() > 0.7)
        ((60, 80), True)
    """

    def __init__(
        self,
        classifier: Any = None,
        *,
        features: Features = None,
        superpixels: int = 300,
        resolution: int = 320,
        context: str | None = None,
        contrast: bool = True,
        pair_table: str = "metric",
        folds: int = 4,
        seed: int = 0,
        n_jobs: int | None = 1,
    ) -> None:
        if classifier is not None and (isinstance(classifier, type) or not hasattr(classifier, "get_params")):
            raise ModelError(f"Expected a scikit-learn classifier such as LogisticRegression(), not {classifier!r}.")
        if context is None:
            context = "image" if features is None else "nearby"
        source = feature_source(features)
        self._settings = Settings(superpixels, resolution, context, bool(contrast), pair_table, folds, seed, source)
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
        """Learn the classifier and the edges from at least two labelled images.

        Args:
            images: Paths of files, or RGB, RGBA or grey arrays, of any sizes. An array holds integers up to 255,
                `uint16` up to 65,535, or floats up to 1. Transparency is ignored.
            masks: For each image, height x width of class numbers from 0, with -1 for unlabelled pixels. Scribbles
                will do. If they are drawn on a value such as 0, which `class_names` does not name, it is unlabelled.
            probabilities: For each image, height x width x classes from another model, which then replaces the
                classifier. That model must not have been trained on the image, or the edges will trust it too much.
            class_names: A list that names the classes 0, 1, 2, ..., or a mapping from number to name. A class
                without a name is called by its number.
            progress: Called with the work done and the work in all.

        Returns:
            This segmenter.
        """
        if probabilities is not None and (self._classifier is not None or self._settings.features is not None):
            raise ModelError("Give either a classifier and its features, or probabilities, not both.")
        if masks is None:
            raise DataError("masks must be a list with one item for each image.")
        samples = without_canvas(samples_of(images, masks, probabilities), class_names)
        settings, known = self._settings, self._prepare()
        described = run_tasks(describe, settings, samples, self.n_jobs, stage(progress, 0, 30))
        classes = classes_of(described)
        named = pd.Series(names_of(classes, class_names), classes)
        described = [image for image in described if len(image.classes)]
        counts = [counts_by_class(image, classes) for image in described]
        labelled = [enough_labelled(own) for own in counts]
        if probabilities is None:
            check_learnable(named, counts, labelled)
            looks = [image.looks for image in described]
            data = NodeData(looks, counts, labelled, self._classifier, settings.context, settings.seed)
            classifier, predicted = learn_nodes(data, settings.folds, self.n_jobs, stage(progress, 30, 65))
        else:
            classifier, predicted = None, [image.probabilities for image in described]
        examples = list(map(Example, (image.superpixels for image in described), predicted, counts, labelled))
        edges, search = learn_edges(
            examples, settings.pair_table, settings.contrast, self.n_jobs, stage(progress, 65, 98)
        )
        decoded = run_tasks(decoded_counts, edges, examples, self.n_jobs, stage(progress, 98, 100))
        scores = scores_of_counts(decoded, named.tolist()).classes
        legend = samples[0].mask.legend if isinstance(samples[0].mask, MaskFile) else Legend()
        self._state = Fitted(settings, named, classifier, edges, search, legend, scores, known)
        return self

    def complete(
        self,
        images: Images,
        scribbles: Sequence[Any],
        *,
        class_names: ClassNames | None = None,
        progress: Progress | None = None,
    ) -> list[ImageField]:
        """Label the rest of one or more images from scribbles, which are held fixed.

        One classifier learns from the scribbles of all the images. Nothing from `fit` is used or changed. Scribbles
        cannot teach the edges, so every pair of classes costs the same, the penalty is 1, and the uncertainty shows
        where to scribble next but is not calibrated.

        Args:
            images: Arrays or paths, as for `fit`.
            scribbles: For each image, height x width of class numbers, with -1 wherever nothing is drawn. Together
                they need at least two classes; an image may have none.
            class_names: A list that names the classes 0, 1, 2, ..., or a mapping from number to name.
            progress: Called with the number of images analysed and the number in all.

        Returns:
            Each image's field, given its scribbles. Its `segmentation()` is the completed mask.

        Examples:
            >>> import numpy as np
            >>> from pgmstudy.models.segmentation import Segmenter
            >>> image, scribbles = np.zeros((40, 60, 3), np.uint8), np.full((40, 60), -1)
            >>> image[:, 30:] = 200, 120, 0
            >>> scribbles[10:30, 10], scribbles[10:30, 50] = 0, 1
            >>> [field] = Segmenter(superpixels=24).complete([image], [scribbles])
            >>> field.segmentation()[0, 5::10].tolist()
            [0, 0, 0, 1, 1, 1]
        """
        images = as_list(images, "images")
        samples = samples_of(images, as_list(scribbles, "scribbles", len(images), dimensions=2))
        self._prepare()
        held = without_canvas([sample._replace(held=True) for sample in samples], class_names)
        described = run_tasks(describe, self._settings, held, self.n_jobs, progress)
        classes = classes_of(described)
        named = pd.Series(names_of(classes, class_names), classes)
        return completed_fields(described, named, self._classifier, self._settings)

    def predict(
        self,
        images: Images,
        *,
        probabilities: Sequence[np.ndarray] | None = None,
        penalty: float | None = None,
        progress: Progress | None = None,
    ) -> list[np.ndarray]:
        """Label new images.

        Args:
            images: Arrays or paths, as for `fit`.
            probabilities: The other model's output for each image, if and only if `fit` was given some.
            penalty: Replaces the learned penalty. 0 gives the node potentials alone.
            progress: Called with the number of finished images and the number in all.

        Returns:
            For each image, height x width of class numbers.
        """
        fitted = fitted_state(self)
        if penalty is not None:
            fitted = replace(fitted, edges=replace(fitted.edges, penalty=penalty))
        return run_tasks(_segmentation, fitted, samples_of(images, None, probabilities), self.n_jobs, progress)

    def fields(
        self, images: Images, *, probabilities: Sequence[np.ndarray] | None = None, progress: Progress | None = None
    ) -> list[ImageField]:
        """Build the Markov random fields of new images, for marginals, other penalties and export to pgmpy.

        Args:
            images: Arrays or paths, as for `fit`.
            probabilities: The other model's output for each image, if and only if `fit` was given some.
            progress: Called with the number of finished images and the number in all.

        Returns:
            Each image's field.
        """
        return run_tasks(_field, fitted_state(self), samples_of(images, None, probabilities), self.n_jobs, progress)

    def save(self, path: PathLike) -> None:
        """Write the fitted segmenter as a NumPy archive. A pretrained model is named in it, not copied.

        Args:
            path: The file, by custom ending in `.npz`. Only an earlier segmenter is ever replaced.

        Raises:
            ModelError: If the classifier is your own, since loading that would run code from the file.
        """
        save_fitted(fitted_state(self), path)

    @classmethod
    def load(cls, path: PathLike, *, features: Features = None, n_jobs: int | None = 1) -> Segmenter:
        """Read a saved segmenter, and any pretrained model that it names. No code in either is run.

        Args:
            path: A file that `save` or `pgmstudy segment fit` wrote.
            features: The function that it was fitted with, which a file cannot hold, or another place to find the
                same pretrained model. None looks where the model was found in training.
            n_jobs: The number of worker processes; -1 for every core, or None for as many as pay.

        Returns:
            The fitted segmenter.
        """
        fitted, segmenter = load_fitted(path, feature_source(features)), cls(n_jobs=n_jobs)
        segmenter._settings, segmenter._state = fitted.settings, fitted
        return segmenter

    @property
    def classes_(self) -> pd.Series:
        """The class names, indexed by the numbers that masks hold."""
        return fitted_state(self).classes.rename("name").rename_axis("class")

    @property
    def class_scores_(self) -> pd.DataFrame:
        """Each class's labelled `pixels` in training, and its `accuracy` and `iou` with each image held out.

        The edges were chosen on the same images, so score new ones for an unbiased figure.
        """
        if (scores := fitted_state(self).class_scores) is None:
            raise ModelError("This segmenter was saved in format 1, which holds no scores by class. Fit it again.")
        return scores.copy()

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
        """Classes x classes: the relative cost of being neighbours. It is 0 on the diagonal, and averages 1 off it."""
        fitted = fitted_state(self)
        names = fitted.classes.tolist()
        return pd.DataFrame(fitted.edges.pair_costs, pd.Index(names, name="class"), names, copy=True)

    @property
    def edge_search_(self) -> pd.DataFrame:
        """Each `penalty` and `contrast` that was tried, and its `hamming_loss`: the share of wrong pixels out of fold.

        The least is the best of several tries, so score new images for an unbiased figure.
        """
        return fitted_state(self).search.copy()

    def __repr__(self) -> str:
        if self._state is None:
            return "Segmenter(not fitted)"
        return f"Segmenter({len(self.classes_)} classes, penalty {self.penalty_:g}, contrast {self.contrast_:g})"

    def _repr_html_(self) -> str:
        table = "" if self._state is None else self.pair_table_.to_html(float_format="{:.2f}".format)
        return f"<p>{escape(repr(self))}</p>{table}"

    def _prepare(self) -> np.ndarray | None:
        """Fail before any work if something is missing, and download a model once, not in each worker."""
        vision_module("maxflow")
        return signature(self._settings.features) if isinstance(self._settings.features, str) else None


def fitted_state(segmenter: Segmenter) -> Fitted:
    if segmenter._state is None:
        raise ModelError("This segmenter is not fitted. Call fit(images, masks) first.")
    return segmenter._state


def _field(fitted: Fitted, sample: Sample) -> ImageField:
    return fitted.field(sample)


def _segmentation(fitted: Fitted, sample: Sample) -> np.ndarray:
    return fitted.field(sample).segmentation()
