"""Options for what the user already knows about the graph."""

import re
from collections.abc import Hashable, Iterable
from typing import Annotated, Any

import typer

from pgmstudy.errors import DataError, PgmStudyError, suggestion

Require = Annotated[list[str] | None, typer.Option(metavar="'A->B'", help="An edge that must be there. Repeatable.")]
Forbid = Annotated[
    list[str] | None, typer.Option(metavar="'A->B'", help="An edge that must not be there; B->A still may. Repeatable.")
]
Tier = Annotated[
    list[str] | None,
    typer.Option(
        metavar="A,B", help="Columns of one tier; repeat, earliest first. No edge goes back to an earlier tier."
    ),
]
MaxParents = Annotated[int | None, typer.Option(min=0, help="The most parents that a variable may have.")]


def column_named(text: str, columns: Iterable[Hashable]) -> Hashable:
    """The column that a word on the command line means; without a header, "0" is the column 0."""
    by_text = {str(column): column for column in columns}
    for spelling in (text, text.strip()):
        if spelling in by_text:
            return by_text[spelling]
    raise DataError(f"Unknown column {text.strip()!r}. {suggestion(text.strip(), by_text)}")


def columns_named(texts: Iterable[str] | None, columns: Iterable[Hashable]) -> list[Hashable]:
    """The columns in options that each name one, or several between commas."""
    columns = list(columns)
    whole = set(map(str, columns))
    parts = [part for text in texts or () for part in ([text] if text in whole else text.split(","))]
    return [column_named(part, columns) for part in parts if part.strip()]


def roles(columns: Iterable[Hashable], **named: str | None) -> dict[str, Any]:
    """The columns that options such as --groups name. Their words yield to a column of that name."""
    columns = list(columns)
    words = {("groups", "none"): False, ("time", "none"): False, ("time", "rows"): True}
    return {
        role: words[role, text] if (role, text) in words and text not in columns else column_named(text, columns)
        for role, text in named.items()
        if text is not None
    }


def constraints(
    columns: Iterable[Hashable],
    require: list[str] | None,
    forbid: list[str] | None,
    tier: list[str] | None,
    max_parents: int | None,
) -> dict[str, Any]:
    """The options that were given, as keywords of `learn_structure`."""
    columns = list(columns)
    given = {
        "required": [_edge(text, columns) for text in require or ()],
        "forbidden": [_edge(text, columns) for text in forbid or ()],
        "tiers": [columns_named([text], columns) for text in tier or ()],
        "max_parents": max_parents,
    }
    return {name: value for name, value in given.items() if value not in (None, [])}


def _edge(text: str, columns: list[Hashable]) -> tuple[Hashable, Hashable]:
    ends = re.split(r"-{1,2}>|→", text)
    if len(ends) != 2:
        raise PgmStudyError(f"An edge is written 'A->B', in quotes so that the shell keeps the >, not {text!r}.")
    return column_named(ends[0], columns), column_named(ends[1], columns)
