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
    """The words that `load_letters` gives. Each field has one entry for each word.

    Attributes:
        sequences: Arrays of letters x 128 pixels, each 0 or 1. A row reshapes to an image of 16 x 8.
        labels: Lists of the true letters, "a" to "z".
        folds: The published fold, 0 to 9.
    """

    sequences: list[np.ndarray]
    labels: list[list[str]]
    folds: np.ndarray

    def __repr__(self) -> str:
        return f"HandwrittenWords({len(self.labels):,} words, {sum(map(len, self.labels)):,} letters)"


def load_letters() -> HandwrittenWords:
    """6,877 handwritten words, collected by Rob Kassel (Taskar, Guestrin and Koller, NIPS 2003).

    Only 55 of them differ, and every fold has them all, which flatters a chain model.

    Returns:
        The words' `sequences` of images and their `labels`, as `ChainLabeler` takes them, and their `folds`.
    """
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
