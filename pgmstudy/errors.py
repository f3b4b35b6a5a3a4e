"""The errors and the warning that pgmstudy raises on purpose."""

import math
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral


class PgmStudyError(ValueError):
    """Something is wrong with the input. The message names the cause.

    It is a `ValueError`, and the base of pgmstudy's other errors, so catching it catches them all.
    """


class DataError(PgmStudyError):
    """A table, or a value in it, cannot be used."""


class ModelError(PgmStudyError):
    """A model, a graph or a model file cannot be used."""


class ImpossibleEvidenceError(PgmStudyError):
    """The observations have probability zero, so nothing can be conditioned on them.

    The message names observations that conflict, and none that could be spared.
    """


class TooLargeError(PgmStudyError):
    """The work would pass a stated limit or the `memory_budget`. The message names the limit."""


class PgmStudyWarning(UserWarning):
    """Something was skipped, merged, binned or approximated. The command line shows these warnings as notes."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a message, cutting a long list short."""
    return first_few([repr(str(name)) for name in names], most)


def first_few(items: Sequence[str], most: int) -> str:
    """Items between commas, with a count of those past the first `most`."""
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def suggestion(name: object, valid: Iterable[object]) -> str:
    """A sentence that offers the nearest valid name, or lists the valid ones."""
    choices = [str(choice) for choice in valid]
    by_folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(str(name).casefold(), by_folded, n=1)
    if close:
        return f"Did you mean {by_folded[close[0]]!r}?"
    return f"Choose from {listing(choices)}." if choices else "There are none to choose from."


def require_choice(kind: str, name: object, valid: Iterable[object]) -> None:
    """Refuse a name that is not among the valid ones."""
    choices = list(valid)
    if name not in choices:
        raise PgmStudyError(f"Unknown {kind} {str(name)!r}. {suggestion(name, choices)}")


def require_at_least(name: str, value: float, least: float) -> None:
    """Refuse a setting that is too small, or NaN."""
    if not value >= least:
        raise PgmStudyError(f"{name} must be at least {least}, not {value}.")


def require_whole(name: str, value: object, least: int) -> None:
    """Refuse a setting that is not a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise PgmStudyError(f"{name} must be a whole number, not {value!r}.")
    require_at_least(name, int(value), least)


def require_positive(name: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise PgmStudyError(f"{name} must be a positive number, not {value}.")


def require_non_negative(name: str, value: float) -> None:
    if not 0 <= value < math.inf:
        raise PgmStudyError(f"{name} must be a finite number of at least 0, not {value}.")


def require_probability(name: str, value: float, example: float = 0.95) -> None:
    """Refuse a level or a power that is not strictly between 0 and 1."""
    if not 0 < value < 1:
        raise PgmStudyError(f"{name} must be between 0 and 1, such as {example}, not {value}.")
