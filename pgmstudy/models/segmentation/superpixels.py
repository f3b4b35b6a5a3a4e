"""SLIC superpixels and the graph of those that touch."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage, sparse

from pgmstudy.limits import require_within
from pgmstudy.models.segmentation.extra import vision_module

MAX_SUPERPIXELS = 5_000

_COMPACTNESS = 15  # the Lab distance that counts as much as one superpixel's width
_LAB_WEIGHTS = np.array([1, 3, 3])  # a change of hue marks a boundary more surely than a shadow does


@dataclass(frozen=True, eq=False)
class Superpixels:
    """A partition of an image, made on a copy that may be smaller than `shape`."""

    shape: tuple[int, int]
    labels: np.ndarray  # each pixel's superpixel, in the smaller copy
    edges: np.ndarray  # pairs of superpixels that share a boundary, the lower number first
    lengths: np.ndarray  # of each boundary
    differences: np.ndarray  # squared colour distance across each boundary

    def __len__(self) -> int:
        return int(self.labels.max()) + 1

    def paint(self, values: np.ndarray) -> np.ndarray:
        """The full-size picture in which each pixel has its superpixel's value."""
        rows, columns = (_nearest(size, small) for size, small in zip(self.shape, self.labels.shape, strict=True))
        return np.asarray(values)[self.labels][rows][:, columns]

    def totals(self, pixels: np.ndarray) -> np.ndarray:
        """Superpixels x channels: the sums of a full-size array's channels."""
        owners = self.paint(np.arange(len(self), dtype=np.int32)).ravel()
        return np.column_stack([np.bincount(owners, plane.ravel(), len(self)) for plane in pixels.transpose(2, 0, 1)])

    def class_counts(self, mask: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Superpixels x classes: how many pixels of a full-size mask have each of the sorted classes."""
        labelled = mask >= 0
        cells = self.paint(np.arange(len(self), dtype=np.int32))[labelled] * len(classes)
        cells += np.searchsorted(classes, mask[labelled]).astype(np.int32)
        return np.bincount(cells, minlength=len(self) * len(classes)).reshape(len(self), len(classes))

    def edge_weights(self, contrast: float) -> np.ndarray:
        """Boundary lengths, lowered by up to the share `contrast` where colours differ. Their mean is one."""
        if not len(self.edges):
            return np.zeros(0)
        likeness = np.exp(-self.differences / (self.differences.mean() or 1))
        weights = self.lengths * (1 - contrast + contrast * likeness)
        return weights / weights.mean()


def shrunk(image: np.ndarray, resolution: int) -> np.ndarray:
    """The image with its longer side at most `resolution`."""
    scale = resolution / max(image.shape[:2])
    if scale >= 1:
        return image
    height, width = (max(1, round(size * scale)) for size in image.shape[:2])
    return np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3))


def split_image(
    image: np.ndarray, count: int, resolution: int, scribbles: np.ndarray | None = None
) -> tuple[Superpixels, np.ndarray]:
    """About `count` superpixels of an RGB image, and the copy in Lab colours on which they were found.

    A superpixel that holds `scribbles` of several classes is divided between them.
    """
    lab = vision_module("skimage.color").rgb2lab(shrunk(image, resolution) / np.float32(255))
    # SLIC stretches its input to the range 0 to 1, so the compactness must follow.
    compactness = _COMPACTNESS / max(float(np.ptp(lab)), 1.0)
    labels = vision_module("skimage.segmentation").slic(
        lab, count, compactness=compactness, max_num_iter=5, sigma=0.8, convert2lab=False, start_label=0
    )
    if scribbles is not None:
        labels = _divided(labels, scribbles)
    n = int(labels.max()) + 1
    here = np.concatenate([labels[:, 1:].ravel(), labels[1:].ravel()])
    there = np.concatenate([labels[:, :-1].ravel(), labels[:-1].ravel()])
    pairs = (np.minimum(here, there) * n + np.maximum(here, there))[here != there]
    pairs, lengths = np.unique(pairs, return_counts=True)
    edges = np.column_stack(np.divmod(pairs, n))
    colours = averager(labels) @ lab.reshape(-1, 3)
    differences = (colours[edges[:, 0]] - colours[edges[:, 1]]) ** 2 @ _LAB_WEIGHTS
    return Superpixels(image.shape[:2], labels.astype(np.uint16), edges, lengths, differences), lab


def averager(labels: np.ndarray) -> sparse.csr_array:
    """The matrix that takes a column of pixels to the mean of each superpixel."""
    owners = labels.ravel().astype(np.intp)
    return sparse.csr_array(((1 / np.bincount(owners))[owners], (owners, np.arange(owners.size))))


def pooled(feature_map: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Superpixels x channels: the means of a map of any size, stretched over the image by bilinear interpolation."""
    stretch = sparse.kron(*map(_interpolation, labels.shape, feature_map.shape), format="csr")
    return (averager(labels) @ stretch).astype(np.float32) @ feature_map.reshape(-1, feature_map.shape[2])


def _interpolation(size: int, cells: int) -> sparse.csr_array:
    places = np.clip((np.arange(size) + 0.5) * cells / size - 0.5, 0, cells - 1)
    return sparse.csr_array(np.maximum(1 - np.abs(places[:, None] - np.arange(cells)), 0))


def _divided(labels: np.ndarray, scribbles: np.ndarray) -> np.ndarray:
    """Each pixel goes with the class of the nearest scribble in its superpixel."""
    rows, columns = (_nearest(size, small) for size, small in zip(scribbles.shape, labels.shape, strict=True))
    down, across = np.nonzero(scribbles >= 0)
    seeds, parts = np.full(labels.shape, -1), np.zeros(labels.shape, dtype=np.int64)
    seeds[rows[down], columns[across]] = scribbles[down, across]
    for number, box in enumerate(ndimage.find_objects(labels + 1)):
        inside = labels[box] == number
        marked = inside & (seeds[box] >= 0)
        if len(np.unique(seeds[box][marked])) > 1:
            nearest = ndimage.distance_transform_edt(~marked, return_distances=False, return_indices=True)
            parts[box][inside] = seeds[box][tuple(nearest)][inside]
    kinds, divided = np.unique(labels * (parts.max() + 1) + parts, return_inverse=True)
    require_within("An image, once divided between its scribbles,", len(kinds), 2 * MAX_SUPERPIXELS, "superpixels")
    return divided.reshape(labels.shape)


def _nearest(size: int, small: int) -> np.ndarray:
    return (2 * np.arange(size) + 1) * small // (2 * size)
