import pandas as pd
import pytest
from pgmpy.base import DAG

from pgmstudy import DataError
from pgmstudy.evaluate import confidence_calibration
from pgmstudy.networks.edge_tables import confidence_by_pair

COLUMNS = ["source", "target", "adjacency", "direction"]


def test_bins_by_hand():
    truth = DAG([("A", "C"), ("B", "C"), ("D", "E")])
    rows = [("A", "C", 1.0, 0.9), ("B", "C", 0.9, 0.2), ("D", "E", 0.8, 0.5), ("A", "B", 0.7, 1.0)]
    result = confidence_calibration([(truth, pd.DataFrame(rows, columns=COLUMNS))] * 2, n_bins=2)
    assert list(result["claim"]) == ["adjacency", "adjacency", "direction", "direction"]
    assert list(result["count"]) == [12, 8, 2, 4]
    assert list(result["confidence"]) == pytest.approx([0, 0.85, 0.5, 0.85])
    assert list(result["observed"]) == pytest.approx([0, 0.75, 0.5, 0.5])
    assert (result["lower"] <= result["observed"]).all() and (result["observed"] <= result["upper"]).all()


def test_every_form_of_table_gives_the_same_pairs():
    once = pd.DataFrame([("A", "B", 0.8, 0.25)], columns=COLUMNS)
    twice = pd.DataFrame([("A", "B", 0.8, 0.25), ("B", "A", 0.8, 0.75)], columns=COLUMNS)
    posterior = pd.DataFrame({"source": ["A", "B"], "target": ["B", "A"], "probability": [0.2, 0.6]})
    for table in (once, twice, posterior):
        pd.testing.assert_frame_equal(confidence_by_pair(table), pd.DataFrame([("B", "A", 0.8, 0.75)], columns=COLUMNS))


def test_bad_tables_are_refused():
    with pytest.raises(DataError, match="needs the columns"):
        confidence_by_pair(pd.DataFrame({"source": ["A"], "target": ["B"]}))
    with pytest.raises(DataError, match="between 0 and 1"):
        confidence_by_pair(pd.DataFrame([("A", "B", 80, 0.5)], columns=COLUMNS))
    with pytest.raises(DataError, match="Did you mean 'A'"):
        confidence_calibration([([("A", "B")], pd.DataFrame([("a", "B", 1, 1)], columns=COLUMNS))])


def test_a_posterior_is_held_to_the_true_dag():
    posterior = pd.DataFrame({"source": ["A", "B"], "target": ["B", "A"], "probability": [0.9, 0.1]})
    for truth, right in (([("A", "B")], 1), ([("B", "A")], 0)):
        assert confidence_calibration([(truth, posterior)]).set_index("claim").loc["direction", "observed"] == right
