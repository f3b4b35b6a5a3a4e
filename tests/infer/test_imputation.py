import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from pgmstudy import load_network
from pgmstudy.errors import DataError, ImpossibleEvidenceError, PgmStudyError, PgmStudyWarning, TooLargeError
from pgmstudy.evaluate import log_likelihood
from pgmstudy.infer import impute, posterior, sample
from pgmstudy.learn import fit_parameters
from tests import mixed, oracles

STATES = {name: ["s0", "s1", "s2"][: 2 + at % 2] for at, name in enumerate("abcd")}
MODELS = {
    "tables": lambda seed: oracles.random_network(STATES, seed),
    "markov": lambda seed: oracles.random_markov(STATES, seed),
}


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("seed", range(3))
def test_the_best_fill_is_each_cells_most_probable_state(seed, kind):
    table = oracles.joint(model := MODELS[kind](seed))
    data = oracles.rows_with_gaps(table, 25, seed, 0.5)
    filled = impute(model, data)
    for label, row in data.iterrows():
        wanted = {name: oracles.given(table, row).groupby(name).sum().idxmax() for name in STATES}
        assert filled.loc[label].to_dict() == wanted


@pytest.mark.parametrize("kind", [*MODELS, "local models"])
def test_a_rows_gaps_are_drawn_together(kind):
    table = oracles.joint(model := MODELS.get(kind, MODELS["tables"])(2))
    data = pd.DataFrame([{"a": None, "b": None, "c": None, "d": state} for state in ("s0", "s2")] * 1000)
    fills = impute(mixed.as_tables(model) if kind == "local models" else model, data, draws=8)
    assert len(fills) == 8
    assert not fills[0].equals(fills[1])
    for state, rows in pd.concat(fills).groupby("d"):
        wanted = oracles.given(table, {"d": state})
        found = rows.value_counts(normalize=True).reindex(wanted.index, fill_value=0)
        assert found.tolist() == pytest.approx((wanted / wanted.sum()).tolist(), abs=0.017)


def test_gaussian_fills_match_the_closed_form():
    model = mixed.linear_gaussian(3, n=4, density=0.8)
    data = mixed.with_every_pattern(sample(model, 16))
    best, drawn = impute(model, data), impute(model, data.iloc[np.tile(range(16), 100)], draws=20)
    drawn = pd.concat(drawn).groupby(level=0)
    for label, row in data.iterrows():
        for name in row.index[row.isna()]:
            wanted, own = mixed.conditional_normal(model, name, row.dropna().to_dict()), drawn.get_group(label)[name]
            assert best.loc[label, name] == pytest.approx(wanted.mean())
            assert [own.mean(), own.std()] == pytest.approx([wanted.mean(), wanted.std()], abs=0.08 * wanted.std())


@pytest.mark.filterwarnings("ignore::pgmstudy.errors.PgmStudyWarning")
@pytest.mark.parametrize("draws", [None, 2])
@pytest.mark.parametrize("make", [mixed.conditional_gaussian, mixed.curved, mixed.recorded])
def test_nothing_but_the_gaps_changes(make, draws):
    data = mixed.with_gaps(sample(make(), 40), 0.3).iloc[:, ::-1].set_axis([7, 3] * 20)
    data.insert(1, "note", [None, "=1+1"] * 20)
    before, found = data.copy(), impute(make(), data, draws=draws)
    pd.testing.assert_frame_equal(data, before)
    for filled in found if draws else [found]:
        assert filled.drop(columns="note").notna().all(axis=None)
        assert filled["note"].isna().sum() == 20
        pd.testing.assert_frame_equal(filled.mask(data.isna()), data)
        assert filled.attrs["exact"] == (make is mixed.conditional_gaussian)


@pytest.mark.filterwarnings("ignore::pgmstudy.errors.PgmStudyWarning")
@pytest.mark.parametrize("make", [mixed.conditional_gaussian, mixed.curved, mixed.recorded])
def test_means_in_a_mixed_network_match_brute_force(make):
    data = mixed.with_every_pattern(sample(make(), 16))
    filled = impute(make(), data)
    reach = 0.01 + 2 * filled.attrs.get("stderr", 0)
    assert reach < 0.4
    for label, row in data.iterrows():
        columns, logs = mixed.brute_force(make(), dict(row.dropna()))
        for name in {"x", "y"} & set(row.index[row.isna()]):
            assert filled.loc[label, name] == pytest.approx(softmax(logs) @ columns[name], abs=reach)


