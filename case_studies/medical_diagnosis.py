# %% [markdown]
# # Medical diagnosis
# Which model suits a small set of patient records, which finding should be asked for next, and how far should an
# expert's network be trusted?
#
# This is a study of methods, not medical advice. ± is one standard error, and a band in a figure is two.

# %%
import functools

import numpy as np
import pandas as pd

from pgmstudy import compare, load_network
from pgmstudy.datasets import load_uci
from pgmstudy.evaluate import conditional_kl, paired_difference
from pgmstudy.infer import next_observation, predict, sample
from pgmstudy.learn import fit_parameters, update_parameters
from pgmstudy.models import network_from_tables, probability_table
from pgmstudy.plot import plot_curves, plot_scores
from pgmstudy.report import CaseStudy

study = CaseStudy("Medical diagnosis")
child, pathfinder = load_network("child"), load_network("pathfinder")
rng = np.random.default_rng(0)

# %% [markdown]
# ## Which model suits 150 patients?
# The records are from the UCI repository (CC BY 4.0): lymphography by M. Zwitter and M. Soklic of the Institute of
# Oncology, Ljubljana, and hepatitis, which has gaps, by G. Gong. `compare` scores every learner on the same five folds,
# and says which differences are more than noise. `independent` has no edges, so it always gives the commonest class.

# %%
records = study.load(
    lambda: {name: (load_uci(name), "class") for name in ["lymphography", "hepatitis"]},
    instead="Records generated from the CHILD network stand in for lymphography and hepatitis.",
) or {"generated records": (sample(child, 150, seed=0), "Disease")}
learners = ["independent", "naive_bayes", "tan", "chow_liu", "order", "discriminative", "logistic_regression"]
for name, (table, target) in records.items():
    comparison = compare(table, target, learners)
    errors = comparison.ranking("classification_error")
    best, close = errors.iloc[0], (errors["verdict"] == "cannot be told apart").sum()
    caption = f"{name.capitalize()}, {len(table)} patients: the log probability given to the true diagnosis."
    study.figure(plot_scores(comparison, "conditional_log_likelihood"), name, caption)
    study.table(errors, caption=f"{name.capitalize()}: the share diagnosed wrongly")
    study.table(comparison.scores, name, "Every score", folded=True)
    study.bullets(comparison.notes)
    study.answer(
        f"On {name}, the lowest error is {best['value']:.1%} ± {best['stderr']:.1%}, by {best.name}, and {close} of "
        f"the {len(errors) - 1} other learners cannot be told apart from it. "
        f"Always giving the commonest class errs on {errors['value']['independent']:.1%}."
    )

# %% [markdown]
# ## Which finding should be asked for next?
# Pathfinder (Heckerman et al. 1992) diagnoses diseases of the lymph nodes. `next_observation` picks the finding that is
# expected to tell most about the disease, given the answers so far. These patients are drawn from the network itself,
# so real ones would be diagnosed less well.

# %%
patients = sample(pathfinder, 40 if study.quick else 300, seed=0)
findings = patients.drop(columns="Fault")


@functools.cache  # many patients give the same first answers
def most_informative(*answers):
    return next_observation(pathfinder, "Fault", dict(answers)).index[0]


def at_random(*answers):
    return rng.choice(findings.columns.difference(list(dict(answers))))


# %%
points, hits = [], {}
for policy, choose in {"most informative first": most_informative, "random order": at_random}.items():
    known = [{} for _ in patients.index]
    for step in range(5 if study.quick else 16):
        for patient, answers in enumerate(known):
            if len(answers) < step:
                question = choose(*answers.items())
                answers[question] = findings.loc[patient, question]
        diagnoses = predict(pathfinder, pd.DataFrame(known, columns=findings.columns), "Fault")
        hits[policy] = diagnoses == patients["Fault"]
        points.append((policy, step, hits[policy].mean(), hits[policy].sem()))
questions = pd.DataFrame(points, columns=["policy", "Findings asked for", "Share diagnosed correctly", "stderr"])
with_all = predict(pathfinder, findings, "Fault") == patients["Fault"]

