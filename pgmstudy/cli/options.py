"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

NoHeader = Annotated[bool, typer.Option("--no-header", help="The first row is data; columns are named 0, 1, 2, ...")]
Missing = Annotated[
    list[str] | None,
    typer.Option(
        "--missing",
        help="What marks a missing cell, as in -99, or in one column, as in age=999. A word takes the place of ?, NA, "
        "N/A and NaN. An empty cell is always missing. Repeatable.",
    ),
]
Decimal = Annotated[str | None, typer.Option(help="The decimal mark, '.' or ',', where the file leaves it in doubt.")]
Sheet = Annotated[str | None, typer.Option(help="The sheet of a workbook, or data frame of an R file, to read.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed for everything that is random.")]
Jobs = Annotated[
    int | None,
    typer.Option(
        max=10_000,
        help="Number of worker processes; -1 for every core. Without it, up to eight are started if the work is long "
        "enough. It does not change the results.",
    ),
]
OutFolder = Annotated[
    Path,
    typer.Option("--out", help="Folder for the results. Those of the same data are replaced; your files are kept."),
]
ModelArgument = Annotated[
    str, typer.Argument(metavar="MODEL", help="A model file, or a bnlearn network's name, such as alarm.")
]
DataArgument = Annotated[
    Path, typer.Argument(metavar="DATA", help="The table: a CSV, text, xlsx, Parquet, SPSS, Stata, SAS or R file.")
]
Encoding = Annotated[
    str | None,
    typer.Option(help="The encoding of files that are not in UTF-8, UTF-16 or Windows-1252, such as cp1251 or gbk."),
]
Ignore = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="A column to leave out. Repeatable.")]
Categorical = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN", help="A column whose values are states, even if they look like measurements. Repeatable."
    ),
]
Numeric = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="A column that is a measurement, however few values it has. Repeatable."),
]
Counts = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The column that says how many cases each row stands for."),
]
Groups = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN",
        help="The column that says which rows belong together, such as a patient's number. Without it, one is looked "
        "for; 'none' takes the rows as independent.",
    ),
]
Weights = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of survey weights.")]
Time = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN",
        help="The column of dates or period numbers, 'rows' for the order of the rows, or 'none'. Without it, a column "
        "of dates is used if rows follow those before them.",
    ),
]
Lags = Annotated[
    int | None, typer.Option(min=0, help="How many earlier periods each row is given. Without it, the rows choose.")
]
Bins = Annotated[
    int, typer.Option(min=2, max=100, help="Number of bins, of about equal counts, for learners that cut measurements.")
]
Score = Annotated[str, typer.Option(help="What order and hill_climb maximise: sparse, bic, aic, bdeu or k2.")]
