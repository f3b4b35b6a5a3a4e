"""What a column's cells mean: missing values, numbers or states."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgmstudy.errors import DataError, listing
from pgmstudy.io.tables.grid import Cells, by_column, flags
from pgmstudy.io.tables.numerals import are_codes, choose_numbers, read_numbers, whole_numbers
from pgmstudy.limits import MAX_TABLE_BYTES, require_within
from pgmstudy.tables.schema import stray_note, stray_text
from pgmstudy.tables.spelling import MOST_SPELLINGS, respellings, spelling_note
from pgmstudy.tables.states import as_number, to_python

# Not "Na" and "Nan", which are sodium and a name.
MISSING_MARKS = ("?", "NA", "na", "N/A", "n/a", "N/a", "NaN", "nan", "NAN", "<NA>", "#N/A")
SPREADSHEET_ERRORS = ("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")

_TWO_LETTERS = re.compile("[A-Z]{2}")


@dataclass(frozen=True)
class Conventions:
    """What the user and their model say about the cells."""

    missing: Collection[str] | None
    decimal: str | None
    separator: str | None
    verbatim: Collection[str]
    states: Mapping[str, Collection[str]]
    missing_in: Mapping[str, Collection[str]]  # further marks, by column

    def marks(self, name: str) -> set[str]:
        return {*(self.missing or ()), *self.missing_in.get(name, ())}

    def has_usual_marks(self, name: str) -> bool:
        """Words take the place of the usual marks, and numbers are added to them."""
        return self.missing != [] and all(as_number(mark) is not None for mark in self.marks(name))


def interpret(columns: dict[str, Cells], conventions: Conventions, notes: list[str]) -> pd.DataFrame:
    """`columns` is emptied on the way, so that a large table is not held twice."""
    for name in columns:
        columns[name] = _with_gaps(name, columns[name], conventions, notes)
    if conventions.has_usual_marks(""):
        _read_stars(columns, conventions, notes)
    names = [
        name
        for name, cells in columns.items()
        if name not in conventions.verbatim
        and cells.levels is None
        and not are_codes(cells.texts)
        and not _spells_states_its_own_way(cells, conventions.states.get(name, ()))
    ]
    readings = by_column(lambda cells: read_numbers(cells.texts, cells.typed), [columns[name] for name in names])
    numbers = choose_numbers(dict(zip(names, readings, strict=True)), conventions.decimal, conventions.separator, notes)
    del readings
    for name, cells in columns.items():
        if name not in numbers and name not in conventions.verbatim and cells.levels is None:
            columns[name] = _as_states(name, cells, conventions, notes)

    def array(name: str) -> Any:
        cells = columns.pop(name)
        if name in numbers:
            return _number_column(cells, numbers.pop(name), conventions.marks(name))
        if cells.levels is None or name in conventions.verbatim:
            return _text_column(name, cells)
        return _text_column(name, cells).astype(cells.levels).cat.remove_unused_categories()

    names = list(columns)
    return pd.DataFrame(dict(zip(names, by_column(array, names), strict=True)), copy=False)


def tidy(text: str) -> str:
    """One form for texts that look the same: composed accents and ordinary spaces."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").strip("\0\ufeff\u200b ")


def _with_gaps(name: str, cells: Cells, conventions: Conventions, notes: list[str]) -> Cells:
    """The cells, with null for the texts that mean a missing value."""
    marks = conventions.marks(name)
    if conventions.has_usual_marks(name) and name not in conventions.verbatim and cells.levels is None:
        marks |= {*MISSING_MARKS, *SPREADSHEET_ERRORS} - set(conventions.states.get(name, ()))
        if "NA" in marks and name not in conventions.states and _has_na_among_codes(cells):
            raise DataError(
                f"Column {name!r} has NA among other codes of two letters. If it marks a missing cell, give "
                f"--missing '{name}=NA'. If it is a code, as for Namibia, give --missing '{name}=' "
                "(missing= in Python)."
            )
    gaps = cells.among({"", *marks})
    if not gaps.any():
        return cells
    if errors := sorted(set(pc.unique(cells.texts.filter(gaps)).to_pylist()) & set(SPREADSHEET_ERRORS)):
        notes.append(f"Column {name!r} has the spreadsheet error {errors[0]}, which was read as missing.")
    return replace(cells, texts=pc.if_else(gaps, None, cells.texts))


