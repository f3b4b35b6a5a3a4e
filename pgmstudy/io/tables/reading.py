"""Reading a table from a file as people save it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from pgmstudy.errors import DataError, ModelError, listing, require_choice, suggestion
from pgmstudy.io.sources import as_utf8, read_bytes
from pgmstudy.io.tables.columns import Conventions, interpret
from pgmstudy.io.tables.delimited import read_delimited
from pgmstudy.io.tables.grid import Cells, Grid
from pgmstudy.io.tables.margins import named_columns
from pgmstudy.io.tables.parquet import read_parquet
from pgmstudy.io.tables.statistical import read_statistical, statistical_format
from pgmstudy.io.tables.workbook import read_workbook
from pgmstudy.limits import MAX_TABLE_BYTES, MAX_TABLE_CELLS, require_within
from pgmstudy.networks.graphs import states_of
from pgmstudy.notes import led_by, warn
from pgmstudy.runtime.storage import PathLike
from pgmstudy.tables.states import as_names

if TYPE_CHECKING:
    from pgmstudy.networks.arrays import Model


def read_table(
    path: PathLike,
    *,
    header: bool = True,
    missing: str | float | Iterable[str | float] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    model: Model | Sequence[Model] | None = None,
    text: bool | str | Sequence[str] = False,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a table from CSV, TSV, space-separated text, xlsx, Parquet, or a file of SPSS, Stata, SAS or R.

    The format and the separator are told from the content, which may be packed with gzip, bzip2, xz or zstd. A title
    above the header, a row of units or totals, empty rows and comments are skipped, and spellings such as `Yes` and
    `yes` are merged. Each such step is reported as a `PgmStudyWarning`.

    Those four programs' files are `.sav`, `.zsav`, `.por`, `.dta`, `.sas7bdat`, `.xpt`, `.rds`, `.rda` and `.RData`. A
    partly labelled column keeps its codes, and R's matrix column `m` becomes `m.1`, `m.2`, ... A column without a name
    is called after its place, as in `column 1`.

    Args:
        path: The file. Old `.xls` workbooks, OpenDocument files and zip archives are refused.
        header: Whether a row holds column names. Without one the columns are "0", "1", ...
        missing: What marks a missing cell, such as `["-99", "unknown"]`, or in one column only, as in `"age=999"`.
            Words take the place of `?`, `NA`, `N/A`, `NaN`, `<NA>` and spreadsheet errors, and numbers are added to
            those. An empty cell is always missing, and `"country="` says that no other is. The word `None` is a state.
            For a labelled column of SPSS, Stata, SAS or R, give the label or its code.
        decimal: "." or ",", where numbers such as `1,234` leave the decimal mark in doubt. None tells it from the file.
        sheet: The name of the sheet, in a workbook with several tables, or of the data frame in an R file.
        model: A pgmpy model, or a list of them, whose states are not to be read as missing (`NA` for North America),
            merged or made into numbers, unless `missing` lists them. A column that differs from a variable only in
            letter case gets the variable's name.
        text: The columns to keep as they are written, or True for all. Spaces around a cell are removed, and only empty
            cells and the marks given in `missing` are missing.
        encoding: That of a text file which is not in UTF-8, UTF-16 with a byte order mark, or Windows-1252, such as
            "cp1251" for Russian, "gbk" for Chinese or "shift_jis" for Japanese.

    Returns:
        The table. Whole numbers are `int64`, or `Int64` if there are gaps, and other numbers `float64`. Labelled
        columns and R's factors are categoricals. All else in a text file is text, including dates, `True` and `False`,
        digits such as `007`, and a column of numbers with a stray word. Dates and durations are text in every format.

    Raises:
        DataError: If the file is damaged or can be read in two ways. The message gives the line or value, and any
            option that settles it.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("patients.csv").write_text("age;fever\\n34;38,5\\n-99;37,1\\n")
        >>> read_table("patients.csv", missing=-99)
            age  fever
        0    34   38.5
        1  <NA>   37.1
    """
    if decimal is not None:
        require_choice("decimal mark", decimal, ".,")
    path = Path(path).expanduser()
    marks = None if missing is None else [str(mark).strip() for mark in as_names(missing)]  # type: ignore[arg-type]
    states = _text_states(model)
    grid = _read_grid(path, header, sheet, encoding, marks or ())
    columns = _named_as_in_model(named_columns(grid, str(path), marks or ()), states, grid.notes)
    verbatim = list(columns) if text is True else [str(name) for name in as_names(text or [])]
    for name in verbatim:
        if name not in columns:
            raise DataError(f"{path} has no column {name!r}. {suggestion(name, columns)}")
    marks, by_column = _marks_by_column(marks, columns)
    data = interpret(columns, Conventions(marks, decimal, grid.separator, set(verbatim), states, by_column), grid.notes)
    warn(*(led_by(path.name, note) for note in grid.notes))
    return data


