"""A table's cells as text, and where among a file's rows the table is."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgmstudy.limits import MAX_COLUMNS, MAX_TABLE_CELLS, require_within
from pgmstudy.tables.states import as_number

Row = tuple[int, list[str]]  # the number of a line or spreadsheet row, and its cells
Result = TypeVar("Result")

HEAD_ROWS = 200  # the rows from which the layout is judged
TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe:?|gesamt:?", re.IGNORECASE)
_BATCH_CELLS = 500_000


@dataclass(frozen=True, eq=False)
class Cells:
    """A column as `texts[codes]`, so that work on a text that repeats is done once."""

    texts: pa.Array  # each is in some row
    codes: np.ndarray
    typed: bool = False  # its numbers were stored as numbers, so their decimal mark is a point
    levels: pd.CategoricalDtype | None = None  # the states that the file declares, in its order

    @classmethod
    def from_chunks(cls, chunks: Sequence[pa.DictionaryArray]) -> "Cells":
        """From chunks that each have a dictionary of their own. Null is an empty cell."""
        kind = pa.dictionary(pa.int32(), pa.large_string())
        joined = pa.chunked_array([chunk.cast(kind) for chunk in chunks], kind).combine_chunks()
        texts, codes = joined.dictionary, joined.indices
        if codes.null_count:
            codes = codes.fill_null(len(texts))
            texts = pa.concat_arrays([texts, pa.array([""], texts.type)])
        return cls(trimmed(texts), codes.to_numpy().astype(np.min_scalar_type(len(texts))))

    @cached_property
    def _byte_range(self) -> range:
        held = np.frombuffer(self.texts.buffers()[2] or b"", np.uint8)
        return range(held.min(initial=255), int(held.max(initial=0)) + 1)

    def may_hold(self, text: str) -> bool:
        """A quick test, which spares a column of numbers the search for a word."""
        return all(byte in self._byte_range for byte in text.encode(errors="replace"))

    def among(self, wanted: Collection[str]) -> np.ndarray:
        """Which of the texts are wanted."""
        possible = [text for text in wanted if self.may_hold(text)]
        if not possible:
            return np.zeros(len(self.texts), dtype=bool)
        if possible == [""]:
            return flags(pc.equal(pc.binary_length(self.texts), 0))
        return flags(pc.is_in(self.texts, pa.array(possible, pa.large_string())))

    def rows(self, keep: np.ndarray | slice) -> "Cells":
        """Only these rows, and only the texts that they use."""
        codes = self.codes[keep]
        used = np.bincount(codes, minlength=len(self.texts)) > 0
        if used.all():
            return replace(self, codes=codes)
        return replace(self, texts=self.texts.filter(used), codes=(np.cumsum(used) - 1).astype(codes.dtype)[codes])

    def inserted(self, before: np.ndarray, other: "Cells") -> "Cells":
        """With each of the other's cells put in before one of these rows."""
        texts = pa.concat_arrays([self.texts.cast(pa.large_string()), other.texts])
        codes = np.insert(self.codes.astype(np.int32), before, other.codes.astype(np.int32) + len(self.texts))
        return Cells(texts, codes.astype(np.min_scalar_type(len(texts))))

    def filled(self) -> np.ndarray:
        return ~self.among([""]).take(self.codes)

    def text(self, row: int) -> str:
        return self.texts[int(self.codes[row])].as_py()


@dataclass(eq=False)
class Grid:
    names: list[str] | None
    columns: list[Cells]
    notes: list[str] = field(default_factory=list)
    separator: str | None = None


def by_column(function: Callable[[Any], Result], columns: Iterable[Any]) -> list[Result]:
    """In threads, since Arrow and NumPy let others run."""
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        found = list(pool.map(function, columns))
    pa.default_memory_pool().release_unused()
    return found


def flags(mask: pa.Array) -> np.ndarray:
    return mask.fill_null(False).to_numpy(zero_copy_only=False)


def trimmed(texts: pa.Array) -> pa.Array:
    # As signed bytes, only printable ASCII is above the space. Numbers pass this test, and skip the slower trim.
    if np.frombuffer(texts.buffers()[2] or b"", np.int8).min(initial=127) > ord(" "):
        return texts
    return pc.utf8_trim_whitespace(texts)


def require_size(name: str, rows: int, columns: int) -> None:
    require_within(name, columns, MAX_COLUMNS, "columns")
    require_within(name, rows * columns, MAX_TABLE_CELLS, "cells", "Use a sample of its rows.")


def filled_cells(cells: Sequence[str]) -> dict[int, str]:
    return {position: text for position, cell in enumerate(cells) if (text := cell.strip())}


