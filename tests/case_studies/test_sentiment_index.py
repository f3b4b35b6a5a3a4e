import pandas as pd


def test_without_the_tweets_the_trial_picks_the_better_index_and_its_band_holds(run_study, tmp_path, monkeypatch):
    monkeypatch.setenv("PGMSTUDY_DATA", str(tmp_path))
    found = run_study("sentiment_index")
    assert "Generated posts stand in" in found["study"].html()
    assert found["earlier"].date.max() < found["later"].date.min()
    index, labelled, held = found["index"], found["labelled"], found["held"]
    assert found["lead"] == "corrected"
    assert (index.share - labelled).abs().mean() < (index.raw - labelled).abs().mean()
    assert held["corrected, without drift"] < 0.9 * len(index) < held["reported"]


def test_on_the_tweets_the_earlier_labels_choose_the_uncorrected_index(run_study, public_data, tmp_path):
    found = run_study("sentiment_index")
    index = pd.read_csv(tmp_path / "out/tables/index.csv")
    assert found["lead"] == "uncorrected" and index.share.equals(index.raw)
    assert found["held"]["corrected, without drift"] < 20 < 30 < found["held"]["reported"]
