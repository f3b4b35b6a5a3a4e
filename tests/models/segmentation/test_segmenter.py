import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pgmstudy import DataError, ModelError, PgmStudyError, PgmStudyWarning, TooLargeError
from pgmstudy.models.segmentation import Segmenter, segmentation_scores

SMALL = {"superpixels": 60, "context": "none", "folds": 2}


def accuracy(masks, predicted):
    return segmentation_scores(masks, predicted).summary["value"]["pixel_accuracy"]


def noisy_probabilities(masks, seed, noise=2.0):
    """Another model's output: right on the whole, with errors in blocks."""
    rng = np.random.default_rng(seed)
    blocks = (np.kron(rng.normal(0, noise, (12, 16, 5)), np.ones((5, 5, 1))) for _ in masks)
    weights = [np.exp(2 * np.eye(5)[mask] + block) for mask, block in zip(masks, blocks, strict=True)]
    return [weight / weight.sum(axis=2, keepdims=True) for weight in weights]


def test_learns_unseen_scenes_and_which_classes_are_neighbours(segmenter, unseen):
    pairwise, alone = (accuracy(unseen.masks, segmenter.predict(unseen.images, penalty=p)) for p in (None, 0))
    assert pairwise > 0.9 and pairwise > alone
    table = segmenter.pair_table_
    assert table["cow"]["grass"] < table["cow"]["water"] and table["boat"]["water"] < table["boat"]["grass"]
    assert segmenter.fields(unseen.images[:1])[0].method == "alpha-expansion"
    best = segmenter.edge_search_.sort_values("hamming_loss", kind="stable").iloc[0]
    assert (segmenter.penalty_, segmenter.contrast_) == (best["penalty"], best["contrast"])


@pytest.mark.parametrize("pair_table", ["metric", "free", "potts"])
def test_edges_mend_another_models_probabilities(train, unseen, pair_table):
    segmenter = Segmenter(superpixels=100, pair_table=pair_table, contrast=pair_table == "metric")
    segmenter.fit(train.images[:6], train.masks[:6], probabilities=noisy_probabilities(train.masks[:6], 0))
    given = noisy_probabilities(unseen.masks, 1)
    pairwise, alone = (
        accuracy(unseen.masks, segmenter.predict(unseen.images, probabilities=given, penalty=p)) for p in (None, 0)
    )
    assert pairwise > alone + 0.1
    assert (segmenter.pair_table_.to_numpy() == 1 - np.eye(5)).all() == (pair_table == "potts")
    assert pair_table == "metric" or segmenter.contrast_ == 0
    with pytest.raises(DataError, match="needs probabilities"):
        segmenter.predict(unseen.images)


def test_perfect_probabilities_need_no_penalty(train):
    perfect = [np.eye(5)[mask] for mask in train.masks[:3]]
    segmenter = Segmenter(**SMALL).fit(train.images[:3], train.masks[:3], probabilities=perfect)
    assert segmenter.penalty_ == 0


class Memoriser(ClassifierMixin, BaseEstimator):
    """Right on the rows that it was fitted on, and otherwise always for the first class."""

    def fit(self, features, classes):
        self.classes_, self.seen_ = np.unique(classes), dict(zip(map(bytes, features), classes, strict=True))
        return self

    def predict_proba(self, features):
        return np.eye(len(self.classes_))[[self.seen_.get(bytes(row), 0) for row in features]]


def test_edges_are_learned_against_predictions_out_of_fold(train):
    segmenter = Segmenter(Memoriser(), **SMALL).fit(train.images[:4], train.masks[:4])
    assert segmenter.edge_search_["hamming_loss"][0] == pytest.approx(np.mean(np.array(train.masks[:4]) != 0))
    assert accuracy(train.masks[:4], segmenter.predict(train.images[:4])) > 0.9
    pd.testing.assert_frame_equal(
        segmenter.class_scores_, segmentation_scores(train.masks[:4], [0 * mask for mask in train.masks[:4]]).classes
    )


@pytest.mark.parametrize(
    "classifier", [ExtraTreesClassifier(20), make_pipeline(StandardScaler(), RidgeClassifier(100))]
)
def test_any_scikit_learn_classifier_is_seeded_and_left_unchanged(train, unseen, classifier, tmp_path):
    first, second = (Segmenter(classifier, **SMALL).fit(train.images[:6], train.masks[:6]) for _ in range(2))
    assert accuracy(unseen.masks, first.predict(unseen.images)) > 0.8
    pd.testing.assert_frame_equal(first.pair_table_, second.pair_table_, check_exact=True)
    assert not hasattr(classifier, "classes_")
    with pytest.raises(ModelError, match="cannot be saved"):
        first.save(tmp_path / "model.npz")
    assert not list(tmp_path.iterdir())


