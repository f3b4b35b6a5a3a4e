"""Generated landscapes with exact masks, for trying segmentation without a download."""

import numpy as np
from scipy.ndimage import gaussian_filter

from pgmstudy.datasets.msrc import LabelledImages
from pgmstudy.errors import require_at_least

_CLASS_NAMES = ("sky", "grass", "water", "cow", "boat")
_SKY, _GRASS, _WATER, _COW, _BOAT = range(5)
_COLOURS = np.array([[140, 170, 205], [95, 140, 85], [95, 130, 165], [130, 105, 80], [150, 115, 105]])
_HEIGHT, _WIDTH = 60, 80


def generate_scenes(n: int, *, seed: int = 0) -> LabelledImages:
    """Small blotchy pictures of sky over grass and water. Cows stand only on grass, and boats only on water.

    Args:
        n: How many pictures to make, each 80 pixels wide and 60 high.
        seed: Fixes the pictures. Use another for a test set.

    Returns:
        The pictures, with masks that label every pixel.

    Examples:
        >>> generate_scenes(2).class_names
        ['sky', 'grass', 'water', 'cow', 'boat']
    """
    require_at_least("n", n, 1)
    rng = np.random.default_rng(seed)
    masks = [_layout(rng) for _ in range(n)]
    images = [_picture(mask, rng) for mask in masks]
    return LabelledImages(images, masks, [f"scene_{number}" for number in range(n)], list(_CLASS_NAMES))


def _layout(rng: np.random.Generator) -> np.ndarray:
    down, across = np.mgrid[0 : 1 : _HEIGHT * 1j, 0 : 1 : _WIDTH * 1j]
    horizon = rng.uniform(0.15, 0.4) + 0.05 * np.sin(rng.uniform(3, 8) * across + rng.uniform(0, 6))
    shore, sides = rng.uniform(0.4, 0.6), [(_GRASS, _COW), (_WATER, _BOAT)][:: rng.choice([1, -1])]
    mask = np.where(across + 0.15 * (down - 0.7) < shore, sides[0][0], sides[1][0])
    mask[down < horizon] = _SKY
    for middle, (_, subject) in zip((shore / 2, (1 + shore) / 2), sides, strict=True):
        distance = np.hypot((down - rng.uniform(0.65, 0.8)) / rng.uniform(0.1, 0.16), (across - middle) / 0.15)
        mask[distance < 1] = subject
    return mask.astype(np.int16)


def _picture(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    blotches = gaussian_filter(rng.normal(size=(*mask.shape, 3)), (2, 2, 0))
    pixels = _COLOURS[mask] + rng.normal(0, 8, 3) + 15 * blotches / blotches.std() + rng.normal(0, 6, blotches.shape)
    return np.clip(pixels, 0, 255).astype(np.uint8)
