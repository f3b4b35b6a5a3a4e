"""`impute` beside scikit-learn's IterativeImputer. Every method learns only from the table with its gaps."""

import warnings

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.preprocessing import StandardScaler

from benchmarks.measure import show, timed
from pgmstudy import load_network
from pgmstudy.datasets import load_election
from pgmstudy.infer import impute, sample
from pgmstudy.learn import fit_parameters, learn_network, learn_structure
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.table import as_table

HIDDEN, SEEDS = 0.2, 3
TABLES = {
    "ecoli70, 500 rows": lambda seed: sample(load_network("ecoli70"), 500, seed),
    "diabetes": lambda _: load_diabetes(as_frame=True, scaled=False).frame,
    "election": lambda _: load_election(),
}


def by_network(**options):
    return lambda gappy: impute(fit_parameters(learn_structure(gappy, **options), gappy, **options), gappy)


def by_dense_network(gappy: pd.DataFrame) -> pd.DataFrame:
    return impute(learn_network(gappy, "dense_network"), gappy)


def by_iterative_imputer(indicators: bool):
    """With its defaults, on standardised columns. It has no states, so gets their positions or their indicators."""

    def encoded(column: pd.Series) -> pd.DataFrame:
        if column.dtype != "category":
            return column.to_frame()
        # With an indicator for every state, each would be "predicted" from the first guesses at the others.
        codes = pd.get_dummies(column, drop_first=True) if indicators else column.cat.codes.to_frame()
        return codes.astype(float).mask(column.isna(), axis=0)

    def decoded(values: np.ndarray, column: pd.Series) -> np.ndarray:
        if column.dtype != "category":
            return values[:, 0]
        codes = np.column_stack([1 - values.sum(axis=1), values]).argmax(axis=1) if indicators else values[:, 0].round()
        return column.cat.categories[codes.clip(0, len(column.cat.categories) - 1).astype(int)]

    def fill(gappy: pd.DataFrame) -> pd.DataFrame:
        wide, scaler = pd.concat({name: encoded(column) for name, column in gappy.items()}, axis=1), StandardScaler()
        filled = IterativeImputer(random_state=0).fit_transform(scaler.fit_transform(wide.to_numpy()))
        wide = pd.DataFrame(scaler.inverse_transform(filled), columns=wide.columns)
        return pd.DataFrame({name: decoded(wide[name].to_numpy(), own) for name, own in gappy.items()}, gappy.index)

    return fill


def by_column(gappy: pd.DataFrame) -> pd.DataFrame:
    return gappy.fillna({name: own.mode()[0] if own.dtype == "category" else own.mean() for name, own in gappy.items()})


METHODS = {
    "IterativeImputer, codes": by_iterative_imputer(False),
    "IterativeImputer, indicators": by_iterative_imputer(True),
    "mean or mode": by_column,
    "regressions, learned graph": by_network(local="regressions"),
    "regressions, dense": by_dense_network,
    "4 bins, learned graph": by_network(bins=4),
}


def errors(name: str, seed: int, n_rows: int | None):
    whole = as_table(TABLES[name](seed)[:n_rows], Schema(), keep=()).frame
    hidden = whole.notna() & (np.random.default_rng(seed).random(whole.shape) < HIDDEN)
    numbers, states = whole.select_dtypes(float).columns, whole.select_dtypes("category").columns
    for method, fill in METHODS.items():
        filled, seconds = timed(lambda: fill(whole.mask(hidden)))  # noqa: B023
        misses = ((filled[numbers] - whole[numbers]) / whole[numbers].std())[hidden].stack().dropna()
        wrong = (filled[states].astype(object) != whole[states].astype(object)).to_numpy()[
            hidden[states].to_numpy(bool)
        ]
        yield {
            "table": name,
            "method": method,
            "RMSE": np.sqrt((misses**2).mean()),
            "states wrong": wrong.mean() if len(wrong) else np.nan,
            "seconds": seconds,
        }


def run(quick: bool) -> None:
    warnings.simplefilter("ignore")
    seeds, n_rows = (1, 150) if quick else (SEEDS, None)
    runs = pd.DataFrame(row for name in TABLES for seed in range(seeds) for row in errors(name, seed, n_rows))
    table = runs.groupby(["table", "method"], sort=False).mean()
    peers = table["RMSE"].groupby("table").transform(lambda own: own.iloc[:2].min())
    table.insert(1, "RMSE ratio", table["RMSE"] / peers)
    title = "RMSE is in each column's standard deviations, and its ratio is to the better IterativeImputer"
    show(f"{HIDDEN:.0%} of cells hidden, means of {seeds} draws. {title}", table)