def _marks_by_column(
    marks: list[str] | None, columns: Collection[str]
) -> tuple[list[str] | None, dict[str, list[str]]]:
    """The marks for all columns, and those that are written as `column=mark`."""
    for_all = []
    by_column = defaultdict(list)
    for mark in marks or ():
        name, _, own = (part.strip() for part in mark.rpartition("="))
        if name in columns:
            by_column[name].append(own)
        elif any(map(str.isalnum, name)):  # a mark such as <=0 names no column
            raise DataError(f"The missing mark {mark!r} is for no column. {suggestion(name, columns)}")
        else:
            for_all.append(mark)
    return (for_all or None) if by_column else marks, dict(by_column)


def _read_grid(path: Path, header: bool, sheet: str | None, encoding: str | None, missing: Sequence[str]) -> Grid:
    """By what the file holds, whatever its name says."""
    content, name = read_bytes(path, MAX_TABLE_BYTES, DataError), str(path)
    if content.startswith(b"PK\x03\x04"):
        return read_workbook(content, name, header, sheet)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(f"{name} is an old or password-protected Excel workbook. Save it as xlsx or CSV.")
    if content.startswith((b"PAR1\x15", b"PAR1\x19")) or content[:4] == content[-4:] == b"PAR1":
        return read_parquet(content, name)
    if kind := statistical_format(content):
        return read_statistical(content, kind, path, sheet, encoding, missing)
    if len(content) > MAX_TABLE_CELLS:  # a first count, before decoding doubles the memory
        ends = content.count(b"\n") + max(map(content.count, (b",", b";", b"\t")))
        require_within(name, ends, MAX_TABLE_CELLS, "cells", "Use a sample of its rows.")
    content = as_utf8(content, name, DataError, encoding)
    return read_delimited(content, name, header)


def _text_states(model: Model | Sequence[Model] | None) -> dict[str, set[str]]:
    """For each variable of the models, its states that are text."""
    states: dict[str, set[str]] = defaultdict(set)
    for one in [] if model is None else model if isinstance(model, list | tuple) else [model]:
        if not hasattr(one, "nodes"):
            raise ModelError(f"model= takes a pgmpy model, not {type(one).__name__}. load_network reads one.")
        for variable, own in states_of(one).items():
            states[str(variable)].update(state for state in own if isinstance(state, str))
    return dict(states)


def _named_as_in_model(columns: dict[str, Cells], variables: Iterable[str], notes: list[str]) -> dict[str, Cells]:
    """The columns, renamed where only letter case sets one apart from a variable that has no column."""
    spare, lacking = defaultdict(list), defaultdict(list)
    for name in columns.keys() - set(variables):
        spare[name.casefold()].append(name)
    for name in variables:
        if name not in columns:
            lacking[name.casefold()].append(name)
    renamed = {spare[key][0]: names[0] for key, names in lacking.items() if len(names) == len(spare[key]) == 1}
    if renamed:
        notes.append(f"Read the columns {listing(renamed, 4)} as the model's {listing(renamed.values(), 4)}.")
    return {renamed.get(name, name): cells for name, cells in columns.items()}
