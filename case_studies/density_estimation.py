"""Density estimation: how large a model should be for the rows at hand, and what missing data cost."""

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
    free_parameters,
    identifiability,
    kl_divergence,
    log_likelihood,
    log_loss,
)
from pgmstudy.infer import sample
from pgmstudy.learn import fit_parameters, learn_structure
from pgmstudy.report import Report, run_case_study

PATH_ROWS = 500
HIDDEN = "either"


def all_edges(truth):
    """The edges of a complete graph: the true ones from strong to weak, then the rest."""
    ranked = identifiability(truth, PATH_ROWS).sort_values("strength", ascending=False)
    true = list(zip(ranked["source"], ranked["target"], strict=True))
    pairs = itertools.combinations(nx.lexicographical_topological_sort(truth), 2)
    return true + [pair for pair in pairs if pair not in true]


def kl_by_size(truth, sizes, repeats):
    complete, rows = all_edges(truth), []
    for seed, n in enumerate(np.repeat(sizes, repeats)):
        data = sample(truth, n, seed)
        tree = learn_structure(data, "chow_liu")
        graphs = {"empty graph": [], "learned tree": tree, "true graph": truth, "complete graph": complete}
        for name, graph in graphs.items():
            kl = kl_divergence(truth, fit_parameters(graph, data))
            rows.append({"graph": name, "rows": n, "kl": kl.value, "bias": kl.structure, "variance": kl.parameters})
    return pd.DataFrame(rows).groupby(["graph", "rows"], sort=False).mean()


def loss_by_edges(truth, held_out, repeats):
    """Losses and criteria in nats per row, less the truth's loss on the same rows, which removes a sample's luck."""
    edges, rows = all_edges(truth), []
    held_out_floor = log_loss(truth, held_out).value
    for seed in range(repeats):
        data = sample(truth, PATH_ROWS, seed)
        floor = log_loss(truth, data).value
        for count in range(len(edges) + 1):
            model = fit_parameters(edges[:count], data, equivalent_sample_size=1)
            losses = log_loss(model, data).value - floor, log_loss(model, held_out).value - held_out_floor
            criteria = [criterion(model, data) / (2 * PATH_ROWS) - floor for criterion in (aic, bic)]
            rows.append((count, free_parameters(model), *losses, *criteria))
    return (
        pd.DataFrame(rows, columns=["edges", "parameters", "training", "held-out", "AIC", "BIC"])
        .groupby("edges")
        .mean()
    )


def loss_by_missingness(truth, held_out, sizes, repeats):
    """The held-out loss above the truth's, on the columns that every model has seen."""
    visible, rows = held_out.drop(columns=HIDDEN), []
    floor = log_loss(truth, visible).value
    for seed, n in enumerate(np.repeat(sizes, repeats)):
        data = sample(truth, n, seed)
        gappy = data.mask(np.random.default_rng([seed, 1]).random(data.shape) < 0.25)
        models = {
            "complete data": fit_parameters(truth, data),
            "25% missing, EM": fit_parameters(truth, gappy),
            "25% missing, rows dropped": fit_parameters(truth, gappy.dropna()),
            "one variable hidden, EM": fit_parameters(truth, data.drop(columns=HIDDEN), hidden={HIDDEN: ["yes", "no"]}),
        }
        rows += [(name, n, log_loss(model, visible).value - floor) for name, model in models.items()]
    return pd.DataFrame(rows, columns=["data", "rows", "excess"]).pivot_table("excess", "rows", "data", sort=False)


def benchmark(name, train, validation, test):
    """Each search takes the score that does best on the validation rows; the test rows are scored once."""
    rows, pointwise = [], []
    for method in ("independent", "chow_liu", "hill_climb", "order"):
        scores = ("bic", "aic", "bdeu", "k2") if method in ("hill_climb", "order") else ("",)
        models = {score: fit_parameters(learn_structure(train, method, score or "bic"), train) for score in scores}
        chosen = max(scores, key=lambda score: log_likelihood(models[score], validation).value)
        pointwise.append(log_likelihood(models[chosen], test).pointwise)
        rows.append({"data": name, "method": method, "score": chosen, "parameters": free_parameters(models[chosen])})
    best = max(pointwise, key=np.mean)
    for row, own in zip(rows, pointwise, strict=True):
        row.update(
            log_likelihood=own.mean(), stderr=own.sem(), delta=(own - best).mean(), delta_stderr=(own - best).sem()
        )
    return rows


def lines(table, ax=None, **settings):
    ax = ax or pyplot.subplots(figsize=(6.4, 4), layout="constrained")[1]
    for (name, column), marker in zip(table.items(), "os^D", strict=False):
        ax.plot(column, marker=marker, markersize=4, label=name)
    ax.set(**settings)
    ax.legend(frameon=False, fontsize=9)
    return ax


