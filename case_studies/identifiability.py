# %% [markdown]
# # Identifiability
# What can data tell about a graph, how many rows does it take, and can stated confidence be trusted?
#
# All rows are generated, so the right answers are known. They come from two small networks with invented numbers, and
# from networks of the bnlearn repository.

# %%
import itertools

import pandas as pd
from matplotlib import pyplot

from pgmstudy import load_network
from pgmstudy.evaluate import (
    compare_structures,
    confidence_calibration,
    equivalence_class,
    identifiability,
    kl_divergence,
    log_likelihood,
    structure_score,
)
from pgmstudy.infer import sample
from pgmstudy.learn import edge_confidence, edge_posterior, fit_parameters, learn_structure
from pgmstudy.models import network_from_tables
from pgmstudy.plot import plot_confidence_calibration, plot_curves, plot_identifiability, plot_structure_comparison
from pgmstudy.report import CaseStudy

study = CaseStudy("Identifiability")
seeds = range(40 if study.quick else 200)

# %% [markdown]
# ## Can enough rows tell any two graphs apart?
# Graphs with the same links and the same colliders state the same independences, and form one equivalence class.
# A collider is A → B ← C with no link between A and C. Here three rivals are fitted to rows from the chain A → B → C.

# %%
chain = network_from_tables({"A": 0.4, "B | A": {"no": 0.2, "yes": 0.8}, "C | B": {"no": 0.1, "yes": 0.7}})
rivals = {
    "A ← B ← C": [("B", "A"), ("C", "B")],
    "A ← B → C": [("B", "A"), ("B", "C")],
    "A → B ← C": [("A", "B"), ("C", "B")],
}
shortfalls = pd.DataFrame(index=pd.Index([100, 10_000, 1_000_000], name="rows"), columns=list(rivals), dtype=float)
for size in shortfalls.index:
    rows = sample(chain, size)
    true = log_likelihood(fit_parameters(chain, rows, pseudo_count=0), rows).value
    for name, graph in rivals.items():
        rival = log_likelihood(fit_parameters(graph, rows, pseudo_count=0), rows).value
        shortfalls.loc[size, name] = round(size * (true - rival), 6)

study.table(shortfalls, "equivalent_graphs", "The log-likelihood by which each rival falls short of the true graph")
study.answer(
    f"With {size:,} rows from A → B → C, {' and '.join(shortfalls.columns[(shortfalls == 0).all()])} fit exactly as "
    f"well as the truth, while {shortfalls.loc[size].idxmax()} falls short by {shortfalls.loc[size].max():,.0f} nats. "
    f"An experiment on B narrows the {equivalence_class(chain).size} equivalent graphs to "
    f"{equivalence_class(chain, interventions=['B']).size}."
)

# %% [markdown]
# ## How many rows does a faint edge take?
# Smoking raises the risk of a disease by 40 points, and a gene raises it by 4. `identifiability` predicts the chance
# that BIC keeps the gene's edge when the causal order is known. A free search can find the link sooner by reversing
# it, which takes one parameter in place of two, but it then has the wrong graph.

# %%
risks = {("no", "no"): 0.2, ("no", "yes"): 0.24, ("yes", "no"): 0.6, ("yes", "yes"): 0.64}
clinic = network_from_tables({"Smoking": 0.3, "Gene": 0.5, "Disease | Smoking, Gene": risks})
runs = []
for size in [1000, 10_000, 30_000] if study.quick else [300, 1000, 3000, 6000, 10_000, 15_000, 30_000]:
    gene = identifiability(clinic, size).set_index("source").loc["Gene"]
    for seed in seeds:
        rows = sample(clinic, size, seed)
        free = learn_structure(rows, score="bic", seed=seed)
        ordered = learn_structure(rows, score="bic", seed=seed, tiers=[["Gene", "Smoking"], ["Disease"]])
        found = {
            "predicted, order known": gene["power"],
            "found, order known": ordered.has_edge("Gene", "Disease"),
            "link found, either way": free.to_undirected().has_edge("Gene", "Disease"),
            "true graph found": compare_structures(clinic, free).equivalent,
        }
        runs.append({"rows": size, **found, "KL": kl_divergence(clinic, fit_parameters(free, rows)).value})
faint = pd.DataFrame(runs).groupby("rows").mean()

# %%
ax = plot_curves(faint, "rows", "share of samples", list(found), log_x=True)
caption = f"{len(seeds)} samples of each size, searched with BIC. The numbers add the free search's KL from the truth."
study.figure(ax, "faint_edge", caption, numbers=faint)
study.answer(
    f"Leaving out the faint edge Gene → Disease costs density estimation {gene['strength']:.5f} nats a row, but even "
    f"with the causal order known, finding it four times in five takes {gene['rows_needed']:,.0f} rows. Without the "
    f"order, {size:,} rows gave the true graph in {faint['true graph found'][size] * len(seeds):.0f} of {len(seeds)} "
    "samples."
)

# %% [markdown]
# ## Which edges of a larger network can 500 rows find?
# The same prediction can be made for every edge. To check it, draw many samples and count how often the edge raises
# BIC. Both the prediction and the check take the target's other parents as known, which a real search cannot.

# %%
name = "asia" if study.quick else "alarm"
truth = load_network(name)
power = identifiability(truth, 500)


