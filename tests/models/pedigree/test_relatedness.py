import functools

import numpy as np
import pytest

from pgmstudy import TooLargeError
from pgmstudy.models.pedigree import biallelic, read_pedigree, regular_families
from tests.models.pedigree.examples import random_table, sibling_mating


def test_textbook_coefficients():
    kinship = regular_families(2).kinship(2)
    assert [kinship.loc[a, b] for a, b in [(1, 1), (1, 2), (1, 3), (3, 5), (5, 9), (9, 12)]] == [
        1 / 2,
        0,
        1 / 4,
        1 / 4,
        1 / 8,
        1 / 16,
    ]
    assert sibling_mating().inbreeding().tolist() == [0, 0, 0, 0, 1 / 4]


@pytest.mark.parametrize("seed", range(12))
def test_random_pedigrees_agree_with_the_recursion_and_with_homozygosity(seed):
    table = random_table(np.random.default_rng(seed), 14)
    parents = {
        row.id: [p if isinstance(p, str) else None for p in (row.father, row.mother)] for row in table.itertuples()
    }

    @functools.cache
    def phi(a, b):
        if a is None or b is None:
            return 0
        a, b = sorted((a, b), key=lambda name: int(name[1:]))
        return (1 + phi(*parents[a])) / 2 if a == b else sum(phi(a, parent) for parent in parents[b]) / 2

    pedigree = read_pedigree(table.sample(frac=1, random_state=seed))
    assert all(value == phi(a, b) for (a, b), value in pedigree.kinship().stack().items())
    inbreeding = pedigree.inbreeding()
    assert inbreeding.to_dict() == {name: phi(*pair) for name, pair in parents.items()}
    assert biallelic(0.1).genotypes(pedigree)["aa"].tolist() == pytest.approx(0.01 + 0.09 * inbreeding.to_numpy())


def test_only_the_whole_matrix_has_a_limit():
    large = regular_families(1, generations=9)
    assert len(large) > 10_000 and not large.inbreeding().any()
    with pytest.raises(TooLargeError, match="kinship matrix"):
        large.kinship()
