"""Pictures of a segmentation for people to look at. A mask of small class numbers looks all black."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from pgmstudy.models.segmentation.mask_files import Legend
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


class Key(NamedTuple):
    """How previews show the classes."""

    numbers: np.ndarray  # sorted
    colours: np.ndarray
    names: Sequence[Image.Image]  # each drawn in black on white, all equally high

    def preview(self, image: np.ndarray, mask: np.ndarray, scribbles: np.ndarray | None = None) -> Image.Image:
        """A small copy of the image with any scribbles, beside it the same tinted by class, and a legend below."""
        small = shrunk(image, _PREVIEW_SIDE).copy()
        tint = self.colours[np.searchsorted(self.numbers, _resized(mask, small))]
        tinted = (0.6 * tint + 0.4 * small.mean(axis=2, keepdims=True)).astype(np.uint8)
        if scribbles is not None:
            strokes = _resized(scribbles, small)
            small[strokes >= 0] = self.colours[np.searchsorted(self.numbers, strokes[strokes >= 0])]
        return self._with_legend(
            Image.fromarray(np.hstack([small, tinted])), np.isin(self.numbers, pd.unique(mask.ravel()))
        )

    def _with_legend(self, picture: Image.Image, shown: np.ndarray) -> Image.Image:
        line = self.names[0].height
        entries = [(self.names[place], tuple(self.colours[place].tolist())) for place in np.flatnonzero(shown).tolist()]
        column = 2 * line + max(name.width for name, _ in entries)
        across = max(picture.width // column, 1)
        size = max(picture.width, column), picture.height + line * -(-len(entries) // across) + line // 2
        page = Image.new("RGB", size, "white")
        page.paste(picture)
        for place, (name, colour) in enumerate(entries):
            left, top = column * (place % across), picture.height + line * (place // across) + line // 4
            ImageDraw.Draw(page).rectangle((left + 5, top + 3, left + line - 1, top + line - 3), colour, "black")
            page.paste(name, (left + line + 4, top))
        return page


def preview_colours(legend: Legend, numbers: np.ndarray) -> np.ndarray:
    """Classes x 3 bytes: the masks' own colours, unless they are all greys, which would not show as a tint."""
    own = dict(legend.colours)
    colours = np.array([list(own.get(number, 0).to_bytes(3)) for number in numbers], np.uint8)
    return class_colours(len(numbers)) if (colours == colours[:, :1]).all() else colours


def _resized(mask: np.ndarray, like: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(mask.astype(np.int32)).resize(like.shape[1::-1], Image.Resampling.NEAREST))
