"""`pgmstudy evaluate`: score a saved model on a table."""

import textwrap
import warnings
from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pgmstudy.cli import options
from pgmstudy.cli.commands.predict import TextColumn, text_classifier, text_column, text_target
from pgmstudy.cli.console import note, say, show_table
from pgmstudy.cli.constraints import column_named, columns_named
from pgmstudy.errors import PgmStudyError

if TYPE_CHECKING:
    import pandas as pd

    from pgmstudy.estimate import Estimate
    from pgmstudy.evaluate.fit.result import FitCheck
    from pgmstudy.models.text import TextNaiveBayes

_MOST_MISFITS = 10


def evaluate(
    model: options.ModelArgument,
    data: options.DataArgument,
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VARIABLE", help="Also score the prediction of this variable from the others. Repeatable."
        ),
    ] = None,
    text: TextColumn = None,
    truth: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="The true graph or model. Adds the number of wrong edges (shd), and for a model kl_divergence.",
        ),
    ] = None,
    oddest: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="List the K oddest rows, and the cell that makes each odd.")
    ] = None,
    check_fit: Annotated[
        bool,
        typer.Option(
            "--check-fit", help="Say whether the model's rows can be told from these, and in which columns and pairs."
        ),
    ] = False,
    groups: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="For --check-fit: rows that share this value belong together.")
    ] = None,
    counts: options.Counts = None,
    bits: Annotated[bool, typer.Option("--bits", help="Give log scores in bits, in place of nats.")] = False,
    no_header: options.NoHeader = False,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
) -> None:
    """Score a model on a table. Raw numbers fall into the model's own bins, if it has any."""
    from pgmstudy import evaluate as scores
    from pgmstudy.estimate import Estimate
    from pgmstudy.infer.size import parameter_count
    from pgmstudy.io.graphs import load_structure
    from pgmstudy.io.models.files import load_network
    from pgmstudy.io.sources import unless_unicode
    from pgmstudy.io.tables.reading import read_table
    from pgmstudy.networks.graphs import has_tables, states_of
    from pgmstudy.tables.repeats import one_row_a_case

    if groups is not None and not check_fit:
        raise PgmStudyError("--groups is only for --check-fit. Add that, or leave it out.")
    base = 2 if bits else None
    read = partial(
        read_table, data, header=not no_header, missing=missing, decimal=decimal, sheet=sheet, encoding=encoding
    )
    if (classifier := text_classifier(model, text)) is not None:
        if truth is not None:
            raise PgmStudyError(f"{model} is a text classifier, which has no graph to compare with --truth.")
        if oddest:
            raise PgmStudyError(f"{model} is a text classifier, which cannot say how odd a row is.")
        if check_fit or counts is not None:
            raise PgmStudyError(f"{model} is a text classifier, which takes neither --check-fit nor --counts.")
        return _show(*_text_scores(classifier, read, target, text, base))
    network = load_network(model, encoding=unless_unicode(model, encoding))
    targets = columns_named(target, network.nodes)
    true_structure = None if truth is None else load_structure(truth, encoding=unless_unicode(truth, encoding))
    as_read = read(model=network)
    table = one_row_a_case(as_read, None if counts is None else column_named(counts, as_read.columns))
    found = {"log_likelihood": scores.log_likelihood(network, table, base=base, seed=seed)}
    if targets:
        found["conditional_log_likelihood"] = scores.conditional_log_likelihood(
            network, table, targets, base=base, seed=seed
        )
        found |= _prediction_errors(network, table, targets, seed)
    measured = [{str(name) for name, own in states_of(one).items() if not own} for one in (network, true_structure)]
    if has_tables(true_structure) and measured[0] != measured[1]:
        note("There is no KL divergence, because the model and the truth do not have the same measurements.")
    elif has_tables(true_structure):
        found["kl_divergence"] = scores.kl_divergence(true_structure, network, base=base, seed=seed)
    if true_structure is not None:
        distance = scores.compare_structures(true_structure, network)
        found["shd"] = Estimate(distance.shd, unit="edges", note=distance.note)
    with warnings.catch_warnings(action="ignore"):  # they would repeat the log-likelihood's note
        for measure in (scores.aic, scores.bic):
            found[measure.__name__] = Estimate(measure(network, table), unit="")
    found["parameters"] = Estimate(parameter_count(network).free, unit="")
    _show(found, len(table))
    if oddest:
        _show_oddest(network, as_read, oddest, base, seed)
    if check_fit:
        group_column = None if groups is None else column_named(groups, table.columns)
        _show_fit(scores.check_fit(network, table, groups=group_column, seed=seed))


