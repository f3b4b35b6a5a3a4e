"""Options for what the user already knows about the graph."""

import re
from collections.abc import Hashable, Iterable
from pathlib import Path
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
        metavar="A,B",
        help="Columns of one tier; repeat, earliest first. No edge goes back to an earlier tier. A lone tier comes "
        "before all other columns. With more, a column in none is free, but an outcome comes last.",
    ),
]
KnowledgeFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Tiers and required and forbidden edges, in Tetrad's format.")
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
    knowledge: Path | None,
) -> dict[str, Any]:
    """The options that were given, as keywords of `learn_structure`."""
    columns = list(columns)
    given: dict[str, Any] = {
        "required": [_edge(text, columns) for text in require or ()],
        "forbidden": [_edge(text, columns) for text in forbid or ()],
        "tiers": [columns_named([text], columns) for text in tier or ()],
        "max_parents": max_parents,
    }
    if knowledge is not None:
        from pgmstudy.io.graphs import load_knowledge

        in_file = load_knowledge(knowledge)
        if tier and in_file["tiers"]:
            raise PgmStudyError("Give the tiers in --tier or in the knowledge file, not in both.")
        for keyword, groups in in_file.items():
            given[keyword] += [type(group)(column_named(name, columns) for name in group) for group in groups]
    return {name: value for name, value in given.items() if value not in (None, [])}


def _edge(text: str, columns: list[Hashable]) -> tuple[Hashable, Hashable]:
    ends = re.split(r"-{1,2}>|→", text)
    if len(ends) != 2:
        raise PgmStudyError(f"An edge is written 'A->B', in quotes so that the shell keeps the >, not {text!r}.")
    return column_named(ends[0], columns), column_named(ends[1], columns)
