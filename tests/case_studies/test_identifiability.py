import re

import pytest


def test_a_quick_run_bears_out_each_lesson_and_quotes_no_share_of_a_handful(run_study, capsys):
    found = run_study("identifiability", "--quick")
    assert list(found["shortfalls"].iloc[-1] > 0) == [False, False, True]

    faint = found["faint"]
    assert faint["found, order known"].to_numpy() == pytest.approx(faint["predicted, order known"], abs=0.2)
    assert (faint["true graph found"] <= faint["found, order known"]).all()
    assert found["errors"].mean() < 0.04

    distances = found["recovery"].pivot_table("SHD", "rows", "learner")
    assert distances["order"][3000] < min(distances["order"][100], distances["chow_liu"][3000])

    quoted = re.findall(r"(\d+) (?:pairs|claims|samples)", capsys.readouterr().out)
    assert len(quoted) == 5 and min(map(int, quoted)) >= 30
    for kind, bins in found["calibration"].items():
        assert bins["count"].min() < 30 <= found["well_filled"][kind]["count"].min()
        assert bins.query("claim == 'adjacency'")["observed"].iloc[-1] > 0.9
