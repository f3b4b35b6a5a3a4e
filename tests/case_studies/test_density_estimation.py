import numpy as np
import pytest


def test_a_quick_run_bears_out_each_lesson(run_study):
    found = run_study("density_estimation", "--quick")
    assert (found["few"].idxmin(), found["many"].idxmin()) == ("learned tree", "complete")
    by_size = found["by_size"]
    assert np.allclose(by_size["KL"], by_size["bias"] + by_size["variance"])

    picks, held_out = found["picks"], found["held_out"]
    assert picks["BIC"] <= picks["AIC"] < 12 < picks["training"]
    assert held_out[picks["training"]] > 2 * held_out[picks["AIC"]]

    assert np.exp(found["true_logs"]).sum() == pytest.approx(1)
    for _, losses in found["missing"].pivot_table("KL", "rows", "data").iterrows():
        assert losses["complete data"] < losses["25% missing and EM"] < losses["25% missing and rows dropped"]
    cost = found["costs"]["25% missing and EM"]
    assert cost.value > 4 * cost.stderr  # so the order is no luck of the seeds
