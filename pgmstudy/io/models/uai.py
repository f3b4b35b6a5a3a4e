"""The UAI competition format, for Markov and Bayesian networks. In a table the last variable changes fastest."""

import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from pgmstudy.errors import ModelError
from pgmstudy.io.models.contents import MOST_IN_SCOPE, Contents, number_rows
from pgmstudy.io.models.names import find_annotation
from pgmstudy.limits import MAX_MODEL_CELLS, MAX_STATES, require_within

_PIECE = re.compile(r".{1,100000}\S*", re.DOTALL)  # split in pieces, so that a model past a limit is refused early


def read(text: str) -> Contents:
    """Variables and states have no names in this format, only numbers from 0."""
    words = chain.from_iterable(piece[0].split() for piece in _PIECE.finditer(re.sub(r"#[^\n]*", "", text)))
    contents = Contents(directed=next(words).upper() == "BAYES", annotation=find_annotation(text, "#"))
    numbers = [str(state) for state in range(MAX_STATES)]
    n_states = 0
    for variable in range(_count(words, "the number of variables")):
        card = _count(words, f"the number of states of variable {variable}")
        n_states += card
        require_within(f"Variable {variable}", card, MAX_STATES, "states")
        require_within("The model", n_states, MAX_MODEL_CELLS, "states or more")
        contents.declare(str(variable), numbers[:card])
    scopes = []
    for table in range(_count(words, "the number of tables")):
        size = _count(words, f"the number of variables in table {table}")
        require_within(f"Table {table}", size, MOST_IN_SCOPE, "variables")
        scopes.append([str(_count(words, f"a variable of table {table}")) for _ in range(size)])
    if contents.directed and not all(scopes):
        raise ModelError(f"Table {scopes.index([])} has no variable.")
    for table, scope in enumerate(scopes):
        size = _count(words, f"the number of entries in table {table}")
        require_within(f"Table {table}", size, MAX_MODEL_CELLS, "entries")
        contents.add(scope, " ".join(islice(words, size)))
    if (extra := next(words, None)) is not None:
        raise ModelError(f"The file goes on after its last table, with {extra[:60]!r}.")
    if not contents.directed:
        _complete(contents)
    elif unscaled := contents.unscaled():
        raise ModelError(
            f"A distribution in the table of {unscaled[0][0][-1]!r} does not sum to 1. If the tables are weights, or "
            "have evidence folded in, change the file's first word from BAYES to MARKOV."
        )
    return contents


def _complete(contents: Contents) -> None:
    """pgmpy needs a factor for every variable, and a variable for every factor."""
    covered = {name for scope, _ in contents.tables for name in scope}
    for name, states in contents.states.items():
        if name not in covered:
            contents.add([name], "1 " * len(states))
    constants = [table for scope, table in contents.tables if not scope]
    contents.tables = [(scope, table) for scope, table in contents.tables if scope]
    for constant in constants if contents.tables else ():
        contents.tables[0][1][...] *= constant


def _count(words: Iterator[str], what: str) -> int:
    word = next(words, None)
    if word is None:
        raise ModelError(f"The file is cut short: it ends before {what}.")
    if not re.fullmatch(r"[0-9]{1,18}", word):
        raise ModelError(f"The file has {word[:60]!r} where {what} should be.")
    return int(word)


def write(contents: Contents) -> str:
    lines = ["BAYES" if contents.directed else "MARKOV", str(len(contents.states))]
    lines += [" ".join(str(len(states)) for states in contents.states.values()), str(len(contents.tables))]
    lines += [" ".join([str(len(scope)), *scope]) for scope, _ in contents.tables]
    for _, table in contents.tables:
        lines += ["", str(table.size), *map(_without_exponents, number_rows(table))]
    # Last, because solvers stop reading after the final table.
    return "\n".join([*lines, *(["", f"# {contents.annotation}"] if contents.annotation else []), ""])


def _without_exponents(row: str) -> str:
    """pgmpy stops reading a number at its exponent."""
    return " ".join(np.format_float_positional(float(word), trim="0") for word in row.split()) if "e" in row else row
