"""Timing, memory and Markdown output for the benchmarks."""

import resource
import statistics
import sys
import time
from collections.abc import Callable
from typing import TypeVar

import pandas as pd

from pgmstudy.report.cells import cell_text, with_named_index

Result = TypeVar("Result")


def timed(function: Callable[[], Result], repeats: int = 1) -> tuple[Result, float]:
    """The function's result, and the median wall-clock seconds of `repeats` calls."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return result, statistics.median(seconds)


def peak_gigabytes() -> float:
    """The most memory that this process has held so far."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def show(title: str, table: pd.DataFrame) -> None:
    table = with_named_index(table)
    rows = [list(map(str, table.columns)), ["---"] * table.shape[1]]
    rows += [list(map(cell_text, row)) for row in table.itertuples(index=False)]
    print(f"\n### {title}\n", *(f"| {' | '.join(row)} |" for row in rows), sep="\n", flush=True)
