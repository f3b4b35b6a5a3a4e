"""Learning the node potentials, and predicting them for each training image without having seen it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from pgmstudy.models.segmentation.features import Appearance
from pgmstudy.models.segmentation.perceptron import (
    TRAINING_FOR_CONTEXT,
    TRAINING_WITH_MAP,
    Perceptron,
    averaged,
    fit_perceptron,
)
from pgmstudy.runtime.parallel import Progress, run_tasks

_MOST_ROWS = 150_000  # under 1 GB of features in each worker


class NodeData(NamedTuple):
    """One entry of each list for each image."""

    looks: Sequence[Appearance]
    counts: Sequence[np.ndarray]
    labelled: Sequence[np.ndarray]
    classifier: Any
    context: str
    seed: int


def learn_nodes(
    data: NodeData, folds: int, n_jobs: int | None, progress: Progress | None
) -> tuple[Any, list[np.ndarray]]:
    """The classifier fitted on all images, and each image's probabilities from one fitted on the other folds."""
    n_images = len(data.looks)
    folds = min(folds, n_images)
    fold_of = np.random.default_rng(data.seed).permutation(n_images) % folds
    held_out = [np.flatnonzero(fold_of == fold).tolist() for fold in range(folds)]
    fits = run_tasks(_fit_without, data, list(enumerate([[], *held_out])), n_jobs, progress)
    classifiers, predicted = zip(*fits, strict=True)
    # The folds' networks are paid for already, and their average with the whole one errs less than it does alone.
    with threadpool_limits(1):
        classifier = averaged(classifiers) if data.classifier is None else classifiers[0]
    by_image = {image: found for fold in predicted for image, found in fold.items()}
    return classifier, [by_image[image] for image in range(n_images)]


def class_probabilities(classifier: Any, features: np.ndarray, n_classes: int) -> np.ndarray:
    """Rows x classes, with zero for any class that a scikit-learn classifier never saw."""
    if isinstance(classifier, Perceptron):
        return classifier.predict_proba(features)
    probabilities = np.zeros((len(features), n_classes))
    probabilities[:, classifier.classes_] = classifier.predict_proba(features)
    return probabilities


def _fit_without(data: NodeData, task: tuple[int, list[int]]) -> tuple[Any, dict[int, np.ndarray]]:
    """The classifier, if it will be of further use, and its probabilities for the held-out images."""
    seed, held_out = data.seed + task[0], task[1]
    features, counts = training_rows(data, sorted(set(range(len(data.looks))) - set(held_out)))
    if data.classifier is None:
        shares = (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)
        training = TRAINING_WITH_MAP if data.looks[0].mapped.size else TRAINING_FOR_CONTEXT[data.context]
        classifier = fit_perceptron(features, shares, training, seed)
    else:
        classifier = fit_estimator(data.classifier, features, counts.argmax(axis=1), seed)
    predicted = {
        image: class_probabilities(classifier, data.looks[image].features(data.context), counts.shape[1])
        for image in held_out
    }
    return classifier if data.classifier is None or not held_out else None, predicted


def training_rows(data: NodeData, images: list[int]) -> tuple[np.ndarray, np.ndarray]:
    rng, rows = np.random.default_rng(data.seed), [np.flatnonzero(data.labelled[image]) for image in images]
    if (share := _MOST_ROWS / sum(map(len, rows))) < 1:
        rows = [own[rng.random(len(own)) < share] for own in rows]
    width = data.looks[0].features(data.context).shape[1]
    features, start = np.empty((sum(map(len, rows)), width), dtype=np.float32), 0
    for image, own in zip(images, rows, strict=True):
        features[start : start + len(own)] = data.looks[image].features(data.context)[own]
        start += len(own)
    return features, np.concatenate([data.counts[image][own] for image, own in zip(images, rows, strict=True)])


def fit_estimator(estimator: Any, features: np.ndarray, classes: np.ndarray, seed: int) -> Any:
    from sklearn.base import clone
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.dummy import DummyClassifier

    if classes.min() == classes.max():
        return DummyClassifier().fit(features, classes)
    fresh = clone(estimator)
    unseeded = [name for name, value in fresh.get_params().items() if name.endswith("random_state") and value is None]
    fresh.set_params(**dict.fromkeys(unseeded, seed))
    if not hasattr(fresh, "predict_proba"):
        # Calibration needs each class in each of its three folds, so the rarest ones are repeated.
        rare = np.flatnonzero(np.bincount(classes)[classes] < 3)
        rows = np.concatenate([np.arange(len(classes)), rare, rare])
        return CalibratedClassifierCV(fresh, cv=3, ensemble=False).fit(features[rows], classes[rows])
    return fresh.fit(features, classes)
