import numpy as np
import pandas as pd
import pytest

from pgmstudy import DataError, PgmStudyError, PgmStudyWarning
from pgmstudy.infer import predict_proba
from pgmstudy.models import NaiveBayes, sinus_network
from tests.oracles import given, joint, random_markov, random_network, random_states, rows_with_gaps


@pytest.mark.parametrize("seed", range(6))
def test_several_targets_match_enumeration_and_their_own_columns_are_not_read(seed):
    model = (random_network if seed % 2 else random_markov)(random_states(seed), seed)
    table, targets = joint(model), ["v3", "v0"]
    rows = rows_with_gaps(table, 6, seed).set_axis(list("abcdef"))
    found = predict_proba(model, rows.assign(v3="nonsense"), targets)
    assert found.columns.names == ["variable", "state"]
    assert list(found.columns.unique("variable")) == targets
    for label, row in rows.iterrows():
        weights = given(table, row.drop(targets).dropna().to_dict())
        for target in targets:
            expected = weights.groupby(level=target).sum() / weights.sum()
            assert found[target].loc[label].to_dict() == pytest.approx(expected.to_dict())


def test_a_tuple_is_one_target_if_it_is_a_name():
    rows = pd.DataFrame({"x": list("aab")})
    model = NaiveBayes().fit(rows, [0, 0, 1]).to_network(("y", 1))
    assert list(predict_proba(model, rows, ("y", 1)).columns) == [0, 1]
    assert list(predict_proba(model, rows, [("y", 1)]).columns) == [(("y", 1), 0), (("y", 1), 1)]
    assert predict_proba(sinus_network(), pd.DataFrame({"Nose": ["yes"]}), ("Flu", "Allergy")).shape == (1, 4)


@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_an_unseen_value_is_refused_or_counts_as_missing(dtype):
    rows = pd.DataFrame({"Nose": ["YES", "runny", "runny", "blocked", None], "Headache": "yes"}, dtype=dtype)
    model, before = sinus_network(), rows.copy()
    with pytest.raises(DataError, match="'runny'"):
        predict_proba(model, rows, "Flu")
    with pytest.raises(PgmStudyError, match="unseen"):
        predict_proba(model, rows, "Flu", unseen="skip")
    with pytest.warns(PgmStudyWarning, match="'Nose' has 'runny', 'blocked' in 3 rows"):
        found = predict_proba(model, rows, "Flu", unseen="ignore")
    np.testing.assert_allclose(found, predict_proba(model, rows.assign(Nose=["yes", *[None] * 4]), "Flu"))
    pd.testing.assert_frame_equal(rows, before)
