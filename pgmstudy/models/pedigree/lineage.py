"""Who descends from whom, as arrays: the checks that make it a pedigree, and kinship at an autosomal locus."""

from collections.abc import Callable
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, listing
from pgmstudy.limits import require_within

NOBODY = -1
UNKNOWN, MALE, FEMALE = 0, 1, 2
SEXES = {"male": MALE, "female": FEMALE}
MAX_KINSHIP_PEOPLE = 10_000  # their matrix takes 0.8 GB


class Lineage(NamedTuple):
    """The table's people in its order, then one unnamed founder for each parent missing from a couple.

    So everyone has two parents or none. A parent's sex follows from their role. Founders are of `generation` 0, and
    everyone else is one below their later parent. `first_twin` is the first of someone's set of identical twins, and
    for most people they themselves.
    """

    father: np.ndarray
    mother: np.ndarray
    sex: np.ndarray
    family: np.ndarray
    generation: np.ndarray
    first_twin: np.ndarray

    @property
    def is_later_twin(self) -> np.ndarray:
        return self.first_twin != np.arange(len(self.first_twin))

    def twins(self) -> list[list[int]]:
        """Each set of identical twins."""
        sets: dict[int, list[int]] = {}
        for twin in np.flatnonzero(self.is_later_twin).tolist():
            first = int(self.first_twin[twin])
            sets.setdefault(first, [first]).append(twin)
        return list(sets.values())

    def through_first_twins(self) -> "Lineage":
        """With the children of identical twins all given to the first, which genetically is the same."""
        first = np.append(self.first_twin, NOBODY)
        return self._replace(father=first[self.father], mother=first[self.mother])

    def generations(self) -> list[np.ndarray]:
        """The people of each generation, founders first."""
        order = np.argsort(self.generation, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.generation[order])) + 1)

    def couples(self) -> dict[tuple[int, int], list[int]]:
        """The children of each father and mother."""
        children: dict[tuple[int, int], list[int]] = {}
        for child, couple in enumerate(zip(self.father.tolist(), self.mother.tolist(), strict=True)):
            if couple[0] != NOBODY:
                children.setdefault(couple, []).append(child)
        return children

    def among(self, members: np.ndarray) -> "Lineage":
        """The lineage of some people, renumbered. A parent who is not among them becomes nobody."""
        number = np.full(len(self.father) + 1, NOBODY)
        number[members] = np.arange(len(members))
        father, mother, sex, family, generation, first = (array[members] for array in self)
        first = np.where(number[first] == NOBODY, number[members], number[first])
        return Lineage(number[father], number[mother], sex, family, generation, first)


def name_of(table: pd.DataFrame, person: int) -> str:
    """How a message names the person in a row."""
    family = f" of family {str(table['family'].iloc[person])!r}" if "family" in table else ""
    return f"{str(table['id'].iloc[person])!r}{family}"


def family_numbers(table: pd.DataFrame) -> np.ndarray:
    return pd.factorize(table["family"])[0] if "family" in table else np.zeros(len(table), dtype=np.int64)


