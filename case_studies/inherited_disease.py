"""Inherited disease: who carried haemophilia in Queen Victoria's family, and how breast cancer runs in families."""

import warnings

import numpy as np
import pandas as pd

from pgmstudy import PgmStudyWarning
from pgmstudy.datasets import load_pedigree
from pgmstudy.models.pedigree import biallelic, compare_modes, read_pedigree, regular_families
from pgmstudy.plot import plot_pedigree, plot_trait_estimates
from pgmstudy.report import Report, run_case_study

# Assumed, not fitted: one family cannot tell how common an allele is.
HAEMOPHILIA = biallelic(1e-4, x_linked=True, mode="recessive", mutation_rate=1e-5)
AGES = {"endage": [50, 70]}


def study(options) -> Report:
    royals = generated_family() if options.quick else load_pedigree("haemophilia")
    carriers = HAEMOPHILIA.carriers(royals)
    women = carriers[(royals.table["sex"] == "female").to_numpy()]
    certain, even = women[women > 0.99], women[women.between(0.45, 0.55)]

    # A woman with no recorded age has no known time at risk, so she only links her relatives.
    study_table = (generated_study() if options.quick else load_pedigree("minnesota")).table
    dated = study_table.assign(phenotype=study_table["phenotype"].where(study_table["endage"].notna()))
    ageless = read_pedigree(dated)
    families = ageless.with_liability(bands=AGES)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PgmStudyWarning)  # the report shows each fit's doubts
        ranking = compare_modes(families, restarts=2 if options.quick else 4)
        checks = {
            "age classes, proband correction": ranking,
            "no age classes": compare_modes(ageless, folds=0, level=None),
            "no proband correction": compare_modes(families, folds=0, level=None, given_proband=False),
        }
    table = ranking.table
    best, second = table.index[:2]
    rates = relatives_affected(families)

    source = "Generated data, not the real families" if options.quick else "QuickPed's pedigree and the Minnesota study"
    report = Report("Inherited disease", source)
    report.answer(
        f"Haemophilia: of {len(women)} women, {len(certain)} are all but certain carriers "
        f"({', '.join(map(str, certain.index))}) and {len(even)} have an even chance.",
        f"Breast cancer in {len(families.families)} families: the {best} model has the lowest AIC, "
        f"{table.loc[second, 'delta_aic']:.1f} below the {second} one. On held-out families, "
        + " and ".join(
            f"{row.Index} is {-row.delta_held_out:.1f} ± {row.delta_stderr:.1f} nats"
            for row in table[table["delta_held_out"] < 0].itertuples()
        )
        + f" behind {table['held_out'].idxmax()} (± is one standard error).",
        "This ranks three simple models. It does not show that a gene exists, and it is not for clinical use.",
    )
    report.heading("Carriers of haemophilia")
    report.text(
        "The model is X-linked, recessive and fully penetrant, with an assumed allele frequency of "
        f"{HAEMOPHILIA.frequencies['a']:g} and a mutation rate of {HAEMOPHILIA.transmission.loc['AA', 'a']:g}. "
        "A woman keeps an even chance if her mother is a carrier and the file lists no son of hers."
    )
    report.figure(plot_pedigree(royals, carriers), "haemophilia", "Numbers are carrier probabilities in percent.")
    report.table(women.sort_values(ascending=False).to_frame(), "carriers", "Every woman", folded=True)

    report.heading("Modes of inheritance of breast cancer")
    report.text(
        f"{families.phenotypes.notna().sum():,} women with a known age, "
        f"{(families.phenotypes == 'affected').sum():,} of them affected. Each family was found through an affected "
        "woman, so its likelihood is divided by the chance that she is affected. Risks depend on the age at diagnosis "
        "or last follow-up (endage)."
    )
    report.table(table, "modes", "Lower AIC and higher held-out log-likelihood are better")
    for mode in ("dominant", "recessive"):
        fit = ranking.fits[mode]
        report.figure(plot_trait_estimates(fit.estimates), mode, " ".join([f"The {mode} model.", *fit.doubts]))
        report.table(fit.estimates, mode, f"The {mode} model's estimates", folded=True)
    report.table(sensitivity(checks), "sensitivity", "How the answer depends on the analysis")
    report.table(rates, "relatives", "The probands' close relatives")

    report.heading("What such a model cannot show")
    report.bullets(
        [
            "That one gene is at work. Many small genes, a shared home or better recall in affected families also make "
            "relatives alike, and no model here allows for them. Nobody was genotyped.",
            "That a gene is recessive. That model gains wherever siblings are more alike than parents and children, "
            "which differences between generations, or in how well they are recorded, can also cause. Of "
            f"{len(families.families)} probands, {rates.loc['mothers', 'women']} have a mother with a usable record.",
            "Anyone's lifetime risk. A diagnosis ends a woman's follow-up, so her class depends on her outcome. A "
            "class's penetrance is the affected share of those whose record ends at that age.",
            "Whether the correction fits how the families were found. It is exact if a family's chance of entering the "
            "study is in proportion to its number of cases.",
        ]
    )
    return report


def sensitivity(checks) -> pd.DataFrame:
    rows = {
        name: {f"delta AIC, {mode}": ranking.table.loc[mode, "delta_aic"] for mode in ranking.fits}
        | {f"frequency, {mode}": ranking.fits[mode].frequencies["a"] for mode in ("dominant", "recessive")}
        for name, ranking in checks.items()
    }
    return pd.DataFrame(rows).T.rename_axis("analysis")


def relatives_affected(pedigree) -> pd.DataFrame:
    people = pedigree.table.assign(phenotype=pedigree.phenotypes.to_numpy())
    pairs = people[people["phenotype"].notna() & ~people["proband"]].merge(people[people["proband"]], on="family")
    kinds = {
        "mothers": pairs["id_x"] == pairs["mother_y"],
        "sisters": (pairs["mother_x"] == pairs["mother_y"]) & (pairs["father_x"] == pairs["father_y"]),
        "daughters": pairs["mother_x"] == pairs["id_y"],
    }
    ill = pairs["phenotype_x"] == "affected"
    rows = [(chosen.sum(), ill[chosen].sum(), ill[chosen].mean()) for chosen in kinds.values()]
    return pd.DataFrame(rows, pd.Index(kinds, name="relatives"), ["women", "affected", "share"])


def generated_family():
    table = regular_families(1, children=4).table.drop(columns="family")
    return read_pedigree(table.assign(phenotype=np.where(table["id"].isin([5, 12]), "affected", "unaffected")))


def generated_study():
    table = regular_families(120).table
    ages = np.random.default_rng(0).uniform(30, 90, len(table))
    found = read_pedigree(table.assign(proband=table["id"] == 3, phenotype="affected", endage=ages))
    table = biallelic(0.03, (0.05, 0.7, 0.7)).simulate(found, given_proband=True).table
    return read_pedigree(table.assign(phenotype=table["phenotype"].where(table["sex"] == "female")))


if __name__ == "__main__":
    run_case_study(study)
