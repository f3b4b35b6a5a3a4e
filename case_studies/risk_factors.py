# %%
"""Risk factors: from chi-square tests, through a learned network, to the size of an effect."""

import argparse
from pathlib import Path

import pandas as pd

from pgmstudy import DataError, discover
from pgmstudy.datasets import load_nhefs
from pgmstudy.evaluate import associations
from pgmstudy.learn import effect
from pgmstudy.plot import plot_effects, plot_network
from pgmstudy.report import Report

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path("results/risk_factors"), metavar="DIR", help="output folder")
parser.add_argument("--quick", action="store_true", help="Berkeley only, which needs no download")
options = parser.parse_args(None if "__file__" in globals() else [])  # a notebook has no arguments

# %% [markdown]
# ## Did Berkeley's graduate school favour men in 1973?
# The counts for its six largest departments are from Bickel, Hammel and O'Connell (1975).

# %%
counts = [512, 313, 89, 19, 353, 207, 17, 8, 120, 205, 202, 391, 138, 279, 131, 244, 53, 138, 94, 299, 22, 351, 24, 317]
kinds = [list("ABCDEF"), ["man", "woman"], ["yes", "no"]]
cells = pd.MultiIndex.from_product(kinds, names=["department", "gender", "admitted"])
applicants = cells.repeat(counts).to_frame(index=False)

# %% [markdown]
# What do chi-square tests say?

# %%
shown = ["first", "second", "chi_square", "degrees_of_freedom", "p_value", "associated", "cramers_v"]
campus_tests = associations([], applicants)[shown]
print(campus_tests)

# %% [markdown]
# What does a learned network say, given that gender comes first and the decision last?

# %%
campus = discover(applicants, tiers=["gender", "department", "admitted"], n_resamples=50)
print(campus)

# %% [markdown]
# How large is the effect of gender in all, and how large with the choice of department held fixed?

# %%
paths = [("gender", "department"), ("department", "admitted"), ("gender", "admitted")]
total = effect(paths, applicants, "gender", "admitted")
within = effect(paths, applicants, "gender", "admitted", direct=True)
answers = [
    f"At Berkeley, {total['baseline'][0]:.1%} of men and {total['exposed'][0]:.1%} of women were admitted. Had both "
    f"applied to the same departments, it would have been {within['baseline'][0]:.1%} and {within['exposed'][0]:.1%}."
]
print(answers[-1])

# %% [markdown]
# ## Does quitting smoking add weight?
# The NHANES I follow-up weighed smokers in 1971 and again in 1982, by when some had quit.

# %%
birth, baseline = ["sex", "age", "race"], ["education", "smokeintensity", "smokeyrs", "exercise", "active", "wt71"]
smokers, why_not = None, "A quick run downloads nothing."
try:
    smokers = None if options.quick else load_nhefs()[[*birth, *baseline, "qsmk", "wt82_71"]].dropna()
except DataError as error:
    why_not = str(error)
if smokers is None:
    answers.append(f"The part on smoking and weight was left out. {why_not}")
    print(answers[-1])

# %% [markdown]
# What do chi-square tests say goes with the change of weight?

# %%
if smokers is not None:
    cohort_tests = associations([], smokers, bins=4).query("second == 'wt82_71'")[shown]
    print(cohort_tests)

# %% [markdown]
# Which of those drive it, by a network learned in the order in which things happened?

# %%
if smokers is not None:
    cohort = discover(smokers, target="wt82_71", tiers=[birth, baseline, "qsmk", "wt82_71"], n_resamples=50)
    print(cohort)

# %% [markdown]
# How much does quitting add, if everything measured before it may be a common cause?

# %%
if smokers is not None:
    paths = [("qsmk", "wt82_71"), *((early, late) for early in birth + baseline for late in ("qsmk", "wt82_71"))]
    given = effect(paths, smokers, "qsmk", "wt82_71").iloc[0]
    learned = cohort.drivers.set_index("cause").loc["qsmk"]
    answers.append(
        f"Among {given['n_rows']:,} smokers, those who quit gained {given['unadjusted']:.2f} kg more. Adjusted for "
        f"{len(given['adjusted_for'])} variables, quitting adds {given['estimate']:.2f} kg ({given['lower']:.2f} to "
        f"{given['upper']:.2f}). By the learned network it adds {learned['estimate']:.2f} kg ({learned['lower']:.2f} "
        f"to {learned['upper']:.2f}, allowing for the graph being learned)."
    )
    print(answers[-1])

# %% [markdown]
# ## The same as a report

# %%
report = Report("Risk factors", "What goes with an outcome, what leads to it, and by how much")
report.answer(*answers)
report.text("Each effect holds only if no common cause went unmeasured, which no test here can show.")
report.heading("Berkeley: admission and gender")
report.table(campus_tests, "berkeley_tests", "Chi-square tests, which cannot say why a pair is associated")
report.figure(plot_network(campus.graph), "berkeley_graph", "The learned network")
report.bullets(str(campus).splitlines())
both = pd.concat([total.assign(kind="in all"), within.assign(kind="within departments")])
report.figure(plot_effects(both, by="kind"), "berkeley_effects", "Women against men, with 95% intervals")
report.table(both[["kind", "measure", "estimate", "lower", "upper", "baseline", "exposed"]], "berkeley_effects")
if smokers is not None:
    report.heading("NHEFS: quitting smoking and weight")
    report.table(cohort_tests, "nhefs_tests", "Chi-square tests, with measurements in quartiles")
    report.figure(plot_network(cohort.graph, highlight=["qsmk", "wt82_71"]), "nhefs_graph", "The learned network")
    report.bullets(str(cohort).splitlines())
    report.figure(plot_effects(cohort.drivers), "nhefs_drivers", "A measurement goes from one quartile to the other.")
print(f"Report: {report.save(options.out)}")
