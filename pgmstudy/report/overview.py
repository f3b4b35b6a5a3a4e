"""A comparison's design, notes, main scores and files. It draws nothing, so the answer need not wait."""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from pgmstudy.comparison.learners.catalogue import FOR_TEXT
from pgmstudy.comparison.metrics import AHEAD, BEST, DECIDING, METRICS, UNDECIDED
from pgmstudy.comparison.names import joined, label, plain_label
from pgmstudy.comparison.results import Results
from pgmstudy.comparison.saving import FOLDS, POINTWISE, PREDICTIONS, RESULTS, SCORES
from pgmstudy.learn.registry import LEARNERS
from pgmstudy.notes import SAMPLED, Note, led_by
from pgmstudy.report.cells import Score, cell_text
from pgmstudy.report.methods import METHODS_PAGE
from pgmstudy.runtime.storage import file_stems

_MARKS = {BEST: "*", UNDECIDED: "~", AHEAD: "+"}
_MEANINGS = {BEST: "best", UNDECIDED: "cannot be told apart from the best", AHEAD: "a yardstick that is ahead"}


def describe_design(results: Results) -> str:
    settings = results.settings
    if settings["folds"] is None:
        scheme = f"scored on a test table of {settings['test_rows']:,} rows"
    elif "time" in settings:
        scheme = f"scored on {settings['folds']} stretches of time, each after its training rows"
    else:
        scheme = f"{settings['folds']}-fold cross-validation" + (
            f" by {settings['groups']}" if settings["groups"] else ""
        )
    if "weights" in settings:
        scheme += f", weighted by {settings['weights']}"
    with_lags = " with their past" if settings.get("lags") else ""
    size = f"{settings['rows']:,} rows, {len(settings['columns']):,} columns{with_lags}, {scheme}"
    return f"{settings['name']}: {size}" if settings["name"] else size


def predicts_a_number(results: Results) -> bool:
    return results.deciding("prediction") == "conditional_log_density"


def metric_of_mistakes(results: Results) -> str:
    return "squared_error" if predicts_a_number(results) else "classification_error"


def main_metrics(results: Results) -> list[str]:
    mistakes = metric_of_mistakes(results)
    wanted = [results.deciding("density"), "kl_divergence", results.deciding("prediction"), mistakes, "shd"]
    return [metric for metric in (*wanted, "parameters") if metric in results.scores["metric"].values]


def main_table(results: Results) -> pd.DataFrame:
    """A row for each learner, in the order of the first metric, with its `Score` in each of the main metrics."""
    columns = {metric: _scores(results, metric) for metric in main_metrics(results)}
    ranked = dict.fromkeys(name for column in columns.values() for name in column)
    names = sorted(ranked, key=lambda name: name in results.settings["yardsticks"])
    return pd.DataFrame(
        {"learner": list(map(label, names)), "code name": names}
        | {METRICS[metric].short: [own.get(name, "") for name in names] for metric, own in columns.items()}
    )


def mark_meanings(results: Results) -> list[str]:
    has_ahead = AHEAD in results.scores.loc[results.scores["metric"].isin(main_metrics(results)), "verdict"].values
    return [f"{_MARKS[verdict]} {text}" for verdict, text in _MEANINGS.items() if verdict != AHEAD or has_ahead]


def brief_notes(results: Results) -> list[Note]:
    """The failures, then the notes, with one for what was said of several learners.

    Of sampled scores, it is that of the largest error.
    """
    by_topic: dict[str, list[Note]] = defaultdict(list)
    for note in results.notes:
        by_topic["sampled" if note.kind in SAMPLED else note.sentence].append(note)
    merged = [led_by(f"{label(name)} failed", why, [name]) for name, why in results.failures.items()]
    for alike in by_topic.values():
        chosen = max(alike, key=lambda note: note.figures.get("stderr", 0.0))
        learners = list(dict.fromkeys(note.lead for note in alike if note.lead))
        merged.append(led_by(_listed(learners), chosen, learners) if learners else chosen)
    return merged


def comparison_files(
    learners: Iterable[str] | None = None,
    extra_learners: Iterable[str] = (),
    has_target: bool = True,
    has_truth: bool = True,
    curves: bool = True,
) -> list[str]:
    """The names that a comparison may save under, so that a file in the way is found before the fitting."""
    names = [*(learners or [*LEARNERS, *FOR_TEXT]), *extra_learners]
    goals = [goal for goal in DECIDING if {"prediction": has_target, "discovery": has_truth}.get(goal, True)]
    both = ["edge_stability", "misfits", *["calibration", "reliance"] * has_target]
    tables = [*both, *["structure"] * has_truth, *["learning_curves"] * curves]
    figures = [*both, *(name for name, metric in METRICS.items() if metric.goal in goals)]
    figures += [*(f"learning_curve_{goal}" for goal in goals if curves), *(f"network_{name}" for name in names)]
    return [
        *("report.html", METHODS_PAGE, RESULTS, SCORES, POINTWISE, PREDICTIONS, FOLDS),
        *("tables/main.tex", "tables/main.md", *(f"tables/{name}.csv" for name in tables)),
        *(f"figures/{stem}.{suffix}" for stem in file_stems(figures) for suffix in ("png", "pdf")),
        *(f"models/{stem}.{suffix}" for stem in file_stems(names) for suffix in ("xml", "json", "uai", "npz")),
    ]


def _listed(names: list[str]) -> str:
    first, *others = names
    return joined([label(first), *(plain_label(name) or name for name in others)])


def _scores(results: Results, metric: str) -> dict[str, Score]:
    """A score of a whole model has no ±: it is exact for the model in hand."""
    ranking, spec = results.ranking(metric), METRICS[metric]
    ranking["stderr"] = ranking["stderr"].mask(ranking["stderr"] < 1e-12 * ranking["value"].abs(), 0.0)  # rounding
    measured = ranking["stderr"][np.isfinite(ranking["stderr"]) & (ranking["stderr"] > 0)]
    decimals = 1 - math.floor(math.log10(measured.median())) if spec.per_row and len(measured) else None

    def text(number: float) -> str:
        if metric == "kl_divergence" and 1e-3 <= number < 1e3:
            return f"{number:.4f}"
        if decimals is None or decimals > 6 or not abs(number) < 1e9:
            return cell_text(number)
        return f"{number:,.{max(decimals, 0)}f}"

    return {
        str(name): Score(
            text(value) + (f" ± {text(stderr)}" if spec.per_row and math.isfinite(stderr) else ""),
            "" if spec.goal == "cost" else _MARKS.get(verdict, ""),
        )
        for name, value, stderr, verdict in ranking[["value", "stderr", "verdict"]].itertuples()
    }
