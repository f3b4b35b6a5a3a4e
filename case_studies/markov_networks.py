# %% [markdown]
# # Markov networks
# What does a Markov network say, does a denser one describe new rows better, and does any match a Bayesian network?

# %%
import itertools

import numpy as np
import pandas as pd
from matplotlib import pyplot

from pgmstudy import load_network
from pgmstudy.datasets import load_density
from pgmstudy.evaluate import log_likelihood, log_partition, paired_difference
from pgmstudy.infer import factorisation, independence, parameter_count, posterior, sample
from pgmstudy.learn import fit_markov_network, fit_parameters, learn_markov_structure, learn_structure
from pgmstudy.models import markov_network_from_tables
from pgmstudy.plot import plot_network
from pgmstudy.report import CaseStudy

study = CaseStudy("Markov networks")

# %% [markdown]
# ## What do its tables mean?
# Four students work in pairs, and each may have a misconception (Koller and Friedman 2009, section 4.1). A table gives
# each pair of states a weight: Charles and Debbie tend to disagree, and the other pairs to agree. An assignment's
# probability is the product of its four weights, divided by Z, the total of all sixteen products.

# %%
tables = {
    "Alice, Bob": {("no", "no"): 30, ("no", "yes"): 5, ("yes", "no"): 1, ("yes", "yes"): 10},
    "Bob, Charles": {("no", "no"): 100, ("no", "yes"): 1, ("yes", "no"): 1, ("yes", "yes"): 100},
    "Charles, Debbie": {("no", "no"): 1, ("no", "yes"): 100, ("yes", "no"): 100, ("yes", "yes"): 1},
    "Debbie, Alice": {("no", "no"): 100, ("no", "yes"): 1, ("yes", "no"): 1, ("yes", "yes"): 100},
}
students = markov_network_from_tables(tables)
study.figure(plot_network(students), "students", factorisation(students))
study.table(pd.DataFrame(tables).rename_axis(["first", "second"]), "students_weights", "Each pair's weights.")
study.bullets(str(independence(students, "Alice", "Charles", given)) for given in (["Bob"], ["Bob", "Debbie"]))

# %%
z, pair = np.exp(log_partition(students).value), posterior(students, ["Alice", "Bob"])
study.table(pair.to_frame(), "students_pair", "Weights are not probabilities: the other three tables act here too.")
favoured = pd.Series(tables["Alice, Bob"]).idxmax()
study.answer(
    f"The four students have Z = {z:,.0f}. Alice and Bob's own table favours {'/'.join(favoured)}, but their likeliest "
    f"states are {'/'.join(pair.idxmax())} ({pair.max():.0%})."
)

# %% [markdown]
# ## Which graphs does a survey give?
# NLTCS holds 16 yes-or-no answers from the National Long Term Care Survey, as split in the density-estimation benchmark
# at github.com/UCLA-StarAI/Density-Estimation-Datasets. Each variable picks its neighbours by an L1-penalised
# regression, so a smaller penalty gives more edges, and the weights are fitted by maximum likelihood. The Bayesian
# network is the best on the validation rows of those that three scores find.

# %%
survey = study.load(load_density, "nltcs", instead="Rows generated from the sachs network stand in for NLTCS.")
train, validation, test = survey or (sample(load_network("sachs"), 1500, seed) for seed in (0, 1, 2))
study.text(f"There are {len(train):,} training, {len(validation):,} validation and {len(test):,} test rows.")

penalties = {"Sparse Markov network": 0.3, "Medium Markov network": 0.1, "Dense Markov network": 0.01}
models = {name: fit_markov_network(learn_markov_structure(train, penalty=p), train) for name, p in penalties.items()}
directed = [fit_parameters(learn_structure(train, score=score), train) for score in ("bic", "aic", "k2")]
models["Bayesian network"] = max(directed, key=lambda model: log_likelihood(model, validation).value)

# %%
figure, panels = pyplot.subplots(2, 2, figsize=(9, 9), layout="constrained")
for ax, (name, model) in zip(panels.flat, models.items(), strict=True):
    plot_network(model, ax, like=models["Dense Markov network"]).set_title(f"{name}, {len(model.edges())} edges")
study.figure(figure, "graphs", f"The penalties are {', '.join(map(str, penalties.values()))}.")

# %% [markdown]
# ## Which describes new rows best?
# Too few edges miss dependences, and too many fit the noise of a small table. Some rows are improbable under every
# model, which makes each score noisy, but a difference taken row by row cancels that.
#
# The Bayesian network's tables can hold interactions of three or more variables, which these pairwise networks cannot.

# %%
scores = {name: log_likelihood(model, test) for name, model in models.items()}
ranked = sorted(scores, key=lambda name: -scores[name].value)
rows = {}
for name in ranked:
    behind = paired_difference(scores[name], scores[ranked[0]])
    rows[name] = {
        "edges": len(models[name].edges()),
        "parameters": parameter_count(models[name]).free,
        "training": log_likelihood(models[name], train).value,
        "test": scores[name].value,
        "test ±": scores[name].stderr,
        "less the best": behind.value,
        "paired ±": behind.stderr,
    }
ranking = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")

# %%
figure, (alone, paired) = pyplot.subplots(1, 2, figsize=(8.4, 2.6), sharey=True, layout="constrained")
alone.errorbar(ranking["test"], ranked, xerr=ranking["test ±"], fmt="o", capsize=3)
alone.set(title="Each model alone", xlabel="Test log-likelihood (nats per row)", ylim=(3.5, -0.5))
paired.errorbar(ranking["less the best"], ranked, xerr=ranking["paired ±"], fmt="o", capsize=3)
paired.set(title="Paired with the best", xlabel="Difference (nats per row)")
paired.locator_params(axis="x", nbins=5)
study.figure(figure, "ranking", "Bars: one standard error.")
study.table(ranking, "ranking", "Mean log-likelihood in nats per row. ± is one standard error.")
study.answer(f"{ranked[0]} has the highest test log-likelihood: {scores[ranked[0]]:.3f} nats a row.")
for above, below in itertools.pairwise(ranked):
    lead = paired_difference(scores[above], scores[below])
    study.answer(f"{below} is {lead:.3f} ± {lead.stderr:.3f} behind {above}: {lead.verdict('more than chance')}.")

# %% [markdown]
# ## What if Z were out of reach?
# A larger network would be fitted by pseudo-likelihood, which needs no Z, and scored with a Z estimated by annealed
# importance sampling. These networks are small enough to see what each stand-in costs.

# %%
rows = []
for name in penalties:
    pseudo = fit_markov_network(models[name], train, method="pseudo_likelihood")
    gap = paired_difference(log_likelihood(pseudo, test), scores[name])
    exact, annealed = log_partition(models[name]), log_partition(models[name], memory_budget=0)
    rows.append((name, gap.value, gap.stderr, exact.value, annealed.value - exact.value, annealed.stderr))
columns = ["model", "pseudo less exact", "paired ±", "ln Z", "annealed less exact", "annealed ±"]
checks = pd.DataFrame(rows, columns=columns)
study.table(checks, "approximations", "The changes in the test score and in ln Z. ± is one standard error.")
study.answer(
    f"Fitting by pseudo-likelihood changes a test score by at most {checks['pseudo less exact'].abs().max():.3f} nats "
    f"a row. Estimating Z changes one by at most {checks['annealed less exact'].abs().max():.3f}."
)

# %%
study.finish()
