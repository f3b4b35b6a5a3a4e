# %% [markdown]
# # Density estimation
# How large should a model be for the rows at hand, and what do missing and hidden data cost?
#
# Most rows here are drawn from `asia`, a network of eight yes-or-no variables (Lauritzen and Spiegelhalter 1988), so a
# model's KL divergence from the truth is exact. Losses are in nats a row, and ± is one standard error.

# %%
import itertools

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib import pyplot

from pgmstudy import load_network
from pgmstudy.datasets import load_density
from pgmstudy.evaluate import (
    aic,
    bic,
    cross_entropy,
    entropy,
    identifiability,
    kl_divergence,
    log_likelihood,
    log_loss,
    paired_difference,
)
from pgmstudy.infer import parameter_count, sample
from pgmstudy.learn import fit_parameters, learn_structure
from pgmstudy.plot import plot_curves
from pgmstudy.report import CaseStudy

study = CaseStudy("Density estimation")
asia = load_network("asia")
seeds = range(30)

# %% [markdown]
# ## How can a model be scored without the truth?
# KL is the model's cross-entropy less the truth's entropy, and the entropy is the same for every model. The loss on
# held-out rows estimates the cross-entropy, so it ranks models as KL does.

# %%
rows = sample(asia, 500)
tree = fit_parameters(learn_structure(rows, "chow_liu"), rows)
study.text(
    f"A tree fitted to 500 rows has cross-entropy {cross_entropy(asia, tree):.4f} and the truth has entropy "
    f"{entropy(asia):.4f}, which leaves a KL of {kl_divergence(asia, tree):.4f}. "
    f"Its loss on 100,000 held-out rows is {log_loss(tree, sample(asia, 100_000, seed=1))}."
)

# %% [markdown]
# ## Is a small graph better, or a large one?
# KL has two parts. Bias is the least KL that the graph allows, and is 0 if the graph holds all the true edges.
# Variance is what estimating its tables from the rows adds, here with one added to every count.

# %%
every_pair = list(itertools.combinations(nx.lexicographical_topological_sort(asia), 2))
sizes = [30, 1000, 30_000] if study.quick else [30, 100, 300, 1000, 3000, 10_000, 30_000]
runs = []
for size, seed in itertools.product(sizes, seeds[:10] if study.quick else seeds):
    rows = sample(asia, size, seed)
    graphs = {"empty": [], "learned tree": learn_structure(rows, "chow_liu"), "true": asia, "complete": every_pair}
    for name, graph in graphs.items():
        kl = kl_divergence(asia, fit_parameters(graph, rows))
        runs.append({"graph": name, "rows": size, "KL": kl.value, "bias": kl.structure, "variance": kl.parameters})
by_size = pd.DataFrame(runs).groupby(["graph", "rows"], sort=False, as_index=False).mean()

# %%
figure, panels = pyplot.subplots(1, 3, figsize=(10, 3.8), sharey=True, layout="constrained")
for ax, part in zip(panels, ["KL", "bias", "variance"], strict=True):
    plot_curves(by_size, "rows", part, "graph", ax, log_x=True).set_yscale("symlog", linthresh=1e-4, linscale=0.5)
    ax.set_ylim(-2e-5, 2)
study.figure(figure, "bias_and_variance", "Means over samples. Lines at 0 overlap.", numbers=by_size)
rivals = by_size.query("graph != 'true'").pivot_table("KL", "rows", "graph")
few, many = rivals.iloc[0], rivals.iloc[-1]
study.answer(
    f"Of the empty graph, a learned tree and the complete graph, the nearest to the truth with {few.name} rows is "
    f"'{few.idxmin()}' (KL {few.min():.3f}), and with {many.name:,} it is '{many.idxmin()}' ({many.min():.4f})."
)

# %% [markdown]
# ## When does one more edge stop helping?
# Edges are added to a model of 500 rows: the true ones from strong to weak, then all the others. An edge can always
# fit the training rows better. AIC and BIC charge for each parameter, so that they can stop without held-out rows.
#
# The true network's loss on the same rows is subtracted from each score, which removes a sample's luck. For endless
# held-out rows, what is left is the KL. AIC and BIC are divided by twice the rows to bring them to the same scale.

# %%
ranked = identifiability(asia, 500).sort_values("strength", ascending=False)
edges = [(edge.source, edge.target) for edge in ranked.itertuples()]
edges += [pair for pair in every_pair if pair not in edges]
runs = []
for seed in seeds[:5] if study.quick else seeds:
    rows = sample(asia, 500, seed)
    floor = log_loss(asia, rows).value
    for count in range(len(edges) + 1):
        model = fit_parameters(edges[:count], rows, equivalent_sample_size=1)
        losses = {
            "training": log_loss(model, rows).value - floor,
            "AIC": aic(model, rows) / (2 * len(rows)) - floor,
            "BIC": bic(model, rows) / (2 * len(rows)) - floor,
            "held-out": kl_divergence(asia, model).value,
        }
        runs.append({"edges": count, "parameters": parameter_count(model).free, **losses})
path = pd.DataFrame(runs).groupby("edges").mean()

