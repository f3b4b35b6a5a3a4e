import numpy as np
import pytest

from pgmstudy.models.segmentation.features import CONTEXTS, appearance
from pgmstudy.models.segmentation.superpixels import split_image


def test_edges_are_the_boundaries_between_touching_pixels(train):
    superpixels, _ = split_image(train.images[0], 40, 320)
    labels, lengths = superpixels.labels.tolist(), {}
    for y, x in np.ndindex(60, 80):
        for other in (labels[min(y + 1, 59)][x], labels[y][min(x + 1, 79)]):
            if other != labels[y][x]:
                pair = tuple(sorted((other, labels[y][x])))
                lengths[pair] = lengths.get(pair, 0) + 1
    assert dict(zip(map(tuple, superpixels.edges.tolist()), superpixels.lengths, strict=True)) == lengths
    assert np.unique(labels).tolist() == list(range(len(superpixels)))


def test_the_penalty_is_weaker_across_contrast_only_if_asked():
    image = np.zeros((40, 40, 3), np.uint8)
    image[:, 20:] = 255
    superpixels, _ = split_image(image, 16, 320)
    share = superpixels.edge_weights(0.95) / superpixels.lengths
    across = superpixels.differences > superpixels.differences.max() / 2
    assert share[across].max() < 0.2 * share[~across].max()
    np.testing.assert_allclose(superpixels.edge_weights(0), superpixels.lengths / superpixels.lengths.mean())


def test_a_large_image_is_analysed_small_but_counted_and_painted_at_full_size(train):
    image, mask = (np.repeat(np.repeat(array, 5, 0), 5, 1) for array in (train.images[0], train.masks[0]))
    superpixels, _ = split_image(image, 40, 80)
    assert superpixels.labels.shape == (60, 80)
    owners = superpixels.paint(np.arange(len(superpixels)))
    np.testing.assert_array_equal(owners[2::5, 2::5], superpixels.labels)
    counts = superpixels.class_counts(mask, np.arange(5))
    assert counts[3].tolist() == [((owners == 3) & (mask == number)).sum() for number in range(5)]
    assert counts.sum() == mask.size


def test_features_do_not_tell_left_from_right(train):
    superpixels, lab = split_image(train.images[0], 40, 320)
    plain, mirrored = (appearance(lab[:, ::step], superpixels.labels[:, ::step]) for step in (1, -1))
    np.testing.assert_allclose(plain.features("image"), mirrored.features("image"), atol=1e-3)


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (3, 2), (900, 2), (30, 30)])
def test_features_are_finite_on_flat_and_tiny_images(shape):
    for image in (np.zeros((*shape, 3), np.uint8), np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)):
        superpixels, lab = split_image(image, 20, 320)
        for context in CONTEXTS:
            features = appearance(lab, superpixels.labels).features(context)
            assert len(features) == len(superpixels) and np.isfinite(features).all()
