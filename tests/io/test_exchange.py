"""What pgmpy and pyAgrum make of our files."""

import numpy as np
import pytest
from pgmpy import readwrite

from pgmstudy import PgmStudyWarning, load_network, save_network
from pgmstudy.io.models.files import network_bytes, network_from_bytes
from tests import oracles
from tests.io.test_files import exact

pytestmark = pytest.mark.filterwarnings("ignore:So that other programs")

READERS = {".bifxml": "XMLBIF", ".bif": "BIF", ".net": "NET", ".xdsl": "XDSL"}
STATES = {
    "bins and numbers": {"dose <mg>": ["(-inf, -2.5]", "(-2.5, 1e-05]", "[4, inf)"], 7: [3, -1], "x": [2.5, "1e5"]},
    "spaces and accents": {"Größe": ["é", "e", "土壤"], "is ill": [True, False], "is_ill": ["a b", "a_b", "50%"]},
    "keywords": {"lymphnode": ["table", "data=1"], "stable2": ["default", "a//b"], "type": ["node x", "potential (x)"]},
    "case and marks": {"a": ["<5", ">=5", "5-12"], "A": ["a,b", 'a"b', "{"], "data": ["", " ", "0_5"]},
}


def chain_of(states, n_parents):
    rng, names, tables = np.random.default_rng(0), list(states), {}
    for place, name in enumerate(names):
        parents = names[max(0, place - n_parents) : place]
        n_rows = int(np.prod([len(states[parent]) for parent in parents]))
        tables[(name, *parents)] = rng.dirichlet(np.ones(len(states[name])), n_rows)
    return oracles.network(states, tables)


def axes_in_order(values, names, order):
    return values.transpose([list(names).index(name) for name in order])


def child_first(model):
    """The tables of a network whose variables each have those before them as parents, whatever it calls them."""
    order = sorted(model, key=lambda name: len(model.get_parents(name)))
    cpds = map(model.get_cpds, order)
    return [axes_in_order(cpd.values, cpd.variables, order[place::-1]) for place, cpd in enumerate(cpds)]


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("states", STATES.values(), ids=STATES)
def test_pgmpy_reads_the_same_probabilities(tmp_path, states, suffix):
    model, path = chain_of(states, 2), str(tmp_path / f"m{suffix}")
    save_network(model, path)
    assert exact(load_network(path)) == exact(model)
    theirs = getattr(readwrite, f"{READERS[suffix]}Reader")(path).get_model()
    assert [table.tolist() for table in child_first(theirs)] == [table.tolist() for table in child_first(model)]


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("states", STATES.values(), ids=STATES)
def test_pyagrum_reads_the_same_probabilities(tmp_path, states, suffix):
    gum = pytest.importorskip("pyagrum")
    model, path = chain_of(states, 1 if suffix == ".xdsl" else 2), str(tmp_path / f"m{suffix}")
    save_network(model, path)
    theirs = gum.loadBN(path)
    their_name = {name: theirs.variable(place).name() for place, name in enumerate(states)}
    for cpd in model.cpds:
        table = theirs.cpt(their_name[cpd.variable])
        found = axes_in_order(table.toarray(), table.names[::-1], [their_name[name] for name in cpd.variables])
        assert found == pytest.approx(cpd.values, abs=1e-7)


def test_pyagrum_cannot_open_an_xdsl_file_that_it_would_misread(tmp_path):
    gum = pytest.importorskip("pyagrum")
    save_network(chain_of({name: ["a", "b"] for name in "ABC"}, 2), tmp_path / "m.xdsl")
    with pytest.raises(gum.GumException):
        gum.loadBN(str(tmp_path / "m.xdsl"))


def test_both_read_a_markov_network(tmp_path):
    gum = pytest.importorskip("pyagrum")
    factors = [("AB", [1, 2, 3, 4, 5, 1e-9]), ("BCA", np.arange(1, 13) * 1e20), ("CB", [1, 2, 3, 4, 5, 6e-7])]
    model, path = oracles.markov({"A": "ab", "B": "abc", "C": "ab"}, factors), str(tmp_path / "m.uai")
    save_network(model, path)
    assert exact(load_network(path)) == exact(model)
    field = gum.loadMRF(path)
    for ours, theirs in zip(model.factors, readwrite.UAIReader(path).get_model().factors, strict=True):
        numbers = ["ABC".index(name) for name in ours.variables]
        assert np.array_equal(
            axes_in_order(theirs.values, theirs.variables, [f"var_{n}" for n in numbers]), ours.values
        )
        table = field.factor(set(numbers))
        assert axes_in_order(table.toarray(), table.names[::-1], map(str, numbers)) == pytest.approx(ours.values)


@pytest.mark.parametrize(
    ("suffix", "shown"),
    [
        (".bif", ["from_2.5_to_4", "lt_5", "x2.5", "cafe_creme", "1", "a_b_6", "a_b"]),
        (".net", ["from_2.5_to_4", "<5", "2.5", "cafe_creme", "1", "a_b_6", "a_b"]),
        (".xdsl", ["from_2_5_to_4", "lt_5", "x2_5", "cafe_creme", "1", "a_b_6", "a_b"]),
    ],
)
def test_stand_ins_are_readable_and_noted(tmp_path, suffix, shown):
    model, path = chain_of({"A": ["(2.5, 4]", "<5", 2.5, "café crème", 1, "a b", "a_b"]}, 0), tmp_path / f"m{suffix}"
    with pytest.warns(PgmStudyWarning, match=rf"'\(2.5, 4]' as {shown[0]}") as notes:
        save_network(model, path)
    assert notes[0].filename == __file__
    assert getattr(readwrite, f"{READERS[suffix]}Reader")(str(path)).get_model().states["A"] == shown


def test_a_bif_variable_has_no_dot_or_hyphen_at_which_bnlearn_would_cut_it():
    content = network_bytes(chain_of({"IL-6": "ab", "Sepal.Length": "ab"}, 1), ".bif")
    assert b"probability ( Sepal_Length | IL_6 )" in content


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", READERS)
def test_plain_names_get_no_note(suffix):
    model = chain_of({"A": [0, 1], "B": [False, True]}, 1)
    assert exact(network_from_bytes(network_bytes(model, suffix))) == exact(model)
