"""Ids as people type them: one spelling for each, and a row for every parent."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, listing, suggestion
from pgmstudy.models.pedigree.codes import GAPS, translated
from pgmstudy.models.pedigree.columns import ROLES
from pgmstudy.models.pedigree.lineage import NOBODY, family_numbers, name_of, parent_rows
from pgmstudy.notes import warn
from pgmstudy.tables.states import as_number, to_python

_WHOLE_NUMBER = re.compile(r"(\d+)\.00?")
_GROUPED_NUMBER = re.compile(r"\d{1,3}([,. ]\d{3})+")
_NO_PARENT = {gap.rstrip(".") for gap in GAPS} | {"none", 0.0, -1.0, -9.0}


def _name(value: Hashable) -> Hashable:
    """One spelling of a name. A spreadsheet writes the id 7 as 7.0 in a column that has gaps."""
    if not isinstance(value, str):
        return to_python(value)
    whole = _WHOLE_NUMBER.fullmatch(value)
    return unicodedata.normalize("NFC", " ".join((whole[1] if whole else value).split())) or None


def with_tidy_names(table: pd.DataFrame) -> pd.DataFrame:
    """Tidy the ids, and write each parent exactly as their own row does, or None if unknown."""
    table = table.assign(**{role: translated(table[role], _name) for role in ROLES[:4] if role in table})
    for role in ("id", "family"):
        if role in table and (blank := table[role].isna()).any():
            cells = listing(table.iloc[int(blank.argmax())].dropna(), 5)
            raise DataError(f"Data row {blank.argmax() + 1} has no {role}: {cells}.")
    spelled = {str(name): name for name in table["id"].unique()}
    if "0" in spelled and not (table["father"].isna() | table["mother"].isna()).any():
        raise DataError("Someone has the id 0, which also stands for an unknown parent. Give them another id.")

    def parent(name: Hashable) -> Hashable:
        return spelled[str(name)] if str(name) in spelled else None if _likeness(name) in _NO_PARENT else name

    table = table.assign(**{role: translated(table[role], parent) for role in ROLES[1:4]})
    return _with_respelled_parents(table.assign(family=_joined_families(table)) if "family" in table else table)


def with_absent_parents(table: pd.DataFrame) -> pd.DataFrame:
    """Add a founder for each parent who is named but has no row, as PLINK files allow."""
    keys, parts, first = [role for role in ("family", "id") if role in table], [], None
    for (role, sex), rows in zip((("father", "male"), ("mother", "female")), parent_rows(table), strict=True):
        children = np.flatnonzero((rows == NOBODY) & table[role].notna())
        parts.append(table.iloc[children][[*keys[:-1], role]].set_axis(keys, axis=1).assign(sex=sex))
        first = first or ((int(children[0]), role) if len(children) else None)
    if first is None:
        return table
    absent, (child, role) = pd.concat(parts).drop_duplicates(keys), first
    relatives = table[table["family"] == table["family"].iloc[child]] if "family" in table else table
    near = suggestion(table[role].iloc[child], relatives["id"].iloc[:2000])
    warn(
        f"These parents have no row in their family and were added as founders: {listing(absent['id'])}. The first is "
        f"the {role} of {name_of(table, child)}.{f' {near}' if near.startswith('Did') else ''}",
        stacklevel=4,
    )
    blank = {"father": None, "mother": None, **({"proband": False} if "proband" in table else {})}
    return pd.concat([table, absent.assign(**blank)])


def _folded(name: Hashable) -> str:
    """The same for names that differ only in the case or width of letters, or in a full stop at the end."""
    return unicodedata.normalize("NFKC", str(name)).casefold().strip("\0").rstrip(".")


def _likeness(name: Hashable) -> Hashable:
    """`_folded`, and the same however a number is written."""
    text = _folded(name)
    number = as_number(re.sub("[,. ]", "", text) if _GROUPED_NUMBER.fullmatch(text) else text)
    return number if number is not None and abs(number) < 2**53 else text


def _with_respelled_parents(table: pd.DataFrame) -> pd.DataFrame:
    """A parent who has no row is taken for the one person in the family whose id is merely spelled another way."""
    lost = {
        role: np.flatnonzero((rows == NOBODY) & table[role].notna())
        for role, rows in zip(("father", "mother"), parent_rows(table), strict=True)
    }
    family, alike, changes = family_numbers(table), defaultdict(list), {}
    searched = np.isin(family, family[np.concatenate(list(lost.values()))])
    for home, name in zip(family[searched], table["id"][searched], strict=True):
        alike[home, _likeness(name)].append(name)
    for role, children in lost.items():
        parents = table[role].to_numpy(copy=True)
        for child in children:
            if len(found := alike[family[child], _likeness(parents[child])]) == 1:
                changes[parents[child]] = parents[child] = found[0]
        table = table.assign(**{role: pd.Series(parents, dtype=object)})
    _tell_respellings("parents", changes)
    return table


def _joined_families(table: pd.DataFrame) -> pd.Series:
    """Join families whose names are spelled alike, unless the same id in both shows that they are two."""
    spellings = defaultdict(list)
    changes: dict[Hashable, Hashable] = {}
    for name in table["family"].value_counts().index:
        spellings[_folded(name)].append(name)
    for commonest, *others in spellings.values():
        if others and table["id"][table["family"].isin([commonest, *others])].is_unique:
            changes |= dict.fromkeys(others, commonest)
    _tell_respellings("families", changes)
    return translated(table["family"], lambda name: changes.get(name, name))


def _tell_respellings(what: str, changes: dict[Hashable, Hashable]) -> None:
    if changes:
        warn(f"Read the {what} {listing(changes)} as {listing(changes.values())}.", stacklevel=6)
