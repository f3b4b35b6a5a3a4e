"""Fitting and predicting on folders of files. Each task reads its own image, so a folder need not fit in memory."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from pgmstudy.errors import DataError, PgmStudyWarning, listing
from pgmstudy.io.tables.writing import csv_bytes
from pgmstudy.models.segmentation.files import paired_files, picture_files, png_bytes, read_image
from pgmstudy.models.segmentation.fitted import Fitted
from pgmstudy.models.segmentation.mask_files import MaskFile, survey_masks
from pgmstudy.models.segmentation.previews import class_colours, preview
from pgmstudy.models.segmentation.samples import Sample
from pgmstudy.models.segmentation.scores import SegmentationScores, pair_counts, scores_of_counts
from pgmstudy.models.segmentation.segmenter import Segmenter, fitted_state
from pgmstudy.runtime.parallel import Progress, run_tasks
from pgmstudy.runtime.storage import require_writable, write_folder

_SCORE_TABLES = ("scores.csv", "class_scores.csv", "image_scores.csv", "confusion.csv")


class _Request(NamedTuple):
    fitted: Fitted
    kinds: tuple[str, ...]  # the folders in which each image gets a picture
    penalty: float | None


def fit_folders(
    segmenter: Segmenter,
    images: Path,
    masks: Path,
    unlabelled: Sequence[str],
    names: Sequence[str],
    progress: Progress | None,
) -> int:
    """Fit on the images that have a mask, and return their number. `names` holds texts such as "255=road"."""
    pairs = paired_files(picture_files(images), picture_files(masks))
    legend = survey_masks(list(pairs.values()), unlabelled, segmenter.n_jobs)
    class_names = {}
    for text in names:
        value, _, name = text.partition("=")
        if not name.strip():
            raise DataError(f"A class is named as VALUE=NAME, such as 1=road or 128,0,0=road, not {text!r}.")
        class_names[legend.number_of(value)] = name.strip()
    files = [MaskFile(path, legend) for path in pairs.values()]
    segmenter.fit(list(pairs), files, class_names=legend.labels() | class_names, progress=progress)
    if absent := sorted(set(class_names) - set(segmenter.classes_.index)):
        warnings.warn(
            f"No labelled pixel has the value {listing(absent)} that was named.", PgmStudyWarning, stacklevel=2
        )
    return len(pairs)


def predict_folder(
    segmenter: Segmenter,
    images: Path,
    out: Path,
    truth: Path | None,
    uncertainty: bool,
    penalty: float | None,
    progress: Progress | None,
) -> tuple[int, SegmentationScores | None]:
    """Write each image's pictures under its own name. Return the number of images, and scores if there is a truth."""
    fitted, paths = fitted_state(segmenter), picture_files(images)
    if fitted.classifier is None:
        raise DataError("This segmenter was fitted on per-pixel probabilities, which only the Python API can pass.")
    true_masks = {} if truth is None else paired_files(paths, picture_files(truth))
    request = _Request(fitted, ("masks", "previews", *(["uncertainty"] if uncertainty else [])), penalty)
    pictures = [f"{kind}/{_printable(path.stem)}.png" for path in paths for kind in request.kinds]
    require_writable(out, [*pictures, "classes.csv", *(_SCORE_TABLES if true_masks else ())])
    tasks = [Sample(place, path, true_masks.get(path)) for place, path in enumerate(paths)]
    results = run_tasks(_predict_file, request, tasks, segmenter.n_jobs, progress)
    files = dict(zip(pictures, (content for contents, _ in results for content in contents), strict=True))
    files["classes.csv"], scores = csv_bytes(class_table(segmenter)), None
    if true_masks:
        scores = scores_of_counts((counts for _, counts in results if counts is not None), fitted.classes.to_dict())
        by_name = scores.images.set_axis(pd.Index([_printable(path.name) for path in true_masks], name="image"))
        tables = (scores.summary, scores.classes, by_name, scores.confusion)
        for name, table in zip(_SCORE_TABLES, tables, strict=True):
            files[name] = csv_bytes(table.reset_index(allow_duplicates=True))
    write_folder(out, files)
    return len(paths), scores


def class_table(segmenter: Segmenter) -> pd.DataFrame:
    """Each class's name, what stands for it in a mask file, and its colour in a preview."""
    fitted = fitted_state(segmenter)
    labels, classes = fitted.legend.labels(), fitted.classes
    return pd.DataFrame(
        {
            "class": classes.tolist(),
            "mask_value": [labels.get(number, number) for number in classes.index],
            "preview_colour": [f"#{colour.tobytes().hex()}" for colour in class_colours(len(classes))],
        }
    )


def _predict_file(request: _Request, sample: Sample) -> tuple[list[bytes], np.ndarray | None]:
    fitted, image = request.fitted, read_image(sample.image)
    field = fitted.field(Sample(sample.position, image)).with_edges(penalty=request.penalty)
    mask, counts = field.segmentation(), None
    if sample.mask is not None:
        counts = pair_counts(fitted.legend.read(sample.mask), mask, str(sample.mask), str(sample.image))
    contents = [fitted.legend.png(mask), png_bytes(preview(image, mask, fitted.classes.index.to_numpy()))]
    if "uncertainty" in request.kinds:
        contents.append(png_bytes(Image.fromarray(np.rint(255 * field.uncertainty()).astype(np.uint8))))
    return contents, counts


def _printable(name: str) -> str:
    """A file name need not be valid Unicode."""
    return name.encode(errors="backslashreplace").decode()
