import numpy as np
import pytest


def test_each_lesson_shows_in_a_quick_run(run_study):
    found = run_study("naive_bayes", "--quick")
    # Eight different words. lunch, today, free, lunch, today, in 8 words of spam and 9 of ham.
    spam, ham = 2 / 5 * (2 / 16) ** 5, 3 / 5 * 4 * 3 * 1 * 4 * 3 / 17**5
    assert found["vetoed"] == 1 and found["smoothed"] == pytest.approx(spam / (spam + ham))
    assert found["chances"].to_numpy() == pytest.approx(np.exp(found["counted"].coef_.T))
    errors = found["holds"].xs(3000, level=1).groupby("model").mean()
    assert errors["naive Bayes"] - found["floor"] < 0.002 and errors["full table"] > 2 * found["floor"]
    assert np.isinf(found["smoothing"]["log-loss"]).tolist() == [True] + [False] * 5
    assert found["sure"] > found["right"] + 0.05
    verdicts = found["leads"].set_index(["case", "rows"]).verdict
    assert verdicts["independent features", 100] == "naive Bayes wins"
    assert verdicts["two repeated features", 3000] == "discriminative training wins"