# %%
ax = plot_curves(path, "edges", "loss above the truth's", list(losses))
ax.set_ylim(-0.08, 0.4)
ax.axvline(len(asia.edges()), color="grey", linestyle=":")
study.figure(ax, "overfitting", "The mean over samples. The dotted line is the true graph.", numbers=path)
picks, held_out = path.idxmin(), path["held-out"]
study.answer(
    f"With 500 rows, the mean training loss is lowest at {picks['training']} edges, AIC at {picks['AIC']} and BIC at "
    f"{picks['BIC']}; the truth has {len(asia.edges())}. Those models have a KL of {held_out[picks['training']]:.3f}, "
    f"{held_out[picks['AIC']]:.3f} and {held_out[picks['BIC']]:.3f}, and the best has {held_out.min():.3f}."
)

# %% [markdown]
# ## What do missing and hidden data cost?
# The true graph is fitted to complete rows, to the same rows with a quarter of the cells blanked at random, and to
# rows that never show `either`. EM learns from whatever a row does show. Dropping every row that has a gap keeps only
# one in ten.
#
# Blanking cells can help a single sample by luck, so the comparison is paired over many samples. The KL is summed over
# all 128 rows that the seven variables other than `either` can make.

# %%
visible = [name for name in asia if name != "either"]
every_row = pd.DataFrame(itertools.product(["yes", "no"], repeat=len(visible)), columns=visible)
true_logs = log_likelihood(asia, every_row).pointwise
runs = []
for size, seed in itertools.product([100, 300] if study.quick else [100, 300, 1000, 3000], seeds):
    rows = sample(asia, size, seed)
    gappy = rows.mask(np.random.default_rng([seed, size]).random(rows.shape) < 0.25)
    models = {
        "complete data": fit_parameters(asia, rows),
        "one variable hidden and EM": fit_parameters(asia, rows[visible], hidden={"either": ["yes", "no"]}),
        "25% missing and EM": fit_parameters(asia, gappy),
        "25% missing and rows dropped": fit_parameters(asia, gappy.dropna()),
    }
    for name, model in models.items():
        runs.append((name, size, seed, np.exp(true_logs) @ (true_logs - log_likelihood(model, every_row).pointwise)))
gaps = pd.DataFrame(runs, columns=["data", "rows", "seed", "KL"])

# %%
missing = gaps.groupby(["data", "rows"], sort=False).agg(KL=("KL", "mean"), stderr=("KL", "sem"))
ax = plot_curves(missing, "rows", "KL", "data", log_x=True, log_y=True)
study.figure(ax, "missing_data", f"Means of {len(seeds)} samples, with bands of two standard errors.", numbers=missing)

largest = gaps[gaps["rows"] == size].pivot_table("KL", "seed", "data", sort=False)
costs = {name: paired_difference(largest[name], largest["complete data"]) for name in largest.columns[1:]}
sentences = [f"{size:,} complete rows leave a KL of {largest['complete data'].mean():.4f}."]
for name, cost in costs.items():
    sentences.append(f"With {name}, it is {cost.verdict(tie='about the same')} ({cost:+.5f} ± {cost.stderr:.5f}).")
study.answer(" ".join(sentences))

# %% [markdown]
# ## Which learner gives held-out rows the most probability?
# NLTCS and Plants are real tables from the benchmark at `github.com/UCLA-StarAI/Density-Estimation-Datasets`. Each
# search takes the score that does best on the validation rows, and the test rows are scored once. `delta` is the
# difference from the best, taken row by row, which cancels the noise that the two scores share.

# %%
splits = study.load(
    lambda: {"NLTCS": load_density("nltcs"), "Plants": load_density("plants")},
    instead="Rows generated from the sachs network stand in for NLTCS and Plants.",
) or {"generated rows": [sample(load_network("sachs"), 1000, seed) for seed in seeds[:3]]}

# %%
results = []
for name, (train, validation, test) in splits.items():
    tested, about = {}, {}
    for method in ["independent", "chow_liu", "hill_climb", "order"]:
        scores = ["bic", "aic", "bdeu", "k2"] if method in ("hill_climb", "order") else ["bic"]
        models = {score: fit_parameters(learn_structure(train, method, score), train) for score in scores}
        chosen = max(scores, key=lambda score: log_likelihood(models[score], validation).value)
        tested[method] = log_likelihood(models[chosen], test)
        about[method] = chosen if len(scores) > 1 else "", parameter_count(models[chosen]).free

    best, second, *_ = sorted(tested, key=lambda method: -tested[method].value)
    for method, own in tested.items():
        delta = paired_difference(own, tested[best])
        results.append((name, method, *about[method], own.value, own.stderr, delta.value, delta.stderr))
    lead = paired_difference(tested[best], tested[second])
    study.answer(
        f"On {name}, {best} has the highest test log-likelihood, {tested[best]:.3f}. "
        f"It leads {second} by {lead:.3f} ± {lead.stderr:.3f}: {lead.verdict('more than chance')}."
    )
columns = ["data", "method", "score", "parameters", "log_likelihood", "stderr", "delta", "delta_stderr"]
study.table(pd.DataFrame(results, columns=columns), "benchmarks", "Test log-likelihood. Higher is better.")

# %%
study.finish()
