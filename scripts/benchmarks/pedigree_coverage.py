"""Do pedigree fits recover the truth, and do their 95% intervals cover it that often?"""

import warnings

import numpy as np
import pandas as pd

from pgmstudy import PgmStudyWarning
from pgmstudy.models.pedigree import Pedigree, biallelic, read_pedigree, regular_families

from .measure import show

FAMILIES = 150
POPULATION = 50_000  # families; a small one would add its own chance to every study
# The allele frequency, the baseline risk and the raised risk.
TRUTHS = {"dominant": (0.05, 0.03, 0.7), "recessive": (0.2, 0.01, 0.8)}


def found_through_cases(population: Pedigree, n: int, seed: int) -> Pedigree:
    """Single ascertainment as it happens: cases come to a clinic at random, and each brings their family."""
    table = population.table
    cases = table[table["phenotype"] == "affected"].sample(n, replace=True, random_state=seed)
    visits = pd.DataFrame({"family": cases["family"].to_numpy(), "case": cases["id"].to_numpy(), "visit": range(n)})
    found = visits.merge(table, on="family")
    return read_pedigree(found.assign(family=found["visit"], proband=found["id"] == found["case"]))


def run(quick: bool) -> None:
    studies = 3 if quick else 150
    at_random, everyone, rows = regular_families(FAMILIES), regular_families(1_000 if quick else POPULATION), []
    for mode, (frequency, low, high) in TRUTHS.items():
        truth = biallelic(frequency, (low, high if mode == "dominant" else low, high))
        fits: dict[str, list[pd.DataFrame]] = {}
        visits = found_through_cases(truth.simulate(everyone, seed=studies), FAMILIES * studies, 0).table
        for seed in range(studies):
            found = read_pedigree(visits.iloc[seed * len(at_random) : (seed + 1) * len(at_random)])
            designs = {"at random": (truth.simulate(at_random, seed=seed), False), "through a case": (found, True)}
            if seed < studies / 10:
                designs["through a case, uncorrected"] = (found, False)
            for design, (families, corrected) in designs.items():
                with warnings.catch_warnings(action="ignore", category=PgmStudyWarning):
                    fit = biallelic(0.3, mode=mode).fit(families, given_proband=corrected, restarts=2)
                fits.setdefault(design, []).append(fit.estimates[["estimate", "lower", "upper"]])
        for design, tables in fits.items():
            by_parameter = zip(
                tables[0].index, (frequency, low, high), np.array(tables).transpose(1, 2, 0), strict=True
            )
            for name, value, (estimate, lower, upper) in by_parameter:
                covered = np.mean((lower <= value) & (value <= upper))
                rows.append(
                    (mode, design, len(tables), name.replace("|", "given"), value, np.median(estimate), covered)
                )
    columns = ["mode", "families found", "studies", "parameter", "truth", "median estimate", "coverage"]
    show(f"Simulated studies of {FAMILIES} families of 17", pd.DataFrame(rows, columns=columns))
