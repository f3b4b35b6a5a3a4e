"""Arguments that the workflows share."""

from collections.abc import Mapping, Sequence
from typing import Any

from pgmstudy.networks.graphs import Structure
from pgmstudy.tables.coding import Name
from pgmstudy.tables.knowledge import arrows_of, edge_list
from pgmstudy.tables.states import as_names


def stated_knowledge(
    required: "Structure | None",
    forbidden: "Structure | None",
    tiers: Sequence[Name | Sequence[Name]] | None,
    max_parents: int | None,
) -> dict[str, Any]:
    """Those that were given, as plain lists, under the keywords of `learn_structure`."""
    knowledge = {
        "required": None if required is None else edge_list(getattr(required, "edges", required)),
        "forbidden": None if forbidden is None else arrows_of(forbidden),
        "tiers": [as_names(tier) for tier in tiers or ()],
        "max_parents": max_parents,
    }
    return {key: value for key, value in knowledge.items() if value not in (None, [])}


def as_text(value: Any) -> Any:
    """Names of any type, in lists and mappings, as JSON can hold them."""
    if isinstance(value, Mapping):
        return {str(key): as_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_text(item) for item in value]
    return None if value is None else str(value)
