import itertools

import numpy as np
import pytest
from pgmpy.base import DAG

from pgmstudy import ModelError
from pgmstudy.engine.cpdag import consistent_extension, cpdag, v_structures
from tests.dags import all_dags, classes, colliders, matrix, random_dag, skeleton


@pytest.mark.parametrize("experiments", [[], [{0}], [{1}, {3}], [{0, 2}], [{0, 1}, {1, 2}], [{0, 1, 2, 3}]])
def test_cpdag_is_the_union_of_its_class(experiments):
    for members in classes(4, experiments):
        union = matrix(frozenset().union(*members), 4)
        for edges in members:
            assert np.array_equal(cpdag(matrix(edges, 4), experiments), union)


def test_a_target_may_be_a_bare_number():
    chain = matrix([(0, 1), (1, 2)], 3)
    assert np.array_equal(cpdag(chain, np.array([1])), chain)


@pytest.mark.parametrize("seed", range(10))
def test_agrees_with_pgmpy_on_larger_graphs(seed):
    edges = random_dag(12, 0.2, seed)
    assert np.array_equal(cpdag(matrix(edges, 12)), matrix(DAG(list(edges)).to_pdag().edges(), 12))


def test_a_cycle_is_refused():
    with pytest.raises(ModelError, match="cycle"):
        cpdag(matrix([(0, 1), (1, 2), (2, 0)], 3))


def test_an_extension_is_found_exactly_when_one_exists():
    by_skeleton = {}
    for edges in all_dags(4):
        by_skeleton.setdefault(skeleton(edges), []).append(edges)
    options = [[(), ((a, b),), ((b, a),), ((a, b), (b, a))] for a, b in itertools.combinations(range(4), 2)]
    for choice in itertools.islice(itertools.product(*options), 0, None, 3):
        edges = set(itertools.chain(*choice))
        pdag = matrix(edges, 4)
        wanted = {(frozenset((a, b)), child) for a, child, b in v_structures(pdag)}
        fitting = [dag for dag in by_skeleton[skeleton(edges)] if dag <= edges and colliders(dag) == wanted]
        found = consistent_extension(pdag)
        assert not fitting if found is None else frozenset(map(tuple, np.argwhere(found).tolist())) in fitting
