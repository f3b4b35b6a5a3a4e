import numpy as np
import pandas as pd
import pytest

from pgmstudy import DataError, PgmStudyError, compare, discover
from pgmstudy.evaluate import log_likelihood, structure_score
from pgmstudy.infer import sample
from pgmstudy.learn import edge_confidence, effect, fit_parameters, learn_network, learn_structure
from pgmstudy.tables.column import Kind
from tests.typed import typed

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudy.PgmStudyWarning")

N = 600


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 700, N), unit="D")
    return pd.DataFrame(
        {
            "age": rng.integers(20, 50, N),
            "children": rng.integers(0, 4, N),
            "pain": rng.choice(["mild", "moderate", "severe"], N),
            "grade": pd.Categorical(rng.choice(list("CBA"), N), list("CBA"), ordered=True),
            "town": rng.choice(["Ayr", "Bath", "Ely"], N),
            "day": day,
            "written": day.strftime("%Y-%m-%d"),
        }
    )


def test_each_column_has_its_kind(data):
    assert {name: column.kind for name, column in typed(data).columns.items()} == {
        "age": Kind.MEASUREMENT,
        "children": Kind.ORDERED,
        "pain": Kind.ORDERED,
        "grade": Kind.ORDERED,
        "town": Kind.STATES,
        "day": Kind.MEASUREMENT,
        "written": Kind.MEASUREMENT,
    }


def test_a_date_is_its_days_however_it_is_held(data):
    days = (data["day"] - pd.Timestamp("1970-01-01")).dt.days
    for name in ("day", "written"):
        np.testing.assert_array_equal(typed(data).columns[name].numbers, days)
    assert typed(data[:50], categorical="written").columns["written"].states


def measurements(model):
    return {name for name, local in model.local_models.items() if not local.states}


READERS = {
    "fit_parameters": lambda data, **kinds: fit_parameters([], data, **kinds),
    "a learned graph": lambda data, **kinds: fit_parameters(learn_structure(data, **kinds), data),
    "learn_network": learn_network,
    "compare": lambda data, **kinds: compare(data, None, "dense_network", folds=2, **kinds).models["dense_network"],
    "discover": lambda data, **kinds: discover(data, n_resamples=2, **kinds).model,
}


@pytest.mark.parametrize("reader", READERS)
def test_every_function_reads_a_table_by_the_same_rules(reader, data):
    data = data[["age", "children", "day", "town"]]
    assert measurements(READERS[reader](data)) == {"age", "day"}
    assert measurements(READERS[reader](data, categorical="age", numeric="children")) == {"children", "day"}


@pytest.mark.parametrize(
    "use",
    [
        learn_structure,
        learn_network,
        edge_confidence,
        compare,
        discover,
        lambda data, **kinds: fit_parameters([], data, **kinds),
        lambda data, **kinds: structure_score([], data, **kinds),
        lambda data, **kinds: effect([("age", "children")], data, "age", "children", **kinds),
    ],
)
def test_kinds_that_contradict_or_do_not_suit_are_refused(use, data):
    with pytest.raises(PgmStudyError, match="'age' cannot be both categorical and numeric"):
        use(data, categorical="age", numeric="age")
    with pytest.raises(DataError, match="Did you mean 'age'"):
        use(data, numeric="aeg")


def test_a_regression_uses_the_order_of_ordered_states():
    rng = np.random.default_rng(0)
    grades = list("qwertyuiop")
    rank = rng.integers(0, 10, 4040)
    ordered = pd.DataFrame({"grade": pd.Categorical.from_codes(rank, grades, ordered=True)})
    ordered["pay"] = rank + 2 * rng.normal(size=len(rank))
    unordered = ordered.assign(grade=ordered["grade"].cat.as_unordered())
    with_order, without = (
        log_likelihood(learn_network(rows[:40], "spline_network", "pay"), rows[40:]) for rows in (ordered, unordered)
    )
    assert with_order.value > without.value + 0.03


def test_a_learned_model_gives_dates_back(data):
    rows = sample(learn_network(data[["day", "age"]]), 200)
    assert rows["day"].dtype.kind == "M"
    assert abs(rows["day"].mean() - data["day"].mean()) < pd.Timedelta(days=50)


def test_a_count_that_only_the_test_table_has_gets_the_share_of_a_pseudo_count():
    train = pd.DataFrame({"children": [0] * 60 + [1] * 30 + [2] * 10})
    found = compare(train, learners="independent", test=pd.DataFrame({"children": [0, 19]}))
    np.testing.assert_allclose(found.pointwise["log_likelihood", "independent"], np.log([61 / 104, 1 / 104]))
    assert [(note.kind, note.columns) for note in found.notes] == [("counts_only_in_test", ("children",))]
    with pytest.raises(DataError, match="'19'"):
        compare(train, learners="independent", test=pd.DataFrame({"children": [0, 19]}), categorical="children")


@pytest.mark.parametrize("code", [-99, 9, 0.5])
def test_a_code_in_a_test_table_is_no_new_count(code):
    with pytest.raises(DataError, match="not one of the model's states"):
        compare(pd.DataFrame({"ill": [0, 1] * 20}), learners="independent", test=pd.DataFrame({"ill": [0, code]}))


def test_one_date_in_every_row_is_a_state(data):
    assert set(sample(learn_network(data[["age"]].assign(read_on="2024-05-01")), 20)["read_on"]) == {"2024-05-01"}


def test_dates_are_cut_and_compared_as_dates(data):
    model = fit_parameters([], data[["day"]], bins={"day": ["2025-01-01"]})
    assert model.get_cpds("day").values[0] == pytest.approx(((data["day"] <= "2025-01-01").sum() + 1) / (N + 2))
    table = effect([("day", "age")], data, "day", "age", values=["2024-02-01", "2024-06-01"])
    assert table["contrast"].item() == "2024-06-01 vs 2024-02-01"
