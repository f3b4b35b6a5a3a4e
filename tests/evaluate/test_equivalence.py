import itertools
import math
import random

import networkx as nx
import pytest
from pgmpy.base import DAG, PDAG

from pgmstudy import ModelError
from pgmstudy.evaluate.equivalence import equivalence_class
from tests.dags import classes, digraph, random_dag, signature


@pytest.mark.parametrize("experiments", [[], [{0}], [{1, 2}]])
def test_every_class_on_four_nodes(experiments):
    for members in classes(4, experiments):
        found = equivalence_class(digraph(members[0], 4), interventions=experiments)
        assert found.size == len(members)
        assert sorted(sorted(dag.edges()) for dag in found) == sorted(map(sorted, members))
        assert set(found.compelled) == frozenset.intersection(*members)
        assert len(found.compelled) + len(found.reversible) == len(members[0])


@pytest.mark.parametrize("seed", range(8))
def test_listing_agrees_with_counting(seed):
    edges = random_dag(7, 0.15 + 0.1 * seed, seed)
    found = equivalence_class(digraph(edges, 7))
    members = [frozenset(dag.edges()) for dag in found]
    assert len(members) == len(set(members)) == found.size
    assert {signature(member) for member in members} == {signature(edges)}


@pytest.mark.parametrize(("name", "size"), [("asia", 6), ("alarm", 16), ("sachs", 336)])
def test_known_sizes(name, size):
    from pgmstudy import load_network

    assert equivalence_class(load_network(name)).size == size


def test_a_chain_of_triangles_against_a_closed_form():
    """Each shares a corner with the next. Any one node is the source, and each triangle then has two orders."""
    edges = [edge for start in range(0, 200, 2) for edge in itertools.combinations(range(start, start + 3), 2)]
    assert equivalence_class(edges).size == 201 * 2**100


@pytest.mark.parametrize("seed", range(10))
def test_counting_chordal_graphs(seed):
    rng, parents = random.Random(seed), {0: [], 1: []}
    for node in range(2, 9):
        last = rng.randrange(node)
        parents[node] = [last, *(parent for parent in parents[last] if rng.random() < 0.7)]
    found = equivalence_class([(parent, node) for node in parents for parent in parents[node]])
    assert not found.compelled and found.size == sum(1 for _ in found)


def test_a_huge_class_is_counted_and_listed_lazily():
    found = equivalence_class(list(itertools.combinations(range(30), 2)))
    assert found.size == math.factorial(30)
    assert len({frozenset(dag.edges()) for dag in itertools.islice(found, 5)}) == 5


def test_cpdag_keeps_isolated_nodes_and_gives_the_same_class():
    dag = DAG([("A", "B"), ("C", "B"), ("D", "E")])
    dag.add_node("alone")
    found = equivalence_class(dag)
    assert "alone" in found.cpdag
    assert (found.cpdag.directed_edges, found.cpdag.undirected_edges) == ({("A", "B"), ("C", "B")}, {("D", "E")})
    assert equivalence_class(found.cpdag).size == 2
    assert [("A", "B"), ("C", "B"), ("E", "D")] in found
    assert [("A", "B"), ("B", "C"), ("E", "D")] not in found


def test_refusals():
    with pytest.raises(ModelError, match="undirected graph"):
        equivalence_class(nx.path_graph(3))
    with pytest.raises(ModelError, match="No DAG fits"):
        equivalence_class(PDAG([], list(nx.cycle_graph(4).edges)))
    with pytest.raises(ModelError, match="does not say which way"):
        equivalence_class(PDAG([], [("A", "B")]), interventions=["A"])
