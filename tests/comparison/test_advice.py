from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import LinearSVC

from pgmstudy import Comparison, compare
from pgmstudy.comparison.advice import all_rounder, growth_to_settle
from pgmstudy.comparison.metrics import METRICS
from pgmstudy.report.comparison_answer import comparison_answer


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
        "estimators": {},
        "notes": (),
        "pointwise": pd.DataFrame(index=range(1000)),
        "edge_stability": pd.DataFrame(columns=["learner"]),
        "settings": {"target": "y", "folds": 5, "rows": 1000, "columns": [], "yardsticks": [], "searches": []},
    }
    return Comparison(**{field.name: None for field in fields(Comparison)} | given)


def column(found, heading):
    return comparison_answer(found).table.set_index("")[heading].to_dict()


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
    assert found.recommended == {"prediction": "order"}
    assert column(found, "Prediction of y") == {
        "Use": "order",
        "Lead": "+0.2% over twin",
        "How sure": "may tie 2 others",
        "Fit": "20.0% wrong",
        "Next": "9,000 rows may settle it",
    }


@pytest.mark.parametrize(
    ("gap", "margin", "lead", "sureness"),
    [
        (0.02, 0.01, "+2% over b", "more than noise"),
        (0.02, 0.025, "+2% over b", "practically ties b"),
        (1e-9, 0.01, "level with b", "practically ties b"),
        (0.5, 0.6, "+65% over b", "may tie b"),
        (3, 1, "20x over b", "more than noise"),
        (np.inf, 1, ">1,000,000x over b", "more than noise"),
    ],
)
def test_a_lead_is_a_ratio_of_probabilities(gap, margin, lead, sureness):
    density = column(results(log_likelihood={"a": (-5, 0), "b": (-5 - gap, margin)}), "Density")
    assert (density["Lead"], density["How sure"]) == (lead, sureness)


def test_a_tie_with_no_edges_at_all_is_named():
    found = results(log_likelihood={"a": (-5, 0), "b": (-5.1, 1), "independent": (-5.2, 1)})
    assert column(found, "Density")["How sure"] == "may tie independent and 1 more"


def test_a_winner_that_is_worse_by_another_measure_is_not_the_only_advice():
    found = results(
        log_likelihood={"a": (-5, 0), "b": (-5.1, 1)},
        kl_divergence={"b": (0.1, 0), "a": (0.3, 0.1)},
        conditional_log_likelihood={"a": (-0.5, 0), "b": (-0.6, 1)},
        classification_error={"b": (0.1, 0), "a": (0.3, 0.1)},
    )
    assert "For the lowest KL, use b." in repr(found)
    assert "For the lowest error, use b." in repr(found)


def test_no_winner_is_named_among_models_that_rule_out_a_row():
    density = column(results(log_likelihood={"a": (-np.inf, 0), "b": (-np.inf, 0)}), "Density")
    assert (density["Use"], density["Fit"]) == ("none", "each rules out some held-out row")


def test_a_rare_outcome_makes_a_small_gap_matter():
    found = results(
        conditional_log_likelihood={"a": (-0.04, 0), "b": (-0.042, 0.004)},
        classification_error={"a": (0.01, 0), "b": (0.01, 0)},
    )
    assert "may tie b" in repr(found)


def test_a_gap_near_zero_is_settled_by_showing_it_negligible():
    assert growth_to_settle(0.0, 0.02, 0.01) == pytest.approx(4)


def test_an_erratic_learner_is_not_the_all_rounder():
    found = results(
        log_likelihood={"a": (-5, 0), "b": (-5.1, 0.01), "pc": (-5.5, 9), "independent": (-7, 0.1)},
        conditional_log_likelihood={"b": (-0.4, 0), "a": (-0.45, 0.01), "pc": (-0.5, 9), "independent": (-0.6, 0.01)},
        classification_error={"b": (0.2, 0), "a": (0.21, 0.1), "pc": (0.25, 1), "independent": (0.3, 0.01)},
    )
    assert all_rounder(found) == "b"
    assert "Best compromise: b." in repr(found)


def test_on_noise_the_graph_to_read_is_the_empty_one():
    data = pd.DataFrame(np.random.default_rng(0).integers(3, size=(500, 6))).add_prefix("c")
    found = compare(data, learners=["chow_liu", "hill_climb"])
    assert found.recommended["discovery"] == "hill_climb" and "no edges" in repr(found)


def test_a_classifier_without_a_log_score_is_preferred_to_ignoring_the_features():
    data = pd.DataFrame({"x": [1, 1] + [0, 1] * 29, "y": list("ab") * 30})
    found = compare(data, "y", {"svc": LinearSVC(), "independent": "independent"})
    assert found.recommended["prediction"] == "svc"
    assert column(found, "Prediction of y")["Lead"].endswith("% accuracy over independent")


@pytest.mark.parametrize(
    ("settings", "advice"), [({"rows": 2000, "time": "day"}, "8,000 rows"), ({"groups": "id"}, "4x the groups")]
)
def test_what_may_settle_a_tie_counts_the_whole_table(settings, advice):
    found = results(log_likelihood={"a": (-5, 0), "b": (-5.1, 0.2)})
    assert column(replace(found, settings=found.settings | settings), "Density")["Next"] == f"{advice} may settle it"


def test_the_only_learner_with_both_scores_is_no_compromise():
    found = results(
        log_likelihood={"independent": (-7, 0)},
        conditional_log_likelihood={"ridge": (-0.4, 0), "independent": (-0.6, 0.01)},
    )
    assert all_rounder(found) is None
