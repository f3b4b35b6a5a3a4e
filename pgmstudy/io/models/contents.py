"""What a model file holds, and the checks that all formats share."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from pgmstudy.errors import ModelError, listing, suggestion
from pgmstudy.limits import MAX_MODEL_CELLS, MAX_STATES, require_within
from pgmstudy.networks.arrays import SUM_TOLERANCE

MAX_VARIABLES = 500_000
MOST_IN_SCOPE = 32  # variables in one table

Table = tuple[tuple[str, ...], np.ndarray]


@dataclass(eq=False)
class Contents:
    """A model with its names as a file writes them. A directed model's table is over the parents, then the child."""

    directed: bool = True
    states: dict[str, tuple[str, ...]] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    annotation: str = ""  # the names that the format cannot write exactly; see names.py
    _n_cells: int = 0

    def declare(self, name: str, states: Sequence[str]) -> None:
        if not name:
            raise ModelError("A variable has no name.")
        if name in self.states:
            raise ModelError(f"The variable {name!r} is declared twice.")
        if not states:
            raise ModelError(f"The variable {name!r} has no states.")
        require_within("The model", len(self.states) + 1, MAX_VARIABLES, "variables or more")
        require_within(f"Variable {name!r}", len(states), MAX_STATES, "states")
        if len(set(states)) < len(states):
            raise ModelError(f"The variable {name!r} lists a state twice: {listing(states)}.")
        self.states[name] = tuple(states)

    def reserve(self, scope: Sequence[str]) -> tuple[int, ...]:
        """The shape of a new table, which is checked against the limits before anything is allocated."""
        for name in scope:
            if name not in self.states:
                raise ModelError(f"A table names {name!r}, which is not declared. {suggestion(name, self.states)}")
        if len(set(scope)) < len(scope):
            raise ModelError(f"The table over {listing(scope)} names a variable twice.")
        require_within(f"The table over {listing(scope, 3)}", len(scope), MOST_IN_SCOPE, "variables")
        shape = tuple(len(self.states[name]) for name in scope)
        self._n_cells += math.prod(shape)
        require_within("The model", self._n_cells, MAX_MODEL_CELLS, "table entries")
        return shape

    def add(self, scope: Sequence[str], numbers: str, last_slowest: bool = False) -> None:
        """Add a table in which the last variable changes fastest, unless `last_slowest`."""
        shape = self.reserve(scope)
        what = f"The table of {scope[-1]!r}" if self.directed else f"The table over {listing(scope)}"
        values = parse_numbers(numbers, math.prod(shape), what)
        self.tables.append((tuple(scope), (values.reshape(shape[-1], -1).T if last_slowest else values).reshape(shape)))

    def unscaled(self) -> list[Table]:
        """The tables in which some distribution does not sum to 1."""
        return [(scope, table) for scope, table in self.tables if (abs(table.sum(axis=-1) - 1) > SUM_TOLERANCE).any()]


def parse_numbers(text: str, expected: int, what: str) -> np.ndarray:
    words = text.split(maxsplit=expected)
    if len(words) != expected:
        found = f"more than {expected:,}" if len(words) > expected else f"{len(words):,}"
        raise ModelError(f"{what} has {found} numbers where {expected:,} are needed.")
    try:
        return np.array(words, dtype=np.float64)
    except ValueError as error:
        raise ModelError(f"{what} has something that is not a number ({str(error)[:100]}).") from error


def number_rows(table: np.ndarray, separator: str = " ") -> Iterator[str]:
    """A line for each setting of all variables but the last, with the digits that give each number back exactly."""
    return (separator.join(map(repr, row)) for row in table.reshape(-1, table.shape[-1]).tolist())


def fault_at(text: str, position: int, expected: str) -> ModelError:
    """An error that quotes the first line at or after `position`."""
    rest = text[position:].lstrip()
    line = text.count("\n", 0, len(text) - len(rest)) + 1
    found = rest[:60].partition("\n")[0].strip()
    return ModelError(f"Line {line} should start {expected}, but has {found!r}. The file may be cut short or damaged.")
