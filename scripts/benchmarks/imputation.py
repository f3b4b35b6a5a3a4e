"""`fill_gaps` beside scikit-learn's IterativeImputer: the error of its best guesses, and the cover of its intervals."""

import warnings

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from benchmarks._public import as_numbers, public_tables, with_real_codes
from benchmarks.measure import show, timed
from pgmstudy import fill_gaps

HIDDEN = 0.15
MOST_ROWS = 3_500
STUDIES = 400
STUDY_ROWS = 300
DRAWS = 10


def run(quick: bool) -> None:
    warnings.simplefilter("ignore")
    if found := {name: errors(rows.head(MOST_ROWS)) for name, rows in public_tables(quick)}:
        table = pd.DataFrame.from_dict(found, orient="index").rename_axis("table")
        table.loc["mean"] = table.mean()
        show(f"RMSE of measurements in their standard deviations, with {HIDDEN:.0%} of cells hidden", table)
    rows = [
        coverage(as_ratings, method, 5 if quick else STUDIES)
        for as_ratings in (False, True)
        for method in (by_fill_gaps, by_iterative_imputer)
    ]
    show("Rubin's 95% intervals that hold the truth", pd.DataFrame(rows))


def errors(whole: pd.DataFrame) -> dict[str, float]:
    hidden = np.random.default_rng(0).random(whole.shape) < HIDDEN
    gappy = whole.mask(hidden)
    real = as_numbers(whole)

    def error(filled: np.ndarray) -> float:
        misses = np.where(hidden, (filled - real) / real.std(axis=0), np.nan)[:, whole.dtypes != "category"]
        return np.sqrt(np.nanmean(misses**2, axis=0)).mean()

    ours, seconds = timed(lambda: error(as_numbers(fill_gaps(gappy, numeric=with_real_codes(gappy)))))
    trees = IterativeImputer(ExtraTreesRegressor(50, random_state=0), max_iter=4, random_state=0)
    peer, of_peer = timed(lambda: error(trees.fit_transform(as_numbers(gappy))))
    return {"fill_gaps": ours, "extra trees": peer, "ratio": ours / peer, "seconds": seconds, "their seconds": of_peer}


def study(rng: np.random.Generator, n_rows: int, as_ratings: bool) -> pd.DataFrame:
    """Four correlated columns, or each of them cut into five unequal grades."""
    loadings = np.array([0.8, 0.7, 0.6, 0.5])
    rows = rng.normal(size=(n_rows, 1)) * loadings + rng.normal(size=(n_rows, 4)) * np.sqrt(1 - loadings**2)
    return pd.DataFrame(np.digitize(rows, [-1.3, -0.6, 0.1, 0.9]) + 1.0 if as_ratings else rows, columns=[*"yxzw"])


def with_gaps(rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """About 30% of y is missing, more where z is high, and 20% of x, more where w is low."""
    z, w = stats.zscore(rows[["z", "w"]].to_numpy()).T
    lacks_y, lacks_x = rng.random((2, len(rows))) < expit([z - 1, -w - 1.6])
    return rows.assign(y=rows["y"].mask(lacks_y), x=rows["x"].mask(lacks_x))


def estimates(rows: pd.DataFrame) -> tuple[list[float], list[float]]:
    """The slope of y on x and Fisher's z of their correlation; then the variances of those."""
    line = stats.linregress(rows["x"], rows["y"])
    return [line.slope, np.arctanh(line.rvalue)], [line.stderr**2, 1 / (len(rows) - 3)]


def by_fill_gaps(rows: pd.DataFrame, seed: int) -> list[pd.DataFrame]:
    return fill_gaps(rows, draws=DRAWS, seed=seed)


def by_iterative_imputer(rows: pd.DataFrame, seed: int) -> list[pd.DataFrame]:
    imputers = (
        IterativeImputer(sample_posterior=True, max_iter=5, random_state=seed * DRAWS + k) for k in range(DRAWS)
    )
    return [imputer.set_output(transform="pandas").fit_transform(rows) for imputer in imputers]


def coverage(as_ratings: bool, method, n_studies: int) -> dict[str, object]:
    truth, _ = estimates(study(np.random.default_rng(0), 2_000_000, as_ratings))
    holds = []
    for seed in range(1, n_studies + 1):
        rng = np.random.default_rng(seed)
        tables = method(with_gaps(study(rng, STUDY_ROWS, as_ratings), rng), seed)
        values, variances = np.transpose([estimates(table) for table in tables], (1, 0, 2))
        between = values.var(axis=0, ddof=1) * (1 + 1 / DRAWS)
        total = variances.mean(axis=0) + between
        margin = stats.t.ppf(0.975, (DRAWS - 1) * (total / between) ** 2) * np.sqrt(total)
        holds.append(abs(values.mean(axis=0) - truth) < margin)
    slope, correlation = np.mean(holds, axis=0)
    kind = "ratings" if as_ratings else "measurements"
    return {"columns": kind, "method": method.__name__.removeprefix("by_"), "slope": slope, "correlation": correlation}
