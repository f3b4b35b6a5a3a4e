import networkx as nx
import numpy as np
import pytest

from pgmstudy.engine.cpdag import cpdag
from pgmstudy.engine.discrete.structure.mcmc import diagnose
from pgmstudy.engine.discrete.structure.parent_sets import ParentSets
from pgmstudy.engine.discrete.structure.trees import best_branching
from pgmstudy.engine.search.orient import nearest_dag, with_knowledge
from tests.dags import classes, matrix


@pytest.mark.parametrize("seed", range(30))
def test_best_branching_matches_networkx(seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 30, (8, 8)).astype(float)
    weights = weights + weights.T if seed % 2 else weights
    weights[(rng.random((8, 8)) < seed / 40) | np.eye(8, dtype=bool)] = -np.inf
    parents = best_branching(weights)
    ours = nx.DiGraph((parent, child) for child, parent in enumerate(parents) if parent >= 0)
    # A bonus on each edge makes the forest with the most edges the heaviest.
    peer = nx.maximum_branching(nx.from_numpy_array(np.nan_to_num(weights + 1e4, neginf=0), create_using=nx.DiGraph))
    assert nx.is_branching(ours)
    assert sum(weights[edge] + 1e4 for edge in ours.edges) == peer.size("weight")


def test_knowledge_directs_what_all_remaining_members_share():
    rng = np.random.default_rng(0)
    for members in classes(4) * 5:
        dag = matrix(members[rng.integers(len(members))], 4)
        required, forbidden = dag & (rng.random((4, 4)) < 0.2), ~dag & (rng.random((4, 4)) < 0.2)
        graphs = [matrix(edges, 4) for edges in members]
        remaining = [graph for graph in graphs if (graph >= required).all() and not (graph & forbidden).any()]
        assert (with_knowledge(cpdag(dag), ~forbidden, required) == np.any(remaining, axis=0)).all()


@pytest.mark.parametrize("seed", range(10))
def test_any_pattern_becomes_a_dag_with_its_skeleton(seed):
    pattern = (np.random.default_rng(seed).random((8, 8)) < 0.4) & ~np.eye(8, dtype=bool)
    dag = nearest_dag(pattern)
    assert nx.is_directed_acyclic_graph(nx.DiGraph(dag))
    assert ((dag | dag.T) == (pattern | pattern.T)).all()


def test_diagnostics_tell_mixed_chains_from_stuck_ones():
    sets = ParentSets(np.array([0, 1, 3]), np.array([[2], [2], [0]]), np.zeros(3))
    draws = np.zeros((4, 1000, 2), np.int64)
    draws[:, :, 1] = np.random.default_rng(0).integers(1, 3, (4, 1000))
    mixed = diagnose(sets, draws)
    assert mixed.r_hat.max() < 1.01
    assert 0.7 < mixed.stderr[0, 1] / (0.5 / 4000**0.5) < 2  # the larger of two estimates, so it errs upwards
    draws[:, :, 1] = np.array([1, 1, 2, 2])[:, None]
    stuck = diagnose(sets, draws)
    assert stuck.probability[0, 1] == 0.5
    assert stuck.r_hat[0, 1] > 2
    assert stuck.effective_draws[0, 1] < 10
