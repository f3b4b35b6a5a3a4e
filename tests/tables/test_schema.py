import numpy as np
import pandas as pd
import pytest

from pgmstudy import DataError, TooLargeError
from pgmstudy.tables.bins import learn_bins, upper_edges
from pgmstudy.tables.cells import encode_column
from tests.typed import cards, typed


@pytest.mark.parametrize("seed", range(20))
def test_bin_names_hold_edges_that_cut_like_pandas(seed):
    rng = np.random.default_rng(seed)
    column = pd.Series(np.round(rng.standard_cauchy(60), rng.integers(0, 5)) * 10.0 ** rng.integers(-9, 20))
    states = list(rng.permutation(learn_bins(column, 2 + seed % 5)).tolist())
    edges = np.sort(upper_edges(states))
    codes = encode_column(column, states)
    np.testing.assert_array_equal(upper_edges(states)[codes], edges[pd.cut(column, [-np.inf, *edges], labels=False)])
    assert set(codes) == set(range(len(states)))


def test_each_kind_of_column():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "PatientID": rng.integers(10**6, 10**9, 100),
            "counter": np.arange(100),
            "name": [f"person {i}" for i in range(100)],
            "empty": np.nan,
            "thyroid": rng.integers(0, 3, 100),
            "age": rng.integers(20, 80, 100),
            "weight": rng.normal(70, 9, 100),
            "dose": rng.choice([0.5, 1, 2], 100),
            "smoker": rng.choice(["Yes", "yes", "YES", "no"], 100),
            "genotype": rng.choice(["AA", "Aa", "aa"], 100),
        }
    )
    prepared = typed(data)
    assert prepared.names == tuple(data.columns[4:])
    assert prepared.measurements == ("age", "weight")
    assert prepared.binned().frame.nunique().tolist() == [3, 4, 4, 3, 2, 3]
    assert sum(note.kind == "left_out" for note in prepared.notes) == 4
    assert typed(data, categorical=["age"]).measurements == ("weight",)


def test_duplicate_columns_and_too_many_states_are_refused():
    with pytest.raises(DataError, match="more than one column named 'a'"):
        cards(pd.DataFrame([[1, 2]], columns=["a", "a"]))
    with pytest.raises(TooLargeError, match="1,001 different values; the limit is 1,000"):
        cards(pd.DataFrame({"a": [f"v{n}" for n in range(1001)]}))
