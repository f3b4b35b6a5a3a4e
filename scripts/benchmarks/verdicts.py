"""How often `compare` tells apart learners that are equally good by symmetry, and how often it finds a real lead."""

from collections import Counter
from functools import partial

import pandas as pd

from benchmarks.measure import show
from pgmstudy import compare
from pgmstudy.infer import sample
from pgmstudy.learn import learn_structure
from pgmstudy.models import network_from_tables, sinus_network

METRICS = ["log_likelihood", "conditional_log_likelihood", "classification_error", "kl_divergence", "shd"]


def one_feature_each(agreements: list[float], n_rows: int, seed: int, copies: int = 1) -> pd.DataFrame:
    """Each learner links the class to a feature of its own, which agrees with the class that often."""
    tables = {"y": {"no": 0.5, "yes": 0.5}}
    for number, agreement in enumerate(agreements):
        given = {"no": {"no": agreement, "yes": 1 - agreement}, "yes": {"no": 1 - agreement, "yes": agreement}}
        tables[f"x{number} | y"] = given
    truth = network_from_tables(tables)
    learners = {f"x{number}": [("y", f"x{number}")] for number in range(len(agreements))}
    rows = sample(truth, n_rows, seed)
    if copies == 1:
        return compare(rows, "y", learners, truth, seed=seed).scores.query("metric != 'shd'")
    return compare(pd.concat([rows.assign(group=rows.index)] * copies), "y", learners, groups="group", seed=seed).scores


def search_on_half(parity: int, train: pd.DataFrame) -> object:
    return learn_structure(train[train.index % 2 == parity], "hill_climb")


def searches(n_rows: int, seed: int) -> pd.DataFrame:
    """Two structure searches, one on the even rows and one on the odd rows."""
    truth = sinus_network()
    learners = {"even": partial(search_on_half, 0), "odd": partial(search_on_half, 1)}
    return compare(sample(truth, n_rows, seed), "Flu", learners, truth, seed=seed).scores


SCENARIOS = {
    "2 learners, equally useful features, 200 rows": partial(one_feature_each, [0.75] * 2, 200),
    "2 learners, useless features, 100 rows": partial(one_feature_each, [0.5] * 2, 100),
    "5 learners, equally useful features, 200 rows": partial(one_feature_each, [0.75] * 5, 200),
    "2 learners, 100 groups of 5 equal rows": partial(one_feature_each, [0.75] * 2, 100, copies=5),
    "2 structure searches on different halves, 300 rows": partial(searches, 300),
    "A real lead: 85% against 70% agreement, 500 rows": partial(one_feature_each, [0.85, 0.7], 500),
}


def run(quick: bool) -> None:
    n_data_sets, shares = 2 if quick else 300, {}
    for name, scenario in SCENARIOS.items():
        told_apart: Counter[str] = Counter()
        for seed in range(1000, 1000 + n_data_sets):
            worse = scenario(seed).groupby("metric")["verdict"].agg(lambda verdicts: int("worse" in verdicts.values))
            told_apart.update(worse.to_dict())
        shares[name] = {metric: f"{told_apart[metric] / n_data_sets:.1%}" for metric in METRICS if metric in told_apart}
    table = pd.DataFrame.from_dict(shares, orient="index").rename_axis("scenario")
    show(f"Share of {n_data_sets} data sets in which any learner was called worse", table)
