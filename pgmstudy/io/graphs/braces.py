"""The words of DOT and of dagitty's language, which are alike: `KIND { statements }`."""

import re
from itertools import groupby
from typing import NamedTuple

from pgmstudy.errors import ModelError
from pgmstudy.io.graphs.sketch import Sketch, unreadable
from pgmstudy.io.tables.columns import tidy
from pgmstudy.limits import require_within

MAX_DEPTH = 100

_SKIPPED = r"\s++|(?://|#)[^\n]*+|/\*.*?\*/"
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
# Wider than either grammar, in which IL-6 is the two variables IL and -6.
_WORD = r"-?[\w.](?:[\w.#]|[^\x00-\x7f\s←→↔–—]|[-/](?=\w))*+"
OPENING = re.compile(
    rf"(?:{_SKIPPED})*+(?:strict\s++)?(digraph|graph|dag|pdag|mag|pag)\b(?:{_SKIPPED}|{_QUOTED}|{_WORD}){{0,9}}+\{{",
    re.IGNORECASE | re.DOTALL,
)
_TOKEN = re.compile(
    rf"(?P<skipped>{_SKIPPED})|(?P<arrow><->|@-[->@]|[-<]-@|-?->|--|<-|[←→↔])|(?P<quoted>{_QUOTED})|(?P<word>{_WORD})"
    r"|(?P<html><(?:[^<>]++|<[^<>]*+>)*+>)|(?P<sign>[{}\[\];,=:+])",
    re.DOTALL,
)


class Token(NamedTuple):
    kind: str  # arrow, quoted, word, html, or else the sign itself
    text: str
    line: int

    @property
    def name(self) -> str:
        return tidy(re.sub(r"\\\n", "", self.text[1:-1]).replace('\\"', '"') if self.kind == "quoted" else self.text)


def body_tokens(text: str, start: int) -> list[Token]:
    """From the opening brace, just before `start`, to the one that closes it, which must end the file."""
    tokens = [Token("{", "{", line := text.count("\n", 0, start) + 1)]
    depth, position = 1, start
    while position < len(text):
        found = _TOKEN.match(text, position)
        if found is None:
            raise refusal(text, line, f"{text[position]!r} is out of place. A name that has it needs double quotes.")
        if found.lastgroup != "skipped" and (depth or found[0] != ";"):
            if not depth:
                raise refusal(text, line, "The graph has already ended. Keep one in a file.")
            tokens.append(Token(found["sign"] or str(found.lastgroup), found[0], line))
            if found[0] in ("{", "}"):
                depth += 1 if found[0] == "{" else -1
                require_within("The graph", depth, MAX_DEPTH, "braces inside each other")
        line, position = line + found[0].count("\n"), found.end()
    if depth:
        raise ModelError(f"The file ends at line {tokens[-1].line} without its closing brace. It may be cut short.")
    return tokens


def note_spaced_names(sketch: Sketch, tokens: list[Token]) -> None:
    """The line `Hay fever -> Sinus` is valid, but has a variable Hay."""
    for line, own in groupby(tokens[1:-1], key=lambda token: token.line):
        kinds = re.sub(r"\[.*?\]|\{.*?\}", ";", "".join(token.kind[0] for token in own))
        if re.search(r"(?:^|;)w{2,}+a|aww(?!a)", kinds):
            sketch.notes.append(
                f"Line {line} has words with a space between them, which are separate variables. "
                "Put a name of several words in double quotes."
            )
            return


def refusal(text: str, line: int, advice: str) -> ModelError:
    return unreadable(line, "".join(text.split("\n")[line - 1 : line]), advice)
