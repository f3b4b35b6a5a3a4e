"""The names that a comparison may save under, so that a file in the way is found before the fitting."""

from collections.abc import Iterable

from pgmstudy.comparison.learners.catalogue import FOR_TEXT
from pgmstudy.comparison.metrics import DECIDING, METRICS
from pgmstudy.comparison.saving import FOLDS, POINTWISE, PREDICTIONS, RESULTS, SCORES
from pgmstudy.learn.registry import LEARNERS
from pgmstudy.runtime.storage import file_stems


def comparison_files(
    learners: Iterable[str] | None = None,
    extra_learners: Iterable[str] = (),
    has_target: bool = True,
    has_truth: bool = True,
    curves: bool = True,
) -> list[str]:
    names = [*(learners or [*LEARNERS, *FOR_TEXT]), *extra_learners]
    goals = [goal for goal in DECIDING if {"prediction": has_target, "discovery": has_truth}.get(goal, True)]
    both = ["edge_stability", *["calibration", "reliance"] * has_target]
    tables = [*both, *["structure"] * has_truth, *["learning_curves"] * curves]
    figures = [*both, *(name for name, metric in METRICS.items() if metric.goal in goals)]
    figures += [*(f"learning_curve_{goal}" for goal in goals if curves), *(f"network_{name}" for name in names)]
    return [
        *("report.html", RESULTS, SCORES, POINTWISE, PREDICTIONS, FOLDS),
        *("tables/main.tex", "tables/main.md", *(f"tables/{name}.csv" for name in tables)),
        *(f"figures/{stem}.{suffix}" for stem in file_stems(figures) for suffix in ("png", "pdf")),
        *(f"models/{stem}.{suffix}" for stem in file_stems(names) for suffix in ("xml", "json", "uai", "npz")),
    ]
