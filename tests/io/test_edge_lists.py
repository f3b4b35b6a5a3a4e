import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG, PDAG

from pgmstudy.errors import ModelError, PgmStudyError
from pgmstudy.io.graphs import load_structure

EDGES = {("Flu", "Sinus"), ("Hay fever", "Sinus"), ("Sinus", "X-ray")}
SAME = {
    "arrows": "Flu -> Sinus\nHay fever -> Sinus\nSinus -> X-ray\n",
    "chains": "# my graph\r\n\r\nFlu->Sinus-->X-ray  # sure\r\nSinus <- Hay fever",
    "one line": "Flu → Sinus, Hay fever → Sinus; Sinus → X-ray",
    "groups": "- Flu, Hay fever -> Sinus\n- Sinus –> X-ray\n",
    "tetrad": "Graph Nodes:\nFlu;Hay fever;Sinus;X-ray\n\nGraph Edges:\n1. Flu --> Sinus\n2. Hay fever --> Sinus\n"
    "3. Sinus --> X-ray\n\nGraph Attributes:\nBIC: -3.5\n",
    "dot": 'digraph G {\n rankdir=LR;\n node [shape=box];\n Flu -> Sinus [label="a; b"];\n "Hay fever" -> Sinus\n'
    ' Sinus -> "X-ray"\n}\n',
    "csv": "Flu,Sinus\nHay fever,Sinus\nSinus,X-ray\n",
    "csv with a header": "Source;Target\nFlu;Sinus\nHay fever;Sinus\nSinus;X-ray\n",
    "csv below a title": "My graph,\n,\nsource,target\nFlu,Sinus\nHay fever,Sinus\nSinus,X-ray\n",
    "child first": "child\tparent\nSinus\tFlu\nSinus\tHay fever\nX-ray\tSinus\n",
    "from R": '"","from","to"\n"1","Flu","Sinus"\n"2","Hay fever","Sinus"\n"3","Sinus","X-ray"\n',
    "spaces": 'Flu Sinus\n"Hay fever" Sinus\nSinus X-ray\n',
    "model string": "[Flu][Hay fever][Sinus|Flu:Hay fever]\n[X-ray|Sinus]\n",
    "model string as R prints it": '[1] "[Flu][Hay fever][Sinus|Flu:Hay fever][X-ray|Sinus]"\n',
}


@pytest.fixture
def load(tmp_path):
    def load(text, name="graph.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return load_structure(tmp_path / name)

    return load


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_one_graph_in_many_spellings(load, text):
    graph = load(text)
    assert (type(graph), set(graph.edges), len(graph)) == (DAG, EDGES, 4)


def test_undirected_edges_and_lone_variables(load):
    graph = load("A -- B\nB --- A\nB -> C\nC - D\nE\n")
    assert isinstance(graph, PDAG)
    assert (graph.directed_edges, graph.undirected_edges) == ({("B", "C")}, {("A", "B"), ("C", "D")})
    assert set(graph) == set("ABCDE")


def test_names_in_tables_stay_as_written(load, tmp_path):
    assert set(load("pre - op,NA\n007,NA\nalone,\n")) == {"pre - op", "NA", "007", "alone"}
    pd.DataFrame(sorted(EDGES), columns=["from", "to"]).to_excel(tmp_path / "graph.xlsx", index=False)
    assert set(load_structure(tmp_path / "graph.xlsx").edges) == EDGES


def test_models_load_as_models(load):
    assert len(load_structure("asia").cpds) == 8
    assert len(load("MARKOV 1 2 1 1 0 2 1 1").factors) == 1
    assert set(load("network -> node\nnode -> variable").edges) == {("network", "node"), ("node", "variable")}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A -> B\nB -> C\nC -> A", "cycle: A -> B -> C -> A"),
        ("A -> B\nB -> A", "cycle"),
        ("A,B\nB,C\nC,A", "cycle"),
        ("A -> A", "to itself"),
        ("A -> B\nA ->", "Line 2 has an arrow without a name"),
        ("A <-> A", "to itself"),
        ("A --o B", "edge mark '--o'"),
        ("A -> B\nB -- A", "both directed and undirected"),
        ("a,b,c\n0,1,0\n0,0,1\n0,0,0\n1,1,0\n", "neither a model nor a list of edges"),
        ("from,to\n", "no variables"),
    ],
)
def test_faults_are_named(load, text, cause):
    with pytest.raises(ModelError, match=cause):
        load(text)


def test_random_graphs_in_random_spellings(load):
    rng = np.random.default_rng(0)
    for _ in range(40):
        names = rng.permutation(["o", "a b", "p44/42", "é", "C#", "x[1]", "2", "IL-6"]).tolist()
        edges = {(a, b) for i, a in enumerate(names) for b in names[i + 1 :] if rng.random() < 0.3} | {tuple(names[:2])}
        forms = ["{0} -> {1}", "{0}->{1}", "{1} <- {0}", '"{0}" --> "{1}"', "  {0}\t→ {1} "]
        lines = [str(rng.choice(forms)).format(*edge) for edge in sorted(edges)]
        assert set(load(str(rng.choice(["\n", "\r\n", "; ", ", "])).join(lines)).edges) == edges


@pytest.mark.filterwarnings("ignore::pgmstudy.errors.PgmStudyWarning")
def test_random_text_gives_a_graph_or_a_message(load):
    rng = np.random.default_rng(0)
    for _ in range(100):
        try:
            assert len(load("".join(rng.choice([*'AB[]|:,;"#\n\t {}', "->", "--", "<-"], rng.integers(1, 12))))) > 0
        except PgmStudyError as error:
            assert "graph.txt" in str(error)
