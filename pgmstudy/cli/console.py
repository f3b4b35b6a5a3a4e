"""Terminal output. Results go to standard output; notes, progress and errors to standard error."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table

from pgmstudy.notes import as_note

if TYPE_CHECKING:
    import pandas as pd

shown_notes: set[str] = set()


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """The reader has seen enough, as `head` has, but the command still has its results to save."""
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), self.file.fileno())


def say(text: str = "") -> None:
    _console().print(_printable(text), soft_wrap=True)


def note(text: str) -> None:
    """Print a note, unless it was shown already: reading a file and typing it find the same things."""
    if (sentence := as_note(text).sentence) in shown_notes:
        return
    shown_notes.add(sentence)
    _console(stderr=True).print(_printable(f"Note: {text}"), soft_wrap=True)


def fail(text: str) -> NoReturn:
    _console(stderr=True).print(_printable(f"Error: {text}"), soft_wrap=True)
    sys.exit(1)


def show_table(table: pd.DataFrame, title: str = "") -> None:
    """Print a table, rounded. A named index is shown."""
    from pgmstudy.report.cells import cell_text, with_named_index
    from pgmstudy.tables.bins import is_numeric

    table = with_named_index(table)
    if title:
        say(title)
    shown = Table(box=None, header_style="bold", pad_edge=False)
    for name, values in table.items():
        shown.add_column(_printable(str(name)), justify="right" if is_numeric(values) else "left", overflow="fold")
    for row in table.itertuples(index=False):
        shown.add_row(*(_printable(cell_text(value)) for value in row))
    console = _console()
    if not console.is_terminal:
        console.width = 1000  # a file or a pipe has no edge to wrap at
    console.print(shown)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """A `progress=` callback that draws a bar, on a terminal only."""
    console = _console(stderr=True)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _console(stderr: bool = False) -> Console:
    return _Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def _printable(text: str) -> str:
    """A name from a file must not move the cursor or retitle the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)
