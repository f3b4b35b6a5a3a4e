"""Values as plain data and back: a line of JSON, and then NumPy arrays. Reading it runs no code from the file."""

import dataclasses
import io
import json
from collections.abc import Callable, Collection, Mapping
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgmstudy.errors import PgmStudyError

_SCALARS = (type(None), bool, int, float, str)
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}


class Converter(NamedTuple):
    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


@dataclasses.dataclass(frozen=True)
class Codec:
    """It knows Python's collections, arrays and tables. Any other class must be listed, as "module:Class".

    `records` are stored as their attributes, and the classes in `converters` as whatever those make of them.
    """

    records: Collection[str] = ()
    converters: Mapping[str, Converter] = dataclasses.field(default_factory=dict)

    def dumps(self, value: Any) -> bytes:
        arrays = io.BytesIO()
        return json.dumps(self._tree(value, arrays)).encode() + b"\n" + arrays.getvalue()

    def loads(self, content: bytes) -> Any:
        stream = io.BytesIO(content)
        return self._value(json.loads(stream.readline()), stream)

    def _tree(self, value: Any, arrays: io.BytesIO) -> Any:
        """A scalar, or a list of a kind and its parts."""
        if type(value) in _SCALARS:
            return value
        if type(value) is np.ndarray and not value.dtype.hasobject:
            np.lib.format.write_array(arrays, value, allow_pickle=False)
            return ["array"]
        kind, parts = self._taken_apart(value)
        return [kind, *(self._tree(part, arrays) for part in parts)]

    def _value(self, tree: Any, arrays: io.BytesIO) -> Any:
        if type(tree) in _SCALARS:
            return tree
        kind, parts = tree[0], [self._value(part, arrays) for part in tree[1:]]
        if kind == "array":
            return np.lib.format.read_array(arrays, allow_pickle=False)
        if kind in _COLLECTIONS:
            return _COLLECTIONS[kind](parts)
        if kind in self.converters:
            return self.converters[kind].decode(*parts)
        if kind in self.records:
            return _record(resolve_name(kind), *parts)
        return _BUILDERS[kind](*parts)

    def _taken_apart(self, value: Any) -> tuple[str, Any]:
        name = f"{type(value).__module__}:{type(value).__qualname__}"
        if type(value) in _COLLECTIONS.values():
            return type(value).__name__, value
        if name in self.converters:
            return name, [self.converters[name].encode(value)]
        if name in self.records:
            return name, [value._asdict() if hasattr(value, "_asdict") else vars(value)]
        match value:
            case dict() if type(value) is dict:
                return "dict", value.items()
            case np.generic():
                return "scalar", [np.asarray(value)]
            case bytes():
                return "bytes", [np.frombuffer(value, np.uint8)]
            case pd.DataFrame():
                return "frame", [[_cells(column) for _, column in value.items()], value.index, value.columns]
            case pd.Series():
                return "series", [_cells(value), value.index, value.name]
            case pd.RangeIndex():
                return "range", [value.start, value.stop, value.step, value.name]
            case pd.MultiIndex():
                return "levels", [list(value.levels), list(map(np.asarray, value.codes)), list(value.names)]
            case pd.Index():
                return "index", [_cells(value), value.name]
            case pd.Categorical():
                return "categorical", [value.codes, value.categories, value.ordered]
        raise PgmStudyError(f"{name} cannot be stored as plain data.")


def _cells(column: pd.Series | pd.Index) -> tuple[Any, str | None]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array, None
    if isinstance(column.dtype, np.dtype) and not column.dtype.hasobject:
        return column.to_numpy(), None
    return column.tolist(), str(column.dtype)


def _series(cells: tuple[Any, str | None]) -> pd.Series:
    return pd.Series(cells[0], dtype=cells[1])


def _frame(columns: list[Any], index: pd.Index, names: pd.Index) -> pd.DataFrame:
    table = pd.DataFrame(dict(enumerate(map(_series, columns))), pd.RangeIndex(len(index)))
    return table.set_axis(index).set_axis(names, axis=1)


def _record(kind: Any, attributes: dict[str, Any]) -> Any:
    if issubclass(kind, tuple):
        return kind(**attributes)
    record = object.__new__(kind)
    vars(record).update(attributes)
    return record


_BUILDERS: dict[str, Callable[..., Any]] = {
    "dict": lambda *items: dict(items),
    "scalar": lambda array: array[()],
    "bytes": lambda array: array.tobytes(),
    "frame": _frame,
    "series": lambda cells, index, name: _series(cells).set_axis(index).rename(name),
    "range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "levels": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "index": lambda cells, name: pd.Index(cells[0], dtype=cells[1], name=name, tupleize_cols=False),
    "categorical": pd.Categorical.from_codes,
}
