"""How a graph was learned survives every copy and every file."""

import copy
import json
import math
import pickle
from pathlib import Path

import pandas as pd
import pytest
from pgmpy.base import DAG, PDAG
from pgmpy.readwrite import BIFReader, NETReader, XDSLReader, XMLBIFReader

from pgmstudy import load_network, load_structure, save_network
from pgmstudy.errors import ModelError, PgmStudyWarning
from pgmstudy.infer import evidence_probability, posterior, sample
from pgmstudy.models import sinus_network
from pgmstudy.networks.memory import provenance_of, with_provenance
from pgmstudy.networks.provenance import Provenance
from pgmstudy.tables.knowledge import Knowledge
from pgmstudy.tables.schema import Schema

STORED = Path(__file__).parents[1] / "stored"
HOSTILE = 'variable x { probability ( node a potential (b) } "net" = <&> /* # % ;'
LEARNED = Provenance(
    "dense_network",
    {"seed": 0, "penalty": math.inf, "target": ("a", 1), "score": None},
    Knowledge(((0, ("a", 1)),), ((HOSTILE, 0),), ((0, "x"), (("a", 1),)), 0, (("x",), (0, "x"))),
    Schema((("a", 1),), (2.5,), {0: (1, "1", None)}, {"x": [-math.inf, 0.1, math.inf], 7: 3}, 0, "set"),
    120,
    "0badcafe",
)
GRAPHS = {
    "dag": lambda: DAG([("a", "b")]),
    "pdag": lambda: PDAG([("a", "b")], [("c", "d")]),
    "bayesian": sinus_network,
    "markov": lambda: load_network(STORED / "markov-v1.uai"),
    "gaussian": lambda: load_network(STORED / "gaussian-network-v1.json"),
    "mixed": lambda: load_network(STORED / "mixed-network-v1.json"),
}
COPIES = [lambda graph: graph.copy(), copy.copy, copy.deepcopy, lambda graph: pickle.loads(pickle.dumps(graph))]


@pytest.mark.parametrize("kind", GRAPHS)
def test_every_copy_of_a_copy_remembers(kind):
    plain = GRAPHS[kind]()
    learned = with_provenance(plain, LEARNED)
    assert provenance_of(plain) is None
    assert with_provenance(learned, None) is learned
    for first in COPIES:
        for second in COPIES:
            twin = second(first(learned)).copy()
            assert provenance_of(twin) == LEARNED
            assert type(twin) is type(plain)
            assert twin.adj.keys() == plain.adj.keys()
            assert twin.number_of_edges() == plain.number_of_edges()


@pytest.mark.parametrize("copied", COPIES)
def test_a_copy_copies_itself_and_not_its_original(copied):
    twin = copied(with_provenance(sinus_network(), LEARNED))
    twin.cpds = twin.cpds[:2]
    assert len(twin.copy().cpds) == 2


def test_what_pgmpy_derives_from_a_learned_graph_is_learned():
    model = with_provenance(sinus_network(), LEARNED)
    assert provenance_of(model.do("Sinus")) == LEARNED
    assert provenance_of(model.to_pdag().to_dag()) == LEARNED
    assert provenance_of([("a", "b")]) is None


@pytest.mark.parametrize(
    ("kind", "suffix"),
    [("bayesian", suffix) for suffix in ("xml", "bif", "net", "xdsl", "uai")]
    + [("markov", "uai"), ("gaussian", "json"), ("mixed", "json")],
)
def test_files_remember(kind, suffix, tmp_path):
    save_network(with_provenance(GRAPHS[kind](), LEARNED), path := tmp_path / f"model.{suffix}")
    assert provenance_of(load_structure(path).copy()) == LEARNED
    assert "Infinity" not in path.read_text()


def test_a_file_without_names_remembers_too(tmp_path):
    (path := tmp_path / "model.uai").write_text("MARKOV 1 2 1 1 0 2 1 3")
    save_network(with_provenance(load_network(path), LEARNED), path)
    assert provenance_of(load_network(path)) == LEARNED


@pytest.mark.parametrize(
    ("suffix", "reader"), [("bifxml", XMLBIFReader), ("bif", BIFReader), ("net", NETReader), ("xdsl", XDSLReader)]
)
def test_other_programs_open_the_files(suffix, reader, tmp_path):
    save_network(with_provenance(sinus_network(), LEARNED), path := tmp_path / f"model.{suffix}")
    assert set(reader(str(path)).get_model().edges) == set(sinus_network().edges)
    if suffix != "xdsl":  # which pyAgrum opens only if no variable has two parents
        assert pytest.importorskip("pyagrum").loadBN(str(path)).sizeArcs() == 4


@pytest.mark.parametrize("name", ["learned-network-v2.xml", "learned-network-v2.json"])
def test_the_stored_examples_load(name):
    model = load_network(STORED / name)
    learned = provenance_of(model)
    assert (learned.learner, learned.n_cases, learned.schema.counts) == ("hill_climb", 80, "n")
    assert learned.knowledge == Knowledge(tiers=(("kids",), ("moved",)))
    assert posterior(model, "kids").tolist() == pytest.approx([0.5, 0.25, 0.25], abs=0.01)
    with pytest.warns(PgmStudyWarning, match="never saw"):
        assert float(evidence_probability(model, {"kids": 5})) == pytest.approx(0.25 / 21 / 12, abs=1e-4)
    moved = sample(model)["moved"]
    assert abs(moved.mean() - pd.Timestamp("2024-01-20 12:00", tz="Europe/Paris")) < pd.Timedelta(days=2)
    assert set(moved.dt.hour) == {0}


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        (["provenance"], []),
        (["provenance", "learner"], 3),
        (["provenance", "n_cases"], "many"),
        (["provenance", "knowledge"], {"required": [["a"]]}),
        (["provenance", "knowledge"], {"luck": 1}),
        (["provenance", "schema"], {"bins": {"by_column": [["a", [2, 1]]]}}),
        (["state_counts", "0"], [[0, -1]]),
        (["state_counts", "0"], [["none", 4]]),
        (["ranges", "1", "dates", "dtype"], "float64"),
        (["ranges", "1", "dates", "dtype"], "datetime64[us, Mars/Olympus]"),
        (["ranges", "1", "dates", "step"], "fortnight"),
    ],
)
def test_a_damaged_record_is_named(keys, value, tmp_path):
    part = content = json.loads((STORED / "learned-network-v2.json").read_text())
    for key in keys[:-1]:
        part = part[key]
    part[keys[-1]] = value
    (path := tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(ModelError, match=f"under '{keys[0]}', is damaged"):
        load_network(path)
