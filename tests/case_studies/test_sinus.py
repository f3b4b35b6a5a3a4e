import pytest


def test_the_known_answers_the_worked_query_and_the_drawings(run_study, tmp_path):
    found = run_study("sinus", "--quick")
    flu = found["flu"][["runny nose", "sinus", "sinus and allergy"]]
    assert flu.tolist() == pytest.approx([0.221322, 0.336066, 0.125], abs=1e-6)
    assert [step.variable for step in found["worked"].steps] == ["Allergy", "Sinus", None]
    assert found["worked"].posterior["yes"] == pytest.approx(flu.iloc[0])
    table = found["configurations"]
    is_same = (table["if first is no"] - table["if first is yes"]).abs() < 1e-12
    assert is_same.tolist() == table["the graph says"].str.contains("independent").tolist()
    assert is_same[:6].tolist() == [False, True, False, True, True, False]
    checks = found["checks"]
    assert len(checks) == 11 and checks.std(axis=1).max() < 1e-12
    assert checks["parents only"]["Flu ⊥ Allergy"] == pytest.approx(0.1)
    assert {path.stem for path in tmp_path.glob("out/figures/*")} == {"network", "chain_fork_collider", "seven_nodes"}
