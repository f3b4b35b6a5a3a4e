"""`pgmstudy demo`: three comparisons that need no file."""

from pathlib import Path
from typing import Any

import typer

from pgmstudy.cli import options
from pgmstudy.cli.commands.compare import show_and_save
from pgmstudy.cli.console import note, progress_bar, say
from pgmstudy.cli.running import Overwrite, claim, spare_other_results

_ALARM_ROWS = 2_000
_CLASSIFIERS = ("naive_bayes", "tan", "order", "logistic_regression", "dense_network", "spline_network")
_SEARCHES = ("independent", "naive_bayes", "chow_liu", "hill_climb", "pc", "order", "tuned")


def demo(
    context: typer.Context,
    out: options.OutFolder = Path("results/demo"),
    overwrite: Overwrite = False,
    jobs: options.Jobs = None,
) -> None:
    """Compare models of a real survey, of real cancer records, and of a sample of a network that is known."""
    note("The first run after installing compiles the numerical code, which takes about half a minute.")
    from pgmstudy.datasets.tabular import load_election, load_wisconsin
    from pgmstudy.infer.queries import sample
    from pgmstudy.io.models.files import load_network
    from pgmstudy.report.overview import comparison_files
    from pgmstudy.runtime.parallel import run_tasks, spare_jobs
    from pgmstudy.workflows.compare import compare

    for folder in ("election", "breast_cancer", "alarm"):
        claim(context, out / folder, comparison_files())
        spare_other_results(context, out / folder, f"the {folder} example")
    n_jobs = spare_jobs() if jobs is None else jobs
    voters = load_election()
    with progress_bar("Compiling") as progress:
        run_tasks(_compile, voters, ["order", "regression_network"], n_jobs, progress)

    def run(folder: str, name: str, data: Any, target: str, **keywords: Any) -> None:
        with progress_bar(name) as progress:
            result = compare(data, target, n_jobs=n_jobs, name=name, progress=progress, **keywords)
        show_and_save(result, out / folder)
        say()

    run("election", "The 1996 American election survey", voters, "vote", curves=True)
    run("breast_cancer", "Wisconsin breast-cancer records", load_wisconsin(), "diagnosis", learners=_CLASSIFIERS)
    alarm = load_network("alarm")
    patients = sample(alarm, _ALARM_ROWS)
    run("alarm", "A sample of the alarm network", patients, "HYPOVOLEMIA", learners=_SEARCHES, truth=alarm)


def _compile(data: Any, learner: str) -> None:
    """Each learner needs other kernels. In a comparison, every worker would compile all of them."""
    import warnings

    from pgmstudy.learn.network import learn_network

    with warnings.catch_warnings(action="ignore"):
        learn_network(data, learner)