def test_the_best_fill_is_possible():
    """Each of a, b and c is most probably 0, but one of them is always 1."""
    states = {"which": [0, 1, 2], "a": [0, 1], "b": [0, 1], "c": [0, 1]}
    tables = {(name, "which"): np.eye(2)[np.eye(3, dtype=int)[at]] for at, name in enumerate("abc")}
    model = oracles.network(states, {("which",): [0.3, 0.3, 0.4], **tables})
    filled = impute(model, pd.DataFrame({"a": [np.nan], "b": [np.nan], "c": [np.nan]}))
    assert filled.iloc[0].to_dict() == {"a": 0, "b": 0, "c": 1}
    assert log_likelihood(model, filled).value > -np.inf


@pytest.mark.parametrize(
    ("cells", "kind", "wanted"),
    [
        ([0, None], "Int64", 1),
        ([0, None], "float64", 1),
        ([0, None], "category", 1),
        ([0, None], "int64[pyarrow]", 1),
        ([False, None], "boolean", True),
        (["1.0", None], "string", "1.0"),
        (["0", None], "string", "1"),
        ([None, None], "object", 1),
    ],
)
def test_a_column_keeps_its_type_and_spelling(cells, kind, wanted):
    filled = impute(oracles.two_nodes(), pd.DataFrame({"A": [0, 1], "B": pd.Series(cells, dtype=kind)}))
    assert filled["B"][1] == wanted
    assert filled["B"].dtype == kind


def test_an_empty_column_takes_words():
    filled = impute(load_network("asia"), pd.DataFrame({"lung": ["yes"], "xray": [np.nan]}))
    assert filled.to_dict("list") == {"lung": ["yes"], "xray": ["yes"]}


@pytest.mark.parametrize("options", [{"bins": 4}, {"local": "regressions"}])
@pytest.mark.parametrize("draws", [None, 1])
def test_numbers_come_back_as_they_were_recorded(options, draws):
    rng = np.random.default_rng(0)
    age = rng.normal(50, 10, 1000).round()
    whole = pd.DataFrame({"age": pd.array(age, "Int64"), "size": (age / 10 + rng.normal(0, 0.2, 1000)).round(2)})
    model, data = fit_parameters([("age", "size")], whole, **options), whole.copy()
    data.loc[:199, "age"], data.loc[200:399, "size"] = None, None
    filled = impute(model, data, draws=draws)
    filled = filled[0] if draws else filled
    assert filled["age"].dtype == "Int64"
    assert filled["size"].equals(filled["size"].round(2))
    assert (filled["age"] - whole["age"])[:200].std() < 8.5
    assert (filled["size"] - whole["size"])[200:400].std() < 0.85
    if "bins" in options:
        named = sample(model, 3, numbers=False).mask(np.eye(3, 2, dtype=bool))
        assert impute(model, named)["age"][0] == posterior(model, "age", {"size": named["size"][0]}).idxmax()


def test_what_cannot_be_filled_is_refused():
    asia, rows = load_network("asia"), pd.DataFrame({"either": ["no"], "lung": ["yes"], "xray": [None]}, ["Ann"])
    with pytest.raises(ImpossibleEvidenceError, match="Row Ann is impossible"):
        impute(asia, rows)
    with pytest.raises(DataError, match="'perhaps'"):
        impute(asia, rows.assign(lung="perhaps"))
    with pytest.warns(PgmStudyWarning, match="counts as missing"):
        assert impute(asia, rows.assign(lung="perhaps"), unseen="ignore").iloc[0].tolist() == ["no", "perhaps", "no"]
    with pytest.raises(DataError, match="None of the table's columns"):
        impute(asia, pd.DataFrame({"other": [None]}))
    with pytest.raises(PgmStudyError, match="draws must be at least 1"):
        impute(asia, rows, draws=0)
    with pytest.raises(TooLargeError, match="fewer rows or draws"):
        impute(asia, rows, draws=10**9)


@pytest.mark.parametrize("model", [oracles.two_nodes(), mixed.conditional_gaussian()])
@pytest.mark.parametrize("n", [0, 3])
def test_a_table_without_gaps_comes_back(model, n):
    data = sample(model, n)
    assert impute(model, data).equals(data)
    assert impute(model, data, draws=1)[0].equals(data)
