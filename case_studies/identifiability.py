"""Identifiability: what data can and cannot tell about a graph, and whether stated confidence can be trusted."""

import numpy as np
import pandas as pd
from matplotlib import pyplot
from scipy.special import xlogy

from pgmstudy import load_network
from pgmstudy.evaluate import (
    compare_structures,
    confidence_calibration,
    equivalence_class,
    identifiability,
    kl_divergence,
    log_likelihood,
)
from pgmstudy.infer import sample
from pgmstudy.learn import edge_confidence, edge_posterior, fit_parameters, learn_structure
from pgmstudy.models import network_from_tables
from pgmstudy.plot import plot_confidence_calibration, plot_identifiability, plot_structure_comparison
from pgmstudy.report import Report, run_case_study

CHAIN = network_from_tables({"A": 0.4, "B | A": {"no": 0.2, "yes": 0.8}, "C | B": {"no": 0.1, "yes": 0.7}})
RIVALS = {
    "A ← B ← C": [("B", "A"), ("C", "B")],
    "A ← B → C": [("B", "A"), ("B", "C")],
    "A → B ← C": [("A", "B"), ("C", "B")],
}
# Invented numbers: smoking has a strong effect, and the gene a faint one.
RISKS = {("no", "no"): 0.2, ("no", "yes"): 0.24, ("yes", "no"): 0.6, ("yes", "yes"): 0.64}
FAINT = network_from_tables({"Smoking": 0.3, "Gene": 0.5, "Disease | Smoking, Gene": RISKS})
POWER_ROWS = 500


def rivals_by_size(sizes):
    """How far each rival's maximised log-likelihood, over all rows, falls short of the true chain's."""
    rows = {}
    for n in sizes:
        data = sample(CHAIN, n)
        true, *others = (log_likelihood(fit_parameters(g, data, 0), data).value for g in (CHAIN, *RIVALS.values()))
        rows[n] = np.round(n * (true - np.array(others)), 6) + 0.0
    return pd.DataFrame.from_dict(rows, "index", columns=list(RIVALS)).rename_axis("rows")


def faint_edge_by_size(sizes, repeats):
    rows = []
    for seed, n in enumerate(np.repeat(sizes, repeats)):
        data = sample(FAINT, n, seed)
        graph = learn_structure(data, seed=seed)
        ordered = learn_structure(data, seed=seed, tiers=[["Gene", "Smoking"], ["Disease"]])
        rows.append(
            {
                "rows": n,
                "found, causal order known": ordered.has_edge("Gene", "Disease"),
                "link found, either way": graph.has_edge("Gene", "Disease") or graph.has_edge("Disease", "Gene"),
                "true graph found": compare_structures(FAINT, graph).equivalent,
                "kl": kl_divergence(FAINT, fit_parameters(graph, data)).value,
            }
        )
    table = pd.DataFrame(rows).groupby("rows").mean()
    return table.assign(predicted=[identifiability(FAINT, n).set_index("source")["power"]["Gene"] for n in sizes])


