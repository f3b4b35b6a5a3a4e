"""Mendelian inconsistencies: the fewest people whose records cannot all be right."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from pgmstudy.engine.discrete.conflicts import minimal_conflict
from pgmstudy.engine.discrete.factor_graph import MISSING
from pgmstudy.errors import ImpossibleEvidenceError, listing
from pgmstudy.models.pedigree.carrier_tests import RESULTS
from pgmstudy.models.pedigree.families import Pedigree
from pgmstudy.models.pedigree.locus import Inheritance
from pgmstudy.models.pedigree.peeling import Peeling, TooManyLoopsError
from pgmstudy.models.pedigree.records import Records

_MOST_ROUNDS = 40


class InconsistencyError(ImpossibleEvidenceError):
    """`model` is the one under which records conflict. In a fit it is not the caller's, whose zeros are opened."""

    model: Inheritance


def conflicting_people(model: Inheritance, pedigree: Pedigree, records: Records, family: int) -> list[int]:
    """The rows of a smallest conflicting set in a family whose likelihood is zero."""
    members = np.flatnonzero(pedigree.lineage.family == family)
    lineage, records = pedigree.lineage.among(members), records.among(members)

    def impossible(people: list[int]) -> bool:
        try:
            peeling = Peeling(model, lineage, records.only(np.isin(np.arange(len(members)), people)))
        except TooManyLoopsError:
            return False  # unknown, so more people stay in the answer than need be
        return bool(np.isneginf(peeling.log_likelihoods(model).sum()))

    return members[sorted(smallest_conflict(np.flatnonzero(records.observed).tolist(), impossible))].tolist()


def smallest_conflict(items: list[int], impossible: Callable[[list[int]], bool]) -> list[int]:
    """The fewest items that are impossible together or, if the search is cut short, a set with none to spare.

    A conflict holds one item from every *repair*, a set whose removal leaves the rest possible. So the fewest items
    that meet all known repairs are either a smallest conflict, or lead to another repair.
    """
    best, repairs = minimal_conflict(items, impossible), []
    candidate: list[int] = []
    for _ in range(_MOST_ROUNDS if len(best) > 1 else 0):
        spare = sorted(set(items) - set(candidate))
        repairs.append(minimal_conflict(spare, lambda removed: not impossible(sorted(set(items) - set(removed)))))
        candidate = _fewest_meeting(repairs)
        if len(candidate) >= len(best):
            break
        if impossible(candidate):
            return candidate
    return best


def describe_conflict(model: Inheritance, pedigree: Pedigree, records: Records, people: Sequence[int]) -> str:
    """Who conflicts, with what was recorded about them and who their parents are."""

    def described(person: int) -> str:
        row, facts = pedigree.table.iloc[person], []
        if records.phenotype[person] != MISSING:
            facts.append(str(model.phenotypes[records.phenotype[person]]))
            facts += [str(model.classes[records.liability[person]])] if model.by_age else []
        if records.typed[person] != MISSING:
            facts.append(f"genotype {model.locus.pair_names[records.typed[person]]}")
        if records.test[person] != MISSING:
            facts.append(f"tested {RESULTS[records.test[person]]}")
        if any(person in twins for twins in pedigree.lineage.twins()):
            facts.append("an identical twin")
        if model.locus.x_linked and isinstance(row["sex"], str):
            facts.append(row["sex"])
        parents = [repr(str(name)) for name in row[["father", "mother"]].dropna()]
        facts += [f"child of {' and '.join(parents)}"] if parents else []
        return f"{str(row['id'])!r} ({', '.join(facts)})"

    *others, last = map(described, people)
    if not others:
        return f"the record of {last} is impossible"
    return f"the records of {', '.join(others)} and {last} cannot {'all' if others[1:] else 'both'} be right"


def explain_impossible(model: Inheritance, pedigree: Pedigree, records: Records, log_likelihoods: np.ndarray) -> str:
    """A message about the families whose likelihood is zero, or nothing if there is none."""
    families = np.flatnonzero(np.isneginf(log_likelihoods))
    if len(families) == 0:
        return ""
    people = conflicting_people(model, pedigree, records, families[0])
    first, *others = pedigree.families[families]
    return (
        f"Mendelian inconsistency in family {str(first)!r}: {describe_conflict(model, pedigree, records, people)} "
        "under this trait. "
        + (f"There is one in {listing(others)} too. " if others else "")
        + "Check the records and the parents, or allow a mutation rate or a typing-error rate."
    )


def require_possible(model: Inheritance, pedigree: Pedigree, records: Records, log_likelihoods: np.ndarray) -> None:
    if cause := explain_impossible(model, pedigree, records, log_likelihoods):
        error = InconsistencyError(cause)
        error.model = model
        raise error


def _fewest_meeting(sets: list[list[int]]) -> list[int]:
    items = np.unique(np.concatenate(sets))
    meets = LinearConstraint(np.array([np.isin(items, members) for members in sets], dtype=float), lb=1)
    chosen = milp(np.ones(len(items)), constraints=meets, integrality=np.ones(len(items)), bounds=Bounds(0, 1)).x
    return items[chosen > 0.5].tolist()
