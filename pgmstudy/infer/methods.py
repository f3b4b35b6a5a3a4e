"""The words for how an answer was computed."""

from typing import Self

from pgmstudy.notes import Note, note

EXACT = "exact"
SAMPLING = "sequential importance sampling"


class Sampled(str):
    """The method's name, with the largest standard error of the numbers that it gave."""

    stderr: float

    def __new__(cls, stderr: float) -> Self:
        method = super().__new__(cls, SAMPLING)
        method.stderr = stderr
        return method


def method_of(sampled: bool, stderr: float) -> str:
    return Sampled(float(stderr)) if sampled else EXACT


def roughest(*methods: str) -> str:
    return max(methods, key=lambda method: (method != EXACT, getattr(method, "stderr", 0.0)), default=EXACT)


def method_note(method: str) -> Note:
    """Empty for an exact answer."""
    if isinstance(method, Sampled):
        return note("sampled_with_error", method=SAMPLING, stderr=method.stderr)
    if method == EXACT:
        return Note("")
    return note("sampled" if method == SAMPLING else "approximated", method=method)


def joined_notes(*notes: str) -> str:
    """Those that are not empty, as one text. A lone one stays the record that it is."""
    given = list(filter(None, notes))
    return given[0] if len(given) == 1 else " ".join(given)
