"""`pgmstudy effect`: what setting a column would do to another."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pgmstudy.cli import options
from pgmstudy.cli.console import progress_bar, say
from pgmstudy.cli.constraints import (
    Forbid,
    KnowledgeFile,
    Require,
    Tier,
    column_named,
    columns_named,
    constraints,
    roles,
)
from pgmstudy.cli.running import Overwrite, claim, spare_other_results
from pgmstudy.errors import PgmStudyError

_CONFIDENCE = 0.95


def effect(
    context: typer.Context,
    data: options.DataArgument,
    cause: Annotated[list[str], typer.Option(metavar="COLUMN", help="The column to set. Repeat it to set several.")],
    outcome: Annotated[str, typer.Option(metavar="COLUMN", help="The column that responds.")],
    graph: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="What causes what, as arrows, dagitty or a model. Without it or --adjust, a graph is learned.",
        ),
    ] = None,
    adjust: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="All the common causes, in place of a graph; '' for none. Repeatable."),
    ] = None,
    value: Annotated[
        list[str] | None,
        typer.Option(help="A value of the cause, or of each, as in 0,1. Repeat it, the one to compare with first."),
    ] = None,
    event: Annotated[
        str | None, typer.Option(metavar="STATE", help="The outcome's state whose risk is compared.")
    ] = None,
    among: Annotated[
        str | None,
        typer.Option(
            help="The rows that the effect is for: all, exposed, or overlap for those that could have either value."
        ),
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Give the effect in each subgroup of this column.")
    ] = None,
    direct: Annotated[bool, typer.Option("--direct", help="Hold the outcome's other parents fixed.")] = False,
    parts: Annotated[
        bool, typer.Option("--parts", help="Split the effect into its direct and indirect parts.")
    ] = False,
    out: options.OutFolder = Path("effect"),
    overwrite: Overwrite = False,
    tier: Tier = None,
    require: Require = None,
    forbid: Forbid = None,
    knowledge: KnowledgeFile = None,
    resamples: Annotated[
        int | None, typer.Option(min=0, max=100_000, help="How often to learn a learned graph again; 100 by default.")
    ] = None,
    counts: options.Counts = None,
    groups: options.Groups = None,
    weights: options.Weights = None,
    time: options.Time = None,
    lags: options.Lags = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    numeric: options.Numeric = None,
    no_header: options.NoHeader = False,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
) -> None:
    """Say what setting a column would do to another, how sure that is, and how fragile."""
    from pgmstudy import learn
    from pgmstudy.io.graphs import load_structure
    from pgmstudy.io.tables.reading import read_table
    from pgmstudy.notes import Note, warn
    from pgmstudy.report.effect import FILES, effect_report, effect_summary
    from pgmstudy.tables.knowledge import Knowledge

    claim(context, out, FILES)
    raw = read_table(data, header=not no_header, missing=missing, decimal=decimal, sheet=sheet, encoding=encoding)
    spare_other_results(context, out, data)
    raw = raw.drop(columns=columns_named(ignore, raw.columns))
    causes = [_variable(text, raw.columns) for text in cause]
    response = column_named(outcome, raw.columns)
    how: dict[str, Any] = {
        "categorical": columns_named(categorical, raw.columns),
        "numeric": columns_named(numeric, raw.columns),
        "lags": lags,
        "seed": seed,
        **roles(raw.columns, counts=counts, groups=groups, weights=weights, time=time),
    }
    known = constraints(raw.columns, require, forbid, tier, None, knowledge)
    if (graph is not None) + (adjust is not None) + bool(known) > 1:
        raise PgmStudyError("Give one of --graph, --adjust, or what is known for learning a graph, such as --tier.")
    structure: Any
    if graph is not None:
        structure = load_structure(graph, encoding=encoding)
    elif adjust is not None:
        common = columns_named(adjust, raw.columns)
        structure = [(each, response) for each in causes] + [
            (each, end) for each in common for end in (*causes, response)
        ]
    else:
        notes: list[Note] = []
        tiers = Knowledge.of(tiers=known.pop("tiers", None)).ending_in(response, notes).tiers
        warn(*notes)
        structure = learn.learn_structure(raw, tiers=tiers, **how, **known)
    with progress_bar("Learning the graph again") as progress:
        table = learn.effect(
            structure,
            raw,
            causes,
            response,
            values=value and [text if len(causes) == 1 else text.split(",") for text in value],
            event=event,
            among=among,
            direct=direct,
            parts=parts,
            n_resamples=resamples,
            confidence=_CONFIDENCE,
            n_jobs=jobs,
            progress=progress,
            **roles(raw.columns, by=by),
            **how,
        )
    if direct:
        table = table.assign(part="direct")
    page = effect_report(table, structure, [*causes, response], raw.columns, _CONFIDENCE, data.name).save(out)
    say("\n".join([*effect_summary(table, _CONFIDENCE), f"Report: {page}"]))


def _variable(text: str, columns: Any) -> Any:
    """A column, or one of its lags."""
    from pgmstudy.tables.past import split_lag

    return text if split_lag(text)[1] else column_named(text, columns)
