"""Image files, and folders in which images and masks pair up by name."""

import io
import re
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from pgmstudy.errors import DataError, TooLargeError, listing, suggestion
from pgmstudy.limits import MAX_IMAGE_PIXELS, require_within
from pgmstudy.models.segmentation.pixels import as_image
from pgmstudy.notes import warn
from pgmstudy.runtime.storage import PathLike

_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "GIF", "PPM")
_SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".ppm", ".pgm", ".pbm"}
_CLUTTER = {"thumbs.db", "desktop.ini"}
_MASK_ENDING = re.compile(r"[-_. ][a-z]+$")  # as in cow_mask, cow_GT and cow.jpg.png


def open_picture(path: PathLike) -> Image.Image:
    """A decoded picture, turned as a viewer would show it. Its size is checked before it is decoded."""
    with Path(path).open("rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            picture = Image.open(stream, formats=_FORMATS)
            require_within(str(path), picture.width * picture.height, MAX_IMAGE_PIXELS, "pixels")
            picture.load()
            ImageOps.exif_transpose(picture, in_place=True)
        except Image.DecompressionBombError as error:
            raise TooLargeError(f"{path} has too many pixels; the limit is {MAX_IMAGE_PIXELS:,}.") from error
        except (TooLargeError, MemoryError):
            raise
        except Image.UnidentifiedImageError as error:
            raise DataError(f"{path} is not an image in a format that can be read: {', '.join(_FORMATS)}.") from error
        except Exception as error:  # Pillow's decoders fail in many ways on a damaged file
            raise DataError(f"{path} is a broken image: {error}.") from error
    return picture


def read_image(path: PathLike) -> np.ndarray:
    """Read an image as a segmenter does: upright, as its EXIF tag says, and without its transparency.

    Args:
        path: A PNG, JPEG, BMP, TIFF, WebP, GIF or PPM file, in grey or colour.

    Returns:
        Height x width x 3 bytes of red, green and blue.

    Examples:
        >>> from PIL import Image
        >>> Image.new("L", (4, 3), 200).save("grey.png")
        >>> read_image("grey.png").shape
        (3, 4, 3)
    """
    picture = open_picture(path)
    if picture.mode.startswith("I") or picture.mode == "F":  # converting these would cut them off at 255
        levels = np.asarray(picture)
        is_16_bit = picture.mode == "I" and levels.min() >= 0 and levels.max() <= 65535
        return as_image(levels.astype(np.uint16) if is_16_bit else levels, str(path))
    return as_image(picture.convert("RGBA" if picture.has_transparency_data else "RGB"), str(path))


def png_bytes(picture: Image.Image) -> bytes:
    stream = io.BytesIO()
    picture.save(stream, "PNG")
    return stream.getvalue()


def picture_files(folder: Path) -> list[Path]:
    """The pictures in a folder, sorted by name; or the one picture, if `folder` is a file."""
    if folder.is_file():
        return [folder]
    files = [path for path in sorted(folder.iterdir()) if path.is_file() and not path.name.startswith(".")]
    pictures = [path for path in files if path.suffix.lower() in _SUFFIXES]
    if not pictures:
        raise DataError(f"{folder} holds no image in a format that can be read: {', '.join(_FORMATS)}.")
    if others := [
        path.name for path in files if path.suffix.lower() not in _SUFFIXES and path.name.lower() not in _CLUTTER
    ]:
        warn(f"In {folder}, passed over {listing(others)}: not an image.")
    by_stem: dict[str, Path] = {}
    for path in pictures:
        if (twin := by_stem.setdefault(path.stem.casefold(), path)) is not path:
            raise DataError(f"{folder} holds {listing([twin.name, path.name])}, which share a name. Rename one.")
    return pictures


def paired_files(images: list[Path], masks: list[Path]) -> dict[Path, Path]:
    """The mask of each image that has one. A mask has its image's name, perhaps with an ending such as _mask."""
    by_stem, pairs = {path.stem.casefold(): path for path in images}, dict[Path, Path]()
    for mask in masks:
        stem = mask.stem.casefold()
        while stem not in by_stem and _MASK_ENDING.search(stem):
            stem = _MASK_ENDING.sub("", stem)
        if stem not in by_stem:
            raise DataError(f"The mask {mask} has no image. {suggestion(mask.stem, (path.stem for path in images))}")
        if by_stem[stem].samefile(mask):
            raise DataError(f"{mask} is given as both an image and its mask. Keep them in separate folders.")
        if (twin := pairs.setdefault(by_stem[stem], mask)) is not mask:
            raise DataError(f"{by_stem[stem]} has two masks, {listing([twin.name, mask.name])}. Keep one.")
    if bare := [path.name for path in images if path not in pairs]:
        warn(f"No mask was found for {listing(bare)}.")
    return {image: pairs[image] for image in images if image in pairs}
