"""MSRC-21: 591 photographs labelled by Microsoft Research Cambridge, for non-commercial use."""

import zipfile
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
from PIL import Image

from pgmstudy.datasets.download import Source, fetch, require_counts
from pgmstudy.errors import DataError, require_choice

_ARCHIVE = Source(
    "msrc/msrc_objcategimagedatabase_v2.zip",
    "http://download.microsoft.com/download/3/3/9/339D8A24-47D7-412F-A1E8-1A415BC48A15/"
    "msrc_objcategimagedatabase_v2.zip",
)
_SPLITS_URL = "http://jamie.shotton.org/work/data/TextonBoostSplits.zip"
_SPLITS_CHECKSUM = "md5:4d392500f08030b410f6d8c521b9f4c3"
_SPLIT_SIZES = {"train": 276, "validation": 59, "test": 256}

# Horse and mountain are too rare for the 21-class task, and count as unlabelled, like black.
_COLOURS = {
    "building": 0x800000,
    "grass": 0x008000,
    "tree": 0x808000,
    "cow": 0x000080,
    "sheep": 0x008080,
    "sky": 0x808080,
    "aeroplane": 0xC00000,
    "water": 0x408000,
    "face": 0xC08000,
    "car": 0x400080,
    "bicycle": 0xC00080,
    "flower": 0x408080,
    "sign": 0xC08080,
    "bird": 0x004000,
    "book": 0x804000,
    "chair": 0x00C000,
    "road": 0x804080,
    "cat": 0x00C080,
    "dog": 0x80C080,
    "body": 0x404000,
    "boat": 0xC04000,
}


@dataclass(frozen=True, eq=False, repr=False)
class LabelledImages:
    """Images with their true masks, as `Segmenter.fit` takes them.

    Attributes:
        images: For each image, height x width x 3 bytes of RGB.
        masks: For each image, height x width of positions in `class_names`, with -1 where a pixel is unlabelled.
        names: The name of each image.
        class_names: The name of each class.
    """

    images: list[np.ndarray]
    masks: list[np.ndarray]
    names: list[str]
    class_names: list[str]

    def __repr__(self) -> str:
        return f"LabelledImages({len(self.images)} images, {len(self.class_names)} classes)"


def load_msrc(split: str = "train") -> LabelledImages:
    """MSRC-21: photographs labelled by Microsoft Research Cambridge, for non-commercial use. Downloaded on first use.

    Horse and mountain count as unlabelled, which leaves 21 classes. Two test images repeat a training or validation
    image, and are kept as the standard split has them.

    Args:
        split: The `"train"`, `"validation"` or `"test"` list of Shotton et al. (2006): 276, 59 and 256 images.

    Returns:
        The images of that list, with their masks.
    """
    require_choice("split", split, _SPLIT_SIZES)
    member = f"{split.capitalize()}.txt"
    listed, path = fetch(Source(f"msrc/{member}", _SPLITS_URL, _SPLITS_CHECKSUM, member)), fetch(_ARCHIVE)
    names = [PurePosixPath(line).stem for line in listed.read_text("utf-8-sig").split()]
    require_counts(listed, images=(len(names), _SPLIT_SIZES[split]))
    try:
        with zipfile.ZipFile(path) as archive:
            members = {PurePosixPath(name).name: name for name in archive.namelist()}
            images = [_pixels(archive, members[f"{name}.bmp"]) for name in names]
            masks = [_classes(_pixels(archive, members[f"{name}_GT.bmp"])) for name in names]
    except (zipfile.BadZipFile, KeyError, OSError) as error:
        raise DataError(f"{path} is damaged or incomplete ({error}). Delete it, and get it again.") from error
    return LabelledImages(images, masks, names, list(_COLOURS))


def _pixels(archive: zipfile.ZipFile, member: str) -> np.ndarray:
    with archive.open(member) as stream:
        return np.array(Image.open(stream, formats=["BMP"]).convert("RGB"))


def _classes(rgb: np.ndarray) -> np.ndarray:
    colours, mask = rgb @ np.array([1 << 16, 1 << 8, 1], np.int32), np.full(rgb.shape[:2], -1, np.int16)
    for number, colour in enumerate(_COLOURS.values()):
        mask[colours == colour] = number
    return mask
