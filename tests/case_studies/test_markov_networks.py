def test_the_published_total_and_a_ranking_that_pairing_sharpens(run_study):
    found = run_study("markov_networks", "--quick")
    assert round(found["z"]) == 7_201_840 and found["pair"].idxmax() != found["favoured"]
    ranking, checks = found["ranking"], found["checks"]
    assert ranking.index[[0, -1]].tolist() == ["Bayesian network", "Sparse Markov network"]
    assert (ranking["paired ±"] < ranking["test ±"]).all()
    assert (checks["annealed less exact"].abs() < 4 * checks["annealed ±"]).all()
