"""`pgmstudy discover`: a table's graph, with how far each edge can be believed."""

from pathlib import Path
from typing import Annotated

import typer

from pgmstudy.cli import options
from pgmstudy.cli.console import note, progress_bar, say
from pgmstudy.cli.constraints import Forbid, MaxParents, Require, Tier, column_named, columns_named, constraints
from pgmstudy.cli.running import Resume, Scheduler, long_run
from pgmstudy.errors import PgmStudyError, require_choice

METHODS = ("order", "hill_climb", "pc", "chow_liu")


def register(app: typer.Typer) -> None:
    app.command()(discover)


def discover(
    context: typer.Context,
    data: options.DataArgument,
    out: options.OutFolder = Path("discovery"),
    method: Annotated[str, typer.Option(help="order, hill_climb, pc or chow_liu.")] = "order",
    score: Annotated[str, typer.Option(help="What order and hill_climb maximise: bic, aic, bdeu or k2.")] = "bic",
    resamples: Annotated[int, typer.Option(min=10, max=100_000, help="Number of bootstrap resamples.")] = 200,
    require: Require = None,
    forbid: Forbid = None,
    tier: Tier = None,
    max_parents: MaxParents = None,
    interventions: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that names what an experiment set in each row.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column to leave out. Repeatable.")
    ] = None,
    categorical: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column whose values are states. Repeatable.")
    ] = None,
    bins: Annotated[int, typer.Option(min=2, max=100, help="Number of bins for a continuous column.")] = 4,
    no_header: options.NoHeader = False,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = 1,
    scheduler: Scheduler = None,
    resume: Resume = False,
) -> None:
    """Learn a table's graph, and say which edges to believe, which need more data and which an experiment."""
    require_choice("method", method, METHODS)

    from importlib.metadata import version

    from pgmstudy.comparison.findings import find_graph
    from pgmstudy.report.discovery import FILES, discovery_report, summary
    from pgmstudy.storage import require_writable
    from pgmstudy.tables.preparation import prepare_table
    from pgmstudy.tables.reading import read_table

    require_writable(out, FILES)
    raw = read_table(data, header=not no_header, missing=missing, decimal=decimal, sheet=sheet)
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
