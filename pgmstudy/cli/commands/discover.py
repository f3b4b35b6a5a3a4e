"""`pgmstudy discover`: a table's graph, with how far each edge can be believed."""

from pathlib import Path
from typing import Annotated

import typer

from pgmstudy.cli import options
from pgmstudy.cli.console import note, progress_bar, say
from pgmstudy.cli.constraints import Forbid, KnowledgeFile, MaxParents, Require, Tier, columns_named, constraints, roles
from pgmstudy.cli.running import Overwrite, Resume, Scheduler, claim, long_run, spare_other_results


def discover(
    context: typer.Context,
    data: options.DataArgument,
    out: options.OutFolder = Path("discovery"),
    overwrite: Overwrite = False,
    target: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Also say what drives this column, and by how much. The graph stays the same."
        ),
    ] = None,
    method: Annotated[
        str, typer.Option(help="The search: order, hill_climb, pc (by independence tests) or chow_liu (a tree).")
    ] = "order",
    score: options.Score = "sparse",
    resamples: Annotated[
        int, typer.Option(min=10, max=100_000, help="How often to learn the graph again from resampled rows.")
    ] = 200,
    require: Require = None,
    forbid: Forbid = None,
    tier: Tier = None,
    knowledge: KnowledgeFile = None,
    max_parents: MaxParents = None,
    interventions: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="The column that names the variables that an experiment set in each row; empty if none.",
        ),
    ] = None,
    counts: options.Counts = None,
    groups: options.Groups = None,
    weights: options.Weights = None,
    time: options.Time = None,
    lags: options.Lags = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    numeric: options.Numeric = None,
    bins: Annotated[
        int | None,
        typer.Option(min=2, max=100, help="Cut measurements into this many bins, in place of using regressions."),
    ] = None,
    no_header: options.NoHeader = False,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
    resume: Resume = False,
) -> None:
    """Learn a table's graph, and say which edges to believe, which need more data and which an experiment."""
    from pgmstudy.io.tables.reading import read_table
    from pgmstudy.report.discovery import FILES, OCCASIONAL_FILES
    from pgmstudy.workflows import discover as workflow

    claim(context, out, [*FILES, *OCCASIONAL_FILES, *workflow.FILES_BESIDE_THE_REPORT])
    raw = read_table(data, header=not no_header, missing=missing, decimal=decimal, sheet=sheet, encoding=encoding)
    spare_other_results(context, out, data)
    with long_run(context, out, scheduler, resume, {"data": raw}):
        with progress_bar("Resampling") as progress:
            found = workflow.discover(
                raw,
                method=method,
                score=score,
                n_resamples=resamples,
                ignore=columns_named(ignore, raw.columns),
                categorical=columns_named(categorical, raw.columns),
                numeric=columns_named(numeric, raw.columns),
                lags=lags,
                bins=bins,
                seed=seed,
                n_jobs=jobs,
                name=data.name,
                progress=progress,
                **roles(raw.columns, target=target, interventions=interventions),
                **roles(raw.columns, counts=counts, groups=groups, weights=weights, time=time),
                **constraints(raw.columns, require, forbid, tier, max_parents, knowledge),
            )
        page = found.save(out)
    for line in found.notes:
        note(line)
    say(f"{found!r}\nReport: {page}")
