"""Diagnosis: which model suits small patient records, what to ask next, and how far to trust an expert."""

import numpy as np
import pandas as pd

from pgmstudy import compare, load_network
from pgmstudy.datasets import load_uci
from pgmstudy.evaluate import conditional_kl
from pgmstudy.infer import next_observation, predict_proba, sample
from pgmstudy.learn import fit_parameters, update_parameters
from pgmstudy.models import network_from_tables, probability_table
from pgmstudy.plot import plot_curves, plot_scores
from pgmstudy.report import Report, run_case_study

WORTH = 200  # how many patients the expert's network, or an older model, is taken to be worth
LOSS = "Diagnostic loss against the truth (nats)"
BANDS = "Bands: two standard errors."


def finding(name, comparison):
    errors = comparison.ranking("classification_error")
    best, n_close = errors.iloc[0], (errors.verdict == "cannot be told apart").sum()
    return (
        f"On {name}, {best.name} errs least ({best.value:.1%} ± {best.stderr:.1%}, one standard error); "
        f"{n_close} of the {len(errors) - 1} others cannot be told apart from it. "
        f"The best probabilities come from {comparison.recommended['prediction']}."
    )


def consultations(model, disease, n_patients, n_steps):
    """How often the likeliest disease is the patient's after each finding, asked by information or at random."""
    patients, rng = sample(model, n_patients, seed=0), np.random.default_rng(0)
    findings, advice = [name for name in model if name != disease], {}

    def most_informative(patient):
        known = {}
        for _ in range(n_steps):
            history = tuple(known.items())
            if history not in advice:  # many patients give the same first answers
                advice[history] = next_observation(model, disease, known).index[0]
            known[advice[history]] = patient[advice[history]]
        return list(known)

    records = patients.to_dict("records")
    orders = {
        "most informative first": [most_informative(patient) for patient in records],
        "random order": [rng.permutation(findings) for _ in records],
    }

    def right(seen):
        return predict_proba(model, seen, disease).idxmax(axis=1) == patients[disease].astype(object)

    rows = []
    for policy, order in orders.items():
        for step in range(n_steps + 1):
            seen = [{name: patient[name] for name in own[:step]} for patient, own in zip(records, order, strict=True)]
            hits = right(pd.DataFrame(seen, columns=findings))
            rows.append((policy, step, hits.mean(), hits.sem()))
    curve = pd.DataFrame(rows, columns=["policy", "Findings asked for", "Share diagnosed correctly", "stderr"])
    return curve, right(patients).mean()


def drifted(model, names, concentration, rng):
    """The network with the named variables' distributions redrawn around their values; the higher, the closer."""
    tables = {name: probability_table(model, name) for name in model}
    for name in names:
        tables[name][:] = [rng.dirichlet(concentration * row + 0.05 * (row > 0)) for row in tables[name].to_numpy()]
    return network_from_tables(tables)


def expert_and_data(expert, sizes, repeats):
    """Losses in a hospital that the expert's network nearly fits, and after that hospital's case mix shifts."""
    runs = []
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        hospital = drifted(expert, list(expert), 30, rng)
        shifted = drifted(hospital, ["Disease", "Age", "Sick"], 3, rng)
        old = fit_parameters(expert, sample(hospital, 5000, seed), prior=expert, equivalent_sample_size=WORTH)
        for size in sizes:
            for phase, truth in (("before", hospital), ("after", shifted)):
                rows = sample(truth, size, seed=int(rng.integers(2**31)))
                models = {
                    "expert": expert,
                    "learned": fit_parameters(expert, rows),
                    "combined": fit_parameters(expert, rows, prior=expert, equivalent_sample_size=WORTH),
                }
                if phase == "after":
                    models["old model, unchanged"] = old
                    models["old model, updated in full"] = update_parameters(old, rows)
                    models[f"old model, worth {WORTH} rows"] = update_parameters(
                        old, rows, equivalent_sample_size=WORTH
                    )
                runs += [(phase, name, size, conditional_kl(truth, m, "Disease").value) for name, m in models.items()]
    runs = pd.DataFrame(runs, columns=["phase", "model", "Patients", LOSS])
    curves = runs.groupby(["phase", "model", "Patients"], sort=False)[LOSS].agg(["mean", "sem"])
    curves = curves.set_axis([LOSS, "stderr"], axis=1).reset_index(["model", "Patients"])
    return curves.loc["before"], curves.loc["after"]