def simulated_power(truth, repeats):
    """Beside each edge's predicted power, the share of samples in which it raises the BIC of its true family."""
    data = sample(truth, POWER_ROWS * repeats)
    table, shares = identifiability(truth, POWER_ROWS), []
    for source, target in zip(table["source"], table["target"], strict=True):
        columns = [data[name].cat for name in (*sorted(set(truth.pred[target]) - {source}), source, target)]
        counts = np.zeros([repeats, *(len(column.categories) for column in columns)])
        np.add.at(counts, (np.arange(len(data)) // POWER_ROWS, *(column.codes for column in columns)), 1)
        margins = counts, counts.sum(-1), counts.sum(-2), counts.sum((-2, -1))
        gain = np.dot([1, -1, -1, 1], [xlogy(part, part).reshape(repeats, -1).sum(axis=1) for part in margins])
        shares.append(np.mean(gain > counts[0, ..., 1:, 1:].size * np.log(POWER_ROWS) / 2))
    return table.assign(simulated=shares)


def recovery(truth, sizes, repeats):
    rows = []
    for seed, n in enumerate(np.repeat(sizes, repeats)):
        data = sample(truth, n, seed)
        for method in ("order", "hill_climb", "pc", "chow_liu"):
            result = compare_structures(truth, learn_structure(data, method, seed=seed))
            rows.append((method, n, result.shd, result.adjacency_recall, result.adjacency_precision))
    return (
        pd.DataFrame(rows, columns=["method", "rows", "shd", "recall", "precision"]).groupby(["rows", "method"]).mean()
    )


def calibration(names, sizes, repeats, n_resamples):
    runs = {"bootstrap": [], "posterior": []}
    for truth in map(load_network, names):
        for seed, n in enumerate(np.repeat(sizes, repeats)):
            data = sample(truth, n, seed)
            runs["bootstrap"].append((truth, edge_confidence(data, n_resamples, seed=seed)))
            runs["posterior"].append((truth, edge_posterior(data, seed=seed)))
    return {kind: confidence_calibration(own) for kind, own in runs.items()}


def calibration_sentence(kind, bins):
    top, worst = (
        bins[bins["claim"] == "adjacency"].iloc[-1],
        bins.loc[(bins["observed"] - bins["confidence"]).abs().idxmax()],
    )
    return (
        f"Of the {top['count']} pairs that the {kind} was surest of ({top['confidence']:.0%} on average), "
        f"{top['observed']:.0%} are true edges. It is furthest off on {worst['claim']}, where it says "
        f"{worst['confidence']:.0%} and {worst['observed']:.0%} of {worst['count']} are right."
    )


def study(options):
    pyplot.style.use("tableau-colorblind10")
    quick, name = options.quick, "asia" if options.quick else "alarm"
    truth, known = load_network(name), ["asia"] if quick else ["asia", "survey", "sachs", "child"]
    sizes, repeats = ([300, 3000, 30_000], 4) if quick else ([300, 1000, 3000, 6000, 10_000, 15_000, 30_000], 100)
    rivals = rivals_by_size([100, 10_000] if quick else [100, 10_000, 1_000_000])
    faint = faint_edge_by_size(sizes, repeats)
    gene = identifiability(FAINT, sizes[0]).set_index("source").loc["Gene"]
    power = simulated_power(truth, 200 if quick else 2000)
    errors = (power["power"] - power["simulated"]).abs()
    recovered = recovery(truth, [100, 3000] if quick else [100, 300, 1000, 3000, 10_000, 30_000], 1 if quick else 5)
    shd = recovered["shd"].unstack()
    calibrated = calibration(known, [200, 1000], *((1, 20) if quick else (4, 100)))

    report = Report("Identifiability", "All rows are generated from known networks, so the right answers are known.")
    tied = [rival for rival in rivals if (rivals[rival] == 0).all()]
    report.answer(
        f"With {rivals.index[-1]:,} rows from A → B → C, {' and '.join(tied)} fit exactly as well as the truth, while "
        f"{rivals.iloc[-1].idxmax()} falls short by {rivals.iloc[-1].max():,.0f} nats.",
        f"Leaving out the faint edge Gene → Disease costs density estimation {gene['strength']:.5f} nats a row. "
        f"With the causal order known, finding it four times in five takes {gene['rows_needed']:,.0f} rows. Without, "
        f"{sizes[-1]:,} rows gave the true graph in {faint['true graph found'].iloc[-1]:.0%} of {repeats} samples, and "
        f"{sizes[1]:,} rows in {faint['true graph found'].iloc[1]:.0%}.",
        f"Over the {len(power)} edges of {name} at {POWER_ROWS} rows, the predicted chance of detection is within "
        f"{errors.mean():.3f} of simulation on average, and {errors.max():.3f} at worst.",
        f"With {shd.index[-1]:,} rows of {name}, the mean distance (SHD) from the truth is "
        + ", ".join(f"{distance:.1f} for {method}" for method, distance in shd.iloc[-1].sort_values().items())
        + ".",
        *(calibration_sentence(kind, bins) for kind, bins in calibrated.items()),
    )

    report.heading("Graphs that no amount of data separates")
    report.table(rivals, "equivalent_graphs", "Log-likelihood by which each graph falls short of the true A → B → C.")
    report.text(f"The chain's class has {equivalence_class(CHAIN)}. That of {name} has {equivalence_class(truth)}.")
    report.text(f"An experiment on B leaves the chain with {equivalence_class(CHAIN, interventions=['B'])}.")

    report.heading("A faint edge")
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    left.plot(faint["predicted"], label="predicted, causal order known")
    for (label, shares), style in zip(faint.filter(like="found").items(), ("o", "s:", "^--"), strict=True):
        left.plot(shares, style, label=label)
    left.set(xscale="log", xlabel="Rows", ylabel="Share of samples", title="Discovery")
    right.plot(faint["kl"], "o-", label="learned model")
    right.axhline(gene["strength"], color="grey", linestyle="--", label="cost of leaving the edge out")
    right.set(xscale="log", yscale="log", xlabel="Rows", ylabel="KL (nats)", title="Density estimation")
    for ax in (left, right):
        ax.legend(frameon=False, fontsize=8)
    report.figure(
        figure, "faint_edge", "The gene raises the risk by 4 points and smoking by 40; the numbers are invented."
    )
    report.text(
        "A reversed link takes one parameter where the true edge takes two, so a free search can find it sooner."
    )
    report.table(faint, "faint_edge", "The numbers behind the figure", folded=True)

    report.heading(f"What {POWER_ROWS} rows can tell about {name}")
    report.figure(plot_identifiability(power), "rows_needed", "Rows for an 80% chance that BIC keeps the edge.")
    _, ax = pyplot.subplots(figsize=(4.2, 4), layout="constrained")
    ax.plot([0, 1], [0, 1], "--", color="grey")
    ax.plot(power["power"], power["simulated"], "o", alpha=0.6)
    ax.set(xlabel="Predicted chance of detection", ylabel="Share of simulated samples")
    report.figure(ax, "power", "One point an edge. Both take the target's other parents as known.")
    report.table(power.assign(interventions=power["interventions"].str.join(", ")), "power", "Every edge", folded=True)

    report.heading("Recovery against sample size")
    figure, panels = pyplot.subplots(1, 3, figsize=(10, 3.4), layout="constrained")
    titles = {"shd": "SHD between CPDAGs", "recall": "True edges found", "precision": "Found edges that are true"}
    for ax, (measure, title) in zip(panels, titles.items(), strict=True):
        recovered[measure].unstack().plot(ax=ax, style=["o-", "s-", "^-", "D-"], logx=True, legend=measure == "recall")
        ax.set(xlabel="Rows", title=title, ylim=(0, None if measure == "shd" else 1.03))
    report.figure(figure, "recovery", f"Learners on samples of {name}. A tree cannot hold all of its edges.")
    report.table(recovered, "recovery", "The numbers behind the figure", folded=True)
    result = compare_structures(truth, learn_structure(sample(truth, POWER_ROWS)))
    report.figure(plot_structure_comparison(result), "learned", f"The order search on {POWER_ROWS} rows. {result}")

    report.heading("Is the confidence calibrated?")
    figure, panels = pyplot.subplots(1, 2, figsize=(9, 4.2), layout="constrained")
    for ax, claim in zip(panels, ("adjacency", "direction"), strict=True):
        plot_confidence_calibration(calibrated, ax, claim=claim)
    caption = "Points above the diagonal are too modest, points below too sure."
    report.figure(figure, "calibration", f"Samples of 200 and 1,000 rows of {', '.join(known)}. {caption}")
    report.table(pd.concat(calibrated, names=["confidence from"]).droplevel(1), "calibration", "The bins", folded=True)
    return report


if __name__ == "__main__":
    run_case_study(study)
