"""A trait on a pedigree as a plain pgmpy network, and the evidence for it."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from pgmstudy.engine.discrete.factor_graph import MISSING
from pgmstudy.errors import DataError
from pgmstudy.limits import MAX_MODEL_CELLS, require_within
from pgmstudy.models.pedigree.carrier_tests import RESULTS
from pgmstudy.models.pedigree.families import Pedigree
from pgmstudy.models.pedigree.lineage import FEMALE, MALE, NOBODY
from pgmstudy.models.pedigree.locus import Inheritance
from pgmstudy.models.pedigree.records import read_records
from pgmstudy.networks.arrays import bayesian_network
from pgmstudy.tables.coding import Variables

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


def pedigree_network(model: Inheritance, pedigree: Pedigree) -> DiscreteBayesianNetwork:
    locus, lineage, records = model.locus, pedigree.lineage, read_records(model, pedigree)
    founders, children, typing = model.founders(), model.children(), model.typing()
    require_within("The network", (lineage.father != NOBODY).sum() * children.size, MAX_MODEL_CELLS, "table entries")
    fathers, mothers = (locus.pair_of_state[locus.states_of(sex)] for sex in (MALE, FEMALE))
    genotypes, leaves = [], []
    for person, label in enumerate(_labels(pedigree)):
        states, share = locus.states_of(lineage.sex[person]), locus.share_of(lineage.sex[person])
        parents = [] if lineage.father[person] == NOBODY else [lineage.father[person], lineage.mother[person]]
        table = children[np.ix_(fathers, mothers, states)] if parents else founders[states]
        if lineage.first_twin[person] != person:
            parents, table, share = [lineage.first_twin[person]], np.eye(len(states)), 1
        genotypes.append((f"genotype:{label}", tuple(locus.state_names[s] for s in states), parents, share * table))
        pairs = locus.pair_of_state[states]
        if person < len(pedigree) and records.liability[person] != MISSING:
            leaves.append(
                (f"phenotype:{label}", model.phenotypes, [person], model.penetrance[records.liability[person], pairs])
            )
        if records.typed[person] != MISSING:
            leaves.append((f"typed:{label}", tuple(locus.pair_names), [person], typing[pairs]))
        if records.test[person] != MISSING:
            leaves.append((f"test:{label}", RESULTS, [person], records.chances_of_results(person, locus)[pairs]))
    names, state_names, all_parents, tables = zip(*genotypes, *leaves, strict=True)
    families = [[*parents, node] for node, parents in enumerate(all_parents)]
    return bayesian_network(Variables(names, state_names), families, tables)


def pedigree_evidence(model: Inheritance, pedigree: Pedigree) -> dict[str, Hashable]:
    records, labels = read_records(model, pedigree), _labels(pedigree)
    kinds = (
        ("phenotype", records.phenotype, model.phenotypes),
        ("typed", records.typed, model.locus.pair_names),
        ("test", records.test, RESULTS),
    )
    return {
        f"{kind}:{labels[person]}": states[codes[person]]
        for kind, codes, states in kinds
        for person in np.flatnonzero(codes != MISSING)
    }


def _labels(pedigree: Pedigree) -> list[str]:
    lineage, n = pedigree.lineage, len(pedigree)
    labels = ["/".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in pedigree.people]
    for role, parents in (("father", lineage.father), ("mother", lineage.mother)):
        labels += [
            f"unknown {role} of {labels[child]}" for child in np.flatnonzero((parents >= n) & ~lineage.is_later_twin)
        ]
    if len(set(labels)) < len(labels):
        shared = next(label for label in labels if labels.count(label) > 1)
        raise DataError(f"Two people would share the node name {shared!r}. Rename one of them.")
    return labels
