"""Excel workbooks."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from pgmstudy.errors import DataError, PgmStudyError, listing, suggestion
from pgmstudy.io.tables.grid import (
    HEAD_ROWS,
    Grid,
    Row,
    filled_cells,
    gather,
    header_position,
    skipped_note,
    without_footnotes,
)
from pgmstudy.limits import MAX_TABLE_BYTES, require_within

# Lower than for other tables, because a workbook takes about a hundred times as long to read.
MAX_WORKBOOK_BYTES = 512 * 2**20
MAX_WORKBOOK_CELLS = 20_000_000

_ADVICE = "Save the sheet as CSV."


def read_workbook(content: bytes, name: str, header: bool, sheet: str | int | None) -> Grid:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if "[Content_Types].xml" not in archive.namelist():
                raise DataError(
                    f"{name} is a zip archive, but not an xlsx workbook. Unpack it, or save it as xlsx or CSV."
                )
            size = sum(member.file_size for member in archive.infolist())
        require_within(name, size, MAX_WORKBOOK_BYTES, "bytes once it is unpacked", _ADVICE)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
            book = load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
            return _read_sheet(_choose_sheet(book.worksheets, sheet, name), name, header)
    except (PgmStudyError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise DataError(f"{name} is a damaged or truncated workbook: {error}.") from error


def _choose_sheet(sheets: list[Any], wanted: str | int | None, name: str) -> Any:
    if wanted is not None:
        by_title = {sheet.title.strip().casefold(): sheet for sheet in sheets}
        if (key := str(wanted).strip().casefold()) not in by_title:
            raise DataError(f"{name} has no sheet {str(wanted)!r}. {suggestion(wanted, (s.title for s in sheets))}")
        return by_title[key]
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    if len(visible) == 1:
        return visible[0]
    widths = {s: [len(filled_cells(row)) for _, row in islice(_rows(s, name, set()), HEAD_ROWS)] for s in visible}
    tables = [sheet for sheet in visible if sum(width > 1 for width in widths[sheet]) > 1]
    tables = tables or [sheet for sheet in visible if any(widths[sheet])] or visible[:1]
    if len(tables) > 1:
        titles = listing(sheet.title for sheet in tables)
        raise DataError(f"{name} has tables on several sheets: {titles}. Choose one with --sheet (sheet= in Python).")
    return tables[0]


def _read_sheet(sheet: Any, name: str, header: bool) -> Grid:
    typed: set[int] = set()
    rows = _rows(sheet, name, typed)
    first = next((row for row in rows if row[1]), None)
    if first is None:
        raise DataError(f"Sheet {sheet.title!r} of {name} is empty.")
    head = [first, *islice(rows, HEAD_ROWS)]
    start = header_position(head) if header else 0
    notes = skipped_note(head[:start], "above")
    width = len(head[start][1])
    body = without_footnotes(chain(head[start + header :], rows), width, notes)
    columns = gather((cells for _, cells in body), width, name)
    columns = [replace(column, typed=position in typed) for position, column in enumerate(columns)]
    return Grid(head[start][1] if header else None, columns, notes)


def _rows(sheet: Any, name: str, typed: set[int]) -> Iterator[Row]:
    """Rows without their empty last cells. Columns in which a fraction is stored as a number are added to `typed`."""
    sheet.reset_dimensions()  # the stated ones can be wrong, or span the whole sheet
    n_cells = n_characters = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells = ["" if value is None else _text(value) for value in values]
        typed.update(position for position, value in enumerate(values) if isinstance(value, float))
        n_cells, n_characters = n_cells + len(cells), n_characters + sum(map(len, cells))
        require_within(f"{name}, up to row {number:,},", n_cells, MAX_WORKBOOK_CELLS, "cells", _ADVICE)
        require_within(f"{name}, up to row {number:,},", n_characters, MAX_TABLE_BYTES, "characters")
        require_within(name, number, 2**20, "rows or more")
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value)
