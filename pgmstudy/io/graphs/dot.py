"""DOT, by Graphviz's own parser."""

import json
import re
import subprocess
import sys
from itertools import pairwise
from typing import Any

from pgmstudy.errors import ModelError, TooLargeError, listing
from pgmstudy.io.graphs.braces import Token, refusal
from pgmstudy.io.graphs.sketch import MAX_EDGES, Sketch
from pgmstudy.io.tables.columns import tidy
from pgmstudy.limits import require_within

_SECONDS = 120
_KEYWORDS = ("node", "edge", "graph", "subgraph")
_PERCENT = "\ue025"  # stands in for %, as Graphviz forgets a name that starts with one
# In a process of its own, since the C parser reports faults only on standard error, and may then return half a graph.
_PARSE = """
import json, sys, pygraphviz
graph = pygraphviz.AGraph().from_string(sys.stdin.buffer.read().decode())
keys = "dir", "arrowhead", "arrowtail", "style"
edges = [(*edge, *(edge.attr[key] for key in keys)) for edge in graph.edges_iter()]
json.dump([{node: node.attr["label"] for node in graph}, edges], sys.stdout)
"""


def read_dot(text: str, tokens: list[Token], directed: bool) -> Sketch:
    require_within("The graph", _edges_listed(tokens), MAX_EDGES, "edges or more")
    labels, edges = _parsed(text, _rewritten(tokens, directed))
    sketch, hidden = Sketch(two_way=True), []
    sketch.add(map(_name, labels))
    for source, target, direction, head, tail, style in edges:
        source, target = _name(source), _name(target)
        direction = direction or ("forward" if directed else "none")
        place = f"The edge between {source!r} and {target!r}"
        if direction not in ("forward", "back", "both", "none"):
            raise ModelError(f"{place} has dir={direction[:20]!r}. Choose from forward, back and none.")
        if "invis" in (style or ""):
            hidden.append(f"{source} -> {target}")
            continue
        left = _end(tail, "<") if direction in ("back", "both") else "-"
        right = _end(head, ">") if direction in ("forward", "both") else "-"
        if (left, right) == ("<", ">"):  # a drawing means feedback by this as often as a hidden cause
            raise ModelError(f"{place} has dir='both'. Give it one direction or none.")
        sketch.join([source], f"{left}-{right}", [target], place)
    if hidden:
        sketch.notes.append(f"Invisible edges only steer a drawing, and were left out: {listing(hidden, 4)}.")
    sketch.use_labels({_name(node): _name(label) for node, label in labels.items() if label and label != r"\N"})
    return sketch


def _end(shape: str | None, arrowhead: str) -> str:
    return {"none": "-", "odot": "o"}.get(shape or "", arrowhead)


def _name(text: str) -> str:
    return tidy(text.replace(_PERCENT, "%"))


def _rewritten(tokens: list[Token], directed: bool) -> str:
    """The graph with every name in quotes, and on the line where it was."""
    parts, line = ["digraph" if directed else "graph"], 1
    for token in tokens:
        is_name = token.kind == "word" and token.text.casefold() not in _KEYWORDS
        parts += ["\n" * (token.line - line), f'"{token.text}"' if is_name else token.text]
        line = token.line + token.text.count("\n")
    return " ".join(parts).replace("%", _PERCENT)


def _edges_listed(tokens: list[Token]) -> int:
    """Counted first, because a short `{...} -> {...}` can stand for more edges than memory holds."""
    total = names = left = right = 0  # `right` counts the operand being read, and `left` the one before its arrow
    opened: list[tuple[int, int]] = []
    for previous, token in pairwise([tokens[0], *tokens]):
        if token.kind == "arrow":
            left = right
        elif token.kind == "{":
            opened.append((names, left if previous.kind == "arrow" or previous.text == "subgraph" else 0))
        elif token.kind == "}":
            before, left = opened.pop()
            right = names - before
            total += left * right
        elif token.kind in ("word", "quoted") and token.text != "subgraph":
            left = left if previous.kind in ("arrow", ",") else 0
            right = right + 1 if previous.kind == "," else 1
            names, total = names + 1, total + left
    return total


def _parsed(text: str, source: str) -> Any:
    try:
        command = [sys.executable, "-P", "-W", "ignore", "-c", _PARSE]
        done = subprocess.run(command, input=source.encode(), capture_output=True, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise TooLargeError(f"Graphviz did not finish reading it within the limit of {_SECONDS} seconds.") from None
    complaint = done.stderr.decode(errors="replace").strip()
    if fault := re.search(r"^(?:Error|Warning): (.*?) in line (\d+)", complaint, re.MULTILINE):
        raise refusal(text, int(fault[2]), f"It is not valid DOT: {fault[1]}.")
    if done.returncode:
        raise ModelError(f"Graphviz cannot read it: {complaint.splitlines()[-1][:200] if complaint else 'it stopped'}.")
    return json.loads(done.stdout)