def study(options):
    pyplot.style.use("tableau-colorblind10")
    truth = load_network("asia")
    sizes, repeats = ([30, 1000, 30_000], 2) if options.quick else ([30, 100, 300, 1000, 3000, 10_000, 30_000], 20)
    held_out = sample(truth, 20_000 if options.quick else 100_000, seed=10_000)
    by_size = kl_by_size(truth, sizes, repeats)
    kl = by_size["kl"].unstack("graph", sort=False)
    path = loss_by_edges(truth, held_out, repeats // 2)
    gaps = loss_by_missingness(truth, held_out, [300, 3000] if options.quick else [100, 300, 1000, 3000], repeats // 2)
    if options.quick:
        splits = {"generated rows": [sample(load_network("sachs"), 1000, seed) for seed in range(3)]}
    else:
        splits = {"NLTCS": load_density("nltcs"), "Plants": load_density("plants")}
    real = pd.DataFrame([row for name, split in splits.items() for row in benchmark(name, *split)])

    unknown, picks, most = kl.drop(columns="true graph"), path.idxmin(), gaps.iloc[-1]
    winners = real.loc[real.groupby("data")["log_likelihood"].idxmax()]
    report = Report("Density estimation", f"Samples of the asia network, then {' and '.join(splits)}.")
    report.answer(
        f"Of the empty graph, a learned tree and the complete graph, the {unknown.iloc[0].idxmin()} is nearest the "
        f"truth with {sizes[0]} rows (KL {unknown.iloc[0].min():.3f} nats) and the {unknown.iloc[-1].idxmin()} "
        f"with {sizes[-1]:,} (KL {unknown.iloc[-1].min():.4f}).",
        f"With {PATH_ROWS} rows, the training loss is lowest at {picks['training']} edges and the held-out loss at "
        f"{picks['held-out']}. AIC picks {picks['AIC']} and BIC {picks['BIC']}; the truth has {len(truth.edges())}.",
        f"With {most.name:,} rows and a quarter of the cells missing, EM loses {most['25% missing, EM']:.4f} nats "
        f"a row to the truth, and dropping incomplete rows {most['25% missing, rows dropped']:.4f}. Complete data lose "
        f"{most['complete data']:.4f}, and data that never show '{HIDDEN}' {most['one variable hidden, EM']:.4f}.",
        *(
            f"On {row.data}, {row.method} has the highest test log-likelihood: {row.log_likelihood:.3f} ± "
            f"{row.stderr:.3f} nats a row (± is one standard error)."
            for row in winners.itertuples()
        ),
    )

    report.heading("Bias and variance")
    figure, panels = pyplot.subplots(1, 3, figsize=(10, 3.4), sharey=True, layout="constrained")
    for ax, (part, title) in zip(panels, {"kl": "KL", "bias": "= bias", "variance": "+ variance"}.items(), strict=True):
        ax.set_yscale("symlog", linthresh=1e-4, linscale=0.5)
        lines(by_size[part].unstack("graph", sort=False), ax, xscale="log", xlabel="Rows", title=title, ylim=(-2e-5, 2))
        ax.get_legend().set_visible(part == "kl")
    panels[0].set_ylabel("Nats")
    caption = "Bias is the least KL that the graph allows; variance is what estimating its tables adds."
    report.figure(figure, "bias_and_variance", f"{caption} The true and the complete graph have no bias.")
    report.table(by_size, "bias_and_variance", "The numbers behind the figure", folded=True)

    report.heading("KL is cross-entropy minus entropy")
    data = sample(truth, PATH_ROWS)
    tree = fit_parameters(learn_structure(data, "chow_liu"), data)
    report.text(
        f"A tree fitted to {PATH_ROWS} rows has cross-entropy {cross_entropy(truth, tree):.6f} and the truth has "
        f"entropy {entropy(truth):.6f}, which leaves a KL of {kl_divergence(truth, tree):.6f} nats. The held-out loss, "
        f"{log_loss(tree, held_out)}, estimates the cross-entropy, and so ranks models as KL does without the truth."
    )

    report.heading("Training loss, held-out loss, AIC and BIC")
    losses = path.drop(columns="parameters")
    limits = (losses["training"].min() - 0.03, losses["held-out"].min() + 0.35)
    ax = lines(losses, xlabel="Edges, the true ones first", ylabel="Loss above the truth's (nats per row)", ylim=limits)
    ax.axvline(len(truth.edges()), color="grey", linestyle=":", zorder=0)
    report.figure(ax, "overfitting", "The dotted line is the true graph. AIC and BIC are divided by twice the rows.")
    report.table(path, "overfitting", "The numbers behind the figure", folded=True)

    report.heading("Complete, missing and hidden data")
    ax = lines(gaps, xscale="log", yscale="log", xlabel="Rows", ylabel="Held-out loss above the truth's (nats per row)")
    report.figure(ax, "missing_data", f"The true graph, scored on the columns other than '{HIDDEN}'.")
    report.table(gaps, "missing_data", "The numbers behind the figure", folded=True)

    report.heading("Learned graphs on held-out rows")
    if options.quick:
        report.text("This quick run uses rows generated from the sachs network in place of NLTCS and Plants.")
    caption = "Test log-likelihood in nats per row, and delta, its paired difference from the best."
    report.table(real, "benchmarks", f"{caption} Each search's score was chosen on the validation rows.")
    return report


if __name__ == "__main__":
    run_case_study(study)
