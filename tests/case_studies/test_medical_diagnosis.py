def test_a_quick_run_bears_out_each_lesson(run_study):
    found = run_study("medical_diagnosis", "--quick")
    assert found["errors"]["verdict"]["independent"] == "worse" and found["close"] > 0

    chosen, random = (found["hits"][policy].mean() for policy in ("most informative first", "random order"))
    assert random + 0.2 < chosen <= found["with_all"].mean()
    assert all(len(answers) == found["step"] for answers in found["known"])

    before, after = (found[phase].groupby("Patients").mean() for phase in ("before", "after"))
    assert before["expert"][10] < before["learned"][10] and before["learned"][1000] < before["expert"][1000]
    assert before.loc[100].idxmin() == "combined"
    last = after.loc[1000]
    assert last["old model, worth 200 rows"] < last["old model, updated in full"] < last["old model, unchanged"]
