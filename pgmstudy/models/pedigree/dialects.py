"""What other programs add to a pedigree file: comments, makeped's pointers, and CanRisk's columns."""

import pandas as pd

from pgmstudy.errors import DataError, listing
from pgmstudy.notes import warn

_POINTERS, _LOOP_MARK = (4, 5, 6), 8  # makeped's first child and next siblings; and where it starts and cuts loops


def without_comments(table: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows that start with #, unless that is how the file's ids or families are written."""
    first = table.iloc[:, 0].astype("string")
    marked = first.str.startswith("#").fillna(False).astype(bool)
    if marked.all() or not marked.any() or table.iloc[:, 1:].isin(set(first[marked]) - {"#"}).any(axis=None):
        return table
    shown = " ".join(table[marked].iloc[0].dropna())[:60]
    warn(f"Skipped {marked.sum():,} row(s) that start with #, as comments. The first is {shown!r}.", stacklevel=4)
    return table[~marked].reset_index(drop=True)


def before_makeped(table: pd.DataFrame) -> pd.DataFrame:
    """A LINKAGE table without the columns that makeped adds, if it has them."""
    if table.shape[1] < 9:
        return table
    is_label = table.iloc[0].astype(str).str.startswith("Ped:").tolist()  # "Ped: 1 Per: 1" ends each line
    width = is_label.index(True) if any(is_label[9:]) else table.shape[1]
    if width == table.shape[1] and not _points_at_children(table.iloc[:, :5].astype(str)):
        return table
    if len(doubles := table[pd.to_numeric(table.iloc[:, _LOOP_MARK], errors="coerce") > 1]):
        raise DataError(
            f"This is a LINKAGE file after makeped, which has cut a loop by doubling {listing(doubles.iloc[:, 1])}. "
            "Use the file from before makeped: loops need no cutting here."
        )
    return table.iloc[:, [at for at in range(width) if at not in (*_POINTERS, _LOOP_MARK)]]


def _points_at_children(table: pd.DataFrame) -> bool:
    """Whether the fifth column, where sex would be, names a child of each parent and of nobody else."""
    rows = table.to_numpy().tolist()
    links = {(family, parent, child) for family, child, *parents, _ in rows for parent in parents if parent != "0"}
    pointers = {(family, person, child) for family, person, _, _, child in rows if child != "0"}
    return bool(pointers) and pointers <= links


def with_canrisk_codes(table: pd.DataFrame) -> pd.DataFrame:
    """CanRisk and BOADICEA files, known by their column of twins, write 0 for an unknown age or year of birth."""
    names = {str(name).casefold(): name for name in table}
    if "mztwin" not in names:
        return table
    dates = [names[key] for key in ("age", "yob") if key in names and "yob" in names]
    return table.assign(**{name: table[name].mask(table[name].isin([0, "0"]), None) for name in dates})
