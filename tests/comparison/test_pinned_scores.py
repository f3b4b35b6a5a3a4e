"""Scores on seeded tables, pinned so that a change to how `compare` is built cannot move them unnoticed.

After a deliberate change of method, `python -m tests.comparison.test_pinned_scores` writes them anew.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pgmstudy import compare, load_network
from pgmstudy.infer import sample

PINNED = Path(__file__).parent / "pinned_scores.csv"
LEARNERS = ["independent", "naive_bayes", "tan", "chow_liu", "hill_climb", "order", "pc", "discriminative"]


def against_the_truth():
    truth = load_network("child")
    return compare(sample(truth, 400, seed=3), "Disease", LEARNERS, truth, seed=1, score="bic")


def measurements_with_gaps_in_groups():
    rng = np.random.default_rng(5)
    x = rng.normal(size=300)
    data = pd.DataFrame({"x": x, "z": x + rng.normal(size=300), "age": rng.integers(20, 80, 300)})
    data["y"] = np.where(x + rng.logistic(size=300) > 0, "ill", "well")
    data = data.mask(rng.random(data.shape) < 0.05).assign(family=rng.integers(0, 90, 300))
    return compare(data, "y", [*LEARNERS, "logistic_regression"], folds=4, groups="family", score="bic")


def a_test_table():
    truth = load_network("asia")
    learners = ["tan", "order", "logistic_regression", "averaged", "markov"]
    return compare(sample(truth, 500, seed=7), "bronc", learners, truth, test=sample(truth, 300, seed=8), score="bic")


CASES = {case.__name__: case for case in (against_the_truth, measurements_with_gaps_in_groups, a_test_table)}


def scores(case):
    result = CASES[case]()
    table = result.scores.assign(margin=result.margins).drop(columns="goal")
    return table[table["metric"] != "seconds"].set_index(["metric", "learner"])


@pytest.mark.parametrize("case", CASES)
def test_scores_errors_and_verdicts_have_not_moved(case):
    pinned = pd.read_csv(PINNED, index_col=["case", "metric", "learner"]).loc[case]
    pd.testing.assert_frame_equal(scores(case).loc[pinned.index], pinned, rtol=1e-4, atol=1e-6)


if __name__ == "__main__":
    pd.concat({case: scores(case) for case in CASES}, names=["case"]).to_csv(PINNED, float_format="%.7g")
