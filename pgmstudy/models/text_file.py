"""A text classifier's file: a NumPy archive of plain arrays with a JSON header, so that opening it runs no code."""

from __future__ import annotations

import io
import json
import zipfile
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pgmstudy.errors import ModelError, TooLargeError, listing
from pgmstudy.limits import MAX_MODEL_BYTES, require_within
from pgmstudy.notes import warn
from pgmstudy.runtime.storage import PathLike

if TYPE_CHECKING:
    from pgmstudy.models.text import TextNaiveBayes

SUFFIX = ".npz"

_HEADER, _VERSION = "pgmstudy_text_classifier", 1
_PLAIN = str | int | float  # what JSON gives back unchanged; a bool is an int


def is_classifier_file(path: PathLike) -> bool:
    """Whether a model file is an archive, even a damaged one, which no network format is."""
    path = Path(path).expanduser()
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return path.suffix.lower() == SUFFIX or stream.read(4) == b"PK\x03\x04"


def classifier_bytes(classifier: TextNaiveBayes) -> bytes:
    """The content of a fitted classifier's file."""
    classes, vectorizer = classifier.classes_.tolist(), classifier.vectorizer_
    if classifier.classes_.dtype.kind in "mM" or not all(isinstance(label, _PLAIN) for label in classes):
        raise ModelError(
            f"Only labels that are text, numbers or booleans can be saved, not {listing(classifier.classes_, 3)}. "
            "Fit on labels.astype(str)."
        )
    header = {
        "version": _VERSION,
        "settings": classifier.get_params(),
        # Apart from the settings, which set_params may have changed since the fit.
        "counting": {"ngrams": vectorizer.analyzer.keywords["ngrams"], "binary": vectorizer.binary},
        "classes": classes,
        "text_column": _plain_name(classifier.text_column_),
        "target": _plain_name(classifier.target_),
    }
    is_saved = classifier._is_saved
    if not is_saved.any():
        raise ModelError("Each word is from a single text, which it could give away. To save them, give min_texts=1.")
    if not is_saved.all():
        warn(f"{(~is_saved).sum():,} words of single texts are left out of the file. To keep them, give min_texts=1.")
    words = compress(sorted(vectorizer.vocabulary_, key=vectorizer.vocabulary_.get), is_saved)
    arrays: dict[str, Any] = {
        _HEADER: np.frombuffer(json.dumps(header, default=np.generic.item).encode(), np.uint8),
        "words": np.frombuffer("\n".join(words).encode(errors="surrogatepass"), np.uint8),  # no word holds a line end
        "coef": classifier.coef_[:, is_saved],
        "intercept": classifier.intercept_,
        "text_share": classifier._text_share[is_saved],
    }
    size = sum(array.nbytes for array in arrays.values())
    require_within("The text classifier", size, MAX_MODEL_BYTES - 2**12, "bytes", "A higher min_texts makes it less.")
    stream = io.BytesIO()
    np.savez_compressed(stream, **arrays)
    return stream.getvalue()


def classifier_from_bytes(content: bytes, name: str) -> TextNaiveBayes:
    """The classifier in a file's content. `name` is for messages."""
    try:
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
        require_within(name, size, MAX_MODEL_BYTES, "bytes")
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as archive:
            header = json.loads(archive[_HEADER].tobytes())
            if header["version"] != _VERSION:
                raise ModelError(
                    f"{name} is a text classifier of format version {header['version']}, but this pgmstudy reads "
                    f"version {_VERSION}. Upgrade pgmstudy."
                )
            return _unpacked(header, archive)
    except (ModelError, TooLargeError):
        raise
    except Exception as error:  # zip, zlib, NumPy and JSON each have their own errors
        raise ModelError(f"{name} is not a saved text classifier, or is damaged: {error}") from error


def _unpacked(header: dict[str, Any], archive: Any) -> TextNaiveBayes:
    from pgmstudy.models.text import TextNaiveBayes, word_counter

    words = archive["words"].tobytes().decode(errors="surrogatepass").split("\n")
    vocabulary, classes = {word: column for column, word in enumerate(words)}, header["classes"]
    coef, intercept, share = (np.asarray(archive[key], dtype=np.float64) for key in ("coef", "intercept", "text_share"))
    n_classes, n_words = len(set(classes)), len(vocabulary)
    sound = (coef.shape, intercept.shape, share.shape) == ((n_classes, n_words), (n_classes,), (n_words,))
    sound = sound and len(classes) == n_classes > 0 and len(words) == n_words
    # Without smoothing, a weight can be infinite.
    if not (sound and np.isfinite(intercept).all() and np.isfinite(share).all()) or np.isnan(coef).any():
        raise ValueError("its parts do not fit together.")
    loaded = TextNaiveBayes(**header["settings"])
    loaded.vectorizer_ = word_counter(int(header["counting"]["ngrams"]), bool(header["counting"]["binary"]))
    loaded.vectorizer_.vocabulary_, loaded.vectorizer_.fixed_vocabulary_ = vocabulary, False
    loaded.classes_ = np.array(pd.Series(classes))
    loaded.coef_, loaded.intercept_, loaded._text_share = coef, intercept, share
    loaded._is_saved = np.ones(n_words, np.bool_)
    loaded.text_column_, loaded.target_ = header["text_column"], header["target"]
    return loaded


def _plain_name(name: object) -> object:
    return name if name is None or isinstance(name, _PLAIN | np.integer) else str(name)
