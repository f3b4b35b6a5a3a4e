"""The two learners that tune themselves on tables of states: `tuned` beside `order`, and latent classes."""

import pandas as pd
from scipy.stats import gmean

from benchmarks.measure import show, timed
from pgmstudy import load_network
from pgmstudy.datasets import load_density
from pgmstudy.evaluate import kl_divergence, log_likelihood
from pgmstudy.infer import sample
from pgmstudy.learn import fit_parameters, learn_structure
from pgmstudy.learn.latent import latent_classes
from pgmstudy.learn.tuned import tuned_network

NETWORKS = ["asia", "sachs", "child", "insurance", "alarm", "hepar2", "win95pts"]
SEEDS = 3


def order(rows: pd.DataFrame):
    return fit_parameters(learn_structure(rows, score="bic", local="tables"), rows)


def divergences(name: str, n_rows: int, seed: int) -> dict:
    truth = load_network(name)
    rows, found = sample(truth, n_rows, seed=seed), {"network": name, "rows": n_rows}
    for label, learner in (("order", order), ("tuned", tuned_network)):
        model, seconds = timed(lambda: learner(rows))  # noqa: B023
        found |= {f"{label} KL": kl_divergence(truth, model).value, f"{label} (s)": seconds}
    return found | {"KL ratio": found["tuned KL"] / found["order KL"]}


def densities(name: str) -> dict:
    train, _, test = load_density(name)
    found = {"data": name}
    for label, learner in (("order", order), ("tuned", tuned_network), ("latent classes", latent_classes)):
        model, seconds = timed(lambda: learner(train))  # noqa: B023
        found |= {label: f"{log_likelihood(model, test).value:.3f}", f"{label} (s)": seconds}
    return found


def run(quick: bool) -> None:
    divergences("asia", 100, 0)
    names, seeds = (NETWORKS[:1], 1) if quick else (NETWORKS, SEEDS)
    runs = pd.DataFrame(divergences(name, n, seed) for name in names for n in (500, 5_000) for seed in range(seeds))
    table = runs.groupby(["network", "rows"], sort=False).agg(gmean).reset_index()
    ratio = gmean(runs["KL ratio"])
    show(f"KL from the true network, geometric means of {seeds} samples: tuned has {ratio:.3f} of order's", table)
    if not quick:
        table = pd.DataFrame(map(densities, ["nltcs", "plants"]))
        show("Test log-likelihood per row, fitted on the training split", table)
