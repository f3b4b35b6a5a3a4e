"""Tables as CSV that a spreadsheet opens as text, never as formulas."""

import pandas as pd

from pgmstudy.tables.bins import is_numeric
from pgmstudy.tables.states import as_number


def csv_bytes(table: pd.DataFrame) -> bytes:
    """UTF-8 CSV at full precision, without the index. Text that would be run as a formula gets a leading quote."""
    safe = table.copy(deep=False)
    for position in range(table.shape[1]):
        column = table.iloc[:, position]
        if not is_numeric(column):
            safe.isetitem(position, column.astype(object).map(_inert, na_action="ignore"))
    safe.columns = pd.Index([_inert(name) for name in table.columns])
    text = safe.to_csv(index=False, lineterminator="\n")
    # Excel reads UTF-8 only behind a byte order mark, which other programs can do without.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and (_is_formula(value) or unprotected(value) != value) else value


def unprotected(text: str) -> str:
    """A cell as it was before `csv_bytes` gave it an apostrophe. Text between two apostrophes is someone's quoting."""
    return text[1:].lstrip() if text[:1] == "'" != text[-1] and _is_formula(text.lstrip("'")) else text


def _is_formula(text: str) -> bool:
    text = text.strip()
    return text.startswith(("=", "+", "-", "@")) and bool(text.strip("+-")) and as_number(text) is None
