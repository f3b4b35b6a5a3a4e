"""Reading a large table beside pandas, and BIF files beside pgmpy."""

import gzip
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.measure import peak_gigabytes, show, timed
from pgmstudy import load_network, read_table
from pgmstudy.io.models.standard import standard_file

COLUMNS = 40


def write_table(path: Path, cells: str, n_rows: int) -> None:
    rng = np.random.default_rng(0)
    draw = {
        "integer codes": lambda: rng.integers(4, size=n_rows),
        "words": lambda: pa.array(["LOW", "NORMAL", "HIGH", "ZERO", "?"]).take(rng.integers(5, size=n_rows)),
        "measurements": lambda: rng.normal(size=n_rows).round(6),
    }[cells]
    table = pa.table({f"v{column}": draw() for column in range(COLUMNS)})
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))


def measure_reader(reader, path: Path) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of all threads together, and gigabytes."""
    start = time.process_time()
    _, seconds = timed(lambda: reader(path))
    return seconds, time.process_time() - start, peak_gigabytes()


def in_new_process(function, *arguments):
    """So that the peak memory is this call's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def run(quick: bool) -> None:
    n_rows, rows = 10_000 if quick else 1_000_000, []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for cells in ["words"] if quick else ["integer codes", "words", "measurements"]:
            in_new_process(write_table, path, cells, n_rows)
            ours, peer = (in_new_process(measure_reader, reader, path) for reader in (read_table, pd.read_csv))
            rows.append([cells, path.stat().st_size / 1e6, *ours, *peer, ours[0] / peer[0]])
    measures = [f"{reader} {unit}" for reader in ("read_table", "pandas") for unit in ("s", "processor s", "GB")]
    headings = ["cells", "file MB", *measures, "times as long"]
    show(f"Reading a CSV file of {n_rows:,} x {COLUMNS}", pd.DataFrame(rows, columns=headings))

    from pgmpy.readwrite import BIFReader

    rows = []
    for name in ["asia"] if quick else ["alarm", "hepar2", "pathfinder", "munin"]:
        text = gzip.decompress(standard_file(name).read_bytes()).decode()
        _, peer = timed(lambda text=text: BIFReader(string=text).get_model())
        _, ours = timed(lambda name=name: load_network(name), repeats=3)
        rows.append([name, ours, peer, peer / ours])
    show("Reading a BIF file", pd.DataFrame(rows, columns=["network", "load_network s", "pgmpy s", "times faster"]))
