"""The `pgmstudy` command."""

import io
import sys
import warnings
from concurrent.futures import BrokenExecutor
from typing import Annotated

import typer

from pgmstudy.cli.commands import (
    compare,
    demo,
    discover,
    effect,
    evaluate,
    explore,
    forecast,
    impute,
    pedigree,
    predict,
    query,
    sample,
    segment,
)
from pgmstudy.cli.console import fail, note, shown_notes
from pgmstudy.errors import PgmStudyError, PgmStudyWarning
from pgmstudy.notes import as_note

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"pgmstudy {version('pgmstudy')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Which graphical model is best for your goal, and how sure you can be."""


app.command()(compare.compare)
app.command()(demo.demo)
app.command()(compare.report)
app.command()(discover.discover)
app.command()(effect.effect)
app.command()(evaluate.evaluate)
app.command()(predict.predict)
app.command()(forecast.forecast)
app.command()(impute.impute)
app.command()(query.query)
app.command()(explore.explore)
app.command()(sample.sample)
app.command()(pedigree.pedigree)
app.add_typer(segment.app, name="segment", help="Label the pixels of images with a learned Markov random field.")


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends in one message and exit code 1, a usage error in 2, and Ctrl-C in 130."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a name that the terminal's encoding lacks
    shown_notes.clear()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("default", PgmStudyWarning)
        warnings.showwarning = lambda message, *_, **__: note(as_note(message))
        try:
            app(sys.argv[1:] if arguments is None else arguments, prog_name="pgmstudy")
        except PgmStudyError as error:
            fail(str(error))
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            fail(_with_notes(f"{place}{error.strerror}." if error.strerror else str(error), error))
        except MemoryError as error:
            fail(_with_notes("This machine ran out of memory. Use fewer rows, columns or jobs.", error))
        except BrokenExecutor as error:
            fail(_with_notes("A worker process was ended, perhaps for lack of memory.", error))


def _with_notes(text: str, error: Exception) -> str:
    return " ".join([text, *getattr(error, "__notes__", ())])
