import runpy
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "case_studies/risk_factors.py"


def answers(monkeypatch, folder):
    monkeypatch.setattr(sys, "argv", [str(SCRIPT), "--out", str(folder)])
    return runpy.run_path(str(SCRIPT), run_name="__main__")["answers"]


def test_without_nhefs_it_does_berkeley_and_says_what_was_left_out(tmp_path, monkeypatch):
    monkeypatch.setenv("PGMSTUDY_DATA", str(tmp_path))
    berkeley, smoking = answers(monkeypatch, tmp_path / "out")
    assert all(share in berkeley for share in ("44.5%", "30.4%", "38.7% and 43.0%"))
    assert "left out" in smoking and "tables/nhefs.csv" in smoking


def test_the_whole_study(public_data, tmp_path, monkeypatch):
    assert "2.54 kg more. Adjusted for 9 variables, quitting adds 3.38 kg" in answers(monkeypatch, tmp_path)[1]
