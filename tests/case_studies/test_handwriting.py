import pytest

from pgmstudy.infer import explain


def test_the_lessons_hold_in_a_quick_run(run_study):
    found = run_study("handwriting", "--quick")
    decoders, gains, by_length = found["decoders"], found["gains"], found["by_length"]
    assert decoders["expected word error"].idxmin() == "Most probable word"
    assert decoders["expected letter error"].idxmin() == "Most probable letters"
    assert (decoders.filter(like="expected").diff().iloc[1].abs() > 0.05).all()
    known, unseen = (gains[found[split], found["ALONE"]] for split in ("SMALL", "UNSEEN"))
    assert known.interval()[1] < min(0, unseen.value)
    growth = by_length.iloc[-1] - by_length.iloc[0]
    assert growth["word error"] > 20 > abs(growth["letter error"])

    # The chance that a reading is right, by general inference on the word's own network.
    word = found["readings"]["Most probable letters"].query("length == 3").reset_index(names="row").iloc[0]
    every = explain(found["model"].network(word.images), k=1000)
    chance = every.probability[every[[0, 1, 2]].astype(str).agg("".join, axis=1) == word.reading].item()
    assert found["word_right"].iloc[found["chain"].index.get_loc(word.row)] == pytest.approx(chance)
