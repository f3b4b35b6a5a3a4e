"""Mask files, in which a class is a grey level, a palette index or a colour."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image, ImageColor

from pgmstudy.errors import DataError, TooLargeError, listing, suggestion
from pgmstudy.limits import require_within
from pgmstudy.models.segmentation.brushes import nearest_paint, visible_pixels, without_blends
from pgmstudy.models.segmentation.files import open_picture, png_bytes
from pgmstudy.models.segmentation.pixels import MAX_CLASSES, UNLABELLED, require_flat
from pgmstudy.notes import warn
from pgmstudy.runtime.parallel import run_tasks

GREY, PALETTE, COLOUR = "grey", "palette", "colour"

_GREY_STEP = 0x010101
_WHITE = 0xFFFFFF
_NOT_A_MASK = "A mask holds flat colours only: paint on an empty layer, and save that alone, as PNG."


@dataclass(frozen=True)
class Legend:
    """How a set of mask files shows its classes. A colour is the number 0xRRGGBB."""

    kind: str = GREY
    colours: tuple[tuple[int, int], ...] = ()  # (class, colour), unless grey
    unlabelled: tuple[int, ...] = ()  # grey levels, or else colours

    def read(self, path: Path) -> np.ndarray:
        """A mask file's class numbers. Transparent pixels are unlabelled."""
        mask = _open_mask(path)
        if self.kind == GREY:
            found = [UNLABELLED if level in self.unlabelled else level for level in _levels(mask, path)]
        else:
            numbers = {colour: number for number, colour in self.colours} | dict.fromkeys(self.unlabelled, UNLABELLED)
            mask = mask.matched(numbers)
            if unknown := [colour for colour in mask.colours if colour not in numbers]:
                raise DataError(f"{path} holds the colour {_text(unknown[0])}, which no training mask does.")
            found = [numbers[colour] for colour in mask.colours]
        return np.array([*found, UNLABELLED], dtype=np.int32)[mask.places]

    def covering(self, paths: Sequence[Path], unlabelled: Sequence[str], n_jobs: int | None) -> "Legend":
        """This legend, with further `unlabelled` values, and a new class for each other colour of the masks."""
        known = {*dict(self.colours).values(), *self.unlabelled}
        masks, legend = _surveyed(paths, n_jobs, known), self
        if self.kind == GREY:
            for mask, path in zip(masks, paths, strict=True):
                _levels(mask, path)
        else:
            new = {colour for mask in masks for colour in mask.colours} - known
            indices = {c: i for mask in masks if mask.kind == self.kind == PALETTE for i, c in mask.pairs()}
            numbers = dict(self.colours)
            for colour in sorted(new):
                index = indices.get(colour, max(numbers))
                numbers[max(numbers) + 1 if index in numbers else index] = colour
            legend = replace(self, colours=tuple(numbers.items()))
        further = [text for text in unlabelled if _parsed(text) not in [(colour, True) for colour in self.unlabelled]]
        return legend.without({legend.number_of(text) for text in further})

    def without(self, dropped: set[int]) -> "Legend":
        """This legend with some of its classes unlabelled."""
        values = dropped if self.kind == GREY else {colour for number, colour in self.colours if number in dropped}
        kept = tuple(pair for pair in self.colours if pair[0] not in dropped)
        return Legend(self.kind, kept, tuple(sorted({*self.unlabelled, *values})))

    def png(self, mask: np.ndarray) -> bytes:
        """Class numbers as a file of this kind."""
        if self.kind == GREY:
            if mask.max() > 65535:
                raise TooLargeError(f"Class {mask.max()} does not fit in a PNG mask; the limit is 65,535.")
            return png_bytes(Image.fromarray(mask.astype(np.uint8 if mask.max() < 256 else np.uint16)))
        palette = dict(self.colours)
        picture = Image.fromarray(mask.astype(np.uint8))
        picture.putpalette(b"".join(palette.get(number, 0).to_bytes(3) for number in range(256)))
        return png_bytes(picture.convert("RGB") if self.kind == COLOUR else picture)

    def labels(self) -> dict[int, str]:
        """What to call each class of colour masks until it is given a name."""
        return {number: _text(colour) for number, colour in self.colours} if self.kind == COLOUR else {}

    def number_of(self, text: str) -> int:
        """The class that a user means by a number or a colour."""
        value, numbers = _parsed(text), {colour: number for number, colour in self.colours}
        if not value.is_colour and self.kind != COLOUR:
            return value.number
        if self.kind == GREY and value.number % _GREY_STEP == 0:
            return value.number // _GREY_STEP
        if not value.is_colour or value.number not in numbers:
            known = map(_text, numbers) if numbers else ["a grey level such as 255"]
            raise DataError(f"No class of the masks is {text!r}. {suggestion(text, known)}")
        return numbers[value.number]


