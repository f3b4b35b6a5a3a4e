import pytest


def test_frequencies_and_mendels_laws_are_learned_and_relatives_help(run_study):
    found = run_study("blood_types", "--quick")
    assert found["clarke"].frequencies.tolist() == pytest.approx([0.2136, 0.0501, 0.7363], abs=1e-4)
    assert found["learned"].transmission.loc["AO"].tolist() == pytest.approx([0.5, 0, 0.5], abs=0.05)
    assert found["error"].mean() < 0.02 and found["covered"].mean() > 0.9
    assert found["gain"].interval()[0] > 0
