"""Tetrad's knowledge files: tiers, and forbidden and required edges."""

import re
from itertools import permutations, product
from pathlib import Path
from typing import Any

from pgmstudy.errors import ModelError
from pgmstudy.io.graphs.loading import MAX_GRAPH_BYTES
from pgmstudy.io.graphs.sketch import MAX_EDGES, unreadable
from pgmstudy.io.models.files import naming
from pgmstudy.io.sources import as_text, read_bytes
from pgmstudy.io.tables.columns import tidy
from pgmstudy.limits import require_within
from pgmstudy.networks.graphs import Structure
from pgmstudy.notes import warn
from pgmstudy.runtime.storage import PathLike, write_file
from pgmstudy.tables.knowledge import Knowledge, Tiers

_SECTIONS = {"addtemporal": "tiers", "forbiddirect": "forbidden", "requiredirect": "required"}
_WORD = re.compile(r'"([^"]*)"|([^\s,"]+)')
_TIER = re.compile(r"(\d{1,9})([*-]*)")


def load_knowledge(path: PathLike, *, encoding: str | None = None) -> dict[str, Any]:
    """Read a knowledge file of Tetrad's, as keywords for `discover`, `learn_structure` or `compare`.

    A tier marked `*` has no edges within it, and one marked `-` has none past the next tier. A lone tier puts
    nothing in order in Tetrad, so it is left out.

    Args:
        path: A file with any of the sections `addtemporal`, `forbiddirect` and `requiredirect`.
        encoding: That of a file which is not in UTF-8, UTF-16 or Windows-1252, such as "gbk".

    Returns:
        The lists `tiers`, `forbidden` and `required`, with every name as text.

    Examples:
        >>> from pgmstudy import save_knowledge
        >>> save_knowledge("knowledge.txt", tiers=[["age", "sex"], ["cough"]], forbidden=[("sex", "cough")])
        >>> load_knowledge("knowledge.txt")
        {'tiers': [['age', 'sex'], ['cough']], 'forbidden': [('sex', 'cough')], 'required': []}
    """
    text = as_text(read_bytes(Path(path), MAX_GRAPH_BYTES, ModelError), str(path), ModelError, encoding)
    with naming(str(path)):
        known = _read(text)
    return known | {"tiers": []} if len(known["tiers"]) == 1 else known


def save_knowledge(
    path: PathLike,
    *,
    tiers: Tiers | None = None,
    forbidden: "Structure | None" = None,
    required: "Structure | None" = None,
) -> None:
    """Write what is known of a graph as a knowledge file, for Tetrad, `load_knowledge` or `--knowledge`.

    Args:
        path: The file to write.
        tiers: Groups of columns, earliest first.
        forbidden: Edges that must not be there, as (parent, child) pairs or a graph.
        required: Edges that must be there.
    """
    knowledge = Knowledge.of(required, forbidden, tiers)
    if len(knowledge.tiers) == 1:
        warn("A lone tier puts nothing in order in a knowledge file. List the other columns in a second.")
    numbered = [(number, *tier) for number, tier in enumerate(knowledge.tiers, 1)]
    lines = ["/knowledge"]
    for section, rows in zip(_SECTIONS, (numbered, knowledge.forbidden, knowledge.required), strict=True):
        lines += [section, *(" ".join(map(_written, row)) for row in rows), ""]
    write_file(Path(path), "\n".join(lines).encode())


def _written(name: object) -> str:
    text = str(name)
    if set(text) & set('"\n'):
        raise ModelError(f"A knowledge file cannot hold the name {text!r}. Rename it.")
    return f'"{text}"' if re.search(r"[\s,]|^(#|//)", text) else text


def _read(text: str) -> dict[str, Any]:
    found: dict[str, list[Any]] = {keyword: [] for keyword in _SECTIONS.values()}
    tiers: dict[int, list[str]] = {}
    marks: dict[int, str] = {}
    section = None
    for number, line in enumerate(text.splitlines(), 1):
        words = [tidy(quoted or bare) for quoted, bare in _WORD.findall(line)]
        if not words or line.lstrip().startswith(("#", "//", "/knowledge")):
            continue
        if len(words) == 1 and words[0].casefold() in _SECTIONS:
            section = _SECTIONS[words[0].casefold()]
        elif section == "tiers" and (tier := _TIER.fullmatch(words[0])):
            tiers.setdefault(int(tier[1]), []).extend(words[1:])
            marks[int(tier[1])] = marks.get(int(tier[1]), "") + tier[2]
        elif section in ("forbidden", "required") and len(words) == 2:
            found[section].append(tuple(words))
        else:
            raise unreadable(
                number,
                line,
                "Below addtemporal, a line is a tier's number and its names. Below forbiddirect or requiredirect, it "
                "is two names. Put a name with spaces in double quotes.",
            )
    if section is None:
        raise ModelError("It has none of the sections addtemporal, forbiddirect and requiredirect.")
    found["tiers"] = ordered = [tiers[number] for number in sorted(tiers)]
    if any(marks.values()):
        require_within("The knowledge", sum(map(len, ordered)) ** 2, MAX_EDGES, "pairs of names")
    for place, number in enumerate(sorted(tiers)):
        if "*" in marks[number]:
            found["forbidden"] += permutations(tiers[number], 2)
        if "-" in marks[number]:
            found["forbidden"] += product(tiers[number], (name for later in ordered[place + 2 :] for name in later))
    return found
