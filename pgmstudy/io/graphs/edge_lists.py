"""Tables with a row for each edge: two columns of names, and perhaps the edge's strength or kind."""

import re
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from pgmstudy.errors import ModelError, listing
from pgmstudy.io.graphs.matrices import cell_number
from pgmstudy.io.graphs.sketch import ARROW, Sketch
from pgmstudy.networks.edge_tables import SURE_DIRECTION, confidence_by_pair
from pgmstudy.networks.memory import LEARNED_BY

MOST_TITLE_ROWS = 8
LEAST_CONFIDENCE = 0.5

_SOURCES, _TARGETS = {"from", "source", "parent", "cause", "tail"}, {"to", "target", "child", "effect", "head"}
# These could also be variables, so they are a header only if no other row has them.
_OTHER_SOURCES = {"src", "start", "origin", "parents", "regulator", "tf", "predictor"}
_OTHER_TARGETS = {"dst", "dest", "destination", "tgt", "end", "children", "response", "sink"}
_THING = r"node|vertex|variable|var|gene|protein|feature|item|column|col|name|id"
_NUMBERED = re.compile(rf"({_THING}|v|x|)([012])|({_THING})([abij])")
_KINDS = {"directed": "->", "undirected": "--"}
_IS_DIRECTED = {**dict.fromkeys(("true", "yes", "1"), "->"), **dict.fromkeys(("false", "no", "0"), "--")}
_WEIGHTS = ("weight", "value", "coefficient", "edge", "freq")
_SYNTAX = re.compile(r"""^[(\[{][^)\]}]*$|^[^(\[{\w]*[)\]}]+$|^[(\[{]+['"]""")
_ADVICE = (
    "Write a line such as 'A -> B' for each edge, a table with the columns from and to, or an adjacency matrix with "
    "the variables' names above its columns."
)


def end_columns(header: Sequence[str], below: Sequence[Sequence[str]] = ()) -> tuple[int, int] | None:
    """Where the sources and the targets are, if this row is a header."""
    keys = [_key(cell) for cell in header]
    roles = [re.sub(rf"^(?:{_THING})(?=.)|(?<=.)(?:{_THING})$", "", key) for key in keys]
    for names, wider in ((keys, False), (roles, True)):
        sources = [at for at, name in enumerate(names) if name in _SOURCES or (wider and name in _OTHER_SOURCES)]
        targets = [at for at, name in enumerate(names) if name in _TARGETS or (wider and name in _OTHER_TARGETS)]
        if sources and targets:
            ends = sources[0], targets[0]
            used = {row[at] for row in below for at in ends} if wider else set()
            return None if used & {header[at] for at in ends} else ends
    if {"v", "w", "e"} <= set(keys):  # dagitty's edges()
        return keys.index("v"), keys.index("w")
    numbered = [(at, found[1] or found[3] or "") for at, key in enumerate(keys) if (found := _NUMBERED.fullmatch(key))]
    if len(numbered) < 2 or numbered[0][1] != numbered[1][1]:
        return None
    (first, stem), (second, _) = numbered[:2]
    alike = re.compile(rf"{stem}(?:\d+|[a-z])" if stem else r"\d+")  # as in a graph of node1, node2 and node3
    if not below or any(alike.fullmatch(_key(row[at])) for row in below for at in (first, second)):
        return None
    return first, second


def read_edge_list(rows: list[list[str]]) -> Sketch:
    sketch = Sketch(two_way=True)
    header, ends, rows = _split_at_header(rows, sketch.notes)
    for name in {row[at] for row in rows for at in ends}:
        if _SYNTAX.search(name):
            raise ModelError(f"{name[:60]!r} is not a variable's name. {_ADVICE}")
    for row in rows:
        if not all(row[at] for at in ends) and any(cell_number(cell) for cell in row[max(ends) + 1 :]):
            raise ModelError(f"The row {listing(filter(None, row), 4)} has a number, but not two names.")
    sketch.add(row[at] for row in rows for at in ends if row[at])
    rows = [row for row in rows if row[ends[0]] and row[ends[1]]]
    pairs = [(row[ends[0]], row[ends[1]]) for row in rows]
    others = {name: [row[at] for row in rows] for at, name in enumerate(header) if name and at not in ends}
    sketch.learned_by = next(iter(others.pop(LEARNED_BY, ())), "")
    marks = _take_marks(others)
    edges = _confident_edges(pairs, others, sketch.notes) if marks is None else None
    for source, mark, target in _listed_edges(pairs, marks, others, sketch.notes) if edges is None else edges:
        sketch.join([source], mark, [target], f"The row of {source!r} and {target!r}")
    return sketch


def _key(cell: str) -> str:
    return re.sub(r"[\W_]+", "", cell).casefold()


