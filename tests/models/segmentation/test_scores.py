import numpy as np
import pytest
from sklearn import metrics

from pgmstudy import DataError
from pgmstudy.models.segmentation import segmentation_scores


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_scores_match_scikit_learn_on_the_labelled_pixels():
    rng = np.random.default_rng(0)
    masks = [rng.choice([-1, 0, 3, 255], (5 + n, 7)) for n in range(5)] + [np.full((2, 2), -1)]
    predicted = [np.where((rng.random(mask.shape) < 0.6) & (mask >= 0), mask, rng.choice([0, 9])) for mask in masks]
    predicted[0] = masks[0]
    true, guessed = (
        np.concatenate([a[m >= 0] for a, m in zip(items, masks, strict=True)]) for items in (masks, predicted)
    )
    scores = segmentation_scores(masks, predicted, class_names={255: "road"})
    assert scores.summary["value"].to_dict() == pytest.approx(
        {
            "pixel_accuracy": metrics.accuracy_score(true, guessed),
            "hamming_loss": metrics.hamming_loss(true, guessed),
            "class_accuracy": metrics.balanced_accuracy_score(true, guessed),
            "mean_iou": metrics.jaccard_score(true, guessed, average="macro"),
            "zero_one_loss": 4 / 5,
        }
    )
    np.testing.assert_array_equal(scores.confusion, metrics.confusion_matrix(true, guessed))
    np.testing.assert_allclose(scores.classes["iou"], metrics.jaccard_score(true, guessed, average=None))
    assert scores.classes.index.tolist() == ["0", "3", "9", "road"]
    assert scores.images["hamming_loss"][0] == 0 and np.isnan(scores.images["hamming_loss"][5])


def test_intervals_are_over_images_and_paired():
    rng = np.random.default_rng(1)
    wrong = rng.integers(10, 90, 150)
    mended = rng.integers(0, 4, 150)
    masks = [np.zeros((1, 100), int)] * 150
    worse, better = (
        segmentation_scores(masks, [np.arange(100)[None] < count for count in counts])
        for counts in (wrong, wrong - mended)
    )
    assert worse.summary["stderr"]["hamming_loss"] == pytest.approx(wrong.std() / 100 / 150**0.5, rel=0.06)
    gain, stderr = better.against(worse).loc["pixel_accuracy"], mended.std() / 100 / 150**0.5
    assert gain["delta"] == pytest.approx(mended.mean() / 100)
    assert gain["stderr"] == pytest.approx(stderr, rel=0.06)
    assert gain["high"] - gain["low"] == pytest.approx(2 * 1.96 * stderr, rel=0.1)


def test_one_image_has_no_interval():
    summary = segmentation_scores([np.eye(2, dtype=int)], [np.ones((2, 2), int)]).summary
    assert summary["value"]["pixel_accuracy"] == 0.5 and summary["stderr"].isna().all()


def test_mistakes_are_named():
    mask, gappy = np.zeros((2, 3), int), np.array([[0, 0, -1]] * 2)
    with pytest.raises(DataError, match=r"masks\[1\] is 3 x 2 pixels, but predicted\[1\] is 2 x 3"):
        segmentation_scores([mask, mask], [mask, mask.T])
    with pytest.raises(DataError, match="true masks come first"):
        segmentation_scores([mask], [gappy])
    with pytest.raises(DataError, match="no labelled pixel"):
        segmentation_scores([mask - 1], [mask])
    with pytest.raises(DataError, match="same true masks"):
        segmentation_scores([mask], [mask]).against(segmentation_scores([gappy], [mask]))
