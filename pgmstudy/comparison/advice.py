"""Which learner to use, and what a gap between two of them means. See docs/methods/verdicts.md."""

import math

import numpy as np
import pandas as pd

from pgmstudy.comparison.metrics import DECIDING
from pgmstudy.comparison.results import Results
from pgmstudy.learn.registry import LEARNERS

# In nats a row: 5% in the probability of a whole row, and 1% in that of the target.
_NEGLIGIBLE = {"density": 0.05, "prediction": 0.01, "discovery": 0.5}
_SHARE_OF_LOSS = 0.05  # a rare outcome leaves little to lose, so less is negligible


def contenders(results: Results, metric: str) -> pd.DataFrame:
    """The ranking without yardsticks, and with the `margin` that a verdict of worse needs."""
    margins = results.margins[results.scores["metric"] == metric].to_numpy()
    ranking = results.ranking(metric).assign(margin=margins)
    return ranking.drop(results.settings["yardsticks"], errors="ignore")


def recommended(results: Results) -> dict[str, str]:
    """For each goal, the learner of any kind with the best score. Without a true graph, `graph_to_read`."""
    found = {goal: ranked[0] for goal in DECIDING if (ranked := _finite(results, results.deciding(goal)))}
    by_labels = _finite(results, "classification_error") if results.ranking("squared_error").empty else []
    # Ignoring every feature is no advice if the rest merely lack a finite log score.
    if by_labels and set(_finite(results, results.deciding("prediction"))) <= {"independent"}:
        found["prediction"] = by_labels[0]
    if "discovery" not in found and (name := graph_to_read(results)) is not None:
        found["discovery"] = name
    return found


def graph_to_read(results: Results) -> str | None:
    """Of the learners that search for edges, the one that fits held-out rows best."""
    searching = set(results.settings["searches"]) - set(results.failures)
    sparing = {name for name in searching if name not in LEARNERS or not LEARNERS[name].keeps_doubtful_edges}
    searching = sparing or searching
    return next((name for name in results.ranking(results.deciding("density")).index if name in searching), None)


def negligible_gap(results: Results, goal: str) -> float:
    metric = results.deciding(goal)
    if metric != "conditional_log_likelihood":
        return _NEGLIGIBLE[goal]
    return min(_NEGLIGIBLE[goal], max(_SHARE_OF_LOSS * -contenders(results, metric)["value"].iloc[0], 1e-3))


def growth_to_settle(gap: float, margin: float, negligible: float) -> float:
    """About how many times the rows would show the gap to be real, or else negligible, if it stayed as it is."""
    return (margin / max(abs(gap), negligible - abs(gap))) ** 2


def all_rounder(results: Results) -> str | None:
    """The learner whose largest loss on any goal is the smallest share of what a good model gains there.

    It rests on the scores alone, so that no learner gains from a wide margin.
    """
    losses = {}
    for goal in DECIDING:
        gaps = contenders(results, results.deciding(goal))["delta"].abs()
        if len(gaps := gaps[np.isfinite(gaps)]):
            losses[goal] = gaps / max(gaps.get("independent", gaps.max()), negligible_gap(results, goal))
    complete = pd.DataFrame(losses).dropna()
    ranked = sorted(complete.index, key=lambda name: sorted(complete.loc[name], reverse=True))
    return ranked[0] if len(ranked) > 1 and len(losses) > 1 else None


def _finite(results: Results, metric: str) -> list[str]:
    return [name for name, value in contenders(results, metric)["value"].items() if math.isfinite(value)]
