"""The whole `pgmstudy compare` command on the credit table, beside the first release."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.measure import show, timed

FIRST_RELEASE = "8228a3d"
ROOT = Path(__file__).parents[2]


def run(quick: bool) -> None:
    table = Path(os.environ.get("PGMSTUDY_DATA", "")).resolve() / "tables" / "credit.csv.gz"
    if not table.is_file():
        print("Skipped: set PGMSTUDY_DATA to a folder that has tables/credit.csv.gz.")
        return
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=ROOT, check=True, capture_output=True).stdout
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        seconds = {}
        for name, source in (("first release", folder), ("now", ROOT)):
            command = [
                sys.executable,
                "-m",
                "pgmstudy",
                "compare",
                table,
                "--target",
                "Status",
                "--out",
                f"{folder}/{name}",
            ]
            once = partial(subprocess.run, command, cwd=source, check=True, capture_output=True)
            once()  # compiles
            seconds[name] = timed(once, 1 if quick else 3)[1]
    show(
        "pgmstudy compare on credit, in seconds",
        pd.DataFrame([seconds | {"ratio": seconds["now"] / seconds["first release"]}]),
    )
