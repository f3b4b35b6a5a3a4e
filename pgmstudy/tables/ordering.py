"""The natural order of a variable's states, where they have one."""

import re
from collections.abc import Sequence

import numpy as np

from pgmstudy.tables.bins import upper_edges
from pgmstudy.tables.states import State, as_number

_SCALES = [
    scale.split(", ")
    for scale in (
        "false, true",
        "no, yes",
        "n, y",
        "off, on",
        "absent, present",
        "negative, neutral, positive",
        "zero, none, very low, low, avg, average, normal, medium, mid, moderate, high, very high",
        "absent, none, mild, moderate, severe",
        "small, medium, large",
        "never, rarely, sometimes, often, always",
        "poor, fair, good, very good, excellent",
        "strongly disagree, disagree, neutral, agree, strongly agree",
    )
]
_RANGE = re.compile(r"(<=?|>=?)? ?(\d+(?:\.\d+)?) ?(?:[-–] ?\d+(?:\.\d+)?|\+)?")


def state_ranks(states: Sequence[State]) -> np.ndarray | None:
    """Each state's place from lowest to highest: for numbers, bins, ranges like 10-19 and scales like low to high."""
    keys = upper_edges(states)
    if keys is None:
        keys = np.array([_number(state) for state in states])
    if np.isnan(keys).any():
        words = [str(state).casefold().replace("_", " ") for state in states]
        scale = next((scale for scale in _SCALES if set(words) <= set(scale)), None)
        if scale is None:
            return None
        keys = np.array([scale.index(word) for word in words])
    return keys.argsort(kind="stable").argsort()


def _number(state: State) -> float:
    number = as_number(state)
    if number is None and (match := _RANGE.fullmatch(str(state))):
        return float(np.nextafter(float(match[2]), -np.inf if match[1] in ("<", "<=") else np.inf))
    return np.nan if number is None else number
