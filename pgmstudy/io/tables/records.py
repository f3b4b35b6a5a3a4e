"""Splitting UTF-8 text into cells, by Arrow's CSV parser. Every line ends with a line feed."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pgmstudy.errors import DataError, TooLargeError
from pgmstudy.io.tables.grid import Cells, Row, by_column, trimmed

MAX_LINE_BYTES = 16 * 2**20
MAX_UNEVEN_ROWS = 5_000_000

_BLOCK_BYTES_A_COLUMN = 2**15
_QUOTED = '"[^"]*(?:""[^"]*)*"'
_ALIGNED = (b"  ", b"\t", b" \n", b"\n ", b"# ")
_LINE_END = b"\n\xff\n"  # UTF-8 never holds the bytes FE and FF


def without_indents(content: bytes, separator: str) -> bytes:
    """Without the spaces that hide a cell's opening quotation mark from Arrow, or that align columns."""
    if separator == " " and (content[:1] == b" " or any(sign in content for sign in _ALIGNED)):
        content, start = content.replace(b"\t", b" "), r"(?: *(\n|^)(?:# .*)?|( ))"
    elif separator != " " and content.find(b' "', 0, content.rfind(b'"') + 1) >= 0:
        start = rf"(?:([{re.escape(separator)}\n])|(^))"
    else:
        return content
    return pc.replace_substring_regex(_whole(content), f"{start} *({_QUOTED})?", r"\1\2\3")[0].as_py()


def require_closed_quotes(content: bytes, separator: str, name: str, lines: float = np.inf) -> None:
    """Arrow lets a stray quotation mark swallow the rows below it without a word. Only the first `lines` count."""
    end = re.escape(separator) + r"\n"
    cells = rf'(?:(?:{_QUOTED}|(?:(?:"[^"\n]*")*[^"{end}][^{end}]*)?)[{end}])*'
    quoted_lines = memoryview(content)[: content.find(b"\n", content.rfind(b'"') + 1) + 1]
    if not pc.match_substring_regex(_whole(quoted_lines), f"^{cells}$")[0].as_py():
        line = content.count(b"\n", 0, next(re.finditer(f"{cells}+".encode(), content)).end()) + 1
        if line <= lines:
            raise DataError(f"Line {line} of {name} opens a quotation mark that is not closed where its cell ends.")


def split_rows(content: bytes, separator: str) -> Iterator[Row]:
    """Records of any length, each with the number of its last line."""
    # Arrow takes rows of one length only, so it is given a cell to a line, and a mark where a record ends.
    stacked = content.replace(b"\n", _LINE_END).replace(separator.encode(), b"\n")
    cells = _parse(stacked, separator, [pa.large_binary()], len(stacked))[0].combine_chunks()
    joined = pc.binary_join(pa.LargeListArray.from_arrays([0, len(cells)], cells), _whole(b"\xfe"))[0].as_py()
    line = 0
    for record in (b"\xfe" + joined).split(b"\xfe\xff")[:-1]:
        line += 1 + record.count(_LINE_END)
        lines = (part.replace(b"\n", separator.encode()) for part in record.split(_LINE_END))
        yield line, b"\n".join(lines).decode(errors="surrogateescape").split("\udcfe")[1:]


def split_columns(
    content: memoryview, separator: str, varied: Sequence[bool], name: str
) -> tuple[list[Cells], dict[int, str]]:
    """The columns of the records that have a cell for each of `varied`, and the other records by their position.

    Repeats are not looked for in a column that is `varied`.
    """
    uneven: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number - 1] = row.text
        return "skip" if len(uneven) <= MAX_UNEVEN_ROWS else "error"

    types = [pa.string() if is_varied else pa.dictionary(pa.int32(), pa.large_string()) for is_varied in varied]
    # Small blocks stay in the processor's cache, but a line must fit into one. Threads cannot number uneven rows.
    small = min(_BLOCK_BYTES_A_COLUMN * len(types), MAX_LINE_BYTES)
    for block, handler in [(small, None), (small, set_aside), (MAX_LINE_BYTES, set_aside)]:
        with suppress(pa.ArrowInvalid):
            columns = _parse(content, separator, types, block, handler)
            break
    else:
        raise TooLargeError(
            f"{name} has a line that is longer than the limit of {MAX_LINE_BYTES:,} bytes, "
            f"or more than {MAX_UNEVEN_ROWS:,} rows of another length than the first."
        )
    every_row = np.arange(len(columns[0]), dtype=np.int32)

    def cells(column: pa.ChunkedArray) -> Cells:
        if pa.types.is_dictionary(column.type):
            return Cells.from_chunks(column.chunks)
        return Cells(trimmed(column.combine_chunks()), every_row)

    handed_over = (columns.pop(0) for _ in varied)  # so that the table is not held twice
    return by_column(cells, handed_over), uneven


def _parse(
    content: bytes | memoryview, separator: str, types: list[pa.DataType], block: int, uneven: Callable | None = None
) -> list[pa.ChunkedArray]:
    threads = uneven is None and len(content) > block
    by_name = {str(position): kind for position, kind in enumerate(types)}
    return pyarrow.csv.read_csv(
        pa.BufferReader(content or b"\n"),
        pyarrow.csv.ReadOptions(column_names=list(by_name), block_size=min(block + 1, 2**30), use_threads=threads),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=uneven
        ),
        pyarrow.csv.ConvertOptions(column_types=by_name, check_utf8=False),
    ).columns


def _whole(content: bytes | memoryview) -> pa.Array:
    """As one value, without a copy."""
    ends = pa.py_buffer(np.array([0, len(content)], np.int64))
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, pa.py_buffer(content)])
