"""Local models as plain data, in which variables and shared scales are referred to by position."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from pgmstudy.errors import listing
from pgmstudy.tables.scales import Grid, Scale
from pgmstudy.tables.states import Name, State

Part = TypeVar("Part")


@dataclass(frozen=True)
class Writer:
    position: Mapping[Name, int]
    encode_state: Callable[[State], Any]
    scales: dict[str, int] = field(default_factory=dict)  # the position of each scale so far, by its JSON

    def states(self, states: Sequence[State]) -> list[Any]:
        return [self.encode_state(state) for state in states]

    def variables(self, names: Sequence[Name]) -> list[int]:
        return [self.position[name] for name in names]

    def scale(self, scale: Scale | None) -> int | None:
        if scale is None:
            return None
        text = json.dumps(
            {"knots": scale.knots.tolist(), "scores": scale.scores.tolist(), "rates": scale.rates.tolist()}
        )
        return self.scales.setdefault(text, len(self.scales))

    def grid(self, grid: Grid | None) -> dict[str, float] | None:
        return None if grid is None else {"origin": float(grid.origin), "step": float(grid.step)}


@dataclass(frozen=True)
class Reader:
    """Each method takes one of the `fields` of a record, which may be damaged."""

    names: Sequence[Name]
    decode_state: Callable[[Any], State]
    scales: Sequence[Scale] = ()
    fields: dict[str, Any] = field(default_factory=dict)

    def read(self, record: dict[str, Any], from_dict: Callable[[Reader], Part]) -> Part:
        reader = replace(self, fields={**record})
        part = from_dict(reader)
        if reader.fields:
            raise ValueError(f"{listing(sorted(reader.fields))} is no part of the format")
        return part

    def take(self, key: str) -> Any:
        return self.fields.pop(key)

    def items(self, key: str) -> list[Any]:
        if not isinstance(value := self.take(key), list):
            raise TypeError(f"the {key} are not a list")
        return value

    def states(self) -> tuple[State, ...]:
        return tuple(map(self.decode_state, self.items("states")))

    def variables(self, key: str) -> tuple[Name, ...]:
        return tuple(self.names[as_whole(position)] for position in self.items(key))

    def scale(self) -> Scale | None:
        position = self.take("scale")
        return None if position is None else self.scales[as_whole(position)]

    def grid(self) -> Grid | None:
        record = self.take("grid")
        return None if record is None else self.read(record, _read_grid)

    def numbers(self, key: str) -> np.ndarray:
        return as_array(self.take(key))

    def numbers_or_none(self, key: str) -> np.ndarray | None:
        value = self.take(key)
        return None if value is None else as_array(value)


def read_scale(reader: Reader) -> Scale:
    return Scale(reader.numbers("knots"), reader.numbers("scores"), reader.numbers("rates"))


def _read_grid(reader: Reader) -> Grid:
    return Grid(reader.numbers("origin").item(), reader.numbers("step").item())


def as_array(value: Any) -> np.ndarray:
    if (array := np.array(value)).dtype.kind not in "if":
        raise ValueError(f"{str(value)[:60]} stands where numbers should")
    return array.astype(np.float64)


def as_whole(value: Any) -> int:
    if type(value) is not int or value < 0:
        raise ValueError(f"{str(value)[:60]} stands where a position or a count should")
    return value
