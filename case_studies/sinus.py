# %% [markdown]
# # The sinus network
# What can a five-variable network say about a runny nose, and why is it cheaper than a full table?
#
# The probabilities are illustrative, and every answer is exact.

# %%
import pandas as pd
from matplotlib import pyplot

from pgmstudy import infer, load_network
from pgmstudy.models import probability_table, sinus_network, teaching_network
from pgmstudy.plot import plot_network
from pgmstudy.report import CaseStudy

study = CaseStudy("The sinus network")

# %% [markdown]
# ## What is the model?
# Flu or an allergy can inflame the sinuses, which can give a headache and a runny nose. Each variable has one table,
# its probability given its parents, and the product of the five tables is the joint distribution.

# %%
model = sinus_network()
study.figure(plot_network(model, highlight="Nose"), "network", infer.factorisation(model))
for name in model:
    study.table(probability_table(model, name), caption=f"The table of {name}")
study.answer(f"The network has {infer.parameter_count(model)}")

# %% [markdown]
# ## How likely is flu?
# Evidence flows against the arrows as well as along them. Once an effect is seen its causes compete, so that learning
# of one makes the other less likely. That is called explaining away.

# %%
nose = {"Nose": "yes"}
cases = {
    "nothing": {},
    "runny nose": nose,
    "allergy": {"Allergy": "yes"},
    "sinus": {"Sinus": "yes"},
    "sinus and allergy": {"Sinus": "yes", "Allergy": "yes"},
    "sinus and no allergy": {"Sinus": "yes", "Allergy": "no"},
}
flu = pd.Series({label: infer.posterior(model, "Flu", evidence)["yes"] for label, evidence in cases.items()})
study.table(flu.rename_axis("given").to_frame("P(Flu=yes)"), "explaining_away")
study.answer(
    f"A runny nose takes the probability of flu from {flu['nothing']:.1%} to {flu['runny nose']:.1%}.",
    f"Given inflamed sinuses, flu is {flu['sinus']:.1%} likely; given an allergy too, {flu['sinus and allergy']:.1%}.",
)

# %% [markdown]
# ## How is that worked out?
# Variable elimination removes the unobserved variables one at a time. It multiplies the tables that hold a variable and
# sums the variable out, which leaves a new table. Any order gives the same answer: try `["Sinus", "Allergy"]`.

# %%
worked = infer.elimination_steps(model, "Flu", nose, order=["Allergy", "Sinus"])
study.bullets(f"{name} is left out: with nothing observed at or below it, it sums to 1." for name in worked.left_out)
for number, step in enumerate(worked.steps, 1):
    study.text(str(step))
    study.table(step.product.to_frame(), f"step_{number}_product")
    study.table(step.result.to_frame(), f"step_{number}_result")

# %% [markdown]
# ## What best explains a runny nose, and what should be looked at next?
# The best explanation is the likeliest state of all variables together. It need not be made of each variable's own
# likeliest state, for which the others are summed out.

# %%
best = infer.explain(model, nose, k=5)
alone = infer.marginal_map(model, "Sinus", nose).iloc[0]
gains = infer.next_observation(model, "Flu", nose)
study.table(best, "explanations", "The five most probable states of all variables, given Nose=yes.")
study.table(gains, "next_observation", "Expected bits gained about Flu, given Nose=yes.")
study.answer(
    f"The best explanation of a runny nose ({best.probability.iloc[0]:.1%}) has Sinus={best.Sinus.iloc[0]}. Asked "
    f"about alone, the likeliest state is Sinus={alone.Sinus} ({alone.probability:.1%}). The most useful thing to "
    f"observe next is {gains.index[0]}, with {gains.information_gain.iloc[0]:.3f} bits about flu."
)

# %% [markdown]
# ## When does one variable tell about another?
# Three variables in a row form a chain, a fork or a collider. Observing the middle one blocks a chain or a fork, and
# opens a collider. Two everyday forks follow: rain brings both coats and accidents, and lightning goes with both
# thunder and rain.

# %%
figure, panels = pyplot.subplots(1, 3, figsize=(6, 2.2), layout="constrained")
for ax, name in zip(panels, ["chain", "fork", "collider"], strict=True):
    plot_network(teaching_network(name), ax, highlight="Z").set(title=name, anchor="N")
study.figure(figure, "chain_fork_collider", "Z is the middle variable.")

# %%
triples = {
    "chain": ("X", "Z", "Y"),
    "fork": ("X", "Z", "Y"),
    "collider": ("X", "Z", "Y"),
    "rain": ("Coats", "Rain", "Accidents"),
    "lightning": ("Thunder", "Lightning", "Rain"),
}
rows = []
for name, (first, middle, last) in triples.items():
    small = teaching_network(name)
    for given in ({}, {middle: "yes"}):
        chances = [infer.posterior(small, last, given | {first: state})["yes"] for state in ("no", "yes")]
        rows.append((name, str(infer.independence(small, first, last, list(given))), *chances))
configurations = pd.DataFrame(rows, columns=["network", "the graph says", "if first is no", "if first is yes"])
caption = "For X and Y, the numbers are P(Y=yes | X=no) and P(Y=yes | X=yes). Where Z is given, it is yes."
study.table(configurations, "configurations", caption)

# %% [markdown]
# ## What does a larger graph promise?
# Given its parents, a variable is independent of all that does not descend from it. This local Markov property says
# that P(x | parents, others) equals P(x | parents). The sign ⊥ reads "is independent of".

# %%
seven = teaching_network("seven_nodes")
study.figure(plot_network(seven), "seven_nodes", infer.factorisation(seven))

checks = pd.DataFrame(columns=["parents only", "others all no", "others all yes"], dtype=float).rename_axis("statement")
for network in (model, seven):
    for name, (others, parents, statement) in infer.local_markov(network).iterrows():
        given = dict.fromkeys(parents, "yes")
        evidence = [given, given | dict.fromkeys(others, "no"), given | dict.fromkeys(others, "yes")]
        checks.loc[statement] = [infer.posterior(network, name, known)["yes"] for known in evidence]
study.table(checks, "local_markov", "The first variable's probability of yes, when all its parents are yes.")

# %% [markdown]
# ## What does elimination save?
# Enumeration sums the joint table, which grows with the product of all unobserved states. Elimination grows only with
# its largest table. The alarm network, of 37 variables, is by Beinlich et al. (1989).

# %%
queries = {
    "sinus": (model, "Flu", nose),
    "seven_nodes": (seven, "X1", {"X7": "yes"}),
    "alarm": (load_network("alarm"), "HYPOVOLEMIA", {"BP": "LOW"}),
}
rows = []
for name, (network, target, evidence) in queries.items():
    size, cost = infer.parameter_count(network), infer.query_cost(network, target, evidence)
    query = f"{name}: P({target} | {', '.join(evidence)})"
    rows.append((query, size.free, size.full_joint, cost.largest_table, cost.total_cells, cost.enumeration_cells))
columns = ["query", "parameters", "in a full table", "largest table", "cells to eliminate", "cells to enumerate"]
study.table(pd.DataFrame(rows, columns=columns), "costs")
study.answer(f"On {name}, elimination takes {cost.total_cells:,} cells, and enumeration {cost.enumeration_cells:,}.")

# %%
study.finish()
