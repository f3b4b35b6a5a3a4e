# %% [markdown]
# # Protein signalling
# How much of a signalling network can be learned by watching cells, and what do experiments add?
#
# Sachs et al. (Science 308:523, 2005) measured 11 proteins and phospholipids in single human T cells. In some cells a
# reagent set one of them, which the column `INT` names. The search assumes that a reagent acts on its target alone.

# %%
import pandas as pd
from matplotlib import pyplot

from pgmstudy import load_network
from pgmstudy.datasets import load_sachs, load_sachs_graph
from pgmstudy.evaluate import compare_structures, equivalence_class
from pgmstudy.infer import sample
from pgmstudy.learn import edge_confidence, learn_structure
from pgmstudy.plot import plot_edge_confidence, plot_structure_comparison
from pgmstudy.report import CaseStudy

study = CaseStudy("Protein signalling")

# %% [markdown]
# ## What are the data, and what is the truth?
# The experiments record each protein as one of three levels. The observations are used both as measured and cut into
# thirds to match.
#
# Neither reference graph is certain. bnlearn's, of 17 arcs, was itself inferred from the real experiments, which
# flatters their scores against it. The consensus of 20 arcs is from Tetrad's example data.

# %%
raw = study.load(load_sachs, "observational", instead="Generated levels stand in for the measured observations.")
experiments = study.load(load_sachs, "interventional", instead="Generated cells stand in for the experiments.")
consensus = study.load(load_sachs_graph, "consensus", instead="The 20-arc consensus graph is left out.")

# %%
network = load_network("sachs")
observed = sample(network, 853, seed=0) if raw is None else raw.apply(pd.qcut, q=3, labels=False)
if experiments is None:
    parts = [sample(network, 1800, seed=1)]
    for seed, (protein, level) in enumerate({"Mek": "LOW", "PIP2": "LOW", "PKA": "HIGH", "PKC": "HIGH"}.items(), 2):
        parts.append(sample(network.do([protein]), 900, seed, evidence={protein: level}).assign(INT=protein))
    experiments = pd.concat(parts, ignore_index=True)
references = {"17-arc bnlearn": load_sachs_graph("bnlearn")}
if consensus is not None:
    references["20-arc consensus"] = consensus
study.text(
    f"There are {len(observed):,} observed cells. The experiments have {len(experiments):,}, and set a protein in "
    f"{experiments['INT'].count():,} of them."
)

# %% [markdown]
# ## Which directions could any amount of data settle?
# Observation directs an edge only by way of a collider: A → C ← B with no link between A and B. Setting a protein also
# directs each of its own edges, since its effects follow it and its causes do not.

# %%
targets = sorted(experiments["INT"].dropna().unique())
watching = equivalence_class(network).reversible
setting = equivalence_class(network, interventions=targets).reversible
study.answer(
    f"Observation alone leaves {len(watching)} directions of the 17-arc graph open. "
    f"Experiments on {', '.join(targets)} leave {len(setting)}."
)

# %% [markdown]
# ## When does a learned arrow count as correct?
# Suppose that Plcg → PIP3, and both lead to PIP2. A search that misses the first link, and draws Plcg → PIP2 ← PIP3,
# seems to have two arrows right. But it directed them on the ground of a collider that is false.
#
# So each graph is compared with what its kind of data could settle. An edge is correct if it has the direction that
# they settle, and undecidable if it is rightly left open. It is misoriented if it is reversed, left open needlessly,
# or directed without ground.

# %%
collider = [("Plcg", "PIP2"), ("PIP3", "PIP2")]
study.table(compare_structures([*collider, ("Plcg", "PIP3")], collider).edges, caption="A false collider earns nothing")

# %% [markdown]
# ## What does the search find?
# The search uses BIC, with regressions for the raw measurements and tables for levels. The experiments also have more
# rows than the observations, so one search ignores `INT`, to show what those rows give without knowing what was set.
#
# SHD adds up the misoriented, missing and extra edges. Precision and recall are of links, whatever their direction. AID
# is the share of causal effects that adjusting for the learned parents gets wrong, or wrongly calls known or unknown.

# %%
searches = {} if raw is None else {"observational, raw": (raw, {"local": "regressions"})}
searches["observational, in thirds"] = observed, {}
searches["experiments, targets ignored"] = experiments.drop(columns="INT"), {}
searches["experiments, targets used"] = experiments, {"interventions": "INT"}
graphs = {data: learn_structure(cells, **settings) for data, (cells, settings) in searches.items()}


# %%
def panel_for_each_search():
    figure = pyplot.figure(figsize=(10, 10.5), layout="constrained")
    return figure, {data: figure.add_subplot(2, 2, place, title=data) for place, data in enumerate(searches, 1)}


scores = []
for against, reference in references.items():
    figure, panels = panel_for_each_search()
    for data, graph in graphs.items():
        result = compare_structures(reference, graph, interventions=targets if "INT" in searches[data][0] else [])
        plot_structure_comparison(result, panels[data])
        shares = {"precision": result.adjacency_precision, "recall": result.adjacency_recall, "AID": result.parent_aid}
        scores.append({"reference": against, "data": data, **result.counts, "SHD": result.shd, **shares})
        if against == "17-arc bnlearn":
            study.answer(f"Against the {against} graph ({data}): {result}")
    study.figure(figure, against, f"Against the {against} graph. Arrows are as learned, except on a missing edge.")
study.table(pd.DataFrame(scores), "scores")

# %% [markdown]
# ## How sure is each edge?
# The bootstrap learns the graph again from resampled cells. An edge that comes back every time is no accident of the
# sample, though it can still be wrong if the model's assumptions are.

# %%
n_resamples = 20 if study.quick else 200
confidence = {data: edge_confidence(cells, n_resamples, **settings) for data, (cells, settings) in searches.items()}
figure, panels = panel_for_each_search()
for data, edges in confidence.items():
    plot_edge_confidence(edges, panels[data], like=network)
study.figure(figure, "confidence", f"The share of {n_resamples} resamples that have each edge.")
for data, edges in confidence.items():
    study.table(edges, f"confidence {data}", f"Every edge: {data}", folded=True)

steady = confidence["experiments, targets used"].query("adjacency >= 0.9 and source < target")  # each pair once
unlisted = sum(not network.to_undirected().has_edge(edge.source, edge.target) for edge in steady.itertuples())
study.answer(
    f"With the targets used, {len(steady)} links come back in at least 90% of resamples. The 17-arc graph lacks "
    f"{unlisted} of them."
)

# %%
study.finish()
