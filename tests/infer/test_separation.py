from itertools import combinations

import networkx as nx
import pytest

from pgmstudy import DataError, ModelError
from pgmstudy.infer import factorisation, independence, local_markov, parameter_count
from pgmstudy.models import sinus_network
from tests.oracles import markov, random_network, random_states


@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_networkx_and_gives_a_trail_that_is_active(seed):
    graph = nx.DiGraph(random_network(random_states(seed, 6), seed))
    for x, y in combinations(graph, 2):
        rest = [name for name in graph if name not in (x, y)]
        for observed in [chosen for size in range(3) for chosen in combinations(rest, size)]:
            answer = independence(graph, x, y, observed)
            assert bool(answer) == nx.is_d_separator(graph, x, y, set(observed))
            trail = answer.trail
            assert answer or nx.is_simple_path(graph.to_undirected(), trail)
            for before, middle, after in zip(trail, trail[1:], trail[2:], strict=False):
                if graph.has_edge(before, middle) and graph.has_edge(after, middle):
                    assert {middle, *nx.descendants(graph, middle)} & set(observed)
                else:
                    assert middle not in observed
    for name, row in local_markov(graph).iterrows():
        assert nx.is_d_separator(graph, name, set(row["independent_of"]), set(row["given"]))


def test_sinus_in_words():
    model = sinus_network()
    assert independence(model, "Flu", "Allergy")
    assert "Flu -> Sinus <- Allergy" in str(independence(model, "Flu", "Allergy", "Nose"))
    assert factorisation(model) == "P(Flu) P(Allergy) P(Sinus | Flu, Allergy) P(Headache | Sinus) P(Nose | Sinus)"
    assert local_markov(model).loc["Nose", "statement"] == "Nose ⊥ Flu, Allergy, Headache | Sinus"
    assert (parameter_count(model).free, parameter_count(model).full_joint) == (10, 31)


def test_undirected_chain():
    model = markov(dict.fromkeys("abc", (0, 1, 2)), [(["a", "b"], [1] * 9), (["b", "c"], [1] * 9)])
    assert independence(model, "a", "c", "b")
    assert independence(model, "a", "c").trail == ("a", "b", "c")
    assert factorisation(model) == "(1/Z) φ(a, b) φ(b, c)"
    assert parameter_count(model).free == 2 + 6 + 6  # as for the directed chain


def test_bad_input():
    with pytest.raises(ModelError, match="cycle: a -> b -> a"):
        factorisation([("a", "b"), ("b", "a")])
    with pytest.raises(DataError, match="only one of"):
        independence([("a", "b")], "a", "b", "a")
