from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import LinearSVC

from pgmstudy import Comparison, compare
from pgmstudy.comparison.advice import all_rounder, rows_to_settle
from pgmstudy.comparison.metrics import METRICS


def results(**by_metric):
    """Each metric's learners, best first, as (value, margin)."""
    rows = []
    for metric, scores in by_metric.items():
        best = next(iter(scores.values()))[0]
        for name, (value, margin) in scores.items():
            verdict = "best" if value == best else "worse" if abs(value - best) > margin else "cannot be told apart"
            rows.append((name, METRICS[metric].goal, metric, value, value - best, verdict, margin))
    scores = pd.DataFrame(rows, columns=["learner", "goal", "metric", "value", "delta", "verdict", "margin"])
    given = {
        "scores": scores.drop(columns="margin"),
        "margins": scores["margin"],
        "models": {},
        "failures": {},
        "pointwise": pd.DataFrame(index=range(1000)),
        "edge_stability": pd.DataFrame(columns=["learner"]),
        "settings": {"target": "y", "folds": 5, "yardsticks": [], "searches": []},
    }
    return Comparison(**{field.name: None for field in fields(Comparison)} | given)


def test_a_tie_is_either_practically_the_same_or_short_of_rows():
    found = results(
        conditional_log_likelihood={
            "order": (-0.5, 0),
            "twin": (-0.502, 0.004),
            "wide": (-0.52, 0.06),
            "poor": (-0.7, 0.05),
        },
        classification_error={"order": (0.2, 0), "twin": (0.214, 0.02), "wide": (0.22, 0.03), "poor": (0.3, 0.02)},
    )
    text = repr(found)
    assert found.recommended == {"prediction": "order"} and text.count("(order)") == 1
    assert "twin, has 0.2% less probability for the true label and 1.4 more mistakes in 100" in text
    assert "Practically the same: twin." in text and "Poor" not in text and "poor is clearly worse" in text
    assert "too little data to tell the best from wide; about 9,000 rows" in text


def test_a_rare_outcome_makes_a_small_gap_matter():
    found = results(
        conditional_log_likelihood={"a": (-0.04, 0), "b": (-0.042, 0.004)},
        classification_error={"a": (0.01, 0), "b": (0.01, 0)},
    )
    assert "too little data" in repr(found)


def test_a_gap_near_zero_is_settled_by_showing_it_negligible():
    assert rows_to_settle(0.0, 0.02, 0.01, 1000) == pytest.approx(4000)


def test_an_erratic_learner_is_not_the_all_rounder():
    found = results(
        log_likelihood={"a": (-5, 0), "b": (-5.1, 0.01), "pc": (-5.5, 9), "independent": (-7, 0.1)},
        conditional_log_likelihood={"b": (-0.4, 0), "a": (-0.45, 0.01), "pc": (-0.5, 9), "independent": (-0.6, 0.01)},
        classification_error={"b": (0.2, 0), "a": (0.21, 0.1), "pc": (0.25, 1), "independent": (0.3, 0.01)},
    )
    assert all_rounder(found) == "b"
    assert "b gives up least: 9.5% less probability for a typical row" in repr(found)


def test_on_noise_the_graph_to_read_is_the_empty_one():
    data = pd.DataFrame(np.random.default_rng(0).integers(3, size=(500, 6))).add_prefix("c")
    found = compare(data, learners=["chow_liu", "hill_climb"])
    assert found.recommended["discovery"] == "hill_climb" and "no edge in any fold" in repr(found)


def test_a_classifier_without_a_log_score_is_preferred_to_ignoring_the_features():
    data = pd.DataFrame({"x": [1, 1] + [0, 1] * 29, "y": list("ab") * 30})
    assert compare(data, "y", {"svc": LinearSVC(), "independent": "independent"}).recommended["prediction"] == "svc"
