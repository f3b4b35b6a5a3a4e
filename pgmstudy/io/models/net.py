"""Hugin's NET format."""

import re

import numpy as np

from pgmstudy.errors import ModelError, listing
from pgmstudy.io.models.contents import Contents, fault_at, number_rows
from pgmstudy.io.models.names import find_annotation
from pgmstudy.notes import warn

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|%[^\n]*")
_BLOCK = re.compile(rf'\s*+([^{{}}"]++)\{{((?:[^{{}}"]++|{_STRING})*+)\}}')
_IN_INTERVAL = r";(?=[\w.+-]++[\[\])])"  # pyAgrum writes the state [0;1.5[ without quotes
_ATTRIBUTE = re.compile(rf'\s*+([\w.-]++)\s*+=((?:[^;"]++|{_STRING}|{_IN_INTERVAL})*+)(?:;|\Z)')
_STATE = re.compile(rf'{_STRING}|[^\s(),"]+')
_UNSUPPORTED = frozenset({"continuous", "decision", "utility", "function", "class", "instance", "temporal"})


def read(text: str) -> Contents:
    contents = Contents(annotation=find_annotation(text, "%"))
    text = _STRING_OR_COMMENT.sub(lambda match: match[1] or "", text)
    position = 0
    potentials = []
    while block := _BLOCK.match(text, position):
        words = re.sub(r"[()|,]", " ", block[1]).split()
        if words[-2:-1] == ["node"] and words[:-2] in ([], ["discrete"]):
            contents.declare(words[-1], _states(_attributes(block[2])))
        elif words[:1] == ["potential"] and len(words) > 1:
            potentials.append((words[1], words[2:], _attributes(block[2])))
        elif kinds := [word for word in words[:-1] if word in _UNSUPPORTED]:
            raise ModelError(f"{words[-1]!r} is a {kinds[0]} node. Only discrete chance nodes can be read.")
        elif words != ["net"]:
            break
        position = block.end()
    if text[position:].strip():
        raise fault_at(text, position, "a whole net, node or potential block")
    for child, parents, attributes in potentials:
        if "data" not in attributes:
            raise ModelError(
                f"The potential of {child!r} has no data. Expressions are not read: save it with its table."
            )
        contents.add([*parents, child], re.sub(r"[(),]", " ", attributes["data"]))
    _rescale(contents)
    return contents


def _rescale(contents: Contents) -> None:
    """Hugin takes counts and percentages. What cannot be rescaled is left, to be refused as in any format."""
    rescaled = []
    for scope, table in contents.unscaled():
        totals = table.sum(axis=-1, keepdims=True)
        if table.min() >= 0 and totals.min() > 0 and np.isfinite(totals).all():
            table /= totals
            rescaled.append(scope[-1])
    if rescaled:
        warn(f"The numbers for {listing(rescaled)} do not sum to 1, and were divided by their sums, as Hugin does.")


def _attributes(body: str) -> dict[str, str]:
    attributes = {}
    position = 0
    while match := _ATTRIBUTE.match(body, position):
        attributes[match[1]], position = match[2], match.end()
    return attributes


def _states(attributes: dict[str, str]) -> list[str]:
    states = [
        re.sub(r'\\(["\\])', r"\1", word[1:-1]) if word.startswith('"') else word
        for word in _STATE.findall(attributes.get("states", ""))
    ]
    if any(states):
        return states
    # Numbered and interval nodes leave their labels blank.
    values = _STATE.findall(attributes.get("state_values", ""))
    return [f"{values[i]} - {values[i + 1]}" for i in range(len(states))] if len(values) == len(states) + 1 else values


def write(contents: Contents) -> str:
    lines = ["net", "{", "}"]
    for name, states in contents.states.items():
        listed = " ".join(f'"{state}"' for state in states)
        lines += [f"node {name}", "{", f"  states = ( {listed} );", "}"]
    for (*parents, child), table in contents.tables:
        given = f" | {' '.join(parents)}" if parents else ""
        lines += [f"potential ( {child}{given} )", "{", f"  data = {_nested(table)};", "}"]
    return "\n".join([*lines, f"% {contents.annotation}", ""])


def _nested(table: np.ndarray) -> str:
    parts = [f"({row})" for row in number_rows(table)]
    for size in reversed(table.shape[:-1]):
        parts = ["(" + "\n    ".join(parts[start : start + size]) + ")" for start in range(0, len(parts), size)]
    return parts[0]
