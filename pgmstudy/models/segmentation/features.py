"""What a classifier sees of a superpixel: colour, texture, position and context.

No feature tells left from right, so an image teaches as much as it and its mirror image would. Saved segmenters depend
on every number here: a change needs a new version of their format.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from pgmstudy.models.segmentation.superpixels import averager, pooled

CONTEXTS = ("image", "nearby", "none")

_HUES, _CHROMA_STEPS, _LIGHTNESSES = 12, (4, 12, 28), 10
_PATTERN_RADII = (1, 2, 4)
_RING = ((-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1))
_GRADIENT_SCALES, _COLOUR_EDGE_SCALES = (0.7, 1.5, 3, 6), (0.7, 3)
_DIRECTIONS, _STRENGTH_STEPS = 9, (0.25, 0.5, 1, 2, 4, 8)
_ALIKE_COLOURS = np.array([15, 7, 7])


@dataclass(frozen=True, eq=False)
class Appearance:
    """Each superpixel's own looks, in a form that can be averaged over larger regions."""

    histograms: np.ndarray
    measures: np.ndarray  # mean Lab colour first
    centres: np.ndarray  # down and across, from 0 to 1
    areas: np.ndarray  # relative to the mean
    mapped: np.ndarray  # the mean of each channel of a feature map; no columns without one

    def features(self, context: str) -> np.ndarray:
        """Superpixels x features: the own looks, the position, the looks of each region of `context`, the map."""
        parts = [np.sqrt(self.histograms), self.measures]
        parts += [self.centres[:, :1], np.abs(self.centres - 0.5), np.log(self.areas)[:, None]]
        for region in self._regions(context):
            weights = region * self.areas
            shares = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
            parts += [np.sqrt(shares @ self.histograms), shares @ self.measures]
        return np.hstack([*parts, self.mapped], dtype=np.float32)

    def _regions(self, context: str) -> list[np.ndarray]:
        """For each region, how far each superpixel (column) belongs to that of each other (row)."""
        if context == "none":
            return []
        nearby = _closeness(self.centres / [0.07, 0.05])
        if context == "nearby":
            return [nearby]
        around = _closeness(self.centres / [0.17, 0.13])
        alike = _closeness(np.hstack([self.centres / 0.25, self.measures[:, :3] / _ALIKE_COLOURS]))
        # Photographers put their subject in the middle.
        middle = np.exp(-0.5 * (((self.centres - 0.5) / 0.2) ** 2).sum(axis=1))
        return [nearby, around, alike, np.tile(middle, (len(middle), 1))]


