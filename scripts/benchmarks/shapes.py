"""The default search on ratings, curves and noise that is not normal, beside straight lines and bins."""

import warnings
from functools import partial
from importlib.util import find_spec
from itertools import product

import numpy as np
import pandas as pd

from benchmarks._shapes import KINDS, random_network
from benchmarks.dense_graphs import flop
from benchmarks.measure import show, timed
from pgmstudy import discover
from pgmstudy.evaluate import compare_structures
from pgmstudy.learn import learn_structure


def searches(n_tables: int) -> pd.DataFrame:
    methods = {"default": learn_structure, "tables": partial(learn_structure, local="tables")}
    methods |= {"FLOP": flop} if find_spec("flopsearch") else {}
    rows = []
    for kind, n_rows, seed in product(KINDS, (500, 2_000), range(n_tables)):
        truth, data = random_network(np.random.default_rng([6, seed]), kind, 25, n_rows, 3)
        rows += [(kind, name, compare_structures(truth, method(data)).shd) for name, method in methods.items()]
    return pd.DataFrame(rows, columns=["links", "method", "SHD"]).pivot_table("SHD", "links", "method", sort=False)


def whole_discoveries(widths: tuple[int, ...], n_resamples: int) -> pd.DataFrame:
    seconds = {}
    for kind, n_columns in product(("linear", "curved", "ratings"), widths):
        data = random_network(np.random.default_rng(7), kind, n_columns, 2_000, 3)[1]
        seconds[kind, n_columns] = timed(partial(discover, data, n_resamples=n_resamples, n_jobs=2))[1]
    return pd.Series(seconds).rename_axis(["links", "columns"]).unstack()


def run(quick: bool) -> None:
    with warnings.catch_warnings(action="ignore"):
        show("Mean SHD on 25 columns, at 500 and 2,000 rows", searches(1 if quick else 10))
        show(
            "Seconds for discover on 2,000 rows, two jobs",
            whole_discoveries(*(((5,), 10) if quick else ((25, 100), 200))),
        )
