def test_pairs_help_and_only_the_weighted_model_is_calibrated(run_study):
    trust = run_study("movie_reviews", "--quick")["trust"]
    assert (trust.accuracy.diff().dropna() > 0.02).all()
    excess = trust.confidence - trust.accuracy
    assert (excess[["unigrams", "bigrams"]] > 0.05).all() and abs(excess["NB-weighted"]) < 0.02
