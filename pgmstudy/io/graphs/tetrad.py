"""Tetrad's text format, which causal-learn and causal-cmd write too."""

import re

from pgmstudy.errors import suggestion
from pgmstudy.io.graphs.arrows import read_line
from pgmstudy.io.graphs.sketch import Sketch, unreadable
from pgmstudy.io.tables.columns import tidy

_HEADING = re.compile(
    r"[ \t]*+(?:graph (nodes|edges|(?:node )?attributes)|(?:ambiguous|(?:dotted )?underline) triples[^:\n]*+):",
    re.IGNORECASE,
)
_EDGE = re.compile(r"\s*+\d++\.\s++(?P<left>\S.*?)\s(?P<mark>[-<o]-[->o])\s++(?P<right>\S.*)")
# After an edge: how sure FCI is that it is direct and unconfounded, and each orientation's share of the resamples.
_PROPERTY = r"(?:dd|pd|nl|pl)(?!\S)|\[[^\[\]]*+\]\s*+:\s*+[\d.,]++;?"
_PROPERTIES = re.compile(rf"(?<=\S)\s++(?:(?:{_PROPERTY})\s*+){{1,40}}+$")


def is_tetrad(text: str) -> bool:
    """It has a heading, or consists of numbered edges of which one has properties."""
    lines = [line for line in text.split("\n") if line.strip()]
    return any(map(_HEADING.match, lines)) or (all(map(_EDGE.match, lines)) and any(map(_PROPERTIES.search, lines)))


def read_tetrad(text: str) -> Sketch:
    sketch, lines = Sketch(), text.split("\n")
    declared, latent, seen = dict[str, None](), [], set[str]()
    start = next((at for at, line in enumerate(lines) if _HEADING.match(line) or _EDGE.match(line)), 0)
    if above := [line.strip() for line in lines[:start] if line.strip() and not line.lstrip().startswith("#")]:
        sketch.notes.append(f"Skipped the text above the graph, starting with {above[0][:60]!r}.")
    section = "edges"
    for number, line in enumerate(lines[start:], start=start + 1):
        if heading := _HEADING.match(line):
            section = (heading[1] or "triples").casefold()
            if section in seen & {"nodes", "edges"}:
                raise unreadable(number, line, "It starts a second graph. Keep one in a file.")
            seen.add(section)
            line = line[heading.end() :]
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if section == "nodes" and not _EDGE.match(line):
            for name in filter(None, (tidy(part.strip().strip('"')) for part in re.split("[;,]", line))):
                if name[0] + name[-1] == "()":
                    latent.append(name := name[1:-1])
                declared[name] = None
                sketch.add([name])
        elif section in ("nodes", "edges"):
            _read_edge(sketch, number, line, declared)
        elif _EDGE.match(line):
            raise unreadable(number, line, "An edge belongs under 'Graph Edges:'.")
    sketch.note_latent(latent)
    return sketch


def _read_edge(sketch: Sketch, number: int, line: str, declared: dict[str, None]) -> None:
    if edge := _EDGE.match(line):
        left, whole = tidy(edge["left"].strip()), tidy(edge["right"].strip())
        right = whole if whole in declared else _PROPERTIES.sub("", whole)
        if left in declared and right in declared:
            return sketch.join([left], edge["mark"], [right], f"Line {number}")
        line = f"{left} {edge['mark']} {right}"
    for name in read_line(sketch, number, line):
        if declared and name not in declared:
            raise unreadable(number, line, f"{name[:40]!r} is not under 'Graph Nodes:'. {suggestion(name, declared)}")