def test_two_workers_give_the_same_file_as_one(train, tmp_path):
    for n_jobs in (1, 2):
        Segmenter(**SMALL, n_jobs=n_jobs).fit(train.images[:3], train.masks[:3]).save(tmp_path / str(n_jobs))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_two_classes_from_scribbles_with_any_numbers(train, unseen):
    def sky(mask):
        return np.where(mask == 0, 255, 7)

    scribbles = [np.where(np.arange(80) % 20 == 5, sky(mask), -1) for mask in train.masks[:4]]
    steps = []
    segmenter = Segmenter(**SMALL).fit(
        train.images[:5], [*scribbles, np.full((60, 80), -1)], progress=lambda done, total: steps.append(done / total)
    )
    assert steps == sorted(steps) and steps[-1] == 1
    assert segmenter.classes_.index.tolist() == [7, 255]
    assert accuracy(list(map(sky, unseen.masks)), segmenter.predict(unseen.images)) > 0.93
    assert segmenter.fields(unseen.images[:1])[0].with_edges(penalty=1).method == "graph cut"


def test_the_same_picture_in_any_array_form_gives_the_same_mask(segmenter, unseen):
    image = unseen.images[0]
    forms = [image / 255, image.astype(int), image.astype(np.uint16) * 257, np.dstack([image, image[..., 0]])]
    first, *others = segmenter.predict([image, *forms])
    assert all(np.array_equal(first, other) for other in others)
    grey = image[..., 1]
    np.testing.assert_array_equal(*segmenter.predict([grey, np.dstack([grey] * 3)]))
    shapes = [mask.shape for mask in segmenter.predict([image[:1, :1], image[:33], np.tile(image, (7, 7, 1))])]
    assert shapes == [(1, 1), (33, 80), (420, 560)]
    assert segmenter.fields([image[:1, :1]])[0].uncertainty().shape == (1, 1)


def test_a_class_too_thin_for_any_superpixel_is_named(train):
    masks = [mask.copy() for mask in train.masks[:2]]
    masks[0][30, 40] = 9
    with pytest.warns(PgmStudyWarning, match="mostly of class '9'"):
        Segmenter(**SMALL).fit(train.images[:2], masks)


IMAGE, MASK = np.zeros((8, 9, 3), np.uint8), np.eye(8, 9, dtype=int)
EVEN = np.full((8, 9, 2), 0.5)


@pytest.mark.parametrize(
    ("images", "masks", "probabilities", "message"),
    [
        ([IMAGE] * 2, [MASK], None, "2 images but 1 masks"),
        (IMAGE, MASK, None, "Put a single one in a list"),
        ([], [], None, "no labelled pixel"),
        ([IMAGE], [MASK], None, "at least two labelled images"),
        ([IMAGE] * 2, [MASK * 0] * 2, None, "only one class"),
        ([IMAGE] * 2, [MASK, MASK.T], None, r"masks\[1\] is 8 x 9 pixels, but images\[1\] is 9 x 8. It fits if turned"),
        ([IMAGE], [MASK / 2], None, r"masks\[0\] holds 0.5"),
        ([IMAGE], [MASK - 2], None, "holds -2"),
        ([IMAGE], [MASK * np.nan], None, "holds nan"),
        ([IMAGE], [IMAGE], None, r"shape \(height, width\)"),
        ([IMAGE + 200.0], [MASK], None, "floats from 0 to 1"),
        ([IMAGE * np.nan], [MASK], None, "from nan"),
        ([IMAGE.T], [MASK], None, r"images\[0\] must be numbers of shape"),
        ([None], [MASK], None, r"images\[0\] is None"),
        ([IMAGE], [MASK], [EVEN - 2], "softmax"),
        ([IMAGE], [MASK], [EVEN[:4]], r"probabilities\[0\] is 9 x 4"),
        ([IMAGE], [MASK * 2], [EVEN], "class 2, but the probabilities cover 0 to 1"),
        ([IMAGE] * 2, [MASK] * 2, [EVEN, np.full((8, 9, 4), 0.25)], r"probabilities\[1\] has 4 classes, not 2"),
        ([IMAGE] * 2, [MASK] * 2, [EVEN, None], r"probabilities\[1\] is None"),
        ([IMAGE] * 2, None, None, "masks must be a list"),
    ],
)
def test_bad_input_is_named(images, masks, probabilities, message):
    with pytest.raises(DataError, match=message):
        Segmenter().fit(images, masks, probabilities=probabilities)


def test_bad_settings_and_sizes_are_refused(segmenter):
    with pytest.raises(PgmStudyError, match="Did you mean 'nearby'"):
        Segmenter(context="near")
    with pytest.raises(PgmStudyError, match="folds must be at least 2"):
        Segmenter(folds=1)
    with pytest.raises(ModelError, match="scikit-learn classifier"):
        Segmenter(ExtraTreesClassifier)
    with pytest.raises(ModelError, match="not fitted"):
        Segmenter().predict([IMAGE])
    with pytest.raises(TooLargeError, match="limit is 64,000,000"):
        segmenter.predict([np.broadcast_to(np.uint8(0), (9000, 9000, 3))])


@pytest.mark.parametrize("module", ["maxflow", "skimage.segmentation"])
def test_a_missing_extra_is_named(monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(PgmStudyError, match=r"pip install .*\[vision\].*GPL"):
        Segmenter().fit([IMAGE], [MASK])
