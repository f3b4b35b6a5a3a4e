"""Different spellings of one state, such as `Yes`, `yes` and `YES`, made one."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping

import pandas as pd

from pgmstudy.errors import listing
from pgmstudy.limits import MAX_STATES
from pgmstudy.tables.states import spelling_key

MOST_SPELLINGS = 10 * MAX_STATES  # a column with more holds free text or identifiers, not states


def merge_spellings(
    data: pd.DataFrame, keep: Mapping[Hashable, Collection[Hashable]] | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The table with one spelling of each state, and a note for each column that changed.

    Categorical columns declare their states and stay as they are, as do the states that `keep` lists for a column.
    """
    merged, notes = data.copy(deep=False), []
    for position, (name, column) in enumerate(data.items()):
        if column.dtype != object and not isinstance(column.dtype, pd.StringDtype):
            continue
        counts = {text: count for text, count in column.value_counts().items() if isinstance(text, str)}
        if changes := respellings(counts, (keep or {}).get(name, ())):
            merged.isetitem(position, column.mask(column.isin(changes), column.map(changes)))
            notes.append(spelling_note(name, changes))
    return merged, notes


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


def spelling_note(column: Hashable, changes: Mapping[str, str], most: int = 4) -> str:
    by_chosen = defaultdict(list)
    for text, chosen in changes.items():
        by_chosen[chosen].append(text)
    parts = [f"{listing(texts)} as {chosen!r}" for chosen, texts in by_chosen.items()]
    rest = f"; and {len(parts) - most:,} more" if len(parts) > most else ""
    return f"Column {str(column)!r} spells a state in more than one way. Read {'; '.join(parts[:most])}{rest}."
