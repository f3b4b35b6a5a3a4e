import pandas as pd

from pgmstudy.tables.spelling import merge_spellings


def test_the_commonest_spelling_wins_whatever_the_row_order():
    data = pd.DataFrame({"a": ["Yes", "yes ", None, "yes", "yes", "no"], "g": ["AA", "Aa", "aa"] * 2, "n": range(6)})
    before = data.copy()
    for rows in (data, data[::-1]):
        merged, notes = merge_spellings(rows)
        assert merged["a"].sort_index().fillna("-").tolist() == ["yes", "yes", "-", "yes", "yes", "no"]
        assert merged[["g", "n"]].equals(rows[["g", "n"]])
        assert notes == ["Column 'a' spells a state in more than one way. Read 'Yes', 'yes ' as 'yes'."]
    assert data.equals(before)


def test_declared_states_stay():
    data = pd.DataFrame({"a": pd.Categorical(["Low", "LOW"]), "b": ["Low", "LOW"], "c": ["low", 1]})
    merged, notes = merge_spellings(data, keep={"b": ["Low", "LOW"], "c": ["Low", 1]})
    assert merged.to_dict("list") == {"a": ["Low", "LOW"], "b": ["Low", "LOW"], "c": ["Low", 1]}
    assert len(notes) == 1