def _split_at_header(rows: list[list[str]], notes: list[str]) -> tuple[list[str], tuple[int, int], list[list[str]]]:
    for position, row in enumerate(rows[:MOST_TITLE_ROWS]):
        # Below a full row, "cause,effect" could be an edge.
        may_head = "from" in map(_key, row) or not any(map(all, rows[:position]))
        if may_head and (ends := end_columns(row, rows[position + 1 :])):
            if _key(row[ends[0]]) not in _SOURCES:
                notes.append(f"Read the first row as a header: edges run from {row[ends[0]]!r} to {row[ends[1]]!r}.")
            return row, ends, rows[position + 1 :]
    width, thirds = len(rows[0]), [row[2] for row in rows if len(row) > 2]
    is_square = width == len(rows) and all(cell_number(cell) is not None for row in rows for cell in row)
    if width == 3 and not is_square and all(cell_number(cell) is not None for cell in thirds) and all(thirds):
        return ["", "", "weight"], (0, 1), rows
    if width == 2 or (thirds and all(cell.startswith("{") for cell in thirds)):  # networkx adds each edge's attributes
        counts = Counter(name for row in rows for name in row[:2])
        if len(rows) > 3 and [row for row in rows if counts[row[0]] == counts[row[1]] == 1] == rows[:1]:
            notes.append(f"The first row, {listing(rows[0][:2])}, was read as an edge. Write a header as from,to.")
        return ["", ""], (0, 1), rows
    raise ModelError(f"It is neither a model nor a list of edges: it starts with {listing(rows[0], 4)}. {_ADVICE}")


def _take_marks(others: dict[str, list[str]]) -> list[str] | None:
    """Each row's arrow, from a column of arrows or of words such as "undirected"."""
    for name, cells in others.items():
        words = _IS_DIRECTED if _key(name) in ("directed", "isdirected") else _KINDS
        marks = {cell: words.get(cell.casefold()) for cell in cells}
        marks |= {cell: cell for cell in marks if cell != "-" and re.fullmatch(ARROW, cell)}
        if any(marks.values()):
            if unknown := [cell for cell, mark in marks.items() if mark is None]:
                raise ModelError(f"Column {name!r} has {listing(unknown, 4)} for a kind of edge. Use -> or --.")
            return [str(marks[cell]) for cell in others.pop(name)]
    return None


def _confident_edges(
    pairs: list[tuple[str, str]], others: dict[str, list[str]], notes: list[str]
) -> list[tuple[str, str, str]] | None:
    """The likely edges, if the table is one of confidence: bnlearn's, or that of `discover` or `edge_posterior`."""
    given = {_key(name): name for name in others}
    measure = next((key for key in ("adjacency", "strength") if {key, "direction"} <= set(given)), "probability")
    if measure not in given or not pairs:
        return None
    wanted = {measure: measure} if measure == "probability" else {"adjacency": measure, "direction": "direction"}
    table = pd.DataFrame(pairs, columns=["source", "target"])
    table = table.assign(**{role: _numbers(given[key], others[given[key]]) for role, key in wanted.items()})
    found = confidence_by_pair(table)
    kept = found[found["adjacency"] >= LEAST_CONFIDENCE]
    by_majority = measure == "strength"  # as bnlearn's averaged.network goes
    directed = kept["direction"] > 0.5 + 1e-9 if by_majority else kept["direction"] >= SURE_DIRECTION
    rule = "above 0.5" if by_majority else f"{SURE_DIRECTION} or more"
    notes.append(
        f"Kept the {len(kept):,} of {len(found):,} pairs whose {measure} is {LEAST_CONFIDENCE} or more, as arrows "
        f"where one direction's share is {rule}. To choose the edges yourself, keep only the two columns of names."
    )
    return list(zip(kept["source"], directed.map({True: "->", False: "--"}), kept["target"], strict=True))


def _listed_edges(
    pairs: list[tuple[str, str]], marks: list[str] | None, others: dict[str, list[str]], notes: list[str]
) -> list[tuple[str, str, str]]:
    """Every row but those of weight 0. A strength of 0 is no such row: in bnlearn it is the smallest p-value."""
    edges = [(a, mark, b) for (a, b), mark in zip(pairs, marks or ["->"] * len(pairs), strict=True)]
    name = next((name for name in others if _key(name) in (*_WEIGHTS, "strength")), None)
    exception = ""
    if name is not None and all(cell and cell_number(cell) is not None for cell in others[name]):
        weights = dict(zip(pairs, _numbers(name, others[name]), strict=True))
        if _key(name) in _WEIGHTS and not all(weights.values()):
            weights, exception = {pair: w for pair, w in weights.items() if w}, f" unless its {name} is 0"
        for (a, b), weight in weights.items():
            if weights.get((b, a), weight) != weight:
                raise ModelError(f"{a!r} and {b!r} have a different {name} each way. List only the edges.")
        edges = [(a, mark, b) for a, mark, b in edges if (a, b) in weights]
    if others:
        notes.append(f"Every row is an edge{exception}, whatever else it has under {listing(others, 4)}.")
    return edges


def _numbers(name: str, cells: list[str]) -> list[float | None]:
    if wrong := [cell for cell in cells if not cell or cell_number(cell) is None]:
        raise ModelError(f"Column {name!r} needs a number in every row, not {listing(wrong[:1])}.")
    return [cell_number(cell) for cell in cells]
