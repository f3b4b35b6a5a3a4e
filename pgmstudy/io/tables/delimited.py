"""Text tables, separated by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pgmstudy.errors import DataError, TooLargeError
from pgmstudy.io.tables.grid import (
    HEAD_ROWS,
    Cells,
    Grid,
    Row,
    filled_cells,
    gather,
    header_position,
    require_size,
    skipped_note,
    trimmed,
    without_footnotes,
)
from pgmstudy.tables.states import as_number

MAX_LINE_CHARACTERS = 16 * 2**20

_SEPARATORS = "\t;,| "  # on a tie the first wins: a semicolon file's commas are decimal marks
_HEAD_CHARACTERS = 2**20
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\s*')
_BINARY = re.compile(rb"\A.?\0|[\x01-\x08].*\0|\0.*[\x01-\x08]", re.DOTALL)
_COMMENT = re.compile(r"#[ #a-z]")
_ONE_NUMBER = re.compile(r"[+-]?\d+(,\d+)?")


def read_delimited(content: bytes, name: str, header: bool) -> Grid:
    """`content` is UTF-8."""
    if _BINARY.search(content[:4096]):
        raise DataError(f"{name} is not xlsx, Parquet or text, or is UTF-16 without a byte order mark. Save it as CSV.")
    separator = _choose_separator(content, name)
    head = _head(content, separator, name)
    if not head:
        raise DataError(f"{name} is empty.")
    require_size(name, 1, max(len(cells) for _, cells in head))
    start = header_position(head) if header else _first_data_row(head)
    grid = Grid(head[start][1] if header else None, [], skipped_note(head[:start], "above"), separator)
    width = len(head[start][1])
    if grid.names and separator in "\t " and _has_row_labels(head[start + 1 :], width):
        grid.names, width = ["", *grid.names], width + 1
    skipped = head[start][0] if header else head[start - 1][0] if start else 0
    require_size(name, content.count(b"\n") - skipped, width)
    columns = None
    if width == 1 or not _ends_with_remark(content, separator):
        columns = _regular_columns(content, separator, skipped, _varied(head[start + header :], width))
    if columns is None:
        rows = without_footnotes(_rows(_lines(content, name), separator, name, skipped), width, grid.notes)
        least = max(filled_cells(grid.names), default=0) + 1 if grid.names else width
        columns = gather(_fitting(rows, least, width, name), width, name)
    grid.columns = columns
    return grid


def _lines(content: bytes, name: str) -> Iterator[str]:
    stream = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8")
    while line := stream.readline(MAX_LINE_CHARACTERS + 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise TooLargeError(
                f"{name} has a line that is longer than the limit of {MAX_LINE_CHARACTERS:,} characters."
            )
        yield line


def _rows(lines: Iterable[str], separator: str, name: str, skipped: int = 0) -> Iterator[Row]:
    """Each record with the number of its last line."""
    record: list[str] = []

    def feed() -> Iterator[str]:
        for line in islice(lines, skipped, None):
            if separator == " ":
                line = "\n" if line.startswith("# ") and not record else line.replace("\t", " ").strip() + "\n"
            record.append(line)
            yield line

    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if len(record) > 1 or (cells and cells[-1].endswith("\n")):
                # A stray quotation mark would otherwise swallow the rows below it without a word.
                list(csv.reader(record, delimiter=separator, skipinitialspace=True, strict=True))
            yield skipped + reader.line_num, cells
            record.clear()
    except csv.Error as error:
        line = skipped + reader.line_num - len(record) + 1
        if len(record) == 1 and "limit" in str(error):
            limit = csv.field_size_limit()
            raise TooLargeError(f"Line {line} of {name} has a cell past the limit of {limit:,} characters.") from error
        raise DataError(
            f"Line {line} of {name} opens a quotation mark that is not closed where its cell ends."
        ) from error


def _head(content: bytes, separator: str, name: str) -> list[Row]:
    head: list[Row] = []
    size = filled = 0
    for number, cells in islice(_rows(_lines(content, name), separator, name), 100 * HEAD_ROWS):
        text = "".join(cells).strip()
        if number == 1 and text.startswith("sep=") and len(text) <= 5:
            cells, text = [], ""
        if text or not head or head[-1][1]:
            head.append((number, cells if text else []))
        size, filled = size + len(text) + len(cells), filled + bool(text)
        if filled >= HEAD_ROWS or (size > _HEAD_CHARACTERS and filled > 5):
            break
    return head if filled else []


def _choose_separator(content: bytes, name: str) -> str:
    """The separator that gives the most rows the same number of cells."""
    first = next(_lines(content, name), "")
    if hint := _EXCEL_HINT.fullmatch(first):
        return hint[1]
    agreeing, refusals = {}, {}
    for separator in _SEPARATORS:
        try:
            rows = [cells for _, cells in _head(content, separator, name) if cells]
        except DataError as refusal:
            refusals[separator] = refusal
        else:
            agreeing[separator] = _agreement(rows, separator, name)
    if _promises_separator(name) and agreeing.get(" "):
        agreeing[" "] -= 1  # a title of the right number of words must not tip the scale
    if any(agreeing.values()):
        return max(agreeing, key=agreeing.__getitem__)
    if refusals:
        raise next(iter(refusals.values()))
    # One column, or rows so ragged that reading them by the header's separator will name the fault.
    return next((s for s in _SEPARATORS[:-1] if s in first and not _ONE_NUMBER.fullmatch(first.strip())), "\t")


def _agreement(rows: list[list[str]], separator: str, name: str) -> int:
    """How many rows have the commonest number of cells, or 0 if this cannot be the table's separator."""
    widths = [len(cells) for cells in rows]
    counts = Counter(width for width in widths if width > 1)
    if not counts:
        return 0
    width, count = max(counts.items(), key=lambda item: item[::-1])
    first = widths.index(width)
    if count < min(2, len(rows)) or 2 * count <= len(rows) - first:
        return 0
    if separator == "," and widths[0] == 1 and all(_ONE_NUMBER.fullmatch(",".join(cells)) for cells in rows[1:]):
        return 0  # one column with decimal commas
    if separator == " ":
        only_words = not any(as_number(cell) is not None for cells in rows for cell in cells)
        doubtful = _promises_separator(name) or (only_words and width == 2)
        if rows[first][0].endswith((",", ";")) or (doubtful and count < len(rows)):
            return 0
    return count


