"""Whole commands as a user starts them: `compare` on credit beside boosted trees, on ratings, and the first demo."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import show, timed

PEER = """
import sys
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

table = pd.read_csv(sys.argv[1])
table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
cross_val_score(HistGradientBoostingClassifier(), table.drop(columns="Status"), table["Status"], scoring="neg_log_loss")
"""


def run(quick: bool) -> None:
    credit = Path(os.environ.get("PGMSTUDY_DATA", "")).resolve() / "tables" / "credit.csv.gz"
    with tempfile.TemporaryDirectory() as folder:
        ratings(200 if quick else 2_800).to_csv(Path(folder, "ratings.csv"), index=False)
        commands = {"compare on ratings": ["-m", "pgmstudy", "compare", "ratings.csv", "--out", "ratings"]}
        if credit.is_file():
            commands["compare on credit"] = ["-m", "pgmstudy", "compare", credit, "--target", "Status"]
            commands["five folds of boosted trees on credit"] = ["-c", PEER, credit]
        else:
            print("Without credit: set PGMSTUDY_DATA to a folder that has tables/credit.csv.gz.")
        rows = [(name, median_seconds(command, folder, 1 if quick else 3)) for name, command in commands.items()]
        rows += [] if quick else first_demo(folder)
    show("Whole commands, each in a new process", pd.DataFrame(rows, columns=["command", "seconds"]))


def ratings(n_rows: int) -> pd.DataFrame:
    """Five scales of five six-point items, with 0.8% of the answers missing."""
    rng = np.random.default_rng(0)
    traits = rng.multivariate_normal(np.zeros(5), 0.7 * np.eye(5) + 0.3, n_rows)
    leanings = np.repeat(traits, 5, axis=1) * rng.uniform(0.5, 0.9, 25) + rng.normal(0, 0.7, (n_rows, 25))
    answers = pd.DataFrame(np.digitize(leanings + rng.normal(0, 0.4, 25), [-1.5, -0.8, -0.2, 0.4, 1.1]) + 1)
    return answers.add_prefix("q").astype("Int64").mask(rng.random(answers.shape) < 0.008)


def median_seconds(arguments: list[object], folder: str, repeats: int) -> float:
    """Of three runs, one may compile and the median is still that of compiled code."""
    command = partial(subprocess.run, [sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    return timed(command, repeats)[1]


def first_demo(folder: str) -> list[tuple[str, float]]:
    """With nothing compiled."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "compiled"))}
    command = [sys.executable, "-m", "pgmstudy", "demo"]
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as demo:
        demo.stdout.readline()
        first = time.perf_counter() - start
        demo.communicate()
    if demo.returncode:
        raise subprocess.CalledProcessError(demo.returncode, command)
    return [("first demo, to its first answer", first), ("first demo", time.perf_counter() - start)]