def _has_na_among_codes(cells: Cells) -> bool:
    if not cells.among(["NA"]).any():
        return False
    texts = set(pc.unique(cells.texts).drop_null().to_pylist()) - {"", *MISSING_MARKS}
    return len(texts) > 1 and all(_TWO_LETTERS.fullmatch(text) for text in texts)


def _read_stars(columns: dict[str, Cells], conventions: Conventions, notes: list[str]) -> None:
    """Tetrad writes `*` for a missing cell. It is taken so if it stands among numbers in some column."""
    starred = {}
    for name, cells in columns.items():
        stars = cells.among(["*"])
        if name in conventions.verbatim or "*" in conventions.states.get(name, ()) or not stars.any():
            continue
        rest = pc.if_else(stars, None, cells.texts)
        # Alone it is a tick, and beside `**` a rating.
        if cells.levels is None and rest.null_count < len(rest) and not pc.any(pc.equal(rest, "**")).as_py():
            starred[name] = replace(cells, texts=rest)
    if any(read_numbers(cells.texts, cells.typed).by_mark for cells in starred.values()):
        columns.update(starred)
        notes.append(f"Read '*' as a missing cell, as Tetrad writes it, in {listing(starred)}.")
    elif starred:
        notes.append(
            f"Read '*' as a state in {listing(starred)}. If it marks a missing cell, as in Tetrad's files, "
            'say so with --missing "*" (missing= in Python).'
        )


def _spells_states_its_own_way(cells: Cells, states: Collection[str]) -> bool:
    """Whether a cell names a state, such as `1.10` or `1,5`, that would not be written so as a number."""
    special = [state for state in states if (number := as_number(state)) is None or str(to_python(number)) != state]
    return bool(cells.among(special).any())


def _number_column(cells: Cells, numbers: np.ndarray, missing: Collection[str]) -> np.ndarray | pd.arrays.IntegerArray:
    # The mark -99 also stands for -99.0.
    marks = [number for mark in missing if (number := as_number(mark)) is not None]
    numbers = np.where(np.isin(numbers, marks), np.nan, numbers) if marks else numbers
    gaps = np.isnan(numbers)
    whole = None if gaps.all() else whole_numbers(cells.texts, numbers)
    if whole is None:
        return numbers.take(cells.codes)
    whole = whole.take(cells.codes)
    return pd.arrays.IntegerArray(whole, gaps.take(cells.codes)) if gaps.any() else whole


def _as_states(name: str, cells: Cells, conventions: Conventions, notes: list[str]) -> Cells:
    encoded = cells.texts.dictionary_encode()
    states = conventions.states.get(name, ())
    stray = stray_text(encoded.dictionary, conventions.decimal)
    if stray is not None and stray not in states:
        row = int(cells.among([stray])[cells.codes].argmax()) + 1
        notes.append(stray_note(name, stray, row))
    if len(encoded.dictionary) > MOST_SPELLINGS:
        return cells
    texts = [text if text in states else tidy(text) for text in encoded.dictionary.to_pylist()]
    places = encoded.indices.fill_null(len(texts)).to_numpy()
    repeats = np.bincount(places, np.bincount(cells.codes, minlength=len(places)), minlength=len(texts))
    counts = dict.fromkeys(texts, 0)
    for text, count in zip(texts, repeats, strict=False):
        counts[text] += int(count)
    if changes := respellings(counts, states):
        notes.append(spelling_note(name, changes))
    merged = pa.array([changes.get(text, text) or None for text in texts], pa.large_string())
    return replace(cells, texts=merged.take(encoded.indices))


def _text_column(name: str, cells: Cells) -> pd.Series:
    size = pc.binary_length(cells.texts).fill_null(0).to_numpy() @ np.bincount(cells.codes, minlength=len(cells.texts))
    require_within(f"Column {name!r}", size, MAX_TABLE_BYTES, "bytes of text")
    # Through pandas' own inference, to get the type that the installed version uses for text.
    texts = pd.Series(cells.texts.to_pandas().where(flags(cells.texts.is_valid()), np.nan))
    return pd.Series(texts.array.take(cells.codes.astype(np.intp)), dtype=texts.dtype, copy=False)
