"""`pgmstudy predict`: label new rows with a saved model."""

import re
import warnings
from collections.abc import Callable, Hashable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from pgmstudy.cli import asking, options
from pgmstudy.cli.console import note
from pgmstudy.cli.constraints import column_named, columns_named
from pgmstudy.errors import DataError, PgmStudyError, listing, suggestion

if TYPE_CHECKING:
    import pandas as pd

    from pgmstudy.models.text import TextNaiveBayes
    from pgmstudy.networks.regressions import AnyNetwork

Reader: TypeAlias = "Callable[..., pd.DataFrame]"
TextColumn = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="For a text classifier: the texts, if not named as in training.")
]


def predict(
    model: options.ModelArgument,
    data: options.DataArgument,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="VARIABLE", help="The variable to predict. Repeatable. A text classifier knows its own."),
    ] = None,
    text: TextColumn = None,
    unseen: asking.Unseen = "error",
    out: asking.OutFile = None,
    overwrite: asking.Overwrite = False,
    no_header: options.NoHeader = False,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
) -> None:
    """Write each row as CSV with its most probable label and every state's probability.

    A measurement gets its mean and the ends of a 95% interval. A binned one also gets its mean.
    """
    asking.require_new(out, overwrite)

    import pandas as pd

    from pgmstudy.io.tables.reading import read_table

    read = partial(
        read_table, data, header=not no_header, missing=missing, decimal=decimal, sheet=sheet, encoding=encoding
    )
    if (classifier := text_classifier(model, text)) is None:
        as_written, found = _by_network(model, read, target, missing, encoding, unseen)
    else:
        as_written = read(text=True)
        name = text_target(classifier, target)
        texts = as_written[text_column(classifier, as_written, text)]
        if n_empty := int(texts.isna().sum()):
            note(f"Rows without a text, which are labelled as an empty one: {n_empty:,}.")
        found = [_labelled(name, pd.DataFrame(classifier.predict_proba(texts), columns=classifier.classes_))]
    table = pd.concat([part.reset_index(drop=True) for part in (as_written, *found)], axis=1)
    asking.write_rows(table, out, f"{len(table):,} rows labelled")


def text_classifier(model: str, text: str | None) -> "TextNaiveBayes | None":
    """The text classifier that the MODEL argument names, or None for a network."""
    from pgmstudy.models.text_file import is_classifier_file

    if is_classifier_file(model):
        from pgmstudy.models.text import TextNaiveBayes

        return TextNaiveBayes.load(model)
    if text is not None:
        raise PgmStudyError(f"--text is for a saved text classifier, and {model} is not one.")
    return None


def text_target(classifier: "TextNaiveBayes", target: list[str] | None) -> str:
    """What the classifier's labels are called."""
    saved = [] if classifier.target_ is None else [str(classifier.target_)]
    names = list(dict.fromkeys(name.strip() for name in target or saved or ["label"]))
    if len(names) > 1 or (saved and names != [saved[0].strip()]):
        raise PgmStudyError(
            f"This text classifier predicts only {listing(saved) or 'one label'}, not {listing(names)}."
        )
    return names[0]


def text_column(classifier: "TextNaiveBayes", table: "pd.DataFrame", text: str | None) -> Hashable:
    """The column that --text names, or else the one named as in training."""
    if text is not None:
        return column_named(text, table.columns)
    if classifier.text_column_ is None:
        raise DataError(f"Name the column of texts with --text. Choose from {listing(table.columns)}.")
    if (saved := str(classifier.text_column_)) not in table.columns:
        raise DataError(
            f"The table has no column {saved!r}, which held the texts in training. Name theirs with --text. "
            f"{suggestion(saved, table.columns)}"
        )
    return saved