def raises_bic(source, target, rows):
    family = rows[[*truth.pred[target], target]]
    others = [(parent, target) for parent in truth.pred[target] if parent != source]
    return structure_score([*others, (source, target)], family).value > structure_score(others, family).value


samples = [sample(truth, 500, seed) for seed in seeds]
kept = [sum(raises_bic(edge.source, edge.target, rows) for rows in samples) for edge in power.itertuples()]
power["simulated"] = pd.Series(kept) / len(samples)

# %%
study.figure(plot_identifiability(power), "rows_needed", f"Rows for an 80% chance that BIC keeps an edge of {name}.")
ax = power.plot.scatter("power", "simulated", figsize=(4.2, 4), xlabel="Predicted chance", ylabel="Share of samples")
ax.axline((0, 0), slope=1, color="grey", linestyle="--")
study.figure(ax, "power", "Each point is an edge, and the dashed line is a perfect prediction.")
study.table(power.assign(interventions=power["interventions"].str.join(", ")), "power", "Every edge", folded=True)
errors = (power["power"] - power["simulated"]).abs()
study.answer(
    f"500 rows are too few for {(power['rows_needed'] > 500).sum()} of the {len(power)} edges of {name}. The predicted "
    f"chance of finding an edge is within {errors.mean():.3f} of {len(samples)} simulated samples on average, and "
    f"{errors.max():.3f} at worst; chance alone gives such a share a standard error of up to "
    f"{0.5 / len(samples) ** 0.5:.3f}."
)

# %% [markdown]
# ## How near do the learners come?
# The structural Hamming distance (SHD) counts the edges that are missing, extra or misoriented, between equivalence
# classes. A tree such as `chow_liu` cannot hold all the true edges, and hill climbing can stop at a poor graph, so
# more rows need not bring either to the truth.

# %%
runs = []
for size, seed in itertools.product([100, 3000] if study.quick else [100, 300, 1000, 3000, 10_000, 30_000], seeds[:10]):
    rows = sample(truth, size, seed)
    for method in ["order", "hill_climb", "pc", "chow_liu"]:
        result = compare_structures(truth, learn_structure(rows, method, seed=seed))
        runs.append((method, size, result.shd, result.adjacency_recall, result.adjacency_precision))
groups = pd.DataFrame(runs, columns=["learner", "rows", "SHD", "recall", "precision"]).groupby(["learner", "rows"])
recovery = groups.mean().assign(stderr=groups["SHD"].sem()).reset_index()

# %%
ax = plot_curves(recovery, "rows", "SHD", "learner", log_x=True)
study.figure(ax, "recovery", f"The mean of 10 samples of {name}, with bands of two standard errors.", numbers=recovery)
result = compare_structures(truth, learn_structure(samples[0]))
study.figure(plot_structure_comparison(result), "learned", f"The order search on 500 rows. {result}")
ranking = recovery[recovery["rows"] == size].sort_values("SHD").itertuples()
distances = ", ".join(f"{row.SHD:.1f} ± {row.stderr:.1f} for {row.learner}" for row in ranking)
study.answer(f"With {size:,} rows of {name}, the mean SHD and its standard error are {distances}.")

# %% [markdown]
# ## Are edges of 80% confidence real 80% of the time?
# The bootstrap and the posterior each give every pair a confidence that it is linked, and in its direction. Claims
# are pooled over samples of 200 and 1,000 rows, and grouped by confidence. A share of a handful means nothing, so a
# group of fewer than 30 claims is only in the table. A low confidence does not show that an edge is absent.

# %%
names = ["asia", "survey"] if study.quick else ["asia", "survey", "sachs", "child"]
stated = {"bootstrap": [], "posterior": []}
for network, size, seed in itertools.product(map(load_network, names), [200, 1000], seeds[:8]):
    rows = sample(network, size, seed)
    stated["bootstrap"].append((network, edge_confidence(rows, 20 if study.quick else 100, seed=seed)))
    stated["posterior"].append((network, edge_posterior(rows, seed=seed)))
calibration = {kind: confidence_calibration(own) for kind, own in stated.items()}
well_filled = {kind: bins[bins["count"] >= 30] for kind, bins in calibration.items()}

# %%
figure, panels = pyplot.subplots(1, 2, figsize=(9, 4.2), layout="constrained")
for ax, claim in zip(panels, ["adjacency", "direction"], strict=True):
    plot_confidence_calibration(well_filled, ax, claim=claim)
study.figure(figure, "calibration", f"On {', '.join(names)}. Above the diagonal is too modest, and below it too sure.")
study.table(pd.concat(calibration, names=["confidence from"]).droplevel(1), "calibration", "The groups", folded=True)
for kind, bins in well_filled.items():
    top = bins[bins["claim"] == "adjacency"].iloc[-1]
    worst = bins.loc[(bins["observed"] - bins["confidence"]).abs().idxmax()]
    study.answer(
        f"Of {top['count']} pairs that the {kind} links with a mean confidence of {top['confidence']:.0%}, "
        f"{top['observed']:.0%} are true edges. It is furthest off on {worst['count']} claims of {worst['claim']}, "
        f"where it says {worst['confidence']:.0%} and {worst['observed']:.0%} are right"
        f"{', which is within noise' if worst['lower'] <= worst['confidence'] <= worst['upper'] else ''}."
    )

# %%
study.finish()
