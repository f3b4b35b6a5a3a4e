"""`pgmstudy impute`: fill a table's missing cells."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from pgmstudy.cli import asking, options
from pgmstudy.cli.commands.predict import read_both_ways
from pgmstudy.cli.console import note
from pgmstudy.errors import listing

if TYPE_CHECKING:
    import pandas as pd


def impute(
    model: asking.Network,
    data: options.DataArgument,
    draws: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="K",
            help="Write K random fills, one below another and numbered in a last column. Use them for an analysis, "
            "since the most probable fill understates spread.",
        ),
    ] = None,
    unseen: asking.Unseen = "error",
    out: asking.OutFile = None,
    overwrite: asking.Overwrite = False,
    no_header: options.NoHeader = False,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
) -> None:
    """Write the table as CSV, with each missing cell given its most probable state or its mean.

    Every other cell stays as it was written.
    """
    asking.require_new(out, overwrite)

    import pandas as pd

    from pgmstudy import infer
    from pgmstudy.io.sources import unless_unicode
    from pgmstudy.io.tables.reading import read_table
    from pgmstudy.networks.regressions import as_any_network

    loaded = asking.network_named(model, unless_unicode(model, encoding))
    read = partial(
        read_table, data, header=not no_header, missing=missing, decimal=decimal, sheet=sheet, encoding=encoding
    )
    network = as_any_network(loaded)
    table, as_written = read_both_ways(loaded, network, read, missing, [])
    gaps = table.isna()
    modelled = list(network.columns_in(table).values())
    found = infer.impute(loaded, table, draws=draws, seed=seed, unseen=unseen)
    if unfilled := [name for name in table.columns if name not in modelled and gaps[name].any()]:
        note(f"Not in the model, so their gaps stay: {listing(unfilled)}.")
    gaps = gaps[modelled]
    mark = decimal or _decimal_mark(table[modelled], as_written[modelled])
    tables = [_written(as_written, own, gaps, mark) for own in (found if isinstance(found, list) else [found])]
    if draws:
        name = next(name for name in ("draw" + "_" * k for k in range(table.shape[1] + 1)) if name not in table)
        tables = [own.assign(**{name: number}) for number, own in enumerate(tables, 1)]
    asking.write_rows(pd.concat(tables), out, f"{gaps.sum().sum():,} cells filled in {gaps.any(axis=1).sum():,} rows")


def _decimal_mark(table: "pd.DataFrame", as_written: "pd.DataFrame") -> str:
    """A comma if some fraction was written with one last, so that the fills look like their neighbours."""
    for name, column in table.items():
        fractions = column.map(lambda cell: isinstance(cell, float) and cell % 1 > 0).astype(bool)
        if as_written[name][fractions].astype(str).str.contains(r",\d+$").any():
            return ","
    return "."


def _written(as_written: "pd.DataFrame", filled: "pd.DataFrame", gaps: "pd.DataFrame", mark: str) -> "pd.DataFrame":
    from pgmstudy.tables.states import to_python

    def text(value: object) -> str:
        return str(to_python(value)).replace(".", mark) if isinstance(value, float) else str(value)

    result = as_written.copy()
    for name in gaps.columns[gaps.any()]:
        fills = filled[name][gaps[name]].astype(object).map(text)
        result[name] = as_written[name].astype(object).mask(gaps[name], fills)
    return result
