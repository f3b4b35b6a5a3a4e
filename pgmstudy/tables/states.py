"""When two values name the same state."""

import math
import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Real

import numpy as np

Name = Hashable
State = Hashable
States = Mapping[Name, Sequence[State]]
Names = Name | Sequence[Name]  # one or several

GROUPING_SPACES = " \u00a0\u202f\u2009'’"
OTHER_MARK = {".": ",", ",": "."}
NUMBER_PATTERNS = {
    mark: rf"^[+\-−]?((\d+|[1-9]\d{{0,2}}([{other}{GROUPING_SPACES}]\d{{3}})+)"
    rf"([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$"
    r"|^[+\-−]?(?i:inf|infinity)$"
    for mark, other in OTHER_MARK.items()
}

_GENOTYPE = re.compile(r"([a-z])|(?:([a-z])[/|]?\2[ /;]?)+")  # a, aa, a/a, aabb: here case is the meaning
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_INITIALS = frozenset("ynmft")  # of yes, no, male, female, true and false, rather than alleles


def spelling_key(text: str) -> str:
    """The same for `Yes`, `yes` and `YES`, but not for the genotypes `AA`, `Aa` and `aa`."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    folded = text.casefold()
    return text if _GENOTYPE.fullmatch(folded) and folded not in _INITIALS else folded


def as_number(value: object) -> float | None:
    """The number that a value is or spells, if any."""
    if isinstance(value, bool | np.bool_):
        return None
    if isinstance(value, Real | Decimal) or (isinstance(value, str) and _NUMBER.fullmatch(value.strip())):
        return as_float(value)
    return None


def as_float(number: Real | Decimal | str) -> float:
    """A whole number too large for a float is infinite, as its text would be."""
    try:
        return float(number)
    except OverflowError:
        return -math.inf if number < 0 else math.inf  # type: ignore[operator]


def to_python(value: State) -> State:
    """A Python value for a NumPy one, and an integer for a whole float, which is what a gap turns integers into."""
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def sort_key(value: State) -> tuple[float, str]:
    """Numbers by size, then everything else by its text."""
    number = as_number(value)
    return math.inf if number is None else number, str(value)


def match_states(values: Iterable[State], states: Sequence[State]) -> list[int | None]:
    """The position of the state that each value names: exactly, or else as the only one spelled like it."""
    exact = {state: position for position, state in enumerate(states)}
    values = list(values)
    if all(value in exact for value in values):
        return [exact[value] for value in values]
    by_text = {str(state): position for position, state in enumerate(states)}
    loose: dict[Hashable, int | None] = {}
    for position, state in enumerate(states):
        loose[_loose_key(state)] = None if _loose_key(state) in loose else position
    return [exact.get(value, by_text.get(str(value), loose.get(_loose_key(value)))) for value in values]


def _loose_key(value: State) -> Hashable:
    number = as_number(value)
    # A timestamp at midnight is the date that a file holds.
    return spelling_key(str(value).removesuffix(" 00:00:00")) if number is None else number


def as_names(names: Names) -> list[Name]:
    """One name or several, as a list without repeats."""
    several = not isinstance(names, str) and hasattr(names, "__iter__")
    found = sorted(names, key=str) if isinstance(names, set | frozenset) else names if several else [names]
    return list(dict.fromkeys(found))  # type: ignore[arg-type]
