"""`pgmstudy forecast`: run a dynamic network forward."""

from typing import Annotated

import typer

from pgmstudy.cli import asking, options


def forecast(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A model file, or the results folder of compare or discover.")
    ],
    data: options.DataArgument,
    steps: Annotated[int, typer.Option(min=1, help="The number of periods after the table's last.")] = 1,
    draws: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Write K random paths, in place of means and 95% intervals.")
    ] = None,
    out: asking.OutFile = None,
    overwrite: asking.Overwrite = False,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
) -> None:
    """Write as CSV what a model that was learned with time expects after the last rows of a table."""
    asking.require_new(out, overwrite)

    from pgmstudy import infer
    from pgmstudy.io.sources import unless_unicode
    from pgmstudy.io.tables.reading import read_table

    network, _ = asking.network_and_title(model, unless_unicode(model, encoding))
    history = read_table(data, model=network, missing=missing, decimal=decimal, sheet=sheet, encoding=encoding)
    table = infer.forecast(network, history, steps, draws=draws, seed=seed)
    asking.write_rows(table, out, f"Forecast to step {steps:,}")
