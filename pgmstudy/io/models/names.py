"""Exact names in formats that hold only text.

A file shows each name as text. One line, `pgmstudy 2 JSON`, lists the variables for which that loses something: the
integer state 1, a tuple, a space at the end. It also holds what the model remembers of its training, and the order of
the variables in a Markov network's factors. Other programs ignore the line.
"""

import json
import math
import re
from collections.abc import Hashable, Iterable
from datetime import date, time, timedelta
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.errors import ModelError
from pgmstudy.io.models.contents import Contents
from pgmstudy.io.models.spellings import Spelling
from pgmstudy.tables.coding import Variables

VERSION = 2

_ANNOTATION = re.compile(r"pgmstudy (\d{1,9}) (\{.*)")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def shown_names(variables: Variables, spelling: Spelling | None = None) -> dict[str, tuple[str, ...]]:
    """Distinct, printable text for each variable and its states, in the format's `spelling` if it has one."""
    names = _texts(variables.names)
    states = map(_texts, variables.states)
    if spelling:
        names = spelling.variables(names)
        states = map(spelling.states, states)
    return dict(zip(names, states, strict=True))


def annotate(variables: Variables, shown: dict[str, tuple[str, ...]], **others: Any) -> str:
    """The line that leads from `shown` back to `variables`. It also has those `others` that are not empty."""
    names = {
        text: [encode_name(name), {t: encode_name(state) for t, state in zip(texts, states, strict=True) if state != t}]
        for (text, texts), name, states in zip(shown.items(), variables.names, variables.states, strict=True)
        if (name, states) != (text, texts)
    }
    line = json.dumps({key: value for key, value in {"names": names, **others}.items() if value})
    # Other programs split a property at "=", and look for their keywords and for comment marks inside comments.
    marks = r"[=<>&/*#%;]|(?<=node) |(?<=potential)[ (]"
    return f"pgmstudy {VERSION} " + re.sub(marks, lambda match: f"\\u{ord(match[0]):04x}", line)


def find_annotation(text: str, comment: str) -> str:
    match = re.search(rf"{comment} (pgmstudy \d+ \{{.*)", text)
    return match[1] if match else ""


def exact_names(contents: Contents) -> tuple[Variables, list[tuple[Hashable, Hashable]], dict[str, Any]]:
    """The annotated variables and extra edges, and the whole line. A name since edited in the file stays as edited."""
    match = _ANNOTATION.fullmatch(contents.annotation.replace("\u00a0", " ").strip())
    if match and int(match[1]) > VERSION:
        raise ModelError(f"The file has format version {match[1]}, from a newer pgmstudy. Upgrade pgmstudy to read it.")
    try:
        stored = json.loads(match[2]) if match else {}
        names = {}
        states = []
        for text, texts in contents.states.items():
            name, own = stored.get("names", {}).get(text, (text, {}))
            names[text] = decode_name(name)
            states.append(tuple(decode_name(own.get(state, state)) for state in texts))
        edges = [(names[a], names[b]) for a, b in stored.get("edges", ())]
        if len(set(names.values())) < len(names):
            raise ValueError("two variables have one name")
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise ModelError(f"The line that starts with 'pgmstudy' is damaged: {error}.") from error
    return Variables(tuple(names.values()), tuple(states)), edges, stored


def _texts(names: Iterable[Hashable]) -> tuple[str, ...]:
    texts: dict[str, None] = {}
    for name in names:
        text = " ".join(_UNPRINTABLE.sub(" ", str(name)).split()) or "_"
        while text in texts:
            text += "_"
        texts[text] = None
    return tuple(texts)


def encode_name(name: object) -> Any:
    if isinstance(name, np.number | np.bool_ | np.str_):
        name = name.item()
    if isinstance(name, float) and not math.isfinite(name):
        return {"float": repr(name)}  # JSON has no infinity
    if name is None or isinstance(name, str | int | float):
        return name
    if isinstance(name, tuple):
        return [encode_name(part) for part in name]
    if isinstance(name, pd.Interval):
        return {"interval": encode_name((name.left, name.right, name.closed))}
    if isinstance(name, pd.Timestamp):
        return {"timestamp": name.isoformat()}
    if isinstance(name, date | time | timedelta | pd.Period):
        return str(name)  # cells find such a state by its text
    raise ModelError(
        f"The name {name!r} is a {type(name).__name__}, which a file cannot hold. Make it text or a number."
    )


def decode_name(stored: Any) -> Hashable:
    if isinstance(stored, list):
        return tuple(map(decode_name, stored))
    if isinstance(stored, dict):
        if "float" in stored:
            return float(stored["float"])
        if "timestamp" in stored:
            return pd.Timestamp(stored["timestamp"])
        return pd.Interval(*map(decode_name, stored["interval"]))
    return stored
