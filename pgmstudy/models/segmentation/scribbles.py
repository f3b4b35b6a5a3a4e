"""Completing scribbles: a classifier learns from them, and each image's field is conditioned on its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from pgmstudy.models.segmentation.field import EdgeModel, Held, ImageField
from pgmstudy.models.segmentation.labels import counts_by_class
from pgmstudy.models.segmentation.node_learning import NodeData, class_probabilities, fit_estimator, training_rows
from pgmstudy.models.segmentation.samples import Described, Settings

# Strokes keep away from boundaries, and so cannot teach the edges. These were chosen on simulated strokes over
# the training list of MSRC-21.
_PENALTY, _CONTRAST, _INVERSE_RIDGE = 1.0, 0.95, 0.1
_SMALLEST_SPREAD = 0.01


def completed_fields(
    described: Sequence[Described], classes: pd.Series, classifier: Any, settings: Settings
) -> list[ImageField]:
    counts = [counts_by_class(image, classes.index.to_numpy()) for image in described]
    scribbled = [own.sum(axis=1) > 0 for own in counts]
    data = NodeData(
        [image.looks for image in described], counts, scribbled, classifier, settings.context, settings.seed
    )
    edges, fields = EdgeModel(1 - np.eye(len(classes)), _PENALTY, _CONTRAST * settings.contrast), []
    with threadpool_limits(1):
        features, marked = training_rows(data, list(range(len(described))))
        fitted = fit_estimator(
            _linear(data) if classifier is None else classifier, features, marked.argmax(axis=1), settings.seed
        )
        for image, own, rows in zip(described, counts, scribbled, strict=True):
            probabilities = class_probabilities(fitted, image.looks.features(settings.context), len(classes))
            held = Held(np.where(rows, own.argmax(axis=1), -1), image.strays)
            fields.append(ImageField(image.superpixels, probabilities, edges, classes, held))
    return fields


def _linear(data: NodeData) -> Any:
    """A few strokes show neither how common a class is nor how widely a feature varies. The whole images show that."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, StandardScaler

    scaler = StandardScaler()
    for looks in data.looks:
        scaler.partial_fit(looks.features(data.context))
    mean, spread = scaler.mean_, np.sqrt(scaler.var_) + _SMALLEST_SPREAD
    return make_pipeline(
        FunctionTransformer(lambda features: (features - mean) / spread),
        LogisticRegression(C=_INVERSE_RIDGE, class_weight="balanced", max_iter=1000),
    )
