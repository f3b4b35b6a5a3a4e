"""Lines such as `A -> B` as people type them, and bnlearn's model strings."""

import re
from itertools import pairwise

from pgmstudy.errors import ModelError, listing
from pgmstudy.io.graphs.sketch import ARROW, Sketch, unreadable
from pgmstudy.io.tables.columns import tidy

MODEL_STRING = re.compile(r'\s*+(?:\[1\]\s++(?="))?"?((?:\[[^\[\]]++\]\s*+)++)"?\s*+')

_TOKEN = re.compile(
    rf'(?P<quoted>"[^"]*")|(?P<ignored>(?<!\S)(?:#|//).*|(?<!\S)\[[^\[\]=]*+=[^\[\]]*+\])|(?P<arrow>{ARROW})|(?P<end>[;,])'
)
_NUMBERING = re.compile(r"^\s*(?:\d+[.)]|[-*•])\s+")
_DRAWN_DIRECTION = re.compile(r"\[.*\b(?:dir|arrowhead|arrowtail)\s*=")
# A name may hold nearly anything, as "BMI (kg/m2)" and "age>50" do. These are pieces of some other syntax.
_SYNTAX = re.compile(
    r"""(?<![_^]){|^[^{]*}|/\*|\*/|"|^\||^>\s|\s[<*]$|\s-\.$|:$|\s[=~]?~~?\s|^[(\[][^)\]]*$|^'[^']*'$"""
    r"|^(?:graph|flowchart) (?:TD|TB|BT|LR|RL)$"
)
_STRENGTH = re.compile(r"[\s:=(\[]-?0?\.\d+[)\]]?$|^-?0\.\d+$")
_ANNOTATED = re.compile(r"\s\[|\s=\s|\s&\s|\s\+\s|:\s|\t|\s\((?![^)]*/)")
_QUOTING = "Write one edge as A -> B, start a remark with #, and put a name with unusual marks in double quotes."


def has_arrows(text: str) -> bool:
    """A dash alone may be part of a name in a table, such as `pre - op,outcome`."""
    for line in text.splitlines():
        arrows = [token[0] for token in _TOKEN.finditer(line) if token["arrow"]]
        if arrows and (set("".join(arrows)) & set("<>→←↔") or not re.search(r"[,\t]|;\s*\S", line)):
            return bool(line.strip("-–— "))
    return False


def read_arrows(text: str) -> Sketch:
    sketch, unquoted = Sketch(), list[str]()
    for number, line in enumerate(text.split("\n"), start=1):
        unquoted += read_line(sketch, number, line)
    if doubtful := [name for name in dict.fromkeys(unquoted) if _may_be_a_remark(name, sketch)]:
        sketch.notes.append(f"Read as the names of variables: {listing(doubtful, 4)}. Start a remark with #.")
    return sketch


def read_line(sketch: Sketch, number: int, line: str) -> list[str]:
    """Add a line's variables and edges, and return the names that were not in quotes."""
    pieces, unquoted = _pieces(number, _NUMBERING.sub("", line))
    for names, arrows in _statements(pieces):
        if arrows and not all(names):
            raise ModelError(f"Line {number} has an arrow without a name at each end: {line.strip()[:60]!r}.")
        sketch.add(names[0])
        for (left, right), arrow in zip(pairwise(names), arrows, strict=True):
            sketch.join(left, arrow, right, f"Line {number}")
    return unquoted


def read_model_string(text: str) -> Sketch:
    sketch = Sketch()
    for family in re.findall(r"\[([^\]]+)\]", text):
        child, _, rest = map(tidy, family.partition("|"))
        if "|" in rest or re.search(r"""^[('"]|"|,\s""", child):
            raise ModelError(f"{f'[{family}]'[:60]!r} is not part of a model string such as [A][B][C|A:B].")
        sketch.add([child])
        sketch.join([tidy(name) for name in re.split("[:,]", rest) if name.strip()], "->", [child], "The model string")
    return sketch


def _may_be_a_remark(name: str, sketch: Sketch) -> bool:
    """Such as a title, or `B (weak)`."""
    return bool(_ANNOTATED.search(name) or (re.search(r"[\s=:|]", name) and not sketch.graph.degree(name)))


def _pieces(number: int, line: str) -> tuple[list[tuple[str, str]], list[str]]:
    """Each name with the arrow, comma or semicolon after it; and the names that have no quotes."""
    pieces, unquoted = [], []
    name, bare, position = "", "", 0
    for token in [*_TOKEN.finditer(line), None]:
        between = line[position : token.start() if token else None]
        name, bare, position = name + between, bare + between, token.end() if token else 0
        if token and token["quoted"]:
            name += token[0][1:-1]
        elif token and token["ignored"]:
            if _DRAWN_DIRECTION.match(token[0]):
                raise unreadable(number, line, "DOT needs 'digraph {' above its edges and '}' below.")
        else:
            name, bare = tidy(name.strip()), tidy(bare.strip())
            if _SYNTAX.search(bare) or (_STRENGTH.search(bare) and not (token and token["arrow"])):
                raise unreadable(number, line, _QUOTING)
            pieces.append((name, token[0] if token else ";"))
            unquoted += [name] if bare else []
            name = bare = ""
    return pieces, unquoted


def _statements(pieces: list[tuple[str, str]]) -> list[tuple[list[list[str]], list[str]]]:
    """Each statement's groups of names and the arrows between them.

    A comma parts two statements in `A -> B, B -> C`, and two names in `A, B -> C` and `A -> B, C`.
    """
    statements: list[tuple[list[list[str]], list[str]]] = [([[]], [])]
    for (name, mark), (_, next_mark) in pairwise([*pieces, ("", ";")]):
        names, arrows = statements[-1]
        names[-1] += [name] if name else []
        if mark == ";" or (mark == "," and arrows and next_mark not in ",;"):
            statements.append(([[]], []))
        elif mark != ",":
            arrows.append(mark)
            names.append([])
    return statements
