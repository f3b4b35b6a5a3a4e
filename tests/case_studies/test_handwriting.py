from pgmstudy.evaluate import paired_difference


def test_the_lessons_hold_in_a_quick_run(run_study):
    found = run_study("handwriting", "--quick")
    known, unseen = (
        paired_difference(found[split][found["CHAIN"]]["letter error"], found[split][found["ALONE"]]["letter error"])
        for split in ("small", "unseen")
    )
    assert known.interval()[1] < min(0, unseen.value)
    growth = found["by_length"].iloc[-1] - found["by_length"].iloc[0]
    assert growth["word error"] > 20 > abs(growth["letter error"])

    # Each reading wins on its own loss, on held-out words, and by too much for a lucky seed.
    words, letters = (
        paired_difference(found["by_word"][loss], found["by_letter"][loss]) for loss in ("word error", "letter error")
    )
    assert words.value < -4 * words.stderr and letters.value > 4 * letters.stderr
