"""Populations to draw data sets from. None was used in choosing the rule for verdicts."""

import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from pgmstudy import load_network
from pgmstudy.infer import sample
from pgmstudy.learn import learn_structure
from pgmstudy.models import network_from_tables, sinus_network

Arguments = dict[str, Any]  # for compare

_network = cache(load_network)


def bundled(name: str, target: str, learners: list[str], n_rows: int, seed: int) -> Arguments:
    truth = _network(name)
    return {"data": sample(truth, n_rows, seed), "target": target, "learners": learners, "truth": truth}


def only_the_graph_known(seed: int) -> Arguments:
    arguments = bundled("asia", "dysp", ["hill_climb", "pc", "chow_liu"], 1500, seed)
    return arguments | {"truth": nx.DiGraph(arguments["truth"].edges)}


def _search_on_half(parity: int, train: pd.DataFrame) -> object:
    return learn_structure(train[train.index % 2 == parity], "hill_climb")


def searches_on_halves(n_rows: int, seed: int) -> Arguments:
    """Equally good by symmetry: one search sees the even rows, and one the odd."""
    learners = {"even": partial(_search_on_half, 0), "odd": partial(_search_on_half, 1)}
    truth = sinus_network()
    return {"data": sample(truth, n_rows, seed), "target": "Flu", "learners": learners, "truth": truth}


def one_feature_each(agreements: list[float], n_rows: int, seed: int, prevalence: float = 0.5) -> Arguments:
    """Each learner links the class to a feature of its own, which agrees with the class that often."""
    tables: dict[str, Any] = {"y": {"no": 1 - prevalence, "yes": prevalence}}
    for number, agreement in enumerate(agreements):
        given = {"no": {"no": agreement, "yes": 1 - agreement}, "yes": {"no": 1 - agreement, "yes": agreement}}
        tables[f"x{number} | y"] = given
    learners = {f"x{number}": [("y", f"x{number}")] for number in range(len(agreements))}
    return {"data": sample(network_from_tables(tables), n_rows, seed), "target": "y", "learners": learners}


def groups_of_copies(seed: int) -> Arguments:
    arguments = one_feature_each([0.85, 0.85, 0.6], 100, seed)
    rows = arguments["data"]
    return (
        arguments
        | {"data": rows.assign(group=rows.index).loc[rows.index.repeat(2 + rows.index % 7)]}
        | {"groups": "group"}
    )


def rare_outcome(seed: int) -> Arguments:
    arguments = one_feature_each([0.85, 0.8, 0.7, 0.6, 0.5], 1000, seed, prevalence=0.03)
    return arguments | {"learners": ["naive_bayes", "hill_climb", "logistic_regression", "independent"]}


def heavy_tails(seed: int) -> Arguments:
    """An outlier makes a Gaussian classifier sure and wrong, which costs it without limit."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, 400)
    data = pd.DataFrame(rng.standard_t(3, (400, 3)) + np.outer(y, [1.5, 1, 0.5]), columns=["a", "b", "c"])
    learners = [GaussianNB(), LinearDiscriminantAnalysis(), LogisticRegression(), "independent"]
    return {"data": data.assign(y=np.array(["no", "yes"])[y]), "target": "y", "learners": learners}


def mixed_with_gaps(seed: int) -> Arguments:
    rng, n_rows = np.random.default_rng(seed), 500
    site, age = rng.integers(0, 3, n_rows), rng.normal(size=n_rows)
    dose = np.exp(0.5 * site + 0.6 * age + rng.normal(0, 0.5, n_rows))
    smokes = rng.random(n_rows) < 0.2 + 0.2 * site
    ill = np.log(dose) + smokes - 0.5 * age + rng.logistic(0, 0.6, n_rows) > 1
    data = pd.DataFrame({"site": np.array(list("abc"))[site], "age": age, "dose": dose, "smokes": smokes})
    data = data.mask(rng.random(data.shape) < 0.03).assign(ill=ill)
    return {"data": data, "target": "ill", "learners": ["naive_bayes", "tan", "hill_climb", "logistic_regression"]}


@cache
def _adult() -> pd.DataFrame:
    table = pd.read_csv(Path(os.environ["PGMSTUDY_DATA"]) / "tables" / "adult.tsv.gz", sep="\t", na_values="*")
    return table.drop(columns=["fnlwgt", "educ-num", "nat-count"]).dropna()


def adult(n_rows: int, seed: int) -> Arguments:
    rows = _adult().sample(n_rows, replace=True, random_state=seed, ignore_index=True)
    return {
        "data": rows,
        "numeric": ["cap-gain", "hrs-wk"],  # whose 99999 and 99 are no codes
        "target": "Income",
        "learners": ["naive_bayes", "tan", "chow_liu", "hill_climb"],
    }


SCENARIOS: dict[str, Callable[[int], Arguments]] = {
    "child, 300 rows": partial(bundled, "child", "Disease", ["order", "chow_liu", "hill_climb", "tan"], 300),
    "asia, 500 rows": partial(bundled, "asia", "bronc", ["order", "pc", "chow_liu", "naive_bayes"], 500),
    "asia, 1,500 rows, only the true graph known": only_the_graph_known,
    "Two tied searches, 300 rows": partial(searches_on_halves, 300),
    "Two tied searches, 2,500 rows": partial(searches_on_halves, 2500),
    "Two equally useful features, 200 rows": partial(one_feature_each, [0.75] * 2, 200),
    "Two useless features, 100 rows": partial(one_feature_each, [0.5] * 2, 100),
    "Three equal features and two weaker, 400 rows": partial(one_feature_each, [0.8, 0.8, 0.8, 0.68, 0.6], 400),
    "100 groups of 2 to 8 copies": groups_of_copies,
    "A 3% outcome, 1,000 rows": rare_outcome,
    "Heavy-tailed losses, 400 rows": heavy_tails,
    "A mixed table with gaps, 500 rows": mixed_with_gaps,
}
if "PGMSTUDY_DATA" in os.environ:
    SCENARIOS |= {"adult, 500 rows": partial(adult, 500), "adult, 3,000 rows": partial(adult, 3000)}