def ranking(curve, size):
    losses = curve[curve.Patients == size].set_index("model")[LOSS].sort_values()
    return "; ".join(f"{name} {loss:.2g}" for name, loss in losses.items())


def study(options):
    child, pathfinder = load_network("child"), load_network("pathfinder")
    if options.quick:
        tables = {"generated records": (sample(child, 150, seed=0), "Disease")}
        source = "Every patient here is generated."
        n_patients, n_steps, sizes, repeats = 10, 4, [30, 300], 2
    else:
        tables = {name: (load_uci(name), "class") for name in ("lymphography", "hepatitis")}
        source = "UCI records by M. Zwitter and M. Soklic (lymphography) and G. Gong (hepatitis)."
        n_patients, n_steps, sizes, repeats = 300, 15, [10, 30, 100, 300, 1000, 3000, 10_000], 20
    curve, ceiling = consultations(pathfinder, "Fault", n_patients, n_steps)
    asked, unasked = curve[curve["Findings asked for"] == n_steps]["Share diagnosed correctly"]
    before, after = expert_and_data(child, sizes, repeats)
    comparisons = {name: compare(*table) for name, table in tables.items()}

    report = Report("Medical diagnosis", f"{source} A study of methods, not medical advice.")
    report.answer(
        *(finding(name, comparison) for name, comparison in comparisons.items()),
        f"On Pathfinder, {n_steps} well-chosen findings give the right diagnosis for {asked:.1%} of generated "
        f"patients; {n_steps} random ones for {unasked:.1%}, and all {len(pathfinder) - 1} for {ceiling:.1%}.",
        f"With {sizes[1]} patients the diagnostic losses, in nats, are: {ranking(before, sizes[1])}.",
        f"{sizes[-1]:,} patients after the population shifts they are: {ranking(after, sizes[-1])}.",
    )
    report.heading("Patient records")
    for name, comparison in comparisons.items():
        caption = f"{name.capitalize()}: {len(tables[name][0])} patients, five-fold cross-validation."
        report.figure(plot_scores(comparison, "conditional_log_likelihood"), name, caption)
        report.bullets([*str(comparison).splitlines(), *comparison.notes])
        report.table(comparison.scores, name, "Every score", folded=True)

    report.heading("What to ask next")
    ax = plot_curves(curve, "Findings asked for", "Share diagnosed correctly", "policy")
    ax.axhline(ceiling, color="grey", linestyle=":")
    ax.locator_params(axis="x", integer=True)
    caption = f"{n_patients} patients drawn from Pathfinder, with two standard errors. Dotted: with every finding."
    report.figure(ax, "questions", caption)
    report.table(curve, "questions", "The figure's numbers", folded=True)

    report.heading("An expert, the data, or both")
    report.text(
        f"The expert is the CHILD network for congenital heart disease. In each of {repeats} generated hospitals its "
        "probabilities are somewhat off. The loss is the exact conditional KL divergence for Disease; 0 is perfect."
    )
    caption = f"The combined model takes the expert's network as a prior worth {WORTH} patients. {BANDS}"
    report.figure(plot_curves(before, "Patients", LOSS, "model", log_x=True, log_y=True), "expert", caption)
    report.table(before, "expert", "The figure's numbers", folded=True)

    report.heading("When the population shifts")
    report.text(
        "After 5,000 patients the mix of diseases, ages and severity changes. The old model is the combined one from "
        "before. Updated in full, it weighs its old patients like the new ones."
    )
    caption = f"By the number of patients seen since the shift. {BANDS}"
    report.figure(plot_curves(after, "Patients", LOSS, "model", log_x=True, log_y=True), "shift", caption)
    report.table(after, "shift", "The figure's numbers", folded=True)
    return report


if __name__ == "__main__":
    run_case_study(study)
