"""Which columns the learners bin, what they say of it, and `bins=`."""

import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from pgmstudy import PgmStudyError, PgmStudyWarning, learn, read_table
from pgmstudy.evaluate import associations
from pgmstudy.infer import posterior
from tests.typed import cards, typed

EDGE = [("age", "ill")]


def ages(n_rows):
    rng = np.random.default_rng(0)
    age = rng.integers(20, 90, n_rows)
    return pd.DataFrame({"age": age, "ill": np.where(rng.random(n_rows) < np.where(age > 60, 0.97, 0.05), "yes", "no")})


def states(model):
    return model.states["age"]


@pytest.mark.filterwarnings("ignore::pgmstudy.PgmStudyWarning")
def test_ages_with_few_rows_for_each_are_binned_alike_by_separate_calls():
    data = ages(300)
    graph = learn.learn_structure(data, local="tables")
    model = learn.fit_parameters(graph, data, local="tables")
    assert len(graph.edges) == 1 and posterior(model, "ill", {"age": 85})["yes"] > 0.9
    assert states(model) == list(typed(data).binned().frame["age"].cat.categories)


@pytest.mark.parametrize(("n_values", "n_rows", "n_states"), [(20, 40, 20), (21, 42, 4), (21, 21_000, 4)])
def test_whole_numbers_are_states_unless_they_are_many(n_values, n_rows, n_states):
    values = np.arange(n_rows) % n_values
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = learn.fit_em([], pd.DataFrame({"a": values, "b": values * 1.0})).model
    assert dict(model.get_cardinality()) == {"a": n_states, "b": n_states}
    notes = [(one.message.args[0].kind, one.message.args[0].columns) for one in caught]
    assert notes == ([("binned", ("a", "b"))] if n_states == 4 else [])


def test_identifiers_are_named_and_left_out_of_the_graph():
    data = pd.DataFrame({"id": range(50), "who": [f"p{i}" for i in range(50)], "y": [0, 1] * 25})
    with pytest.warns(PgmStudyWarning, match="'(id|who)' is left out"):
        assert set(learn.learn_structure(data)) == {"y"}


@pytest.mark.filterwarnings("error")
def test_categoricals_declare_their_states_without_a_word():
    assert len(learn.fit_parameters([], pd.DataFrame({"id": range(50)}).astype("category")).states["id"]) == 50


LEARNERS = {
    "learn_structure": lambda data, **bins: sorted(learn.learn_structure(data, **bins).edges),
    "edge_confidence": lambda data, **bins: learn.edge_confidence(data, 5, **bins).to_dict(),
    "edge_posterior": lambda data, **bins: learn.edge_posterior(data, **bins).to_dict(),
    "average_models": lambda data, **bins: states(learn.average_models(data, 3, **bins).models[0]),
    "fit_parameters": lambda data, **bins: states(learn.fit_parameters(EDGE, data, **bins)),
    "fit_em": lambda data, **bins: states(learn.fit_em(EDGE, data, **bins).model),
    "fit_discriminative": lambda data, **bins: states(learn.fit_discriminative(EDGE, data, "ill", **bins)),
    "fit_markov_network": lambda data, **bins: states(learn.fit_markov_network(EDGE, data, **bins)),
    "learn_markov_structure": lambda data, **bins: list(learn.learn_markov_structure(data, **bins).edges),
    "table_intervals": lambda data, **bins: learn.table_intervals(EDGE, data, **bins).to_dict(),
    "query_interval": lambda data, **bins: learn.query_interval(EDGE, data, "ill", n_draws=20, **bins).to_dict(),
    "associations": lambda data, **bins: associations(EDGE, data, **bins)["chi_square"].tolist(),
}


@pytest.mark.filterwarnings("error::pgmstudy.PgmStudyWarning")
@pytest.mark.parametrize("name", LEARNERS)
def test_cut_points_give_what_cutting_by_hand_gives(name):
    data = ages(300)
    labels = ["(-inf, 20.5]", "(20.5, 21]", "(21, inf)"]  # cuts that hide the link, which the default bins show
    by_hand = data.assign(age=pd.cut(data["age"], [-np.inf, 20.5, 21, np.inf], labels=labels))
    assert LEARNERS[name](data, bins={"age": [20.5, 21]}) == LEARNERS[name](by_hand)


@pytest.mark.filterwarnings("error::pgmstudy.PgmStudyWarning")
def test_a_number_bins_every_measurement_and_a_named_column_is_binned_whatever_its_type():
    data = ages(2000).assign(grade=np.arange(2000) % 6)
    assert cards(data, bins=3) == [3, 2, 6]
    bins = {"grade": np.array([-np.inf, 2, np.inf]), "age": np.int64(5)}
    for table in (data, data.astype("category"), data.astype(str)):
        assert cards(table, bins=bins) == [5, 2, 2]
    fitted = learn.fit_parameters(nx.DiGraph(EDGE), data, bins=bins)
    assert len(states(learn.fit_parameters(fitted, data, bins={"age": 2}))) == 2


@pytest.mark.parametrize("bad", [[], [60, 40], [40, 40], [np.nan], [np.inf], ["old"], 1, 2.5, "3", None, 10**9])
def test_bad_bins_are_refused_by_column(bad):
    for use in (learn.learn_structure, typed):
        with pytest.raises(PgmStudyError, match="column 'age'"):
            use(ages(50), bins={"age": bad})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bins": {"agee": 3}}, "Did you mean 'age'"),
        ({"bins": {"ill": 2}}, "Column 'ill' cannot be a measurement"),
        ({"bins": [40, 60]}, "by column"),
        ({"bins": {"age": 2}, "states": {"age": range(100)}}, "Both bins and states are given for 'age'"),
    ],
)
def test_bins_that_do_not_suit_the_table_are_refused(options, message):
    with pytest.raises(PgmStudyError, match=message):
        learn.fit_parameters(EDGE, ages(50), **options)


def test_tied_columns_keep_their_whole_numbers():
    levels = np.arange(60) % 25
    model = learn.fit_markov_network([("age", "b")], pd.DataFrame({"age": levels, "b": levels[::-1]}), tied=True)
    assert states(model) == list(range(25))


def test_pima_and_marks(public_data):
    pima, marks = (read_table(public_data / "tables" / name) for name in ("pima.tsv.gz", "marks.csv.gz"))
    edges, graph = learn.edge_confidence(pima, 20), learn.learn_structure(marks)
    glucose = next(name for name in pima if "glu" in name.lower())
    assert edges.set_index(["source", "target"]).loc[(glucose, pima.columns[-1]), "adjacency"] > 0.9
    assert len(graph.edges) >= 3
