"""Adjacency matrices, with the variables' names above the columns."""

from collections import Counter

import numpy as np

from pgmstudy.errors import ModelError, listing
from pgmstudy.io.graphs.sketch import Sketch
from pgmstudy.tables.states import as_number

_WORDS = {"": 0.0, ".": 0.0, "false": 0.0, "true": 1.0}  # R prints a sparse matrix's zeros as dots
_LAYOUT = "an edge runs from the row's variable to the column's. pcalg's matrices run the other way: transpose those"


def cell_number(cell: str) -> float | None:
    return _WORDS.get(cell.casefold(), as_number(cell.replace(",", ".")))


def read_matrix(rows: list[list[str]]) -> Sketch | None:
    """None if the rows are not a square below names, after any titles."""
    width = len(rows[0])
    start = next((at for at, row in enumerate(rows) if sum(map(bool, row)) >= min(width, 3) - (not row[0])), 0)
    header, body = rows[start], rows[start + 1 :]
    names, labels = header[1:], [row[0] for row in body]
    if len(body) == width - 1 > 1 and sorted(labels) == sorted(names):
        by_label = dict(zip(labels, body, strict=True))
        return _from_matrix(names, _numbers(names, [by_label[name][1:] for name in names]))
    if len(body) == width > 1 and _is_unlabelled_matrix(header, body):
        return _from_matrix(header, _numbers(header, body))
    if not header[0] and len(names) > 2 and set(labels) & set(names):
        odd = sorted((Counter(labels) - Counter(names)) | (Counter(names) - Counter(labels)))
        raise ModelError(f"A matrix needs one row and one column for each name, but differs in {listing(odd)}.")
    return None


def _is_unlabelled_matrix(header: list[str], body: list[list[str]]) -> bool:
    """And not a short list of edges between numbered variables."""
    return (
        any(cell_number(name) is None for name in header)
        and not {"from", "source"} & {name.casefold() for name in header}
        and all(cell_number(row[at]) == 0 for at, row in enumerate(body))
        and all(cell_number(cell) is not None for cell in set().union(*body))
    )


def _numbers(names: list[str], body: list[list[str]]) -> np.ndarray:
    if len(set(names)) < len(names):
        raise ModelError("The matrix has two columns of the same name.")
    numbers = {cell: cell_number(cell) for cell in set().union(*body)}
    for name, row in zip(names, body, strict=True):
        if wrong := [cell for cell in row if numbers[cell] is None]:
            raise ModelError(f"Row {name!r} of the matrix has {listing(wrong, 3)}. Write 1 for an edge and 0 for none.")
    return np.array([[numbers[cell] for cell in row] for row in body])


def _from_matrix(names: list[str], matrix: np.ndarray) -> Sketch:
    sketch, filled = Sketch(), matrix != 0
    sketch.add(names)
    # causal-learn marks both ends of each edge: -1 in the row of a tail, and 1 in that of an arrowhead.
    by_ends = (matrix == -1).any() and np.isin(matrix, (-1, 0, 1)).all() and (filled == filled.T).all()
    for row, column in np.argwhere(np.triu(filled | filled.T)):
        there, back, ends = matrix[row, column], matrix[column, row], (names[row], names[column])
        if by_ends:
            mark = f"{'<' if there == 1 else '-'}-{'>' if back == 1 else '-'}"
        elif there and back and there != back:
            raise ModelError(
                f"The matrix has {there:g} from {ends[0]!r} to {ends[1]!r} and {back:g} back, which is no one edge. "
                "Write 1 for an edge and 0 for none, with 1 both ways for an undirected edge."
            )
        else:
            mark = "--" if there == back else "->" if there else "<-"
        sketch.join(ends[:1], mark, ends[1:], "The matrix")
    weighted = "" if np.isin(matrix, (0, 1)).all() else "every number but 0 is an edge, and "
    sketch.notes.append(
        "Read as causal-learn's matrix: -1 is a tail at the row's variable, and 1 an arrowhead."
        if by_ends
        else f"Read as an adjacency matrix: {weighted}{_LAYOUT}."
    )
    return sketch
