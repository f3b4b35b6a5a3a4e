import itertools

import numpy as np
import pytest

from pgmstudy.models.segmentation.decoding import Energy, decode, decoding_method


def random_energy(rng, table, n=7, tree=False):
    pairs = [(rng.integers(b), b) for b in range(1, n)]
    pairs += [] if tree else [pair for pair in itertools.combinations(range(n), 2) if rng.random() < 0.3]
    return Energy(3 * rng.random((n, len(table))), np.array(pairs), 2 * rng.random(len(pairs)), np.array(table, float))


def energies(energy, labellings):
    labellings = np.array(list(labellings))
    total = sum(costs[labellings[:, node]] for node, costs in enumerate(energy.node_costs))
    for (a, b), weight in zip(energy.edges, energy.weights, strict=True):
        total += weight * energy.pair_costs[labellings[:, a], labellings[:, b]]
    return total


def optimum(energy):
    return energies(energy, itertools.product(range(len(energy.pair_costs)), repeat=len(energy.node_costs))).min()


@pytest.mark.parametrize("table", [[[0, 1], [1, 0]], [[0.5, 1], [1, -0.3]]])
def test_two_classes_are_decoded_exactly(table):
    rng = np.random.default_rng(0)
    for _ in range(40):
        energy = random_energy(rng, table, n=10)
        assert decoding_method(energy) == "graph cut"
        assert energy.of(decode(energy)) == pytest.approx(optimum(energy))


def test_expansion_ends_where_no_expansion_gains_and_is_mostly_optimal():
    rng, optimal = np.random.default_rng(1), 0
    for case in range(60):
        points = rng.random((4, 2))
        energy = random_energy(rng, np.abs(points[:, None] - points).sum(axis=2) - case % 2, n=6)
        assert decoding_method(energy) == "alpha-expansion"
        labels = decode(energy)
        for alpha in range(4):
            moves = itertools.product(*[(label, alpha) for label in labels])
            assert energies(energy, moves).min() == pytest.approx(energy.of(labels))
        optimal += np.isclose(energy.of(labels), optimum(energy))
    assert optimal >= 55


@pytest.mark.parametrize("table", [[[0, 0.2, 2], [0.2, 0, 0.2], [2, 0.2, 0]], [[1, 0], [0, 1]]])
def test_other_tables_get_message_passing_which_is_exact_on_trees(table):
    rng, optimal = np.random.default_rng(2), 0
    for _ in range(30):
        tree, loopy = random_energy(rng, table, tree=True), random_energy(rng, table)
        assert decoding_method(tree) == "message passing"
        assert tree.of(decode(tree)) == pytest.approx(optimum(tree))
        assert loopy.of(decode(loopy)) <= loopy.of(loopy.node_costs.argmin(axis=1))
        optimal += np.isclose(loopy.of(decode(loopy)), optimum(loopy))
    assert optimal >= 24
