import pandas as pd

from tests.typed import typed


def test_the_commonest_spelling_wins_whatever_the_row_order():
    data = pd.DataFrame({"a": ["Yes", "yes ", None, "yes", "yes", "no"], "g": ["AA", "Aa", "aa"] * 2})
    before = data.copy()
    for rows in (data, data[::-1]):
        prepared = typed(rows)
        merged = prepared.frame.astype(object).sort_index().fillna("-")
        assert merged["a"].tolist() == ["yes", "yes", "-", "yes", "yes", "no"]
        assert merged["g"].tolist() == data["g"].tolist()
        assert prepared.notes == ("Column 'a' spells a state in more than one way. Read 'Yes', 'yes ' as 'yes'.",)
    assert data.equals(before)


def test_declared_states_stay():
    data = pd.DataFrame({"a": pd.Categorical(["Low", "LOW"]), "b": ["Low", "LOW"], "c": ["low", 1]})
    prepared = typed(data, states={"b": ["Low", "LOW"], "c": ["Low", 1]})
    assert prepared.frame.to_dict("list") == {"a": ["Low", "LOW"], "b": ["Low", "LOW"], "c": ["Low", 1]}
