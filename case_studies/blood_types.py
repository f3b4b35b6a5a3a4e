"""ABO blood types: allele frequencies from a sample of people, and the laws of inheritance from simulated families."""

import warnings

import pandas as pd

from pgmstudy import PgmStudyWarning
from pgmstudy.models.pedigree import abo, read_pedigree, regular_families, single_locus
from pgmstudy.plot import plot_pedigree, plot_trait_estimates
from pgmstudy.report import Report, run_case_study

CLARKE = {"A": 186, "B": 38, "AB": 13, "O": 284}  # Clarke et al. 1959
TYPED = 0.3


def study(options) -> Report:
    # Unrelated people are a pedigree too, and EM on it is the classical counting of genes.
    types = [name for name, count in CLARKE.items() for _ in range(count)]
    people = read_pedigree(pd.DataFrame({"id": range(1, len(types) + 1), "father": 0, "mother": 0, "phenotype": types}))
    clarke = abo().fit(people)
    expected = clarke.founder_priors @ clarke.penetrance * len(types)

    # Now forget Mendel and what each genotype looks like, and learn all three tables from families.
    shapes = regular_families(60 if options.quick else 1000)
    families = clarke.simulate(shapes, typed=TYPED, seed=1)
    ignorant = single_locus(dict.fromkeys("ABO", 1 / 3), clarke.penetrance * 0 + 1 / 4)
    with warnings.catch_warnings(action="ignore", category=PgmStudyWarning):  # the report shows the fit's doubts
        learned = ignorant.fit(families, learn=["frequencies", "penetrance", "transmission"], restarts=2)
    truth = pd.Series(named_values(clarke))
    estimates = learned.estimates.assign(truth=truth)
    covered = estimates["truth"].between(estimates["lower"] - 1e-6, estimates["upper"] + 1e-6)
    miss = (estimates["estimate"] - estimates["truth"]).abs()

    # What relatives' blood types alone say about the hidden genotypes.
    untyped = clarke.simulate(shapes, seed=2)
    alone = read_pedigree(untyped.table.assign(father=0, mother=0))
    right = {name: guessed_right(clarke, pedigree) for name, pedigree in (("alone", alone), ("family", untyped))}

    report = Report("Blood types", "Three shared tables: founders' genotypes, transmission and penetrance")
    report.answer(
        f"The {len(types)} blood types of Clarke et al. give the allele frequencies "
        + ", ".join(f"{allele} {share:.4f}" for allele, share in clarke.frequencies.items())
        + ".",
        f"From {len(families):,} simulated people in {len(families.families):,} families, {TYPED:.0%} of them "
        f"genotyped, all three tables are learned together. Among their {len(miss)} entries the largest error "
        f"is {miss.max():.3f}, for {miss.idxmax()}, and {covered.sum()} of the 95% intervals hold the truth.",
        f"For simulated people of type A or B, the true genotype gets on average {right['alone']:.0%} of the posterior "
        f"from their own type, and {right['family']:.0%} with their relatives' types.",
    )
    report.heading("Allele frequencies from unrelated people")
    report.table(clarke.estimates, "clarke", "Estimates with 95% profile-likelihood intervals")
    counts = pd.DataFrame({"observed": CLARKE, "expected": expected}).rename_axis("blood type")
    report.table(counts, "blood types", "Counts, and those expected under Hardy-Weinberg proportions")
    report.heading("All three tables from simulated families")
    report.text(
        "The families are generated from the frequencies above. The fit starts from equal frequencies and a penetrance "
        "that says nothing, and is free to leave Mendel's transmission. Rare genotypes have wide intervals. Without "
        "some genotyped people, nothing would fix which allele is called A."
    )
    report.figure(plot_trait_estimates(learned.estimates, truth), "learned tables", " ".join(learned.doubts))
    report.table(estimates, "learned tables", "Every entry", folded=True)
    report.heading("One simulated family")
    carries = clarke.carriers(untyped, allele="O")
    least_certain = (carries * (1 - carries)).groupby("family").sum().idxmax()
    drawing = plot_pedigree(untyped, carries, family=least_certain)
    report.figure(drawing, "family", "Blood types, shaded by the chance of carrying O.")
    report.heading("What this cannot show")
    report.text(
        "The simulated families obey the model by construction, so they test the method and not the biology. Real "
        "blood groups have subtypes, the Bombay phenotype, typing errors and populations that do not mate at random. "
        "This is not for clinical use or for testing parentage."
    )
    return report


def named_values(trait) -> dict[str, float]:
    """A trait's numbers under the names that a fit gives them."""
    return (
        {f"frequency of {allele}": share for allele, share in trait.frequencies.items()}
        | {f"P({pair} passes on {allele})": p for (pair, allele), p in trait.transmission.stack().items()}
        | {f"P({name} | {pair})": p for (pair, name), p in trait.penetrance.stack().items()}
    )


def guessed_right(trait, pedigree) -> float:
    """The mean posterior of the true genotype, among those whose blood type leaves it open."""
    truth = pd.get_dummies(pedigree.table["true_genotype"]).set_axis(pedigree.people)
    return (trait.genotypes(pedigree) * truth).sum(axis=1)[pedigree.phenotypes.isin(["A", "B"])].mean()


if __name__ == "__main__":
    run_case_study(study)
