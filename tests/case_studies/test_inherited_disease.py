def test_the_simulated_mode_wins_and_needs_the_proband_correction(run_study, tmp_path):
    found = run_study("inherited_disease", "--quick")
    assert {2, 3} <= set(found["certain"])  # the mothers of the two cases
    assert found["first"] == "dominant" and found["lead"].verdict() == "higher"
    assert (found["behind"].idxmin(axis=1) == "dominant").all()
    corrected, _, uncorrected = found["checks"]["frequency, dominant"]
    assert corrected < 0.05 < uncorrected  # simulated with 0.02
    assert "stand in for the Minnesota study" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
