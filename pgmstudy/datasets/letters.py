"""Handwritten words, collected by Rob Kassel (Taskar, Guestrin and Koller, NIPS 2003)."""

from dataclasses import dataclass

import numpy as np

from pgmstudy.datasets.download import Source, fetch, require_counts
from pgmstudy.io.tables.reading import read_table

_LETTERS = Source(
    "ocr/letter.data.gz",
    "http://ai.stanford.edu/~btaskar/ocr/letter.data.gz",
    "sha256:4ef9522ffeaa68cad889ad8d02ad3fca411fe6a656546c236a183866157b3b34",
    also=("letter.data",),
)
_FIELDS = ["id", "letter", "next", "word", "position", "fold"]


@dataclass(frozen=True, eq=False, repr=False)
class HandwrittenWords:
    """Each field has one entry for each word."""

    sequences: list[np.ndarray]  # letters x 128 pixels, 0 or 1; a row reshapes to an image of 16 x 8
    labels: list[list[str]]
    folds: np.ndarray  # the published fold, 0 to 9

    def __repr__(self) -> str:
        return f"HandwrittenWords({len(self.labels):,} words, {sum(map(len, self.labels)):,} letters)"


def load_letters() -> HandwrittenWords:
    """The 6,877 OCR words. Only 55 differ, and every fold has them all, which flatters a chain model."""
    path = fetch(_LETTERS)
    data = read_table(path, header=False, text="1")
    require_counts(path, letters=(len(data), 52_152), columns=(data.shape[1], len(_FIELDS) + 128))
    data.columns = [*_FIELDS, *range(128)]
    data = data.sort_values(["word", "position"])
    _, starts = np.unique(data["word"], return_index=True)
    require_counts(path, words=(len(starts), 6_877))
    sequences = np.split(data.iloc[:, len(_FIELDS) :].to_numpy(dtype=np.float32), starts[1:])
    labels = [letters.tolist() for letters in np.split(data["letter"].to_numpy(dtype=object), starts[1:])]
    return HandwrittenWords(sequences, labels, data["fold"].to_numpy()[starts])
