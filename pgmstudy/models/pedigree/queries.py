"""Questions about a pedigree under fixed numbers, with errors that name families and people."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from pgmstudy.errors import TooLargeError
from pgmstudy.estimate import Estimate
from pgmstudy.models.pedigree.families import Pedigree
from pgmstudy.models.pedigree.inconsistencies import (
    conflicting_people,
    describe_conflict,
    explain_impossible,
    require_possible,
)
from pgmstudy.models.pedigree.locus import Inheritance, with_errors
from pgmstudy.models.pedigree.peeling import Peeling, TooManyLoopsError
from pgmstudy.models.pedigree.records import Records, proband_mask, read_records

_RARE = 0.01


def peel(model: Inheritance, pedigree: Pedigree, records: Records, wanted: np.ndarray | None = None) -> Peeling:
    try:
        return Peeling(model, pedigree.lineage, records, wanted)
    except TooManyLoopsError as error:
        raise TooLargeError(f"Family {str(pedigree.families[error.family])!r} {error}") from None


def proband_records(pedigree: Pedigree, records: Records) -> Records:
    """What led to the families being found: the probands' phenotypes, but not genotypes or tests, which came later."""
    return Records.blank(records.liability)._replace(phenotype=records.only(proband_mask(pedigree, records)).phenotype)


def peel_probands(model: Inheritance, pedigree: Pedigree, records: Records) -> Peeling:
    # In their own pedigrees, because inbreeding, mutation and learned transmission change a proband's prior.
    return peel(model, pedigree, proband_records(pedigree, records))


def total_log_likelihood(model: Inheritance, pedigree: Pedigree, given_proband: bool) -> Estimate:
    records = read_records(model, pedigree)
    totals = peel(model, pedigree, records).log_likelihoods(model)
    cause = explain_impossible(model, pedigree, records, totals)
    if given_proband:
        given = peel_probands(model, pedigree, records).log_likelihoods(model)
        totals = np.subtract(totals, given, out=totals, where=np.isfinite(totals))
    pointwise = pd.Series(totals, pedigree.families, name="log_likelihood")
    stderr = math.nan if cause or len(totals) < 2 else float(totals.std(ddof=1) * math.sqrt(len(totals)))
    return Estimate(float(totals.sum()), stderr, pointwise=pointwise, note=cause)


def genotype_posteriors(model: Inheritance, pedigree: Pedigree, people: np.ndarray) -> np.ndarray:
    """A row of state probabilities for each of the given rows of the table."""
    records = read_records(model, pedigree)
    wanted = np.zeros(len(records.typed), dtype=bool)
    wanted[people] = True
    totals, posteriors = peel(model, pedigree, records, wanted).posteriors(model)
    require_possible(model, pedigree, records, totals)
    return posteriors[people]


def carriers_for_lack_of_mutation(model: Inheritance, pedigree: Pedigree, posteriors: np.ndarray) -> np.ndarray:
    """The mothers who are sure to carry a rare X-linked allele only because their child's cannot be a new mutation."""
    locus, lineage, rarest = model.locus, pedigree.lineage, int(model.frequencies.argmin())
    frequency = model.frequencies[rarest]
    if not (locus.x_linked and frequency <= _RARE and np.array_equal(model.gametes, locus.mendel)):
        return np.zeros(0, dtype=np.int64)
    carries = locus.mendel[locus.pair_of_state, rarest] > 0
    is_sure = posteriors @ carries > 0.999
    mothers = np.intersect1d(lineage.mother[: len(pedigree)][is_sure], np.flatnonzero(is_sure))
    if not len(mothers):
        return mothers
    # Haldane's rate, at which a third of the cases of a lethal disease are new.
    mutating = replace(model, gametes=with_errors(locus.mendel, frequency / 3))
    return mothers[genotype_posteriors(mutating, pedigree, mothers) @ carries < 0.95]


def conflict_table(model: Inheritance, pedigree: Pedigree) -> pd.DataFrame:
    records = read_records(model, pedigree)
    families = np.flatnonzero(np.isneginf(peel(model, pedigree, records).log_likelihoods(model)))
    sets = [conflicting_people(model, pedigree, records, family) for family in families.tolist()]
    rows = [
        (pedigree.table["id"].iloc[people].tolist(), describe_conflict(model, pedigree, records, people))
        for people in sets
    ]
    return pd.DataFrame(rows, pedigree.families[families], ["people", "conflict"])
