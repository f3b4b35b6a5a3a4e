"""An answer at a glance: a small table, and a few lines on what else bears on it. It draws nothing."""

import io
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from html import escape
from itertools import takewhile

import pandas as pd
from rich.console import Console
from rich.table import Column, Table

from pgmstudy.errors import first_few
from pgmstudy.notes import Note

MOST_WORDS = 128  # a command adds two, for the path of its report
_WIDTH = 100
_GISTS = {  # of the kinds of note that could overturn an answer, the gravest first
    "pipelines_get_more": "possible leak",
    "copies": "copied rows inflate confidence",
    "like_counts": "counts unused",
    "like_weights": "weights unused",
    "slow_learners": "slow learners skipped",
    "closest_drivers": "some variables unsized",
    "copy_of_target": "target's copy dropped",
    "left_out": "columns dropped",
    "suspect_cells": "typing errors dropped",
    "subjects": "groups found",
    "time": "time found",
}
_MOST_GISTS = 3


@dataclass(frozen=True)
class Answer:
    table: pd.DataFrame  # of text
    lines: Sequence[str]

    def __str__(self) -> str:
        lines = "\n".join(textwrap.fill(line, _WIDTH, break_on_hyphens=False) for line in self.lines)
        return f"{_aligned(self.table)}\n\n{lines}".strip("\n")

    def html(self, notes: Iterable[str]) -> str:
        """For a notebook, which has room for the notes too."""
        table = self.table.to_html(index=False) if len(self.table) else ""
        return table + "".join(f"<p>{escape(line)}</p>" for line in (*self.lines, *notes))


@dataclass(frozen=True)
class Brevity:
    """How many examples there is room for, and how much of a user's name for something."""

    n_examples: int
    n_words: int = 8
    n_characters: int = 50
    columns: Sequence[str] = ()  # which a shortened name must not be mistaken for

    def name(self, name: object) -> str:
        """It keeps both ends, since the questions of a survey often differ only at one."""
        words = str(name).split()
        if len(words) > self.n_words or len(str(name)) > self.n_characters:
            words = self._own_words(words)
        text = " ".join(words)
        if len(words) > self.n_words:
            text = f"{' '.join(words[: self.n_words])}…{words[-1]}"
        half = self.n_characters // 2
        return text if len(text) <= self.n_characters else f"{text[:half].rstrip()}…{text[-half:].lstrip()}"

    def _own_words(self, words: list[str]) -> list[str]:
        """Its first two words, and then without what it shares with all questions that begin with those."""
        alike = [own for own in map(str.split, self.columns) if own[:2] == words[:2]]
        if len(alike) < 2 or words not in alike:
            return words
        start = _n_first_shared(alike)
        stop = len(words) - _n_first_shared([own[::-1] for own in alike])
        if not 2 < start < stop:
            return words
        return f"{' '.join(words[:2])}…{' '.join(words[start:stop])}{'…' * (stop < len(words))}".split()

    def names(self, names: Iterable[object]) -> str:
        return self._few(list(map(self.name, names)))

    def pairs(self, firsts: Iterable[object], sign: str, seconds: Iterable[object]) -> str:
        return self._few([f"{self.name(a)} {sign} {self.name(b)}" for a, b in zip(firsts, seconds, strict=True)])

    def _few(self, items: Sequence[str]) -> str:
        return first_few(items, max(self.n_examples, 1))


_LONGEST_FIRST = (
    Brevity(4),
    Brevity(3),
    Brevity(2),
    Brevity(1),
    Brevity(1, 3, 30),
    Brevity(1, 1, 20),
    Brevity(0, 1, 20),
    Brevity(0, 1, 12),
)


def within_limit(write: Callable[[Brevity], Answer], columns: Iterable[object]) -> Answer:
    """The fullest answer that is short enough. Lists and names give way, and no finding or caution does."""
    names = list(map(str, columns))
    for brevity in _LONGEST_FIRST:
        answer = write(replace(brevity, columns=names))
        if len(str(answer).split()) <= MOST_WORDS:
            break
    return answer


def notes_line(notes: Sequence[Note]) -> list[str]:
    kinds = {note.kind for note in notes}
    gists = [gist for kind, gist in _GISTS.items() if kind in kinds]
    return [f"See the notes: {first_few(gists, _MOST_GISTS)}."] if gists else []


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (int(number) != 1)}"


def _n_first_shared(sentences: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*sentences, strict=False))))


def _aligned(table: pd.DataFrame) -> str:
    """Rich wraps long cells, and knows the width of Chinese characters."""
    if table.empty:
        return ""
    shown = Table(*(Column(heading, overflow="fold") for heading in table), box=None, pad_edge=False)
    for row in table.itertuples(index=False):
        shown.add_row(*row)
    text = io.StringIO()
    Console(file=text, width=_WIDTH, color_system=None, markup=False, emoji=False, force_jupyter=False).print(shown)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