def filled_rows(columns: Sequence[Cells]) -> np.ndarray:
    filled = np.zeros(len(columns[0].codes) if columns else 0, dtype=bool)
    for cells in columns:
        if filled.all():
            break
        filled |= cells.filled()
    return filled


def header_position(head: Sequence[Row]) -> int:
    """Which of the first rows holds the column names, below any titles, export details and group headings."""
    rows = [filled_cells(cells) for _, cells in head]
    for position, row in enumerate(rows[:-1]):
        if row and not _is_title(row, rows[position + 1 :]):
            return position
    return len(rows) - 1


def skipped_note(rows: Sequence[Row], where: str) -> list[str]:
    """A note on the rows, if any hold text, that were left out above or below the table."""
    texts = [" ".join(cells.values()) for _, row in rows if (cells := filled_cells(row))]
    if not texts:
        return []
    count = "1 row" if len(texts) == 1 else f"{len(texts)} rows"
    return [f"Skipped {count} {where} the table, starting with {texts[0][:60]!r}."]


def empty_rows_note(count: int) -> list[str]:
    """In text and in a sheet, a case with nothing but gaps looks like a row that is there for the layout."""
    rows = "1 empty row" if count == 1 else f"{count:,} empty rows"
    return [f"Left out {rows}. To keep a row in which every cell is missing, write NA in one."] if count > 0 else []


def without_footnotes(rows: Iterable[Row], width: int, notes: list[str]) -> Iterator[Row]:
    """The rows that hold anything, less remarks at the end: lone texts below an empty row, or a code fence."""
    held: list[Row] = []
    after_gap = False
    for row in rows:
        text = "".join(row[1]).strip()
        if not text:
            after_gap = True
        elif (held or text.startswith("```") or (after_gap and " " in text)) and _is_lone(row[1], width):
            held.append(row)
        else:
            yield from held
            yield row
            held, after_gap = [], False
    notes += skipped_note(held, "below")


def gather(rows: Iterable[list[str]], width: int, name: str) -> list[Cells]:
    """Columns from rows of any length. Cells that a row lacks are empty."""
    chunks: list[list[pa.DictionaryArray]] = [[] for _ in range(width)]
    rows, count = iter(rows), 0
    while batch := list(islice(rows, max(_BATCH_CELLS // max(len(chunks), 1), 1))):
        widest = max(len(chunks), *map(len, batch))
        require_size(name, count + len(batch), widest)
        chunks += [[pa.nulls(count, pa.string()).dictionary_encode()] for _ in range(widest - len(chunks))]
        padded = (row + [""] * (widest - len(row)) if len(row) < widest else row for row in batch)
        for column, texts in zip(chunks, zip(*padded, strict=True), strict=True):
            column.append(pa.array(texts, pa.string()).dictionary_encode())
        count += len(batch)
    return [Cells.from_chunks(column) for column in chunks]


def _is_lone(cells: list[str], width: int) -> bool:
    return len(cells) == 1 < width or (width > 2 and filled_cells(cells).keys() == {0})


def _is_title(row: dict[int, str], below: Sequence[dict[int, str]]) -> bool:
    fuller = next((i for i, other in enumerate(below) if len(other) > len(row)), None)
    if fuller is None:
        # As wide as the table: details such as "Exported:, today", a comment, or a title with commas in it.
        first = row[min(row)]
        if len(row) <= 2 and first.endswith(":") and not all(below[:10]):
            return True
        return (first.startswith("# ") or not below[0]) and _starts_a_table([other for other in below if other])
    if len(row) == 1 and (len(below[fuller]) > 2 or not below[0]):
        return True
    if below[fuller].keys() - row.keys() == {min(below[fuller])}:
        return False  # only the row labels have no name
    return any(
        len(other) > len(row) and _could_be_names(other, below[i + 1 :])
        for i, other in enumerate(below[: fuller + 1] if len(row) > 2 else below[: fuller + 8])
        if len(other) == max(map(len, below[: i + 1])) and (i <= 1 or len(row) <= 2 or not all(below[:i]))
    )


def _starts_a_table(rows: Sequence[dict[int, str]]) -> bool:
    """Whether the first row is unlike the others, which hold numbers or repeat their states."""
    cells = [cell for row in rows[1:] for cell in row.items()]
    alike = len(set(cells)) < len(cells) or any(as_number(text) is not None for _, text in cells)
    return alike and len(rows[0]) >= max(map(len, rows)) and _could_be_names(rows[0], rows[1:])


def _could_be_names(row: dict[int, str], below: Sequence[dict[int, str]]) -> bool:
    if len(set(row.values())) < len(row) or any(as_number(text.replace(",", ".")) is not None for text in row.values()):
        return False
    headed = row.keys() & set().union(*below)
    return (
        2 * len(headed) > len(row)
        and max(row) in headed
        and not any(other.get(column) == text for other in below for column, text in row.items())
    )
