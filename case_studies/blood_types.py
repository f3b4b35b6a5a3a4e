# %% [markdown]
# # Blood types
# How common are the alleles A, B and O, given only people's blood types? And can the laws of inheritance themselves be
# learned from families?

# %%
import pandas as pd

from pgmstudy.evaluate import paired_difference
from pgmstudy.models.pedigree import abo, read_pedigree, regular_families, single_locus
from pgmstudy.plot import plot_pedigree, plot_trait_estimates
from pgmstudy.report import CaseStudy

study = CaseStudy("Blood types")

# %% [markdown]
# ## How common is each allele?
# A person of type A has the genotype AA or AO, so the alleles cannot simply be counted. Unrelated people are a pedigree
# too, and EM on it shares each person among their possible genotypes, counts, and repeats. The blood types are those of
# Clarke et al. (1959).

# %%
observed = pd.Series({"A": 186, "B": 38, "AB": 13, "O": 284})
types = observed.index.repeat(observed)
people = read_pedigree(pd.DataFrame({"id": range(1, len(types) + 1), "father": 0, "mother": 0, "phenotype": types}))
clarke = abo().fit(people)

# %%
shares = ", ".join(f"{allele} {share:.4f}" for allele, share in clarke.frequencies.items())
study.answer(f"The {len(people)} blood types of Clarke et al. give the allele frequencies {shares}.")
study.table(clarke.estimates[["estimate", "lower", "upper"]], "clarke", "With 95% profile-likelihood intervals")
counts = pd.DataFrame({"observed": observed, "expected": clarke.founder_priors @ clarke.penetrance * len(people)})
study.table(counts.rename_axis("blood type"), "blood types", "Counts, and those expected under random mating")

# %% [markdown]
# ## Can Mendel's laws be learned from families?
# Everyone in a pedigree shares three tables: the founders' genotypes, what a parent passes on, and the blood type that
# each genotype shows. We simulate families from the frequencies above, and learn all three, starting from equal
# frequencies and blood types that say nothing. Without some genotyped people, nothing would fix which allele is A.

# %%
shapes = regular_families(500 if study.quick else 1000)
families = clarke.simulate(shapes, typed=0.3, seed=1)
any_type = pd.DataFrame(1 / 4, index=clarke.penetrance.index, columns=clarke.penetrance.columns)
ignorant = single_locus(dict.fromkeys("ABO", 1 / 3), any_type)
learned = ignorant.fit(families, learn=["frequencies", "penetrance", "transmission"], restarts=2)

# %%
truth = pd.Series(
    {f"frequency of {allele}": share for allele, share in clarke.frequencies.items()}
    | {f"P({pair} passes on {allele})": chance for (pair, allele), chance in clarke.transmission.stack().items()}
    | {f"P({shown} | {pair})": chance for (pair, shown), chance in clarke.penetrance.stack().items()}
)
estimates = learned.estimates.assign(truth=truth)
error = (estimates["estimate"] - estimates["truth"]).abs()
covered = estimates["truth"].between(estimates["lower"] - 1e-6, estimates["upper"] + 1e-6)
worst = estimates.loc[error.idxmax()]
study.answer(
    f"From {len(families):,} simulated people in {len(families.families):,} families, "
    f"{families.table['genotype'].notna().mean():.0%} of them genotyped, the {len(error)} entries of the three tables "
    f"are learned with a mean error of {error.mean():.3f}. The largest is {error.max():.3f}, for {worst.name}, whose "
    f"95% interval is {worst['lower']:.2f} to {worst['upper']:.2f}. Of the intervals, {covered.sum()} hold the truth, "
    f"though {truth.isin([0, 1]).sum()} entries are easy ones whose truth is 0 or 1."
)
caption = " ".join(["The rarer a genotype, the wider its intervals.", *learned.doubts])
study.figure(plot_trait_estimates(learned.estimates, truth), "learned tables", caption, numbers=estimates)

# %% [markdown]
# ## What do relatives say about a hidden genotype?
# A parent or child of type O shows that a person of type A is AO. In families where nobody is genotyped, we ask how
# much probability the true genotype gets, first from a person's own blood type and then from the whole family's.

# %%
untyped = clarke.simulate(shapes, seed=2)
strangers = read_pedigree(untyped.table.assign(father=0, mother=0))
is_true = pd.get_dummies(untyped.table["true_genotype"]).set_axis(untyped.people)
in_doubt = untyped.phenotypes.isin(["A", "B"])
alone = (clarke.genotypes(strangers) * is_true).sum(axis=1)[in_doubt]
together = (clarke.genotypes(untyped) * is_true).sum(axis=1)[in_doubt]
gain = paired_difference(together, alone, groups=alone.index.get_level_values("family"))

# %%
low, high = gain.interval()
study.answer(
    f"For simulated people of type A or B, the true genotype gets on average {alone.mean():.0%} of the probability "
    f"from their own type, and {together.mean():.0%} with their relatives' types: a gain of {100 * gain.value:.1f} "
    f"points (95% interval {100 * low:.1f} to {100 * high:.1f})."
)
carries = clarke.carriers(untyped, allele="O")
least_certain = (carries * (1 - carries)).groupby("family").sum().idxmax()
drawing = plot_pedigree(untyped, carries, family=least_certain)
study.figure(drawing, "family", "The blood types of the least certain family, shaded by the chance of carrying O.")

# %% [markdown]
# ## What can this not show?
# The simulated families obey the model by construction, so they test the method and not the biology. Real blood groups
# have subtypes, the Bombay phenotype, typing errors and populations that do not mate at random. This is not for
# clinical use or for testing parentage.

# %%
study.finish()
