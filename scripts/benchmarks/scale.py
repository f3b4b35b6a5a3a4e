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


def run(quick: bool) -> None:
    cases = [(1_000_000, 40), (1_000_000, 40, 0.02), (1_000_000, 40, 0.0, 20), (100_000, 40), (5_000, 500)]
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


def measure(n_rows: int, n_columns: int, missing: float = 0.0, n_measurements: int = 0) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        table = random_table(n_rows, n_columns)
        for seed, name in enumerate(table.columns[n_columns - n_measurements :]):
            table[name] = (table[name].cat.codes + np.random.default_rng(seed).normal(size=n_rows)).round(3)
        table.mask(np.random.default_rng(1).random(table.shape) < missing).to_csv(
            Path(folder) / "table.csv", index=False
        )
        arguments = ["compare", "table.csv", "--target", "x5", "--jobs", str(JOBS)]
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
        "measurements": n_measurements,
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
