"""The whole `pgmstudy compare` command on long and wide CSV files, with the default learners."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.measure import show
from pgmstudy.infer import sample
from pgmstudy.networks.arrays import bayesian_network
from pgmstudy.tables.coding import Variables

JOBS = 2
# What the defaults come to on a million rows, so that a shorter table can be given the same work.
AS_FOR_A_MILLION = ["--learners", "independent,naive_bayes,tan,chow_liu,hill_climb,order", "--no-curves"]


def run(quick: bool) -> None:
    cases = [(100_000, 40), (100_000, 40, True), (1_000_000, 40), (5_000, 500)]
    cases += [(n_rows, 40, True, 0.02) for n_rows in (100_000, 1_000_000)]
    table = pd.DataFrame([measure(*case) for case in ([(1_000, 10)] if quick else cases)])
    show(f"pgmstudy compare --jobs {JOBS}, from CSV to report", table)


def random_table(n_rows: int, n_columns: int) -> pd.DataFrame:
    """A sample of a random network whose variables have two to four states and up to three parents."""
    rng = np.random.default_rng(0)
    cards = rng.integers(2, 5, n_columns)
    families = [[*rng.permutation(child)[: rng.integers(1, 4)], child] for child in range(n_columns)]
    tables = [rng.dirichlet(np.full(cards[family[-1]], 0.6), tuple(cards[family[:-1]])) for family in families]
    variables = Variables(tuple(f"x{i}" for i in range(n_columns)), tuple(tuple("abcd"[:card]) for card in cards))
    return sample(bayesian_network(variables, families, tables), n_rows)


def measure(n_rows: int, n_columns: int, same_work: bool = False, missing: float = 0.0) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        table = random_table(n_rows, n_columns)
        table.mask(np.random.default_rng(1).random(table.shape) < missing).to_csv(
            Path(folder) / "table.csv", index=False
        )
        arguments = ["compare", "table.csv", "--target", "x5", "--jobs", str(JOBS), *AS_FOR_A_MILLION * same_work]
        start, peak = time.perf_counter(), 0
        command = psutil.Popen([sys.executable, "-m", "pgmstudy", *arguments], cwd=folder, stdout=subprocess.DEVNULL)
        while command.poll() is None:
            peak = max(peak, resident_bytes(command))
            time.sleep(0.1)
        seconds = time.perf_counter() - start
        results = json.loads((Path(folder) / "results" / "results.json").read_bytes())
    return {
        "rows": n_rows,
        "columns": n_columns,
        "missing": f"{missing:.0%}",
        "seconds": seconds,
        "peak GB, all processes": peak / 1e9,
        "learners": len(results["settings"]["learners"]),
        "failed": len(results["failures"]),
    }


def resident_bytes(process: psutil.Process) -> int:
    try:
        return sum(member.memory_info().rss for member in (process, *process.children(recursive=True)))
    except psutil.NoSuchProcess:
        return 0
