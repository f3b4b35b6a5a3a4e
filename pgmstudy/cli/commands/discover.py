"""`pgmstudy discover`: a table's graph, with how far each edge can be believed."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pgmstudy.cli import options
from pgmstudy.cli.console import note, progress_bar, say
from pgmstudy.cli.constraints import Forbid, MaxParents, Require, Tier, column_named, columns_named, constraints
from pgmstudy.cli.running import Resume, Scheduler, long_run
from pgmstudy.errors import PgmStudyError, require_choice

if TYPE_CHECKING:
    import pandas as pd

METHODS = ("order", "hill_climb", "pc", "chow_liu")


def register(app: typer.Typer) -> None:
    app.command()(discover)


def discover(
    context: typer.Context,
    data: options.DataArgument,
    out: options.OutFolder = Path("discovery"),
    method: Annotated[str, typer.Option(help="order, hill_climb, pc or chow_liu.")] = "order",
    score: options.Score = "bic",
    resamples: Annotated[int, typer.Option(min=10, max=100_000, help="Number of bootstrap resamples.")] = 200,
    require: Require = None,
    forbid: Forbid = None,
    tier: Tier = None,
    max_parents: MaxParents = None,
    interventions: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that names what an experiment set in each row.")
    ] = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    bins: options.Bins = 4,
    no_header: options.NoHeader = False,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = 1,
    scheduler: Scheduler = None,
    resume: Resume = False,
) -> None:
    """Learn a table's graph, and say which edges to believe, which need more data and which an experiment."""
    require_choice("method", method, METHODS)

    from importlib.metadata import version

    from pgmstudy.comparison.findings import find_graph
    from pgmstudy.io.tables.reading import read_table
    from pgmstudy.report.discovery import FILES, discovery_report, summary
    from pgmstudy.runtime.storage import require_writable
    from pgmstudy.tables.schema import prepare_table

    require_writable(out, FILES)
    raw = read_table(data, header=not no_header, missing=missing, decimal=decimal, sheet=sheet, encoding=encoding)
    regimes = [] if interventions is None else [column_named(interventions, raw.columns)]
    knowledge = constraints(raw.columns, require, forbid, tier, max_parents)
    named = [name for kind in ("required", "forbidden", "tiers") for group in knowledge.get(kind, ()) for name in group]
    ignored = list(dict.fromkeys([*regimes, *columns_named(ignore, raw.columns)]))
    if both := [name for name in named if name in ignored]:
        raise PgmStudyError(f"{str(both[0])!r} is ignored or holds the interventions, so no constraint can name it.")
    prepared = prepare_table(raw, keep=named, ignore=ignored, categorical=columns_named(categorical, raw.columns))
    for line in prepared.notes:
        note(line)
    table = prepared.binned(bins)
    for column in regimes:
        _require_named_targets(raw[column], raw.columns.drop(column), table.columns)
        table[column], knowledge["interventions"] = raw[column], column

    settings = {"method": method, "score": score, "resamples": resamples, "bins": bins, "seed": seed, **knowledge}
    settings["pgmstudy"] = version("pgmstudy")
    with long_run(context, out, scheduler, resume):
        with progress_bar("Resampling") as progress:
            found = find_graph(table, knowledge, method, score, resamples, seed, jobs, progress)
        page = discovery_report(found, data.name, settings, prepared.notes).save(out)
    for line in summary(found):
        say(line)
    say(f"Report: {page}")


def _require_named_targets(cells: "pd.Series", read: "pd.Index", kept: "pd.Index") -> None:
    """A target may be given by its column's position, which is in doubt once an earlier column is left out."""
    from pgmstudy.tables.states import as_number, plain

    if list(read[: len(kept)]) != list(kept):
        names = set(map(str, read))
        for cell in cells.dropna().unique():
            if as_number(cell) and str(plain(cell)) not in names:
                raise PgmStudyError(
                    f"Column {str(cells.name)!r} gives a target as the position {plain(cell)}, but columns were left "
                    "out, so it is unclear which is meant. Write the targets' names, or remove those columns."
                )
