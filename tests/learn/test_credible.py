import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

from pgmstudy import DataError, PgmStudyError
from pgmstudy.infer import posterior
from pgmstudy.learn import fit_parameters, query_interval, table_intervals
from tests.oracles import joint, rows_with_gaps, two_nodes

EDGE = [("A", "B")]
ROWS = pd.DataFrame([(0, 0)] * 12 + [(0, 1)] * 3 + [(1, 0)] * 2 + [(1, 1)] * 7, columns=["A", "B"])


def test_entries_are_beta_quantiles():
    table = table_intervals(EDGE, ROWS, level=0.9)
    assert list(table["given"]) == [{}, {}, {"A": 0}, {"A": 0}, {"A": 1}, {"A": 1}]
    assert list(table["n_rows"]) == [24, 24, 15, 15, 9, 9]
    for row, shapes in zip(table.itertuples(), [(16, 10), (10, 16), (13, 4), (4, 13), (3, 8), (8, 3)], strict=True):
        assert (row.probability, row.lower, row.upper) == pytest.approx(
            (beta.mean(*shapes), *beta.interval(0.9, *shapes))
        )
        assert row.exact


def test_unseen_parents_keep_the_prior_and_one_state_is_certain():
    data = ROWS.assign(A=pd.Categorical(ROWS["A"], [0, 1, 2]), C="same")
    table = table_intervals(EDGE, data)
    assert table.loc[table["given"] == {"A": 2}, ["lower", "upper"]].to_numpy() == pytest.approx(
        np.tile([0.025, 0.975], (2, 1))
    )
    assert list(table.iloc[-1][["variable", "lower", "upper"]]) == ["C", 1, 1]


def test_a_query_against_the_flow_of_the_edge_has_its_closed_form():
    # Under BDeu the joint is Dirichlet, so P(A | B) is Beta although no table holds it.
    result = query_interval(EDGE, ROWS, "A", {"B": 1}, equivalent_sample_size=4)
    expected = posterior(fit_parameters(EDGE, ROWS, equivalent_sample_size=4), "A", {"B": 1})
    assert list(result["probability"]) == pytest.approx(list(expected))
    assert tuple(result.loc[1, ["lower", "upper"]]) == pytest.approx(
        beta.interval(0.95, 8, 4), abs=4 * result["stderr"][1]
    )
    assert 0 < result["stderr"][1] < 0.01


def test_missing_cells_against_importance_sampling():
    data = rows_with_gaps(joint(two_nodes()), 150, seed=0, missing=0.4)
    a, b0, b1 = draws = np.random.default_rng(0).random((3, 400_000))
    cells = np.array([[(1 - a) * (1 - b0), (1 - a) * b0], [a * (1 - b1), a * b1]])
    log_likelihood = np.zeros(len(a))
    for pattern, times in data.value_counts(dropna=False).items():
        index = tuple(slice(None) if pd.isna(value) else int(value) for value in pattern)
        log_likelihood += times * np.log(cells[index].reshape(-1, len(a)).sum(axis=0))
    weights = np.exp(log_likelihood - log_likelihood.max())
    table = table_intervals(EDGE, data, level=0.8, n_draws=600)
    assert not table["exact"].any()
    for row, values in zip(table[table["state"] == 1].itertuples(), draws, strict=True):
        expected = np.quantile(values, [0.1, 0.9], weights=weights, method="inverted_cdf")
        assert (row.lower, row.upper) == pytest.approx(tuple(expected), abs=0.015)


def test_seeded_and_refusals():
    first, second = (query_interval(EDGE, ROWS, "B", n_draws=50, seed=3) for _ in range(2))
    pd.testing.assert_frame_equal(first, second)
    with pytest.raises(PgmStudyError, match="level must be between"):
        table_intervals(EDGE, ROWS, level=95)
    with pytest.raises(PgmStudyError, match="needs a prior"):
        table_intervals(EDGE, ROWS, pseudo_count=0)
    with pytest.raises(DataError, match="Did you mean 'A'"):
        query_interval(EDGE, ROWS, "a")
    with pytest.raises(DataError, match="No row observes 'A'"):
        table_intervals(EDGE, ROWS.assign(A=pd.Categorical([None] * 24, [0, 1])))
