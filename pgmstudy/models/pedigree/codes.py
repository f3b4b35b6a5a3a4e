"""What the cells of a pedigree file mean."""

import re
import unicodedata
from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, listing, suggestion
from pgmstudy.models.pedigree.columns import column_key
from pgmstudy.models.pedigree.families import AFFECTED, UNAFFECTED, name_key
from pgmstudy.models.pedigree.lineage import name_of
from pgmstudy.notes import warn
from pgmstudy.tables.states import as_number

GAPS = frozenset({"", "?", "-", ".", "*", "-9", "na", "n/a", "#n/a", "nan", "null", "unknown"})

_YES = ("1", "yes", "y", "true", "t")
_NO = ("0", "no", "n", "false", "f")
_SEX = {
    **dict.fromkeys(("1", "m", "male", "man", "boy"), "male"),
    **dict.fromkeys(("2", "f", "female", "woman", "w", "girl"), "female"),
    **dict.fromkeys(("0", "3", "4", "9", "u", "other", "terminated"), None),
}
_SEX_ADVICE = "Use 1 or M for male, 2 or F for female, and 0 or nothing for unknown."
_PROBAND = {**dict.fromkeys((*_YES, "x", "p", "proband"), True), **dict.fromkeys(_NO, False)}
_NOT_IDENTICAL = r"0|no?|none|false|dz[\W_]*\d*|dizygotic|fraternal|single(ton)?"
_STATUS = {
    **dict.fromkeys((*_YES, AFFECTED, "aff", "case"), AFFECTED),
    **dict.fromkeys((*_NO, UNAFFECTED, "unaff", "not affected", "control", "healthy", "normal"), UNAFFECTED),
}
_LINKAGE_STATUS = {**_STATUS, "0": None, "1": UNAFFECTED, "2": AFFECTED}
_CODING_ADVICE = "Give affected= (--affected) as 1 for the coding 0/1, or as 2 for the coding 1/2 with 0 for unknown."
_LINKAGE_NAMES = ("aff", "affection", "affectionstatus", "pheno", "pheno1", "phen", "phenotype", "status", "trait")


def code_key(value: object) -> str:
    text = unicodedata.normalize("NFKC", name_key(value)).casefold()
    number = as_number(text)
    return text if number is None else f"{number:g}"


def translated(column: pd.Series, meaning: Callable[[Hashable], object]) -> pd.Series:
    """Apply `meaning` once to each distinct value. Gaps stay gaps, as None."""
    numbers, values = pd.factorize(column)
    return pd.Series([*map(meaning, values), None], dtype=object).iloc[numbers].set_axis(column.index)


def without_gaps(column: pd.Series) -> pd.Series:
    def tidy(value: Hashable) -> Hashable:
        return None if code_key(value) in GAPS else name_key(value) if isinstance(value, str) else value

    return translated(column, tidy) if column.dtype.kind in "OT" else column.mask(column == -9)


def read_sex(table: pd.DataFrame) -> pd.Series:
    """Any other code is unknown, as in PLINK. But where most are, the column is not what it was taken for."""
    keys = translated(table["sex"], code_key).dropna()
    odd, meanings = keys[~keys.isin(_SEX)], _SEX
    if 0 < 2 * len(odd) <= len(keys):
        warn(f"Read the sex {listing(table['sex'][odd.index].unique())} as unknown. {_SEX_ADVICE}", stacklevel=5)
        meanings = _SEX | dict.fromkeys(odd)
    return decoded(table, "sex", meanings, _SEX_ADVICE)


def read_probands(table: pd.DataFrame) -> pd.Series:
    return decoded(table, "proband", _PROBAND, "Use 1 for a proband, and 0 or nothing for the others.").eq(True)


def read_twins(column: pd.Series) -> pd.Series:
    is_lettered = "e" in map(code_key, column.dropna().unique())  # then F is a pair, and otherwise false
    no_twin = re.compile(_NOT_IDENTICAL if is_lettered else f"{_NOT_IDENTICAL}|f")
    return translated(column, lambda mark: None if no_twin.fullmatch(code_key(mark)) else name_key(mark))


def read_numbers(table: pd.DataFrame, column: Hashable, most: float, advice: str) -> pd.Series:
    """A column of numbers from 0 to `most`, with gaps. A comma in one can only be a decimal one."""
    cells = table.get(column, pd.Series(np.nan, table.index))
    numbers = translated(cells, lambda value: as_number(str(value).replace(",", "."))).astype(float)
    if (wrong := cells.notna() & ~numbers.between(0, most)).any():
        row = int(wrong.argmax())
        raise DataError(f"{name_of(table, row)} has {str(cells.iloc[row])!r} for {column}. {advice}")
    return numbers


def read_genotypes(column: pd.Series) -> pd.Series:
    return translated(column, lambda value: None if re.fullmatch(r"[0.?-]([\s/|]*[0.?-])?", name_key(value)) else value)


def without_unknown_zeros(column: pd.Series, affected: Hashable | None) -> pd.Series:
    """Without a header 0 is unknown, except in the coding 0/1 of PLINK's `--1`, which `affected` has to ask for."""
    keys = translated(column, code_key)
    seen = set(keys.dropna())
    if affected is not None and code_key(affected) in ("0", "1") and seen <= {"0", "1"}:
        return column
    if affected is None and seen == {"0", "1"}:
        message = f"The phenotypes are only 0 and 1, and were read as unknown and {UNAFFECTED}. {_CODING_ADVICE}"
        warn(message, stacklevel=4)
    return column.mask(keys == "0", None)


def status_codes(column: pd.Series, name: Hashable | None, affected: Hashable | None) -> dict[Hashable, str | None]:
    """What each phenotype means if the trait is a disease; `name` is the column's header, if the file has one."""
    keys = {value: code_key(value) for value in column.dropna().unique()}
    seen = set(keys.values())
    if affected is not None:
        if code_key(affected) not in seen | {"1", "2"}:
            raise DataError(f"Nobody has the phenotype {str(affected)!r}. {suggestion(affected, keys)}")
        unknown = {"0": None} if code_key(affected) == "2" else {}
        meanings = dict.fromkeys(seen, UNAFFECTED) | unknown | {code_key(affected): AFFECTED}
        return {value: meanings[key] for value, key in keys.items()}
    if not any(key in _LINKAGE_STATUS for key in seen):
        return {}
    in_doubt = column_key(name) in _LINKAGE_NAMES and "1" in seen and seen <= {"0", "1"} and column.dtype != bool
    is_linkage = name is None or "2" in seen or (in_doubt and seen == {"1"})
    if in_doubt:
        warn(
            f"Column {str(name)!r} holds only {listing(sorted(seen))}, so 1 was read as "
            f"{UNAFFECTED if is_linkage else AFFECTED}. {_CODING_ADVICE}",
            stacklevel=5,
        )
    known = _LINKAGE_STATUS if is_linkage else _STATUS
    return {value: known[key] for value, key in keys.items() if key in known}


def decoded(table: pd.DataFrame, column: str, meanings: dict, advice: str) -> pd.Series:
    keys = translated(table[column], code_key)
    if (unknown := keys.notna() & ~keys.isin(meanings)).any():
        row = int(unknown.argmax())
        raise DataError(f"{name_of(table, row)} has {str(table[column].iloc[row])!r} for {column}. {advice}")
    return translated(keys, meanings.get)
