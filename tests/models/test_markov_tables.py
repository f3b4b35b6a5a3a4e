import numpy as np
import pandas as pd
import pytest
from pgmpy.models import DiscreteMarkovNetwork

from pgmstudy import ModelError, TooLargeError
from pgmstudy.evaluate import log_partition
from pgmstudy.infer import posterior
from pgmstudy.models import markov_network_from_tables
from tests import oracles

FLAT = {"no": 1, "yes": 1}


def test_the_misconception_example_has_its_published_numbers():
    # Koller and Friedman (2009), section 4.1, with each table in another form.
    model = markov_network_from_tables(
        {
            "A, B": {(0, 0): 30, (0, 1): 5, (1, 0): 1, (1, 1): 10},
            "B, C": {0: {0: 100, 1: 1}, 1: {1: 100, 0: 1}},
            ("C", "D"): pd.DataFrame([[1, 100], [100, 1]]),
            "D, A": {(0, 0): 100, (1, 1): 100, ...: 1},
        }
    )
    assert type(model) is DiscreteMarkovNetwork and model.check_model() and len(model.edges()) == 4
    assert model.get_partition_function() == 7_201_840 == round(np.exp(log_partition(model).value))
    assert posterior(model, ["A", "B"]).tolist() == pytest.approx([0.13, 0.69, 0.14, 0.04], abs=0.006)


@pytest.mark.parametrize("seed", range(6))
def test_labels_decide_and_not_positions(seed):
    expected, tables = oracles.random_markov(oracles.random_states(seed), seed), {}
    for factor in expected.factors:
        index = pd.MultiIndex.from_product([factor.state_names[v] for v in factor.variables], names=factor.variables)
        table = pd.Series(factor.values.ravel(), index).sample(frac=1, random_state=seed)
        heading = tuple(factor.variables[::-1])
        tables[heading] = tables.get(heading, 1) * table
    tables = {key: table.unstack() if len(key) > 1 and seed % 2 else table for key, table in tables.items()}
    pd.testing.assert_series_equal(oracles.weights(markov_network_from_tables(tables)), oracles.weights(expected))


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({}, "Give a dict"),
        ({"A | B": FLAT}, "has no parents"),
        ({"A, A": FLAT}, "each variable once"),
        ({"(A, B)": {"no": FLAT, "yes": FLAT}}, "no brackets around"),
        ({"A, B": pd.DataFrame({"A": [0, 0, 1, 1], "B": [0, 1, 0, 1], "weight": [30, 5, 1, 10]})}, "set_index"),
        ({"A": 0.3}, "must map states to weights"),
        ({"A, B": FLAT}, "one state for each"),
        ({"A, B": {"no": FLAT, "yes": {"no": 1, ...: 2}}}, "one state for each"),
        ({"A": {"no": -1, "yes": 1}}, "holds -1"),
        ({"A": {"no": np.nan, "yes": 1}}, "holds nan"),
        ({"A": {"no": 0, "yes": 0}}, "no weight above 0"),
        ({"A": pd.Series([1, 2], ["no", "no"])}, "twice"),
        ({"A": pd.Series(FLAT).rename_axis("B")}, "one level of labels for each"),
        ({"A, B": {"no": FLAT, "yes": {"no": 1}}}, "no row for A=yes, B=yes"),
        ({"A": FLAT, "B": FLAT, "A, B": {("yes", "yse"): 2, ...: 1}}, "Did you mean 'yes'"),
        ({"A": FLAT, "A, B": {("yes", "yes"): 2, ...: 1}}, "table of 'B' has a row labelled"),
    ],
)
def test_a_faulty_table_is_refused_by_name(tables, message):
    with pytest.raises(ModelError, match=message):
        markov_network_from_tables(tables)


def test_a_huge_table_is_refused_before_it_is_made():
    with pytest.raises(TooLargeError, match="table entries"):
        markov_network_from_tables(dict.fromkeys(range(40), FLAT) | {tuple(range(40)): {...: 1}})
