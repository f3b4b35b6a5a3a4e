"""The main job: compare learners on a table, and save or show what was found."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

import pandas as pd

from pgmstudy.comparison.advice import recommended, winners
from pgmstudy.comparison.curves import curve_table, curve_trials
from pgmstudy.comparison.inputs import design_comparison
from pgmstudy.comparison.learners.given import Learners
from pgmstudy.comparison.learners.learner import Options
from pgmstudy.comparison.metrics import METRICS
from pgmstudy.comparison.results import Results
from pgmstudy.comparison.running import run_comparison
from pgmstudy.comparison.saving import read_results, result_files
from pgmstudy.comparison.summary import answer
from pgmstudy.comparison.trials import run_trial
from pgmstudy.errors import PgmStudyError, PgmStudyWarning, require_choice
from pgmstudy.networks.graphs import Structure
from pgmstudy.runtime.parallel import Progress, run_tasks
from pgmstudy.runtime.storage import PathLike, write_folder
from pgmstudy.tables.bins import DEFAULT_BINS, Bins
from pgmstudy.tables.coding import Name, as_names
from pgmstudy.tables.repeats import expanded
from pgmstudy.tables.states import State
from pgmstudy.workflows.arguments import as_text, stated_knowledge


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Results):
    """`scores` has a row for each learner and metric, and `models` each learner's network fitted on all rows.

    Printing it gives the answer in plain words. docs/comparing.md describes the other fields.
    """

    @property
    def recommended(self) -> dict[str, str]:
        """For each goal, the learner to use. Its fit is in `models` or, if it is no network, in `estimators`."""
        return recommended(self)

    @property
    def winners(self) -> dict[str, str]:
        """For each goal, the best discrete pgmpy network; if none was scored on it, the best of the other learners."""
        return winners(self)

    def save(self, folder: PathLike) -> Path:
        """Write the scores, models, figures and report, all or nothing, and return the path of the report."""
        from pgmstudy.report.comparison import comparison_report

        write_folder(folder, result_files(self) | comparison_report(self).files())
        return Path(folder) / "report.html"

    def __repr__(self) -> str:
        return "\n".join(answer(self))

    def _repr_html_(self) -> str:
        paragraphs = "".join(f"<p>{escape(line)}</p>" for line in (*answer(self), *self.notes))
        return paragraphs + self.scores.to_html(index=False, float_format="{:.4g}".format, na_rep="")


def compare(
    data: pd.DataFrame,
    target: Name | Sequence[Name] | None = None,
    learners: Learners = None,
    truth: "Structure | None" = None,
    folds: int = 5,
    seed: int = 0,
    n_jobs: int = 1,
    *,
    extra_learners: Learners = None,
    test: pd.DataFrame | None = None,
    groups: Name | None = None,
    text: Name | None = None,
    ignore: Name | Sequence[Name] = (),
    categorical: Name | Sequence[Name] = (),
    states: Mapping[Name, Sequence[State]] | None = None,
    bins: Bins = DEFAULT_BINS,
    score: str = "bic",
    pseudo_count: float = 1.0,
    required: "Structure | None" = None,
    forbidden: "Structure | None" = None,
    tiers: Sequence[Name | Sequence[Name]] | None = None,
    max_parents: int | None = None,
    curves: bool = False,
    name: str = "",
    progress: Progress | None = None,
    counts: Name | None = None,
) -> Comparison:
    """Score learners on density estimation, on prediction of `target` and, given the `truth`, on discovery.

    `learners` replaces the default ones and `extra_learners` adds to them. Each is a list, or a mapping from names, of
    built-in names, scikit-learn classifiers and pipelines, pgmpy structure learners, graphs, finished models, functions
    from a table to a pgmpy model, and tables of what another tool found on `.folds`. `target` may be a list.

    All are scored on the same `folds`, which keep the rows of each value of `groups` together, or on a `test` table.
    `text` names a column of free text, and compares text classifiers. `curves` adds learning curves to the report.
    `counts` names a column that says how many cases each row stands for.
    """
    data, test = _expanded_tables(data, test, counts)
    ignored, kept_whole = as_names(ignore), as_names(categorical)
    targets, knowledge = _targets(target, data), stated_knowledge(required, forbidden, tiers, max_parents)
    options = Options(targets, text, score, pseudo_count, knowledge)
    design = design_comparison(
        data,
        options,
        learners,
        extra_learners,
        truth,
        folds=folds,
        seed=seed,
        test=test,
        groups=groups,
        ignore=ignored,
        categorical=kept_whole,
        states=states,
        bins=bins,
    )
    named = {
        "target": targets if len(targets) > 1 else (*targets, None)[0],
        "groups": groups,
        "counts": counts,
        "text": text,
        "ignore": ignored,
        "categorical": kept_whole,
    }
    named |= {"states": {column: list(own) for column, own in (states or {}).items()}}
    named |= {"required": None, "forbidden": None, "tiers": []} | knowledge
    settings = {
        "name": name,
        "seed": int(seed),
        "bins": as_text(bins) if isinstance(bins, Mapping) else int(bins or DEFAULT_BINS),
        "score": score,
        "pseudo_count": float(pseudo_count),
    }
    settings |= as_text(named) | {"max_parents": None if max_parents is None else int(max_parents)}
    return Comparison(**vars(run_comparison(design, settings, curves, n_jobs, progress)))


def learning_curve(
    data: pd.DataFrame,
    target: Name | Sequence[Name] | None = None,
    learners: Learners = None,
    truth: "Structure | None" = None,
    folds: int = 5,
    seed: int = 0,
    n_jobs: int = 1,
    *,
    metric: str | None = None,
    sizes: Sequence[int] | None = None,
    test: pd.DataFrame | None = None,
    groups: Name | None = None,
    text: Name | None = None,
    ignore: Name | Sequence[Name] = (),
    categorical: Name | Sequence[Name] = (),
    states: Mapping[Name, Sequence[State]] | None = None,
    bins: Bins = DEFAULT_BINS,
    score: str = "bic",
    pseudo_count: float = 1.0,
    progress: Progress | None = None,
    counts: Name | None = None,
) -> pd.DataFrame:
    """Every metric of `compare`, or the one named, against the number of training rows.

    Columns: learner, metric, split (training, held_out, or model for a score that needs no rows), rows, value, stderr,
    and a 95% interval in lower and upper. Notes and failed learners are reported as warnings.
    `counts` names a column that says how many cases each row stands for.
    """
    data, test = _expanded_tables(data, test, counts)
    if metric is not None:
        require_choice("metric", metric, METRICS)
    design = design_comparison(
        data,
        Options(_targets(target, data), text, score, pseudo_count),
        learners,
        None,
        truth,
        folds=folds,
        seed=seed,
        test=test,
        groups=groups,
        ignore=as_names(ignore),
        categorical=as_names(categorical),
        states=states,
        bins=bins,
    )
    trials = curve_trials(design, sizes)
    outcomes = dict(zip(trials, run_tasks(run_trial, design, trials, n_jobs, progress), strict=True))
    failures = {
        t.learner: f"{t.learner} failed on {t.n_train} rows: {o.failure}" for t, o in outcomes.items() if o.failure
    }
    for note in (*design.notes, *failures.values()):
        warnings.warn(note, PgmStudyWarning, stacklevel=2)
    table = curve_table(outcomes)
    table = table if metric is None else table[table["metric"] == metric].reset_index(drop=True)
    if table.empty:
        lacking = f"No learner has {metric or 'a curve'}: prediction needs a target, and KL and SHD need the truth."
        raise PgmStudyError(" ".join(failures.values()) or lacking)
    return table


def load_comparison(folder: PathLike) -> Comparison:
    """A saved comparison, which can be plotted and saved again without refitting. Its `truth` is the graph alone."""
    return Comparison(**vars(read_results(folder)))


def _expanded_tables(
    data: pd.DataFrame, test: pd.DataFrame | None, counts: Name | None
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    return expanded(data, counts), expanded(test, counts) if counts in getattr(test, "columns", ()) else test


def _targets(target: Name | Sequence[Name] | None, data: pd.DataFrame) -> tuple[Name, ...]:
    is_one_name = isinstance(target, tuple) and target in getattr(data, "columns", ())
    return () if target is None else (target,) if is_one_name else tuple(as_names(target))
