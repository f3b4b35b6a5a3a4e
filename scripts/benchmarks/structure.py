"""Structure search and bootstrap confidence, beside R's bnlearn, pyAgrum and pgmpy on the same samples."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyagrum
from pgmpy.causal_discovery import HillClimbSearch

from benchmarks.measure import show, timed
from pgmstudy import PgmStudyError, load_network
from pgmstudy.datasets import load_density
from pgmstudy.evaluate import bic, compare_structures, kl_divergence, log_likelihood
from pgmstudy.infer import sample
from pgmstudy.learn import edge_confidence, edge_posterior, fit_parameters, learn_structure

NETWORKS = ("insurance", "alarm", "hailfinder", "hepar2", "win95pts", "andes")
OTHER_NETWORKS = ("child", "water", "mildew", "barley")  # these played no part in choosing the search's settings
Timed = tuple[nx.DiGraph, float]

FIRST_CALLS = """
import time, numpy, pandas, pgmpy.base
from pgmstudy.learn import learn_structure
data = pandas.DataFrame(numpy.random.default_rng(0).integers(2, size=(100, 5)))
for method in ("hill_climb", "order"):
    start = time.perf_counter()
    learn_structure(data, method)
    print(time.perf_counter() - start)
"""


def run(quick: bool) -> None:
    if not rscript():
        print("R's bnlearn is skipped: install r-bnlearn from conda-forge, and put Rscript on PATH or in RSCRIPT.")
    for method in ("hill_climb", "order"):
        learn_structure(shuffled_sample("asia", 100, 0), method)
    results = searches(NETWORKS[:1] if quick else NETWORKS, 1 if quick else 5)
    if not quick:
        searches(OTHER_NETWORKS, 2, 1_000)
        searches(OTHER_NETWORKS, 2, 20_000)
    hill_climbing(results, [("alarm", 10_000)] if quick else [("pigs", 5_000), ("alarm", 100_000)])
    beside_pgmpy(["asia"] if quick else ["insurance", "alarm"])
    density(["nltcs"] if quick else ["nltcs", "plants"])
    confidence(5 if quick else 200, 10 if quick else 20)
    if not quick:
        first_calls()


def searches(networks: tuple[str, ...], n_seeds: int, n_rows: int = 5_000) -> pd.DataFrame:
    learners: dict[str, Callable[[pd.DataFrame, int], Timed]] = {
        "order": lambda data, seed: timed(lambda: learn_structure(data, "order", seed=seed)),
        "hill_climb": lambda data, seed: timed(lambda: learn_structure(data, "hill_climb", seed=seed)),
        "pyAgrum greedy": lambda data, _: pyagrum_greedy(data),
    }
    if rscript():
        learners |= {f"bnlearn {name}": lambda data, _, name=name: bnlearn(data, name) for name in ("hc", "tabu")}
    rows = []
    for name in networks:
        truth = network(name)
        for seed in range(n_seeds):
            data = shuffled_sample(name, n_rows, seed)
            for learner, learn in learners.items():
                graph, seconds = learn(data, seed)
                kl = float(kl_divergence(truth, fit_parameters(graph, data, equivalent_sample_size=10)))
                score = bic(fit_parameters(graph, data, pseudo_count=0), data)
                rows.append((name, learner, compare_structures(truth, graph).shd, score, kl, seconds))
    results = pd.DataFrame(rows, columns=["network", "learner", "SHD", "BIC", "KL", "seconds"])
    results["BIC"] -= results["network"].map(results[results["learner"] == "order"].groupby("network")["BIC"].mean())
    results = results.rename(columns={"BIC": "BIC above order's"})
    show(
        f"Search on {n_rows:,} rows, mean of {n_seeds} seeds",
        results.groupby(["network", "learner"], sort=False).mean(),
    )
    totals = results.drop(columns="network").groupby("learner", sort=False).sum() / n_seeds
    if rscript():
        totals[["SHD / tabu's", "seconds / tabu's"]] = (totals / totals.loc["bnlearn tabu"])[["SHD", "seconds"]]
    show("Totals over the networks (targets for order: SHD at most 0.6 of tabu's, seconds at most 1)", totals)
    return results


def hill_climbing(results: pd.DataFrame, more: list[tuple[str, int]]) -> None:
    seconds = results.pivot_table("seconds", "network", "learner", sort=False)[["hill_climb", "pyAgrum greedy"]]
    for name, n_rows in more:
        data = shuffled_sample(name, n_rows, 0)
        ours = timed(lambda data=data: learn_structure(data, "hill_climb"), repeats=3)[1]
        seconds.loc[f"{name}, {n_rows:,} rows"] = ours, pyagrum_greedy(data)[1]
    seconds["speed-up"] = seconds["pyAgrum greedy"] / seconds["hill_climb"]
    seconds.loc["geometric mean"] = np.exp(np.log(seconds).mean())
    show("Hill climbing, seconds from table to graph (target: 10x)", seconds)


def beside_pgmpy(networks: list[str]) -> None:
    rows = []
    for name in networks:
        data = shuffled_sample(name, 5_000, 0)
        search = HillClimbSearch(scoring_method="bic-d", return_type="dag", show_progress=False)
        for learner, learn in {
            "pgmpy": lambda data=data, search=search: search.fit(data).causal_graph_,
            "hill_climb": lambda data=data: learn_structure(data, "hill_climb"),
            "order": lambda data=data: learn_structure(data),
        }.items():
            graph, seconds = timed(learn)
            rows.append((name, learner, compare_structures(network(name), graph).shd, seconds))
    show("Beside pgmpy's hill climbing, one seed", pd.DataFrame(rows, columns=["network", "learner", "SHD", "seconds"]))


def density(names: list[str]) -> None:
    rows = []
    for name in names:
        try:
            train, validation, test = (part.astype(pd.CategoricalDtype([0, 1])) for part in load_density(name))
        except PgmStudyError as error:
            print(f"{name} is skipped: {error}")
            continue
        graphs = {f"order, {score}": learn_structure(train, score=score) for score in ("bic", "aic", "bdeu", "k2")}
        if rscript():
            graphs["bnlearn tabu, bic"] = bnlearn(train, "tabu")[0]
        models = {label: fit_parameters(graph, train, equivalent_sample_size=10) for label, graph in graphs.items()}
        fits = {label: float(log_likelihood(model, validation)) for label, model in models.items()}
        chosen = max((label for label in fits if label.startswith("order")), key=fits.__getitem__)
        rows += [
            (name, label, fits[label], float(log_likelihood(model, test)), "chosen" if label == chosen else "")
            for label, model in models.items()
        ]
    columns = ["data", "learner", "validation", "test", "by validation"]
    show("Held-out log-likelihood per row (target: above tabu's)", pd.DataFrame(rows, columns=columns))


def confidence(n_resamples: int, n_exact: int) -> None:
    data = shuffled_sample("alarm", 5_000, 0)
    bootstrap = timed(lambda: edge_confidence(data, n_resamples, "hill_climb"))[1]
    seconds = {f"edge_confidence, {n_resamples} resamples, hill_climb": bootstrap}
    if rscript():
        seconds["bnlearn boot.strength, hc"] = bnlearn(data, "boot", n_resamples)[1]
    seconds[f"edge_confidence, {n_resamples} resamples, order"] = timed(lambda: edge_confidence(data, n_resamples))[1]
    for method, columns in (("exact", n_exact), ("mcmc", 2 * n_exact)):
        edge_posterior(data.iloc[:, :3], method=method)
        part = data.iloc[:, :columns]
        took = timed(lambda part=part, method=method: edge_posterior(part, method=method))[1]
        seconds[f"edge_posterior, {method}, {part.shape[1]} columns"] = took
    table = pd.Series(seconds, name="seconds").rename_axis("task").to_frame()
    table["times the first"] = table["seconds"] / bootstrap
    show("Confidence on 5,000 rows of alarm (target: boot.strength takes 20 times the first)", table)


def first_calls() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as kernels:
        for label in ("compiling, once after installing", "loading, once in each process"):
            environment = {**os.environ, "NUMBA_CACHE_DIR": kernels}
            output = subprocess.check_output([sys.executable, "-c", FIRST_CALLS], env=environment, text=True)
            rows.append((label, *map(float, output.split())))
    show("Seconds for the first call", pd.DataFrame(rows, columns=["kernels", "hill_climb", "then order"]))


@cache
def network(name: str) -> nx.DiGraph:
    return load_network(name)


def shuffled_sample(name: str, n_rows: int, seed: int) -> pd.DataFrame:
    """The file lists parents first, which would help a search that breaks ties by column."""
    return sample(network(name), n_rows, seed).sample(frac=1, axis=1, random_state=seed)


def numbered(data: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """Codes under names that every peer can read, and the way back."""
    names = {f"V{position}": name for position, name in enumerate(data.columns)}
    return pd.DataFrame({plain: data[name].cat.codes for plain, name in names.items()}), names


def graph_on(names: dict[str, str], edges: list) -> nx.DiGraph:
    graph = nx.empty_graph(names.values(), create_using=nx.DiGraph)
    graph.add_edges_from((names[source], names[target]) for source, target in edges)
    return graph


def pyagrum_greedy(data: pd.DataFrame) -> Timed:
    codes, names = numbered(data)
    template = pyagrum.BayesNet()
    for plain, name in names.items():
        template.add(pyagrum.LabelizedVariable(plain, "", len(data[name].cat.categories)))

    def learn() -> list[tuple[str, str]]:
        learner = pyagrum.BNLearner(codes, template)
        learner.useGreedyHillClimbing()
        learner.useScoreBIC()
        learner.useNoPrior()
        dag = learner.learnDAG()
        return [(learner.nameFromId(source), learner.nameFromId(target)) for source, target in dag.arcs()]

    edges, seconds = timed(learn)
    return graph_on(names, edges), seconds


@cache
def rscript() -> str | None:
    path = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    has_bnlearn = path and subprocess.run([path, "-e", "library(bnlearn)"], capture_output=True).returncode == 0
    return path if has_bnlearn else None


def bnlearn(data: pd.DataFrame, algorithm: str, n_resamples: int = 0) -> Timed:
    """R times the search itself, without starting up or reading the table."""
    codes, names = numbered(data)
    cards = pd.DataFrame([[len(data[name].cat.categories) for name in names.values()]], columns=codes.columns)
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "table.csv"
        pd.concat([cards, codes]).to_csv(table, index=False)
        command = [rscript(), Path(__file__).with_suffix(".R"), algorithm, str(n_resamples), table]
        seconds, *arcs = subprocess.check_output(command, text=True).splitlines()
    return graph_on(names, [arc.split() for arc in arcs]), float(seconds)
