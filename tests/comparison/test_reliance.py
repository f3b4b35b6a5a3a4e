import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from pgmstudy import compare, load_comparison

PIPELINE = make_pipeline(make_column_transformer(("passthrough", ["noise", "sign"])), LogisticRegression(C=1e3))


@pytest.mark.parametrize("learner", ["naive_bayes", "spline_network", PIPELINE])
def test_shuffling_costs_what_the_closed_form_says(learner, tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"noise": rng.normal(size=4000), "sign": rng.integers(2, size=4000)})
    data["y"] = data["sign"] ^ (rng.random(4000) < 0.1)
    found = compare(data, "y", [learner], folds=2)
    loss = found.reliance.set_index("column")["loss"]
    # Shuffled, it says 0.9 for the true label in half of the rows, and not in nine tenths.
    assert loss.to_dict() == pytest.approx({"sign": 0.4 * np.log(9), "noise": 0}, abs=0.07)
    if learner == "naive_bayes":
        assert "what it relies on" in found.save(tmp_path).read_text(encoding="utf-8")
        pd.testing.assert_frame_equal(load_comparison(tmp_path).reliance, found.reliance)
