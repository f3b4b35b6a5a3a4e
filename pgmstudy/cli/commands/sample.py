"""`pgmstudy sample`: write synthetic rows."""

from pathlib import Path
from typing import Annotated

import typer

from pgmstudy.cli import asking, options
from pgmstudy.cli.console import note


def sample(
    model: asking.Network,
    rows: Annotated[int, typer.Option(min=1, help="The number of rows.")] = 1000,
    given: asking.Given = None,
    do: asking.Do = None,
    likelihoods: asking.Likelihoods = None,
    keep_bins: Annotated[
        bool, typer.Option("--keep-bins", help="Write the names of bins, in place of numbers from within them.")
    ] = False,
    gaps: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table whose gaps to imitate, such as the training rows.")
    ] = None,
    out: asking.OutFile = None,
    overwrite: asking.Overwrite = False,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
) -> None:
    """Write random rows from a model as CSV. They are no guarantee of privacy."""
    asking.require_new(out, overwrite)

    from pgmstudy import infer
    from pgmstudy.io.tables.reading import read_table

    network = asking.network_named(model, encoding)
    evidence = asking.given_values("--given", given, network)
    supposed = asking.suppositions(network, do, likelihoods)
    real = (
        None if gaps is None else read_table(gaps, model=network, missing=missing, decimal=decimal, encoding=encoding)
    )
    table = infer.sample(network, rows, seed, evidence=evidence, numbers=not keep_bins, gaps=real, **supposed)
    note("Synthetic rows are no guarantee of privacy: a model can give back rare states and combinations.")
    asking.write_rows(table, out, f"{rows:,} rows drawn")
