"""`pgmstudy predict`: label new rows with a saved model."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pgmstudy.cli import options
from pgmstudy.cli.console import note, say
from pgmstudy.cli.constraints import column_named
from pgmstudy.errors import PgmStudyError, listing


def register(app: typer.Typer) -> None:
    app.command()(predict)


def predict(
    model: options.ModelArgument,
    data: options.DataArgument,
    target: Annotated[str, typer.Option(metavar="VARIABLE", help="The variable to predict.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new CSV file, in place of standard output.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the output file if there is one.")] = False,
    no_header: options.NoHeader = False,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
) -> None:
    """Write each row as CSV with its most probable label and every state's probability."""
    if out is not None and out.exists() and not overwrite:
        raise PgmStudyError(f"{out} already exists. Choose another file, or add --overwrite.")

    import warnings
    from functools import partial

    import pandas as pd

    from pgmstudy.evaluate.prediction import in_name_order, most_probable_column
    from pgmstudy.infer.queries import predict_proba
    from pgmstudy.io.models.files import load_network
    from pgmstudy.io.tables.reading import read_table
    from pgmstudy.io.tables.writing import csv_bytes
    from pgmstudy.runtime.storage import write_file

    network = load_network(model)
    variable = column_named(target, network.nodes)
    read = partial(
        read_table, data, header=not no_header, decimal=decimal, sheet=sheet, encoding=encoding, model=network
    )
    table = read(missing=missing)
    if absent := [name for name in network if name != variable and str(name) not in table.columns]:
        note(f"Summed out for lack of a column: {listing(absent)}.")
    probabilities = predict_proba(network, table.set_axis(range(1, len(table) + 1)), variable).reset_index(drop=True)
    probabilities = in_name_order(probabilities)
    labels = pd.Series(
        probabilities.columns[most_probable_column(probabilities.to_numpy())], name=f"predicted {variable}"
    )
    with warnings.catch_warnings(action="ignore"):
        as_written = read(missing=missing, text=True)  # so that an identifier such as 007 comes back whole
    probabilities.columns = [f"P({variable}={state})" for state in probabilities.columns]
    content = csv_bytes(pd.concat([as_written.reset_index(drop=True), labels, probabilities], axis=1))
    if out is None:
        sys.stdout.buffer.write(content)
    else:
        write_file(out, content)
        say(f"{len(table):,} rows labelled: {out}")
