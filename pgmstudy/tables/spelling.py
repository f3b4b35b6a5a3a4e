"""Different spellings of one state, such as `Yes`, `yes` and `YES`, made one."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping

import pandas as pd

from pgmstudy.errors import listing
from pgmstudy.limits import MAX_STATES
from pgmstudy.notes import Note, note
from pgmstudy.tables.states import as_number, spelling_key, to_python

MOST_SPELLINGS = 10 * MAX_STATES  # a column with more holds free text or identifiers, not states


def one_spelling(column: pd.Series, notes: list[Note]) -> pd.Series:
    """A column of text or objects with one spelling of each state. As in a file, the number 1 and "1" are one."""
    counts = column.value_counts(sort=False).to_dict()
    texts = {text: count for text, count in counts.items() if isinstance(text, str)}
    numbers = {value: str(to_python(value)) for value in counts if value not in texts and as_number(value) is not None}
    spelled = {as_number(text) for text in texts} if numbers else set()
    all_numbers = bool(spelled) and None not in spelled and len(texts) + len(numbers) == len(counts)
    if all_numbers or any(as_number(number) in spelled for number in numbers):
        notes.append(note("numbers_and_text", [column.name]))
        if all_numbers:
            return column.map(as_number, na_action="ignore").astype("Float64").astype("float64")
        return one_spelling(column.map(lambda cell: numbers.get(cell, cell)), notes)
    if changes := respellings(texts):
        notes.append(spelling_note(column.name, changes))
        return column.mask(column.isin(changes), column.map(changes))
    return column


def respellings(counts: Mapping[str, int], keep: Collection[Hashable] = ()) -> dict[str, str]:
    """What to write for each text that has a commoner spelling, or a spelling in `keep`."""
    if len(counts) > MOST_SPELLINGS:
        return {}
    groups = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], text != text.strip(), text)):
        groups[spelling_key(text)].append(text)
    kept = defaultdict(list)
    for state in keep:
        if isinstance(state, str):
            kept[spelling_key(state)].append(state)
    changes: dict[str, str] = {}
    for key, texts in groups.items():
        if len(kept[key]) < 2:
            chosen = (kept[key] or texts)[0]
            changes |= {text: chosen for text in texts if text != chosen}
    return changes


def spelling_note(column: Hashable, changes: Mapping[str, str], most: int = 4) -> Note:
    by_chosen = defaultdict(list)
    for text, chosen in changes.items():
        by_chosen[chosen].append(text)
    parts = [f"{listing(texts)} as {chosen!r}" for chosen, texts in by_chosen.items()]
    rest = f"; and {len(parts) - most:,} more" if len(parts) > most else ""
    return note("respelled", [column], changes="; ".join(parts[:most]) + rest)