def _promises_separator(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))


def _first_data_row(head: list[Row]) -> int:
    """Without a header, only comments and lone texts above a wider table are not data."""
    width = Counter(len(cells) for _, cells in head if cells).most_common(1)[0][0]
    for position, (_, cells) in enumerate(head):
        if not cells or (cells[0].startswith("#") and (len(cells) != width or cells[0][1:2] in " ")):
            continue
        if len(cells) == width or (len(cells) > 1 and (position + 1 == len(head) or head[position + 1][1])):
            return position
    return next(position for position, (_, cells) in enumerate(head) if cells)


def _has_row_labels(body: list[Row], width: int) -> bool:
    """R's write.table starts each row with a label for which the header has no cell."""
    rows = [cells for _, cells in body if cells]
    longer = all(len(cells) == width + 1 for cells in rows) and any(cells[-1].strip() for cells in rows)
    return longer and len({cells[0] for cells in rows}) == len(rows)


def _varied(body: list[Row], width: int) -> list[bool]:
    """For each column, whether its texts repeat so little that looking for repeats would be wasted."""
    rows = [cells for _, cells in body if len(cells) == width]
    return [len({cells[position] for cells in rows}) > 0.7 * HEAD_ROWS for position in range(width)]


def _regular_columns(content: bytes, separator: str, skipped: int, varied: list[bool]) -> list[Cells] | None:
    """The columns by Arrow's fast parser, or None if the file needs the careful one."""
    repeating = pa.dictionary(pa.int32(), pa.string())
    types = {str(position): pa.string() if is_varied else repeating for position, is_varied in enumerate(varied)}
    try:
        columns = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=list(types), skip_rows=skipped, block_size=2**22, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in content),
            pyarrow.csv.ConvertOptions(column_types=types),
        ).columns
    except ValueError:
        return None
    every_row, found = np.arange(len(columns[0]), dtype=np.int32), []
    for is_varied in varied:
        column = columns.pop(0)
        texts = [column.combine_chunks()] if is_varied else [chunk.dictionary for chunk in column.chunks]
        if any(_needs_care(part, separator) for part in texts):
            return None
        found.append(Cells(trimmed(texts[0]), every_row) if is_varied else Cells.from_chunks(column.chunks))
        pa.default_memory_pool().release_unused()
    return found


def _needs_care(texts: pa.Array, separator: str) -> bool:
    """Signs that Arrow may have split wrongly: a stray or indented quotation mark, or spaces that align columns."""
    raw = bytes(texts.buffers()[2] or b"")
    if b"\n" in raw or b"\r" in raw:
        return True
    if separator == " ":
        return b"\t" in raw or pc.any(pc.is_in(texts, pa.array(["", "#"]))).as_py()
    return b'"' in raw and pc.any(pc.match_substring_regex(texts, '^ +"')).as_py()


def _ends_with_remark(content: bytes, separator: str) -> bool:
    lines = content[-4096:].decode(errors="ignore").rstrip("\r\n " + separator).splitlines()
    return len(next(csv.reader(lines[-1:], delimiter=separator), ())) == 1


def _fitting(rows: Iterable[Row], least: int, width: int, name: str) -> Iterator[list[str]]:
    for line, cells in rows:
        if len(cells) < least or (len(cells) > width and "".join(cells[width:]).strip()):
            if _COMMENT.match(cells[0]):
                continue
            advice = (
                "The file may be cut short; a missing value needs an empty cell."
                if len(cells) < least
                else "Every column needs a name, and a value that holds the separator needs quotation marks."
            )
            count = "1 cell" if len(cells) == 1 else f"{len(cells):,} cells"
            raise DataError(f"Line {line} of {name} has {count}, but the table has {least:,} columns. {advice}")
        yield cells[:width] if len(cells) > width else cells