@dataclass(frozen=True)
class MaskFile:
    """A mask that is read only when a task needs it."""

    path: Path
    legend: Legend


class _Mask(NamedTuple):
    kind: str
    codes: list[int]  # the distinct levels, indices or colours
    colours: list[int]  # of each code
    places: np.ndarray  # each pixel's place in `codes`, or -1 if it is transparent or a blend
    smoothed: bool
    canvas: int | None  # black or white, if it covers most of a picture in which nothing is transparent

    def pairs(self) -> list[tuple[int, int]]:
        return list(zip(self.codes, self.colours, strict=True))

    def matched(self, paints: Collection[int]) -> "_Mask":
        """With the colours that smoothing shifted put back to the `paints` that they nearly are."""
        if not self.smoothed or all(colour % _GREY_STEP == 0 for colour in self.colours):
            return self
        colours = [nearest_paint(colour, paints) for colour in self.colours]
        return self._replace(kind=COLOUR, codes=colours, colours=colours)


class _Value(NamedTuple):
    number: int
    is_colour: bool


def survey_masks(
    paths: Sequence[Path], unlabelled: Sequence[str] = (), n_jobs: int | None = 1, *, scribbles: bool = False
) -> Legend:
    """Find the one legend under which all the masks can be read. `unlabelled` holds numbers or colours, as typed.

    Without any, the black or white canvas of `scribbles` is unlabelled. "none" keeps it as a class.
    """
    masks = _surveyed(paths, n_jobs)
    pairs = sorted({pair for mask in masks if mask.kind != GREY for pair in mask.pairs()})
    colours = sorted({colour for _, colour in pairs})
    # Programs that shrink PNG files give each its own palette, and then only the colours mean anything.
    if {mask.kind for mask in masks} == {PALETTE} and len(pairs) == len(dict(pairs)) == len(colours):
        legend, present = Legend(PALETTE, tuple(pairs)), set(dict(pairs))
    elif all(colour % _GREY_STEP == 0 for colour in colours) or any(mask.kind == GREY for mask in masks):
        legend = Legend()
        present = {level for mask, path in zip(masks, paths, strict=True) for level in _levels(mask, path)}
    else:
        legend, present = Legend(COLOUR, tuple(enumerate(colours))), set(range(len(colours)))
    dropped = {legend.number_of(text) for text in unlabelled if text.casefold() != "none"}
    require_within("The set of masks", len(present), MAX_CLASSES, "values", _NOT_A_MASK)
    if scribbles and not unlabelled:
        for canvas in sorted({mask.canvas for mask in masks if mask.canvas is not None}):
            dropped.add(legend.number_of(_text(canvas)))
            colour = "white" if canvas else "black"
            warn(f"The {colour} background of the scribbles is taken as unlabelled. --unlabelled none keeps it.")
    elif not unlabelled and len(present) > 2:
        _warn_of_likely_void(legend, present)
    return legend.without(dropped)


def paint_of(path: Path) -> np.ndarray:
    """A mask with no legend yet: 0 for any black or white canvas, and numbers of its own for the rest."""
    mask = _open_mask(path)
    numbers = [0 if colour == mask.canvas else place + 1 for place, colour in enumerate(mask.colours)]
    return np.array([*numbers, UNLABELLED], dtype=np.int32)[mask.places]