# %%
ax = plot_curves(questions, "Findings asked for", "Share diagnosed correctly", "policy")
ax.axhline(with_all.mean(), color="grey", linestyle=":")
ax.locator_params(axis="x", integer=True)
study.figure(ax, "questions", "The dotted line is the share with every finding known.", numbers=questions)
study.answer(
    f"On Pathfinder, {step} well-chosen findings give the right diagnosis for {hits['most informative first'].sum()} "
    f"of {len(patients)} generated patients, {step} random ones for {hits['random order'].sum()}, and all "
    f"{findings.shape[1]} for {with_all.sum()}."
)

# %% [markdown]
# ## Should we trust the expert, the data, or both?
# The expert is CHILD, a network for congenital heart disease (Spiegelhalter and Cowell 1992). In each generated
# hospital, the true probabilities are drawn around the expert's. The learned model has the expert's graph, and the
# combined one also takes the expert's tables as a prior worth 200 patients.
#
# The loss is the exact conditional KL divergence for `Disease`, in nats. A perfect model has 0.


# %%
def drifted(model, names, closeness):
    """The model with these variables' tables drawn anew around its own, and nearer to them the larger `closeness`."""
    tables = {name: probability_table(model, name) for name in model}
    for name in names:
        tables[name][:] = [rng.dirichlet(closeness * row + 0.05 * (row > 0)) for row in tables[name].to_numpy()]
    return network_from_tables(tables)


hospitals = [drifted(child, list(child), 30) for _ in range(10 if study.quick else 20)]


def from_rows(rows):
    combined = fit_parameters(child, rows, prior=child, equivalent_sample_size=200)
    return {"expert": child, "learned": fit_parameters(child, rows), "combined": combined}


# %%
def losses_by_size(truths, models_for, file_name):
    """Draw each model's loss against the number of patients, and return it for every hospital."""
    runs = []
    for number, truth in enumerate(truths):
        for size in [10, 100, 1000] if study.quick else [10, 30, 100, 300, 1000, 3000, 10_000]:
            for name, model in models_for(number, sample(truth, size, int(rng.integers(2**31)))).items():
                runs.append((name, size, number, conditional_kl(truth, model, "Disease").value))
    runs = pd.DataFrame(runs, columns=["model", "Patients", "hospital", "Loss"])
    means = runs.groupby(["model", "Patients"], sort=False).agg(Loss=("Loss", "mean"), stderr=("Loss", "sem"))
    ax = plot_curves(means, "Patients", "Loss", "model", log_x=True, log_y=True)
    study.figure(ax, file_name, f"The diagnostic loss in nats, as a mean of {len(truths)} hospitals.", numbers=means)
    return runs.pivot_table("Loss", ["Patients", "hospital"], "model")


before = losses_by_size(hospitals, lambda _, rows: from_rows(rows), "expert")


# %%
def in_order(losses):
    means = losses.mean().sort_values()
    lead = paired_difference(losses[means.index[1]], losses[means.index[0]])
    listed = "; ".join(f"{name} {loss:.2g}" for name, loss in means.items())
    return f"{listed}. The lead of the first is {lead.verdict('more than chance', tie='within noise')}."


study.answer(f"With 100 patients, the diagnostic losses are: {in_order(before.loc[100])}")

# %% [markdown]
# ## What if the population shifts?
# After 5,000 patients, the mix of diseases, ages and severity changes, and the count of patients starts again. The old
# model is the combined one from before. `update_parameters` weighs its old patients like the new ones, unless
# `equivalent_sample_size` says how many they are now worth.

# %%
old = [from_rows(sample(hospital, 5000, seed))["combined"] for seed, hospital in enumerate(hospitals)]
shifted = [drifted(hospital, ["Disease", "Age", "Sick"], 3) for hospital in hospitals]


def with_updates(number, rows):
    return from_rows(rows) | {
        "old model, unchanged": old[number],
        "old model, updated in full": update_parameters(old[number], rows),
        "old model, worth 200 rows": update_parameters(old[number], rows, equivalent_sample_size=200),
    }


after = losses_by_size(shifted, with_updates, "shift")
for size in (100, 1000):
    study.answer(f"{size:,} patients after the population shifts, the losses are: {in_order(after.loc[size])}")

# %%
study.finish()