def appearance(lab: np.ndarray, labels: np.ndarray, feature_map: np.ndarray | None = None) -> Appearance:
    """Describe the superpixels `labels` of an image in Lab colours."""
    means, owners = averager(labels), labels.ravel().astype(np.intp)
    sizes = np.bincount(owners)

    def mean(*planes: np.ndarray) -> np.ndarray:
        return means @ np.column_stack([plane.ravel() for plane in planes])

    def histogram(bins: np.ndarray, count: int, weights: np.ndarray | None = None) -> np.ndarray:
        flat = None if weights is None else weights.ravel()
        return np.bincount(owners * count + bins.ravel(), flat, len(sizes) * count).reshape(-1, count) / sizes[:, None]

    light, a, b = planes = np.ascontiguousarray(lab.transpose(2, 0, 1))
    colour = mean(*planes)
    measures = [colour, np.sqrt(np.maximum(mean(*planes.astype(float) ** 2) - colour**2, 0))]
    histograms = [
        histogram(_colour_bins(a, b), 1 + _HUES * len(_CHROMA_STEPS)),
        histogram(np.clip(light * _LIGHTNESSES / 100, 0, _LIGHTNESSES - 1).astype(int), _LIGHTNESSES),
        *(
            histogram(_PATTERN_BIN[_binary_patterns(light, radius)], _PATTERN_BIN.max() + 1)
            for radius in _PATTERN_RADII
        ),
    ]
    for scale in _GRADIENT_SCALES:
        smooth = ndimage.gaussian_filter(light, scale)
        down, across = _gradient(smooth)
        strength, curvature = np.hypot(down, across) * scale, ndimage.laplace(smooth) * scale**2
        direction = np.rint((np.arctan2(down, np.abs(across)) / np.pi + 0.5) * (_DIRECTIONS - 1)).astype(int)
        directions = histogram(direction, _DIRECTIONS, strength)
        histograms.append(directions / (directions.sum(axis=1, keepdims=True) + 0.05))
        histograms.append(histogram(np.digitize(strength, _STRENGTH_STEPS), len(_STRENGTH_STEPS) + 1))
        energies = [strength, np.maximum(curvature, 0), np.maximum(-curvature, 0)]
        if scale in _COLOUR_EDGE_SCALES:
            energies += [np.hypot(*_gradient(ndimage.gaussian_filter(plane, scale))) * scale for plane in (a, b)]
        measures += [np.log(mean(*energies) + 0.05), mean(_coherence(down, across, scale))]
    centres = (mean(*np.indices(light.shape)) + 0.5) / light.shape
    mapped = np.zeros((len(sizes), 0), np.float32) if feature_map is None else pooled(feature_map, labels)
    return Appearance(
        np.hstack(histograms, dtype=np.float32),
        np.hstack(measures, dtype=np.float32),
        centres,
        sizes / sizes.mean(),
        mapped,
    )


def _closeness(points: np.ndarray) -> np.ndarray:
    squares = (points**2).sum(axis=1)
    # The cap keeps far weights clear of subnormal floats, which are slow to multiply.
    return np.exp(np.maximum(points @ points.T - (squares[:, None] + squares) / 2, -30))


def _colour_bins(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Grey, or a hue at one of a few saturations."""
    hue = np.floor(np.arctan2(b, a) * (_HUES / (2 * np.pi))).astype(int) % _HUES
    chroma = np.digitize(np.hypot(a, b), _CHROMA_STEPS)
    return np.where(chroma == 0, 0, 1 + (chroma - 1) * _HUES + hue)


def _binary_patterns(light: np.ndarray, radius: int) -> np.ndarray:
    """One bit for each of eight pixels on a ring, set if it is clearly lighter than the centre."""
    smooth = light if radius == 1 else ndimage.gaussian_filter(light, radius / 2)
    padded, threshold, (height, width) = np.pad(smooth, radius, mode="edge"), smooth + 1, light.shape
    patterns = np.zeros(light.shape, dtype=np.uint8)
    for bit, (down, across) in enumerate(_RING):
        top, left = (1 + down) * radius, (1 + across) * radius
        patterns |= (padded[top : top + height, left : left + width] > threshold).astype(np.uint8) << bit
    return patterns


def _pattern_bins() -> np.ndarray:
    """A pattern with one run of set bits shares a bin with its mirror image; all other patterns share one bin."""
    patterns, places = np.arange(256), np.arange(8)
    bits = patterns[:, None] >> places & 1
    one_run = (bits != np.roll(bits, 1, axis=1)).sum(axis=1) <= 2
    kinds = np.where(one_run, np.minimum(patterns, bits[:, -places] @ (1 << places)), 256)
    return np.unique(kinds, return_inverse=True)[1]


_PATTERN_BIN = _pattern_bins()


def _gradient(plane: np.ndarray) -> list[np.ndarray]:
    return [ndimage.correlate1d(plane, [-0.5, 0, 0.5], axis, mode="nearest") for axis in (0, 1)]


def _coherence(down: np.ndarray, across: np.ndarray, scale: float) -> np.ndarray:
    """From 0 to 1, how far the gradients about each pixel lie along one line."""
    window = int(4 * scale + 3) | 1
    yy, xx, xy = (ndimage.uniform_filter(part, window) for part in (down * down, across * across, down * across))
    return np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-3)
