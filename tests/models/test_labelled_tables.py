import pandas as pd
import pytest

from pgmstudy import ModelError, PgmStudyError, TooLargeError
from pgmstudy.models.labelled_tables import network_from_tables, probability_table
from tests import oracles


def assert_same_joint(model, other):
    pd.testing.assert_series_equal(oracles.joint(model), oracles.joint(other))


def test_states_are_matched_by_name_in_any_order():
    model = network_from_tables({"B | A": {1: {1: 0.8, 0: 0.2}, 0: {0: 0.9, 1: 0.1}}, "A": {1: 0.5, 0: 0.5}})
    assert model.check_model()
    assert_same_joint(model, oracles.two_nodes())


@pytest.mark.parametrize("seed", range(8))
def test_tables_read_from_a_network_write_it_again_however_they_are_shuffled(seed):
    model = oracles.random_network(oracles.random_states(seed), seed, zeros=0.2)
    tables = {name: probability_table(model, name).sample(frac=1, random_state=seed).iloc[:, ::-1] for name in model}
    assert_same_joint(network_from_tables(tables), model)
    reversed_headings = {(name, *model.get_cpds(name).variables[:0:-1]): table for name, table in tables.items()}
    assert_same_joint(network_from_tables(reversed_headings), model)


def test_an_ellipsis_fills_the_other_rows():
    model = network_from_tables({"A": 0.5, "B": 0.5, "Both | A, B": {...: 0, ("yes", "yes"): 1}})
    assert probability_table(model, "Both")["yes"].to_dict() == {
        ("no", "no"): 0,
        ("no", "yes"): 0,
        ("yes", "no"): 0,
        ("yes", "yes"): 1,
    }


def test_a_tuple_heading_takes_any_name_and_rounded_rows_are_rescaled():
    model = network_from_tables({("a|b, c",): dict.fromkeys("xyz", 0.333), ("<d>", "a|b, c"): {...: 0.25}})
    assert list(model.edges) == [("a|b, c", "<d>")]
    assert model.get_cpds("a|b, c").values == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({}, "one table for each variable"),
        ({"Rain": 1.2}, "'Rain' holds 1.2"),
        ({"Rain": float("nan")}, "holds nan"),
        ({"Rain": [0.8, 0.2]}, "must name its states"),
        ({"Rain": {"no": 0.8, "yes": 0.3}}, "sums to 1.1"),
        ({"Rain": {"no": "0.8", "yes": 0.2}}, "not a probability"),
        ({"Rain": 0.2, "Wet": {"no": {"no": 1}}}, "parents in the heading"),
        ({"Rain": 0.2, "Wet | Rian": {...: 0.1}}, "Did you mean 'Rain'"),
        ({"Rain": 0.2, "Wet | Rain": 0.1}, "must map the states of 'Rain'"),
        ({"Rain": 0.2, "Wet | Rain": {"no": 0.1}}, "no row for Rain=yes"),
        ({"Rain": 0.2, "Wet | Rain": {"no": 0.1, "yess": 0.9}}, "Did you mean 'yes'"),
        ({"Rain": 0.2, "Wet | Rain": {"no": 0.1, "No": 0.2, "yes": 0.9}}, "twice"),
        ({"Rain": 0.2, "Wet | Rain": {("no", "no"): 0.1}}, "one state for each of 'Rain'"),
        ({"Rain": 0.2, "Wet | Rain": {"no": {"dry": 1}, "yes": {"wet": 1}}}, "same states"),
        ({"Rain": 0.2, "Wet | Rain, Rain": {...: 0.1}}, "each parent once"),
        ({"Rain": 0.2, "Wet": 0.1, "Wet | Rain": {...: 0.1}}, "more than one table for 'Wet'"),
        ({"A | B": {...: 0.5}, "B | A": {...: 0.5}}, "cycle"),
        ({"A": pd.DataFrame({"no": [0.5, 0.5], "yes": [0.5, 0.5]})}, "no parents"),
        ({"A": 0.5, "B | A": pd.DataFrame({"x": [1, 1]}, pd.Index(["no", "yes"], name="C"))}, "indexed by 'C'"),
    ],
)
def test_a_faulty_table_is_refused_by_name(tables, message):
    with pytest.raises(ModelError, match=message):
        network_from_tables(tables)


def test_a_huge_table_is_refused_before_it_is_made():
    causes = {f"c{i}": 0.5 for i in range(40)}
    with pytest.raises(TooLargeError, match="table entries"):
        network_from_tables({**causes, ("effect", *causes): {...: 0.5}})


def test_reading_an_unknown_variable_suggests_the_nearest():
    with pytest.raises(PgmStudyError, match="Did you mean 'Rain'"):
        probability_table(network_from_tables({"Rain": 0.2}), "rain")
