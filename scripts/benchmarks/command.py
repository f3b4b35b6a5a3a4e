"""The whole `pgmstudy compare` command on the credit table."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.measure import show, timed


def run(quick: bool) -> None:
    table = Path(os.environ.get("PGMSTUDY_DATA", "")).resolve() / "tables" / "credit.csv.gz"
    if not table.is_file():
        print("Skipped: set PGMSTUDY_DATA to a folder that has tables/credit.csv.gz.")
        return
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pgmstudy", "compare", table, "--target", "Status", "--out", folder]
        once = partial(subprocess.run, command, check=True, capture_output=True)
        once()  # compiles
        _, seconds = timed(once, 1 if quick else 3)
    show("pgmstudy compare on credit", pd.DataFrame([{"seconds": seconds}]))
