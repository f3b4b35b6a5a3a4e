"""Does `check_fit` pass true models 95% of the time, and how often does it catch wrong ones?"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from pgmpy.factors.continuous import LinearGaussianCPD
from pgmpy.models import LinearGaussianBayesianNetwork

from pgmstudy import load_network
from pgmstudy.datasets import load_election
from pgmstudy.evaluate import check_fit
from pgmstudy.infer import sample
from pgmstudy.learn import learn_network
from pgmstudy.networks.arrays import Model

from .measure import show

Scenario = tuple[str, Model, Callable[[int], pd.DataFrame]]

N_ROWS = 400


def chain() -> LinearGaussianBayesianNetwork:
    model = LinearGaussianBayesianNetwork([("x", "y"), ("y", "z")])
    model.add_cpds(
        LinearGaussianCPD("x", [0], 1),
        LinearGaussianCPD("y", [0, 0.8], 0.6, ["x"]),
        LinearGaussianCPD("z", [0, 0.8], 0.6, ["y"]),
    )
    return model


def chain_rows(
    seed: int, n_rows: int = N_ROWS, shift: float = 0.0, shortcut: float = 0.0, curve: float = 0.0
) -> pd.DataFrame:
    """Rows of `chain`, unless z is shifted, also depends on x, or is curved in y."""
    x, y_noise, z_noise = np.random.default_rng(seed).normal(size=(3, n_rows))
    y = 0.8 * x + 0.6 * y_noise
    z = shift + (0.8 - shortcut) * y + shortcut * x + curve * (y**2 - 1) + 0.6 * z_noise
    return pd.DataFrame({"x": x, "y": y, "z": z})


def true_models() -> Iterator[Scenario]:
    asia = load_network("asia")
    voters = load_election()[["vote", "party", "age", "own_views"]]
    yield "asia", asia, partial(sample, asia, N_ROWS)
    for learner in ("markov", "order", "dense_network"):
        model = learn_network(voters, learner)
        yield f"{learner} of a survey", model, partial(sample, model, N_ROWS)
    boosted = learn_network(chain_rows(0, 2000, curve=1).round(1), "boosted_network")
    yield "boosted_network of a curve", boosted, partial(sample, boosted, N_ROWS)
    yield "Gaussian, 100 rows", chain(), lambda seed: chain_rows(seed, 100)
    yield "Gaussian, rounded to halves", chain(), lambda seed: (2 * chain_rows(seed)).round() / 2
    yield "Gaussian, y missing where x > 0", chain(), lambda seed: chain_rows(seed).eval("y = y.where(x < 0)")
    yield "Gaussian, rows copied", chain(), lambda seed: chain_rows(seed).sample(N_ROWS, replace=True, random_state=0)


def wrong_models() -> Iterator[Scenario]:
    alarm = load_network("alarm")
    yield "a column shifted by 0.5 deviations", chain(), lambda seed: chain_rows(seed, shift=0.5)
    yield "an edge missing", chain(), lambda seed: chain_rows(seed, shortcut=0.6)
    yield "a curve taken for a line", chain(), lambda seed: chain_rows(seed, curve=0.4)
    yield "a tree for alarm", learn_network(sample(alarm, 2000), "chow_liu"), partial(sample, alarm, N_ROWS)


def rates(scenarios: Iterator[Scenario], n_tables: int) -> pd.DataFrame:
    found = {}
    for name, model, rows in scenarios:
        checks = [check_fit(model, rows(seed), seed=seed) for seed in range(1, n_tables + 1)]
        flagged = [check.misfits[check.misfits["differs"]] for check in checks]
        found[name] = {
            "passes": np.mean([check.p_value >= 0.05 for check in checks]),
            "mean AUC": np.mean([check.auc for check in checks]),
            "interval above 0.5": np.mean([check.lower > 0.5 for check in checks]),
            "a column named": np.mean([(own["second"] == "").any() for own in flagged]),
            "a pair named": np.mean([(own["second"] != "").any() for own in flagged]),
        }
    return pd.DataFrame(found).T.rename_axis("model")


def run(quick: bool) -> None:
    n_true, n_wrong = (2, 2) if quick else (100, 40)
    with warnings.catch_warnings(action="ignore"):
        show(f"True models, each on {n_true} tables of {N_ROWS} rows", rates(true_models(), n_true))
        show(f"Wrong models, each on {n_wrong} tables of {N_ROWS} rows", rates(wrong_models(), n_wrong))