def _show_fit(check: "FitCheck") -> None:
    from pgmstudy.evaluate.fit.result import fit_sentence

    for line in check.notes:
        note(line)
    say("\n" + textwrap.fill(fit_sentence(check, "the model", "real"), 100))
    if check.misfits["differs"].any():
        worst = check.misfits[check.misfits["differs"]].drop(columns="differs").head(_MOST_MISFITS)
        show_table(worst, "\nThe columns and pairs that differ most")


def _show_oddest(network: Any, table: "pd.DataFrame", n: int, base: float | None, seed: int) -> None:
    import pandas as pd

    from pgmstudy.estimate import log_unit
    from pgmstudy.evaluate.outliers import oddest_rows
    from pgmstudy.tables.states import to_python

    divisor, unit = log_unit(base)
    rows = oddest_rows(network, table.set_axis(pd.RangeIndex(1, len(table) + 1, name="row")), n, seed)
    # A cell is shown in full, so that it can be searched for.
    rows = rows.assign(oddness=rows["oddness"] / divisor, value=[str(to_python(value)) for value in rows["value"]])
    show_table(rows, f"\nThe oddest rows, by {unit} less probable than the median row")


def _prediction_errors(
    network: Any, table: "pd.DataFrame", targets: list[Hashable], seed: int
) -> "dict[str, Estimate]":
    """Each target is predicted without any of the others."""
    from pgmstudy.evaluate.prediction import classification_error, hamming_loss, number_scores
    from pgmstudy.networks.graphs import states_of

    def keeping(kept: list[Hashable]) -> "pd.DataFrame":
        return table.drop(columns=[str(name) for name in targets if name not in kept])

    states, found = states_of(network), {}
    if discrete := [name for name in targets if states[name]]:
        found["classification_error"] = classification_error(network, keeping(discrete), discrete)
    if len(discrete) > 1:
        found["hamming_loss"] = hamming_loss(network, keeping(discrete), discrete)
    for name in (name for name in targets if not states[name]):
        own = number_scores(network, keeping([name]), name, seed)
        found |= {metric + f" of {name}" * (len(targets) > 1): score for metric, score in own.items()}
    return found


def _text_scores(
    classifier: "TextNaiveBayes",
    read: "partial[pd.DataFrame]",
    target: list[str] | None,
    text: str | None,
    base: float | None,
) -> "tuple[dict[str, Estimate], int]":
    import pandas as pd

    from pgmstudy.evaluate.forecasts import classifier_scores
    from pgmstudy.io.tables.columns import MISSING_MARKS

    table = read(text=True)
    labels = table[column_named(text_target(classifier, target), table.columns)]
    if read.keywords["missing"] is None:  # a column read as written keeps the usual marks
        labels = labels.mask(labels.isin(set(MISSING_MARKS) - set(classifier.classes_)))
    logs = classifier.predict_log_proba(table[text_column(classifier, table, text)])
    return classifier_scores(pd.DataFrame(logs, columns=classifier.classes_), labels, base), len(table)


def _show(found: "dict[str, Estimate]", n_rows: int) -> None:
    import pandas as pd

    notes = (own.note if own.exact else f"{metric}: {own.note}" for metric, own in found.items() if own.note)
    for line in dict.fromkeys(notes):
        note(line)
    rows = [(metric, float(score), score.stderr or float("nan"), score.unit) for metric, score in found.items()]
    show_table(pd.DataFrame(rows, columns=["metric", "value", "stderr", "unit"]), f"{n_rows:,} rows")
