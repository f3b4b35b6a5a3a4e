"""Pictures of a segmentation for people to look at. A mask of small class numbers looks all black."""

import numpy as np
from PIL import Image

from pgmstudy.models.segmentation.superpixels import shrunk

_PREVIEW_SIDE = 640
# The palettes of Okabe and Ito and of Paul Tol, the colours easiest to tell apart first.
_COLOURS = np.frombuffer(
    bytes.fromhex(
        "56B4E9 009E73 0072B2 E69F00 CC79A7 F0E442 D55E00 332288 999933 882255 BBBBBB "
        "99DDFF 225522 FFAABB 663333 BBCC33 AA4499 44BB99 EEDD88 555555 EE8866 000000"
    ),
    np.uint8,
).reshape(-1, 3)


def class_colours(n: int) -> np.ndarray:
    """n x 3 bytes of RGB."""
    further = np.random.default_rng(0).integers(30, 226, (max(n - len(_COLOURS), 0), 3), dtype=np.uint8)
    return np.vstack([_COLOURS, further])[:n]


def preview(image: np.ndarray, mask: np.ndarray, classes: np.ndarray) -> Image.Image:
    """A small copy of the image, and beside it the same tinted by class."""
    small = shrunk(image, _PREVIEW_SIDE)
    resized = Image.fromarray(mask.astype(np.int32)).resize(small.shape[1::-1], Image.Resampling.NEAREST)
    tint = class_colours(len(classes))[np.searchsorted(classes, np.asarray(resized))]
    tinted = 0.65 * tint + 0.35 * small.mean(axis=2, keepdims=True)
    return Image.fromarray(np.hstack([small, tinted.astype(np.uint8)]))
