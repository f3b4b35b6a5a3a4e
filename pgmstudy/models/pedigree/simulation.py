"""Drop genes down a pedigree, and lay out regular families to drop them down."""

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.factor_graph import MISSING
from pgmstudy.errors import DataError, require_at_least
from pgmstudy.limits import require_within
from pgmstudy.models.pedigree.ages import age_columns
from pgmstudy.models.pedigree.carrier_tests import TEST_COLUMNS
from pgmstudy.models.pedigree.families import MAX_PEOPLE, Pedigree
from pgmstudy.models.pedigree.inconsistencies import require_possible
from pgmstudy.models.pedigree.lineage import FEMALE, MALE, NOBODY, UNKNOWN, Lineage
from pgmstudy.models.pedigree.locus import Inheritance
from pgmstudy.models.pedigree.queries import peel, proband_records
from pgmstudy.models.pedigree.records import Records, liability_codes, read_records


def regular_families(n_families: int, *, generations: int = 3, children: int = 3) -> Pedigree:
    """Families of one shape, with nothing observed, for `Trait.simulate`.

    Each starts with one couple. Their children marry unrelated people, unless they are of the last generation.

    Args:
        n_families: How many families to make.
        generations: The number of generations, at least 2.
        children: How many each couple has: a daughter first, and then a son and a daughter by turns.

    Returns:
        The families, numbered from 1, as are the people in each.

    Examples:
        >>> regular_families(10)
        Pedigree of 170 people in 10 families
    """
    require_at_least("n_families", n_families, 1)
    require_at_least("generations", generations, 2)
    require_at_least("children", children, 1)
    rows: list[tuple[int | None, int | None, str]] = [(None, None, "male"), (None, None, "female")]
    couples = [(1, 2)]
    for remaining in range(generations - 1, 0, -1):
        size = len(rows) + len(couples) * children * (2 if remaining > 1 else 1)
        require_within("The pedigree", n_families * size, MAX_PEOPLE, "people or more")
        parents, couples = couples, []
        for father, mother in parents:
            for position in range(children):
                is_son = position % 2 == 1
                rows.append((father, mother, "male" if is_son else "female"))
                if remaining > 1:
                    rows.append((None, None, "female" if is_son else "male"))
                    couples.append((len(rows) - 1, len(rows)) if is_son else (len(rows), len(rows) - 1))
    one = pd.DataFrame(rows, columns=["father", "mother", "sex"], dtype=object)
    one.insert(0, "id", pd.Series(range(1, len(rows) + 1), dtype=object))
    table = one.iloc[np.tile(np.arange(len(one)), n_families)].assign(phenotype=None)
    table.insert(0, "family", np.repeat(np.arange(1, n_families + 1), len(one)))
    return Pedigree(table)


def simulate_pedigree(model: Inheritance, pedigree: Pedigree, typed: float, given_proband: bool, seed: int) -> Pedigree:
    rng, lineage, locus = np.random.default_rng(seed), pedigree.lineage, model.locus
    n = len(pedigree)
    if model.by_age is not None and (onset := age_columns(pedigree.table)[1]) is not None:
        raise DataError(f"Ages at onset are not simulated. Leave out the column {str(onset)!r}.")
    liability = liability_codes(model, pedigree, np.zeros(len(lineage.sex), dtype=bool))
    given = Records.blank(liability)
    states = np.full(len(liability), MISSING)
    if given_proband:
        given = proband_records(pedigree, read_records(model, pedigree))
        peeling = peel(model, pedigree, given)
        require_possible(model, pedigree, given, peeling.log_likelihoods(model))
        states = peeling.draw(rng)
    states = _drop_genes(model, lineage, states, rng)[:n]
    pairs = locus.pair_of_state[states]
    phenotype = np.where(liability[:n] == MISSING, MISSING, _draw(model.penetrance[liability[:n], pairs], rng))
    phenotype = np.where(given.phenotype[:n] == MISSING, phenotype, given.phenotype[:n])
    table = pedigree.table.drop(columns=["genotype", *TEST_COLUMNS], errors="ignore").assign(
        phenotype=np.array([*model.phenotypes, None], dtype=object)[phenotype],
        true_genotype=np.array(locus.state_names)[states],
    )
    if typed > 0:
        recorded = np.where(rng.random(n) < typed, _draw(model.typing()[pairs], rng), MISSING)
        table["genotype"] = np.array([*locus.pair_names, None], dtype=object)[recorded]
    return Pedigree(table if given_proband else table.drop(columns="proband", errors="ignore"))


def _drop_genes(model: Inheritance, lineage: Lineage, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Fill in the missing states, a generation at a time."""
    locus, founders, children = model.locus, model.founders(), model.children()
    allowed = np.array([np.isin(range(len(founders)), locus.states_of(sex)) for sex in (UNKNOWN, MALE, FEMALE)])
    for generation in lineage.generations():
        people = generation[states[generation] == MISSING]
        father, mother = (locus.pair_of_state[states[parent[people]]] for parent in (lineage.father, lineage.mother))
        chances = np.where((lineage.father[people] == NOBODY)[:, None], founders, children[father, mother])
        states[people] = _draw(chances * allowed[lineage.sex[people]], rng)
        states[generation] = states[lineage.first_twin[generation]]
    return states


def _draw(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One column for each row, in proportion to its weight."""
    cumulative = weights.cumsum(axis=1)
    return (cumulative[:, :-1] <= (rng.random(len(weights)) * cumulative[:, -1])[:, None]).sum(axis=1)
