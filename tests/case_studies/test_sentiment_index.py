def test_without_the_tweets_the_correction_helps_and_its_band_holds(run_study, tmp_path, monkeypatch):
    monkeypatch.setenv("PGMSTUDY_DATA", str(tmp_path))
    found = run_study("sentiment_index")
    assert "Generated posts stand in" in found["study"].html()
    assert found["earlier"].date.max() < found["later"].date.min()
    off, bands, held = found["marks"].loc["earlier labels"]
    assert off < found["flagged_off"]
    assert bands > 0.8 * len(found["index"])
    assert held > 0.9 * bands


def test_on_the_tweets_the_bands_hold_and_recent_labels_mend_the_correction(run_study, public_data):
    marks = run_study("sentiment_index")["marks"]
    assert (marks["held"] > 0.9 * marks["bands"]).all()
    earlier, recent = marks["points off"]
    assert recent < earlier


def test_a_quick_run_says_that_it_downloads_nothing(run_study):
    assert "downloads nothing" in run_study("sentiment_index", "--quick")["study"].html()
