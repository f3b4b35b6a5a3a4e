"""Search for regression networks, beside R's bnlearn and PyBNesian on the same samples."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks._gaussian import random_table
from benchmarks.measure import peak_gigabytes, show, timed
from benchmarks.structure import Timed, graph_on, network, rscript, shuffled_sample
from pgmstudy.evaluate import compare_structures
from pgmstudy.learn import learn_structure

NETWORKS = ("ecoli70", "magic-niab", "magic-irri", "arth150")  # none played a part in choosing the search's settings
N_ROWS = 2_000

PYBNESIAN = """
import sys, time, pandas, pybnesian
data = pandas.read_csv(sys.argv[1])
start = time.perf_counter()
found = pybnesian.hc(data, bn_type=pybnesian.GaussianNetworkType(), score="bic", operators=["arcs"])
print(time.perf_counter() - start)
for arc in found.arcs():
    print(*arc)
"""


def run(quick: bool) -> None:
    ours(random_table(5, 100, 1, 0)[1], "order")
    searches(NETWORKS[:1] if quick else NETWORKS, 1 if quick else 5)
    wide(100 if quick else 1_000)


def searches(networks: tuple[str, ...], n_seeds: int) -> None:
    learners: dict[str, Callable[[pd.DataFrame], Timed]] = {
        "order": lambda data: ours(data, "order"),
        "hill_climb": lambda data: ours(data, "hill_climb", repeats=3),
    }
    commands = peer_commands()
    learners |= {name: lambda data, command=command: peer(command, data) for name, command in commands.items()}
    rows = []
    for name in networks:
        for seed in range(n_seeds):
            data = shuffled_sample(name, N_ROWS, seed)
            for learner, learn in learners.items():
                graph, seconds = learn(data)
                rows.append((name, learner, compare_structures(network(name), graph).shd, seconds))
    results = pd.DataFrame(rows, columns=["network", "learner", "SHD", "seconds"])
    means = results.groupby(["network", "learner"], sort=False).mean()
    show(f"Gaussian networks on {N_ROWS:,} rows, mean of {n_seeds} seeds", means)
    totals = means.groupby("learner", sort=False).sum()
    if "bnlearn tabu" in commands:
        totals[["SHD / tabu's", "seconds / tabu's"]] = totals / totals.loc["bnlearn tabu"]
    show("Totals over the networks (targets for order: SHD at most 0.55 of tabu's, seconds at most 1)", totals)
    if climbers := [name for name in commands if name.endswith("hc")]:
        seconds = results.pivot_table("seconds", "network", "learner", sort=False)[["hill_climb", *climbers]]
        seconds["speed-up"] = seconds[climbers].min(axis=1) / seconds["hill_climb"]
        seconds.loc["geometric mean"] = np.exp(np.log(seconds).mean())
        show("Hill climbing, seconds from table to graph (target: 10x the faster peer)", seconds)


def wide(n_columns: int) -> None:
    truth, data = random_table(n_columns, 1_000, 2, seed=100)
    rows = []
    for method in ("hill_climb", "order"):
        graph, seconds = ours(data, method)
        rows.append((method, truth.number_of_edges(), compare_structures(truth, graph).shd, seconds, peak_gigabytes()))
    show(
        f"A random network of {n_columns:,} columns, 1,000 rows (target: 300 s and 2 GB)",
        pd.DataFrame(rows, columns=["method", "true edges", "SHD", "seconds", "peak GB"]),
    )


def ours(data: pd.DataFrame, method: str, repeats: int = 1) -> Timed:
    return timed(lambda: learn_structure(data, method, local="regressions"), repeats)


def peer_commands() -> dict[str, list]:
    commands: dict[str, list] = {}
    if rscript():
        commands |= {f"bnlearn {name}": [rscript(), Path(__file__).with_suffix(".R"), name] for name in ("hc", "tabu")}
    else:
        print("R's bnlearn is skipped: install r-bnlearn from conda-forge, and put Rscript on PATH or in RSCRIPT.")
    python = os.environ.get("PYBNESIAN_PYTHON", sys.executable)
    if subprocess.run([python, "-c", "import pybnesian"], capture_output=True).returncode == 0:
        commands["PyBNesian hc"] = [python, "-c", PYBNESIAN]
    else:
        print("PyBNesian is skipped: install it, or put a Python that has it in PYBNESIAN_PYTHON.")
    return commands


def peer(command: list, data: pd.DataFrame) -> Timed:
    """A peer times the search itself, without starting up or reading the table."""
    names = {f"V{position}": name for position, name in enumerate(data.columns)}
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "table.csv"
        data.to_csv(table, index=False, header=list(names))
        seconds, *arcs = subprocess.check_output([*command, table], text=True).splitlines()
    return graph_on(names, [arc.split() for arc in arcs]), float(seconds)