def _surveyed(paths: Sequence[Path], n_jobs: int | None, known: Collection[int] = ()) -> list[_Mask]:
    masks = run_tasks(_contents, None, paths, n_jobs)
    if smoothed := [path.name for path, mask in zip(paths, masks, strict=True) if mask.smoothed]:
        warn(f"The blended colours at the soft edges in {listing(smoothed)} are taken as unlabelled.", stacklevel=4)
    paints = {*known, *(colour for mask in masks if not mask.smoothed for colour in mask.colours)}
    for place, mask in enumerate(masks):
        masks[place] = mask.matched(paints)
        paints.update(masks[place].colours)
    return masks


def _contents(_: None, path: Path) -> _Mask:
    return _open_mask(path)._replace(places=np.empty(0))


def _open_mask(path: Path) -> _Mask:
    picture = open_picture(path)
    if picture.format in ("JPEG", "MPO") or picture.mode == "F":
        raise DataError(f"{path} is a JPEG or holds fractions, so its classes are blurred. Save masks as PNG.")
    if picture.mode in ("1", "L", "LA"):
        kind, codes = GREY, np.asarray(picture.convert("L"))
    elif picture.mode == "P" or picture.mode.startswith("I"):
        kind, codes = PALETTE if picture.mode == "P" else GREY, np.asarray(picture)
    else:
        kind, codes = COLOUR, _packed(np.asarray(picture.convert("RGB")))
    alpha = np.asarray(picture.convert("RGBA").getchannel("A")) if picture.has_transparency_data else None
    visible = np.ones(codes.shape, dtype=bool) if alpha is None else visible_pixels(codes, alpha)
    places = np.full(codes.shape, -1, dtype=np.int32)
    places[visible], distinct = pd.factorize(codes[visible].astype(np.int32))
    colours = distinct * _GREY_STEP if kind == GREY else distinct
    if kind == PALETTE:
        palette = picture.getpalette() or []
        colours = _packed(np.array(palette + [0] * (768 - len(palette)), dtype=np.uint8).reshape(-1, 3))[distinct]
    painted = None if picture.mode.startswith("I") else without_blends(colours, places, alpha)
    if painted is not None:
        kept, places = painted
        distinct, colours = distinct[kept], colours[kept]
    if len(distinct) > MAX_CLASSES:
        raise TooLargeError(f"{path} holds {len(distinct):,} values; the limit is {MAX_CLASSES} classes. {_NOT_A_MASK}")
    require_flat(places, str(path))
    distinct, colours = distinct.tolist(), colours.tolist()
    backgrounds = [colour for colour in (0, _WHITE) if colour in colours and visible.all()]
    canvas = next((colour for colour in backgrounds if np.mean(places == colours.index(colour)) > 0.5), None)
    return _Mask(kind, distinct, colours, places, painted is not None, canvas)


def _levels(mask: _Mask, path: Path) -> list[int]:
    if mask.kind == GREY:
        return mask.codes
    if any(colour % _GREY_STEP for colour in mask.colours):
        raise DataError(f"{path} shows classes by colour, but other masks by grey level. Save them all one way.")
    return [colour // _GREY_STEP for colour in mask.colours]


def _warn_of_likely_void(legend: Legend, present: set[int]) -> None:
    """Black and 255 mean "unlabelled" in some data sets and "background" in others."""
    if legend.kind == COLOUR and legend.colours[0][1] == 0:
        value = "black"
    elif 255 in present:
        value = "255"
    else:
        return
    message = f"In the masks, {value} is taken as a class. If it marks unlabelled pixels, add --unlabelled {value}."
    warn(message, stacklevel=4)


def _parsed(text: str) -> _Value:
    text = text.strip()
    if text.isdecimal():
        return _Value(int(text), False)
    try:
        channels = ImageColor.getrgb(f"rgb({text.strip('()')})" if "," in text and "rgb" not in text else text)
        return _Value(int.from_bytes(bytes(channels[:3])), True)
    except ValueError as error:
        raise DataError(f"{text!r} is neither a number nor a colour such as black, 128,0,0 or #800000.") from error


def _packed(rgb: np.ndarray) -> np.ndarray:
    return rgb[..., 0].astype(np.int32) << 16 | rgb[..., 1].astype(np.int32) << 8 | rgb[..., 2]


def _text(colour: int) -> str:
    return f"#{colour:06x}"