def _by_network(
    model: str, read: Reader, target: list[str] | None, missing: list[str] | None, encoding: str | None, unseen: str
) -> "tuple[pd.DataFrame, list[pd.DataFrame]]":
    """The table as it is written, and for each target the columns to write."""
    import numpy as np
    import pandas as pd

    from pgmstudy.infer.predictions import possible_forecasts
    from pgmstudy.infer.queries import predict_proba
    from pgmstudy.io.models.files import load_network
    from pgmstudy.io.sources import unless_unicode
    from pgmstudy.networks.memory import ranges_of
    from pgmstudy.networks.regressions import as_any_network
    from pgmstudy.tables.cells import state_index

    loaded = load_network(model, encoding=unless_unicode(model, encoding))
    network = as_any_network(loaded)
    ranges = ranges_of(loaded)
    if not (targets := list(dict.fromkeys(columns_named(target, network.names)))):
        raise typer.BadParameter(f"Name the variable to predict: {listing(network.names)}.", param_hint="--target")
    table, as_written = read_both_ways(loaded, network, read, missing, targets)
    positions = dict(zip(targets, network.positions(targets), strict=True))
    given = [column for variable, column in network.columns_in(table).items() if variable in positions.values()]
    features = table.drop(columns=given)
    found = {}
    if states := {name: network.states[variable] for name, variable in positions.items() if network.states[variable]}:
        joined = predict_proba(loaded, features, list(states), unseen=unseen)
        tables = np.split(joined.to_numpy(), np.cumsum([len(own) for own in states.values()])[:-1], axis=1)
        for (name, own), values in zip(states.items(), tables, strict=True):
            found[name] = _labelled(name, pd.DataFrame(values, columns=state_index(own)))
            if name in ranges:
                found[name][f"mean {name}"] = ranges[name].dated(values @ ranges[name].bin_means(own))
    for name in (name for name in targets if name not in states):
        headings = [f"predicted {name}", f"{name} 2.5%", f"{name} 97.5%"]
        found[name] = possible_forecasts(loaded, features, name, unseen=unseen).set_axis(headings, axis=1)
    return as_written, [found[name] for name in targets]


def read_both_ways(
    model: Any, network: "AnyNetwork", read: Reader, missing: list[str] | None, targets: list[Hashable]
) -> "tuple[pd.DataFrame, pd.DataFrame]":
    """The table as the model takes it and as it is written, with its rows numbered from 1."""
    from pgmstudy.networks.history import given_past

    read = partial(read, model=model)
    table = read()
    present = given_past(model, table).columns
    if absent := [name for name in network.names if name not in targets and str(name) not in present]:
        note(f"Summed out for lack of a column: {listing(absent)}.")
    with warnings.catch_warnings(action="ignore"):
        as_written = read(text=True)  # so that an identifier such as 007 comes back whole
        _restore_numbers(table, network, read, missing)
    numbers = range(1, len(table) + 1)
    return table.set_axis(numbers), as_written.set_axis(numbers)


def _labelled(target: Hashable, probabilities: "pd.DataFrame") -> "pd.DataFrame":
    from pgmstudy.infer.predictions import in_name_order, most_probable_column

    table = in_name_order(probabilities)
    labels = table.columns[most_probable_column(table.to_numpy())]
    table = table.set_axis([f"P({target}={state})" for state in table.columns], axis=1)
    table.insert(0, f"predicted {target}", labels)
    return table


def _restore_numbers(table: "pd.DataFrame", network: "AnyNetwork", read: Reader, missing: list[str] | None) -> None:
    """A word makes text of a column of numbers, in which 38,5 would then be lost too. Read it without its words."""
    from pgmstudy.infer.queries import ANY_NUMBER
    from pgmstudy.io.tables.columns import MISSING_MARKS, SPREADSHEET_ERRORS
    from pgmstudy.tables.bins import upper_edges
    from pgmstudy.tables.unseen import unseen_values

    unread = {
        column: list(map(str, unseen_values(table[column], network.states[variable] or ANY_NUMBER)))
        for variable, column in network.columns_in(table).items()
        if upper_edges(network.states[variable] or ANY_NUMBER) is not None
    }
    numerals = {text for texts in unread.values() for text in texts if re.fullmatch(r"[^\w<>]*\d[\W\d]*", text)}
    if numerals:
        words = {text for texts in unread.values() for text in texts} - numerals
        again = read(missing=[*(missing or (*MISSING_MARKS, *SPREADSHEET_ERRORS)), *words])
        for column in filter(unread.get, unread):
            table[column] = again[column].astype(object).where(again[column].notna(), table[column].astype(object))
