"""`pgmstudy compare`, and `pgmstudy report`, which draws its results again."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pgmstudy.cli import options
from pgmstudy.cli.asking import named_values
from pgmstudy.cli.console import note, progress_bar, say
from pgmstudy.cli.constraints import Forbid, KnowledgeFile, MaxParents, Require, Tier, columns_named, constraints, roles
from pgmstudy.cli.running import Overwrite, Resume, Scheduler, claim, long_run, spare_other_results
from pgmstudy.runtime.locking import locked
from pgmstudy.runtime.provenance import made_from
from pgmstudy.runtime.storage import recorded_inputs

if TYPE_CHECKING:
    from pgmstudy.workflows.compare import Comparison


def compare(
    context: typer.Context,
    data: options.DataArgument,
    target: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="The column to predict. Repeatable.")
    ] = None,
    out: options.OutFolder = Path("results"),
    overwrite: Overwrite = False,
    learners: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES",
            help="Learners to run in place of the default ones, with commas: independent, chow_liu, hill_climb, order, "
            "pc, tuned, latent_classes, regression_network, dense_network, boosted_network, averaged, markov. "
            "With a target also naive_bayes, tan, discriminative, discriminative_tan, logistic_regression, "
            "spline_network, boosted_trees, least_squares. "
            "With --text only multinomial, bernoulli, bigrams, nb_weighted.",
        ),
    ] = None,
    graph: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Add your own graph, fitted in each fold. Repeatable.")
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE",
            help="Add a finished model, scored as it is, which flatters one learned from these rows. Repeatable.",
        ),
    ] = None,
    outside: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Add another tool's results on an earlier run's folds.csv: held-out probabilities (columns row, "
            "fold and one for each state) or a graph for each fold (columns fold, from, to). Repeatable.",
        ),
    ] = None,
    truth: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="The true graph or model, or a bnlearn network's name. Adds each learner's distance from it.",
        ),
    ] = None,
    folds: Annotated[int, typer.Option(min=2, help="Number of folds of cross-validation.")] = 5,
    test: Annotated[Path | None, typer.Option(metavar="FILE", help="Score on this table in place of folds.")] = None,
    text: Annotated[str | None, typer.Option(metavar="COLUMN", help="Compare text classifiers on this column.")] = None,
    counts: options.Counts = None,
    groups: options.Groups = None,
    weights: options.Weights = None,
    time: options.Time = None,
    lags: options.Lags = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    numeric: options.Numeric = None,
    states: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=A,B", help="Declare all of a column's states. Repeatable.")
    ] = None,
    bins: options.Bins = 4,
    score: options.Score = "sparse",
    pseudo_count: Annotated[
        float, typer.Option(min=0, help="Added to every count of a probability table; 0 for no smoothing.")
    ] = 1.0,
    require: Require = None,
    forbid: Forbid = None,
    tier: Tier = None,
    knowledge: KnowledgeFile = None,
    max_parents: MaxParents = None,
    curves: Annotated[
        bool, typer.Option(help="Draw learning curves, which take more fits and show whether more rows would help.")
    ] = False,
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
    """Say which model of a table is best for each goal, and whether the difference is more than noise."""
    from pgmstudy.io.graphs import load_structure
    from pgmstudy.io.sources import unless_unicode
    from pgmstudy.io.tables.reading import read_table
    from pgmstudy.networks.graphs import has_tables
    from pgmstudy.report.overview import comparison_files
    from pgmstudy.tables.states import as_number, to_python
    from pgmstudy.workflows import compare as study

    true_structure = None if truth is None else load_structure(truth, encoding=unless_unicode(truth, encoding))
    own = _own_learners(
        {"graph": graph or [], "model": model or [], "outside": list(map(str, outside or []))}, encoding
    )
    chosen = learners and [name.strip() for listed in learners for name in listed.split(",")]
    claim(context, out, comparison_files(chosen, own, bool(target), truth is not None, curves))
    reading: dict[str, Any] = {"missing": missing, "decimal": decimal, "sheet": sheet, "encoding": encoding}
    reading |= {
        "model": [given for given in (true_structure, *own.values()) if has_tables(given)],
        "text": text or False,
    }
    table = read_table(data, header=not no_header, **reading)
    settings = roles(table.columns, text=text, counts=counts, groups=groups, weights=weights, time=time)
    settings["states"] = {
        column: [
            to_python(number) if (number := as_number(state)) is not None else state.strip()
            for state in listed.split(",")
        ]
        for column, listed in named_values("--states", states, table.columns).items()
    }
    test_table = None if test is None else read_table(test, header=not no_header, **reading)
    read = {"data": table, "--test": test_table, "--truth": true_structure, "--graph, --model or --outside": own}
    spare_other_results(context, out, data, scored_on=[test])
    with long_run(context, out, scheduler, resume, read):
        with progress_bar("Fitting") as progress:
            result = study.compare(
                table,
                columns_named(target, table.columns),
                learners=chosen,
                truth=true_structure,
                folds=folds,
                seed=seed,
                n_jobs=jobs,
                extra_learners=own,
                test=test_table,
                ignore=columns_named(ignore, table.columns),
                categorical=columns_named(categorical, table.columns),
                numeric=columns_named(numeric, table.columns),
                bins=bins,
                score=score,
                pseudo_count=pseudo_count,
                curves=curves,
                lags=lags,
                name=data.name,
                progress=progress,
                **settings,
                **constraints(table.columns, require, forbid, tier, max_parents, knowledge),
            )
        show_and_save(result, out)


def report(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The folder of a finished comparison.")],
    out: Annotated[Path | None, typer.Option(help="Write to this folder, in place of FOLDER itself.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw a saved comparison's figures and report again, without refitting."""
    from pgmstudy.comparison.saving import RESULTS
    from pgmstudy.workflows.compare import load_comparison

    source = folder if folder.is_dir() else folder.parent
    out = out or source
    context.with_resource(locked(out))
    result = load_comparison(folder)
    if out.samefile(source):
        context.with_resource(made_from(out, recorded_inputs(source)))
    else:
        spare_other_results(context, out, source / RESULTS)
    show_and_save(result, out)


def _own_learners(paths: dict[str, list[str]], encoding: str | None) -> dict[str, Any]:
    import networkx as nx

    from pgmstudy.io.graphs import load_structure
    from pgmstudy.io.models.files import load_network
    from pgmstudy.io.sources import unless_unicode
    from pgmstudy.io.tables.reading import read_table
    from pgmstudy.learn.registry import LEARNERS
    from pgmstudy.networks.graphs import has_tables
    from pgmstudy.networks.memory import provenance_of, with_provenance

    own: dict[str, Any] = {}
    readers: dict[str, Any] = {"graph": load_structure, "model": load_network, "outside": read_table}
    for kind, path in [(key, path) for key, listed in paths.items() for path in listed]:
        learner = readers[kind](path, encoding=unless_unicode(path, encoding))
        if kind == "graph" and has_tables(learner):
            graph = (nx.DiGraph if learner.is_directed() else nx.Graph)(list(learner.edges()))
            learner = with_provenance(graph, provenance_of(learner))
        name = Path(path).name.split(".")[0] or kind
        while name in own or name in LEARNERS:
            name += f"_{kind}"
        own[name] = learner
    return own


def show_and_save(result: Comparison, out: Path) -> None:
    from pgmstudy.report.overview import brief_notes, describe_design

    for line in (describe_design(result), *brief_notes(result)):
        note(line)
    say(repr(result))
    say(f"Report: {result.save(out)}")
