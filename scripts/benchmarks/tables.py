"""Our best networks on real tables, beside logistic regression on the same folds, and on density benchmarks."""

import os
import warnings
from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler

from benchmarks._public import with_real_codes
from benchmarks.measure import show
from pgmstudy import PgmStudyWarning, compare, read_table
from pgmstudy.datasets import load_density
from pgmstudy.evaluate import compare_structures, log_likelihood
from pgmstudy.learn import fit_parameters, learn_structure

TARGETS = {
    "default": "default",
    "penguins": "sex",
    "adult": "Income",
    "pima": "Outcome",
    "credit": "Status",
    "abalone": "Sex",
}
KNOWN = {  # with the log-likelihood that R's bnlearn gives them
    "marks": ("VECT|MECH ALG|MECH:VECT ANL|ALG STAT|ALG:ANL", -1695.589),
    "gaussian-test": ("C|A:B D|B F|A:D:E:G", -53131.917),
    "clgaussian-test": ("D|A:H F|B:C E|B:D G|A:D:E:F", -20074.133),
}
OURS = ["logistic_regression", "regression_network", "spline_network", "boosted_network"]


def run(quick: bool) -> None:
    folder = Path(os.environ.get("PGMSTUDY_DATA", "")) / "tables"
    if not folder.is_dir():
        print("Skipped: set PGMSTUDY_DATA to a folder that has the public tables in tables/.")
        return
    warnings.simplefilter("ignore", PgmStudyWarning)
    rows = [log_losses(next(folder.glob(f"{name}.*")), TARGETS[name]) for name in (["pima"] if quick else TARGETS)]
    show("Held-out log-loss, five folds", pd.DataFrame(rows))
    show("Known graphs, with local='regressions'", pd.DataFrame([known_graph(folder, name) for name in KNOWN]))
    rows = [densities(name) for name in (["nltcs"] if quick else ["nltcs", "plants", "audio"])]
    show("Test log-likelihood of a row (seconds), fitted on the training rows", pd.DataFrame(rows))


def logistic(*steps: object) -> Pipeline:
    """As a careful analyst would set it up, with an indicator of each gap."""
    numbers, words = make_column_selector(dtype_include="number"), make_column_selector(dtype_exclude="number")
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), *steps), numbers),
        (MissingIndicator(features="all"), numbers),
        (OneHotEncoder(handle_unknown="ignore"), words),
    )
    return make_pipeline(columns, LogisticRegression(max_iter=2000))


def log_losses(path: Path, target: str) -> dict[str, object]:
    peers = {
        "raw numbers": logistic(StandardScaler()),
        "even splines": logistic(SplineTransformer()),
        "quantile splines": logistic(SplineTransformer(knots="quantile")),
    }
    data = read_table(path)
    result = compare(data, target, [*OURS, "boosted_trees"], extra_learners=peers, numeric=with_real_codes(data))
    loss = -result.ranking("conditional_log_likelihood")["value"]
    peer = loss.reindex(list(peers))
    return {
        "table": path.name.split(".")[0],
        "our best": loss[OURS].idxmin(),
        "its loss": loss[OURS].min(),
        **peer,
        "boosted trees": loss["boosted_trees"],
        "behind the best logistic": loss[OURS].min() - peer.min(),
    }


def known_graph(folder: Path, name: str) -> dict[str, object]:
    data, (families, published) = read_table(folder / f"{name}.csv.gz"), KNOWN[name]
    edges = [(parent, own.split("|")[0]) for own in families.split() for parent in own.split("|")[1].split(":")]
    ours = log_likelihood(fit_parameters(edges, data, 0, local="regressions"), data).value * len(data)
    distance = compare_structures(edges, learn_structure(data, local="regressions")).shd
    return {"table": name, "SHD": distance, "log-likelihood": f"{ours:.3f}", "bnlearn's": f"{published:.3f}"}


def densities(name: str) -> dict[str, object]:
    train, _, test = load_density(name)
    result = compare(
        train, learners=["order", "tuned", "latent_classes", "dense_network", "boosted_network"], test=test
    )
    scores, seconds = (result.ranking(metric)["value"] for metric in ("log_likelihood", "seconds"))
    return {"table": name} | {own: f"{scores[own]:.3f} ({seconds[own]:.1f})" for own in result.settings["learners"]}