def parent_rows(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The row of each person's father and mother, or `NOBODY` if the parent is unknown or has no row."""
    names, distinct = pd.factorize(pd.concat([table[column] for column in ("id", "father", "mother")]))
    own, father, mother = names.reshape(3, -1) + family_numbers(table) * (len(distinct) + 1)
    rows = pd.Index(own)
    if not rows.is_unique:
        hint = "" if "family" in table else " If ids start again in each family, add a column 'family'."
        raise DataError(f"{_several(table, rows.duplicated())} has more than one row. Each person needs one.{hint}")
    return rows.get_indexer(father), rows.get_indexer(mother)


def trace_lineage(table: pd.DataFrame) -> Lineage:
    """Link a table whose columns have the standard names and values."""
    father, mother = parent_rows(table)
    family = family_numbers(table)
    first = _first_twins(table, family, father, mother)
    sex = _shared_by_twins(table, _sex_by_role(table, father, mother), first)
    is_first = first == np.arange(len(table))
    generation = _generations(father, mother, lambda person: name_of(table, person))
    fatherless = np.flatnonzero((father == NOBODY) & (mother != NOBODY) & is_first)
    motherless = np.flatnonzero((mother == NOBODY) & (father != NOBODY) & is_first)
    father[fatherless] = len(table) + np.arange(len(fatherless))
    mother[motherless] = len(table) + len(fatherless) + np.arange(len(motherless))
    added = len(fatherless) + len(motherless)
    return Lineage(
        np.pad(father[first], (0, added), constant_values=NOBODY),
        np.pad(mother[first], (0, added), constant_values=NOBODY),
        np.concatenate([sex, np.full(len(fatherless), MALE), np.full(len(motherless), FEMALE)]),
        np.concatenate([family, family[fatherless], family[motherless]]),
        np.pad(generation, (0, added)),
        np.concatenate([first, len(table) + np.arange(added)]),
    )


def _first_twins(table: pd.DataFrame, family: np.ndarray, father: np.ndarray, mother: np.ndarray) -> np.ndarray:
    """Identical twins share a mark and their parents, so one mark may serve several sibships."""
    first = np.arange(len(table))
    if "mztwin" not in table:
        return first
    keys = {"family": family, "mark": table["mztwin"], "father": father, "mother": mother}
    marked = pd.DataFrame(keys).assign(row=first).dropna()
    sets, namesakes = (marked.groupby(by, sort=False)["row"] for by in (list(keys), ["family", "mark"]))
    if len(odd := marked.index[(sets.transform("size") == 1) & (namesakes.transform("size") > 1)]):
        raise DataError(f"{name_of(table, odd[0])} is marked as the identical twin of someone with other parents.")
    first[marked.index] = sets.transform("first")
    return first


def _shared_by_twins(table: pd.DataFrame, sex: np.ndarray, first: np.ndarray) -> np.ndarray:
    known = np.zeros_like(sex)
    np.maximum.at(known, first, sex)
    if (differs := (sex != UNKNOWN) & (sex != known[first])).any():
        raise DataError(f"{_several(table, differs)} is male and has a female twin, so they are not identical twins.")
    return known[first]


def _several(table: pd.DataFrame, faulty: np.ndarray) -> str:
    first, *others = np.flatnonzero(faulty).tolist()
    return name_of(table, first) + (f" (and likewise {listing(table['id'].iloc[others])})" if others else "")


def _sex_by_role(table: pd.DataFrame, father: np.ndarray, mother: np.ndarray) -> np.ndarray:
    people = np.arange(len(table))
    is_father, is_mother = np.isin(people, father), np.isin(people, mother)
    if (is_father & is_mother).any():
        raise DataError(f"{_several(table, is_father & is_mother)} is both a father and a mother.")
    sex = np.select([table["sex"].isin([name]) for name in SEXES], list(SEXES.values()), UNKNOWN)
    for wrong, fault in (
        (is_father & (sex == FEMALE), "father but female"),
        (is_mother & (sex == MALE), "mother but male"),
    ):
        if wrong.any():
            raise DataError(
                f"{_several(table, wrong)} is a {fault}. Check the order of the parents, and that sex is 1 or M for "
                "male and 2 or F for female."
            )
    return np.select([is_father, is_mother], [MALE, FEMALE], sex)


def _generations(father: np.ndarray, mother: np.ndarray, name: Callable[[int], str]) -> np.ndarray:
    children: list[list[int]] = [[] for _ in father]
    links = [(p, child) for parents in (father, mother) for child, p in enumerate(parents.tolist()) if p != NOBODY]
    for parent, child in links:
        children[parent].append(child)
    waiting = ((father != NOBODY).astype(int) + (mother != NOBODY)).tolist()
    generation = [0] * len(father)
    placed = [person for person, count in enumerate(waiting) if count == 0]
    for person in placed:
        for child in children[person]:
            waiting[child] -= 1
            if waiting[child] == 0:
                # People are placed generation by generation, so this is the child's later parent.
                generation[child] = generation[person] + 1
                placed.append(child)
    if len(placed) < len(father):
        loop = [child for child, _ in nx.find_cycle(nx.DiGraph([(child, p) for p, child in links if waiting[p]]))]
        line = ", child of ".join(name(person) for person in [*loop, loop[0]][:12])
        raise DataError(f"{name(loop[0])} is their own ancestor: {line}{', ...' if len(loop) > 11 else ''}.")
    return np.array(generation, dtype=np.int64)


def kinship_matrix(lineage: Lineage) -> np.ndarray:
    """The chance, for each pair, that an allele drawn from one is a copy by descent of one drawn from the other.

    Founders are taken to be unrelated.
    """
    n = len(lineage.father)
    require_within("The kinship matrix", n, MAX_KINSHIP_PEOPLE, "people", "Select one family, or a smaller one.")
    kinship = np.zeros((n + 1, n + 1))  # the last row and column are nobody's, and stay zero
    lineage = lineage.through_first_twins()
    for people in lineage.generations():
        father, mother = lineage.father[people], lineage.mother[people]
        for person, his, hers in zip(people, father, mother, strict=True):
            kinship[person] = kinship[:, person] = (kinship[his] + kinship[hers]) / 2
        kinship[people, people] = (1 + kinship[father, mother]) / 2
    later = np.flatnonzero(lineage.is_later_twin)
    kinship[later] = kinship[lineage.first_twin[later]]
    kinship[:, later] = kinship[:, lineage.first_twin[later]]
    return kinship[:n, :n]


def inbreeding_coefficients(lineage: Lineage) -> np.ndarray:
    """The kinship of each person's parents."""
    lineage = lineage.through_first_twins()
    couples = lineage.couples()
    graph = nx.Graph((couple, person) for couple, children in couples.items() for person in (*couple, *children))
    coefficients = np.zeros(len(lineage.father))
    # Every path that relates two parents closes a loop, so only the loops need a matrix, however large the family.
    for part in nx.connected_components(nx.k_core(graph, 2)):
        looped = [node for node in part if isinstance(node, tuple)]
        members = sorted({parent for couple in looped for parent in couple})
        kinship = kinship_matrix(lineage.among(np.array(members)))
        for couple in looped:
            coefficients[couples[couple]] = kinship[tuple(np.searchsorted(members, couple))]
    return coefficients
