"""Tables of confidence in edges, whichever method made them."""

import pandas as pd

from pgmstudy.errors import DataError
from pgmstudy.tables.cells import require_table
from pgmstudy.tables.past import lagged_name
from pgmstudy.tables.states import sort_key

SURE_DIRECTION = 0.75  # halfway between a reversible edge and a certain one


def between_nodes(table: pd.DataFrame) -> pd.DataFrame:
    """With each `lag` made part of its `source`, as a graph names it."""
    if "lag" not in table or not table["lag"].any():
        return table
    sources = [lagged_name(name, lag) if lag else name for name, lag in zip(table["source"], table["lag"], strict=True)]
    return table.assign(source=sources).drop(columns="lag")


def confidence_by_pair(table: pd.DataFrame) -> pd.DataFrame:
    """One row per pair, pointing the likelier way, with `adjacency` and `direction`; the surest first.

    `table` has those columns, with a pair in either order or both, or else the `probability` of each directed edge.
    """
    require_table(table)
    measures = ["adjacency", "direction"] if {"adjacency", "direction"} <= set(table) else ["probability"]
    if not {"source", "target", *measures} <= set(table):
        raise DataError("A table of edges needs the columns source and target, with adjacency and direction.")
    table = between_nodes(table)
    values = table[measures].apply(pd.to_numeric, errors="coerce").astype("float64")
    if "direction" in measures:
        values.loc[values["adjacency"] == 0, "direction"] = 0.5
    if not ((values >= -1e-9) & (values <= 1 + 1e-9)).all(axis=None):
        raise DataError(f"The {' and '.join(measures)} of every edge must be between 0 and 1.")

    found = dict(zip(zip(table["source"], table["target"], strict=True), values.to_numpy().tolist(), strict=True))
    rows = {}
    for (source, target), own in found.items():
        if source == target or (target, source) in rows:
            continue
        if len(own) == 1:
            total = own[0] + found.get((target, source), [0.0])[0]
            own = [min(total, 1.0), own[0] / total if total else 0.5]
        rows[source, target] = own
    pairs = [
        (a, b, adjacency, direction) if direction >= 0.5 else (b, a, adjacency, 1 - direction)
        for (a, b), (adjacency, direction) in rows.items()
    ]
    pairs.sort(key=lambda row: (-row[2], sort_key(row[0]), sort_key(row[1])))
    return pd.DataFrame(pairs, columns=["source", "target", "adjacency", "direction"])
