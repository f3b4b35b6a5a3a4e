import itertools

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.patches import Circle, Rectangle, RegularPolygon

from pgmstudy import DataError, TooLargeError
from pgmstudy.datasets import load_pedigree
from pgmstudy.models.pedigree import biallelic, read_pedigree, regular_families
from pgmstudy.plot import plot_pedigree
from pgmstudy.plot.pedigree_layout import lay_out
from pgmstudy.plot.style import INK
from tests.models.pedigree.examples import pedigree_of, random_table, sibling_mating


def crossings(layout):
    lines = [
        (layout.row[c], layout.x[[k.father, k.mother]].mean(), layout.x[c]) for k in layout.couples for c in k.children
    ]
    return sum(a[0] == b[0] and (a[1] - b[1]) * (a[2] - b[2]) < -1e-9 for a, b in itertools.combinations(lines, 2))


@pytest.mark.parametrize("seed", range(5))
def test_any_family_has_partners_side_by_side_above_their_children(seed):
    lineage = read_pedigree(random_table(np.random.default_rng(seed), 12)).lineage
    layout = lay_out(lineage)
    for row in set(layout.row):
        assert (np.diff(np.sort(layout.x[layout.row == row])) > 1 - 1e-6).all()
    for couple in layout.couples:
        pair = [couple.father, couple.mother]
        assert set(layout.row[pair]) == set(layout.row[couple.children] - 1)
        low, high = sorted(layout.x[pair])
        assert not ((layout.row == layout.row[couple.father]) & (low < layout.x) & (layout.x < high)).any()
        assert [layout.person[symbol] for symbol in pair] == [
            lineage.father[couple.children[0]],
            lineage.mother[couple.children[0]],
        ]


def test_descendants_of_one_couple_never_cross():
    assert crossings(lay_out(regular_families(1, generations=4).lineage)) == 0


@pytest.mark.parametrize("name", ["haemophilia", "habsburg", "jicaque", "tutankhamun"])
def test_the_public_families_have_no_crossing_and_no_overlapping_label(public_data, name):
    family = load_pedigree(name)
    assert crossings(lay_out(family.lineage)) == 0
    ax = plot_pedigree(family)
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts if text.get_text()]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_symbols_follow_the_standard_and_names_stay_text():
    family = pedigree_of("$x^$ 0 0 M 1", "<script> 0 0 F 1", "_kid $x^$ <script> ? 2", "alone 0 0 F 1")
    ax = plot_pedigree(family, biallelic(0.1).carriers(family))
    ax.figure.canvas.draw()
    assert [type(patch) for patch in ax.patches] == [Rectangle, Circle, RegularPolygon, Circle]
    assert [to_hex(patch.get_facecolor()) == INK for patch in ax.patches] == [False, False, True, False]
    assert {"100", "18", r"\$x^\$"} <= {text.get_text() for text in ax.texts}


def test_only_related_parents_get_a_double_line():
    unrelated = pedigree_of("gf 0 0 M", "gm 0 0 F", "f gf gm M", "m 0 0 F", "c f m F")
    assert len(plot_pedigree(sibling_mating()).lines) == len(plot_pedigree(unrelated).lines) + 1


def test_one_person_can_be_drawn_but_not_many_families_or_a_huge_one():
    assert len(plot_pedigree(pedigree_of("a 0 0 M")).patches) == 1
    with pytest.raises(DataError, match="family="):
        plot_pedigree(regular_families(2))
    with pytest.raises(TooLargeError, match="limit is 500"):
        plot_pedigree(regular_families(1, generations=7))


def test_only_the_people_in_a_conflict_are_ringed():
    family = pedigree_of("dad 0 0 M ? AA", "mum 0 0 F", "kid dad mum M ? aa")
    ax, layout = plot_pedigree(family, conflicts=biallelic(0.1).conflicts(family)), lay_out(family.lineage)
    assert [patch.center[0] for patch in ax.patches if not patch.get_fill()] == layout.x[[0, 2]].tolist()
