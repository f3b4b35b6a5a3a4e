"""The boosted network beside sequential trees for synthetic rows, and beside bagged LightGBM for prediction."""

import warnings

import lightgbm
import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from benchmarks._public import TARGETS, as_numbers, public_tables, with_real_codes
from benchmarks.measure import show, timed
from pgmstudy import compare, load_network
from pgmstudy.evaluate import conditional_log_likelihood, log_likelihood
from pgmstudy.infer import sample
from pgmstudy.learn import learn_network

SYNTHETIC_TABLES = 3
PREDICTORS = ["tan", "logistic_regression", "dense_network", "spline_network", "boosted_network"]
SIMPLE = {"sachs": 200, "hepar2": 1_000, "hailfinder": 5_000, "magic-niab": 100, "magic-irri": 2_000}


def run(quick: bool) -> None:
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        synthetic, predicted = {}, {}
        for name, rows in public_tables(quick):
            training, held_out = np.split(np.arange(len(rows)), [int(0.7 * len(rows))])
            synthetic[name] = synthetic_rows(rows.iloc[training], rows.iloc[held_out])
            predicted[name] = log_losses(rows.iloc[training], rows.iloc[held_out], TARGETS[name])
        for title, found in (("Synthetic rows", synthetic), ("Held-out log-loss", predicted)):
            if found:
                table = pd.DataFrame.from_dict(found, orient="index").rename_axis("table")
                table.loc["mean"] = table.mean(numeric_only=True)
                show(title, table)
        simple = list(SIMPLE.items())[: 1 if quick else None]
        show("Test log-likelihood where trees cannot help", pd.DataFrame(on_simple_rows(*own) for own in simple))
        show("Seconds to fit 15 columns on one core", pd.DataFrame(fitting_times(500 if quick else 5_000)))


def synthetic_rows(training: pd.DataFrame, held_out: pd.DataFrame) -> dict[str, float]:
    """How well each is told from real rows, and the share of its rows that is nearer to training than a real one."""
    model = learn_network(training, numeric=with_real_codes(training))
    seeds = range(SYNTHETIC_TABLES)
    drawn = {
        "network": [as_numbers(sample(model, len(held_out), seed).astype(training.dtypes)) for seed in seeds],
        "sequential trees": [sequential_trees(training, len(held_out), seed) for seed in seeds],
    }
    real = as_numbers(held_out)
    found = {f"AUC, {name}": np.mean([auc(real, own) for own in tables]) for name, tables in drawn.items()}
    to_training = nearest_distances(training)
    of_real = to_training(real)
    for name, tables in drawn.items():
        distances = to_training(np.vstack(tables))
        found[f"nearer, {name}"] = np.mean(np.sign(of_real[:, None] - distances) + 1) / 2
        found[f"copies, {name}"] = np.mean(distances == 0)
    return found | {"copies, held out": np.mean(of_real == 0)}


def sequential_trees(training: pd.DataFrame, n_rows: int, seed: int) -> np.ndarray:
    """As in synthpop: each column takes a training value from its leaf, in a tree on the columns before it."""
    rng = np.random.default_rng(seed)
    real = as_numbers(training)
    drawn = real[rng.integers(len(real), size=n_rows)]
    for place, dtype in list(enumerate(training.dtypes))[1:]:
        kind = DecisionTreeClassifier if dtype == "category" else DecisionTreeRegressor
        tree = kind(min_samples_leaf=5, random_state=0).fit(real[:, :place], real[:, place])
        leaves = tree.apply(real[:, :place])
        order = np.argsort(leaves)
        first, last = (np.searchsorted(leaves[order], tree.apply(drawn[:, :place]), end) for end in ("left", "right"))
        drawn[:, place] = real[order[rng.integers(first, last)], place]
    return drawn


def auc(real: np.ndarray, drawn: np.ndarray) -> float:
    is_drawn = np.arange(len(real) + len(drawn)) >= len(real)
    classifier = HistGradientBoostingClassifier(max_iter=60, random_state=0)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    chances = cross_val_predict(classifier, np.vstack([real, drawn]), is_drawn, cv=folds, method="predict_proba")
    return roc_auc_score(is_drawn, chances[:, 1])


def nearest_distances(training: pd.DataFrame):
    """From rows to their distance from the nearest training row, in standard deviations and differing states."""
    real = as_numbers(training)

    def placed(rows: np.ndarray) -> np.ndarray:
        columns = [
            np.eye(len(dtype.categories))[own.astype(int)] / np.sqrt(2) if dtype == "category" else own / known.std()
            for own, known, dtype in zip(rows.T, real.T, training.dtypes, strict=True)
        ]
        return np.column_stack(columns)

    tree = KDTree(placed(real))
    return lambda rows: tree.query(placed(rows))[0]


def log_losses(training: pd.DataFrame, held_out: pd.DataFrame, target: str) -> dict[str, object]:
    """`compare` recommends a learner from the training rows alone."""
    result = compare(training, target=target, learners=PREDICTORS, numeric=with_real_codes(training))
    recommended = result.recommended["prediction"]
    ours, boosted = (
        -conditional_log_likelihood(result.models[name], held_out, target).value
        for name in (recommended, "boosted_network")
    )
    peer = bagged_lightgbm(training, held_out, target)
    return {"recommended": recommended, "its loss": ours, "boosted": boosted, "LightGBM": peer, "ratio": ours / peer}


def bagged_lightgbm(training: pd.DataFrame, held_out: pd.DataFrame, target: str) -> float:
    """The mean of five fits, each stopped early on a fifth of the rows."""
    features, labels = training.drop(columns=target), training[target].cat.codes.to_numpy()
    n_states = len(training[target].cat.categories)
    settings = {"objective": "multiclass", "num_class": n_states, "learning_rate": 0.05, "verbose": -1}
    chances = []
    for fold in range(5):
        stops = np.arange(len(training)) % 5 == fold
        grown, judged = (lightgbm.Dataset(features[rows], labels[rows]) for rows in (~stops, stops))
        booster = lightgbm.train(
            settings, grown, 1_000, [judged], callbacks=[lightgbm.early_stopping(30, False, False)]
        )
        chances.append(booster.predict(held_out.drop(columns=target)))
    return -np.log(np.mean(chances, axis=0)[np.arange(len(held_out)), held_out[target].cat.codes]).mean()


def on_simple_rows(name: str, n_rows: int) -> dict[str, object]:
    rows = sample(load_network(name), n_rows + 5_000)
    is_discrete = (rows.dtypes == "category").all()
    rivals = ["dense_network", *(["order", "tuned", "latent_classes"] if is_discrete else ["regression_network"])]
    scores = {
        learner: log_likelihood(learn_network(rows[:n_rows], learner), rows[n_rows:]).value
        for learner in ("boosted_network", *rivals)
    }
    best = max(rivals, key=scores.get)
    return {
        "network": name,
        "rows": n_rows,
        "boosted": scores["boosted_network"],
        "best other": best,
        "its": scores[best],
    }


def curved_rows(n_rows: int, n_states: int) -> pd.DataFrame:
    """Ten measurements and four ratings, each a curve in earlier columns, and a column of groups that shift them."""
    rng = np.random.default_rng(0)
    groups = rng.integers(n_states, size=n_rows)
    columns = [rng.normal(size=n_states)[groups], rng.normal(size=n_rows)]
    for _ in range(13):
        first, second = (columns[place] for place in rng.choice(len(columns), 2, replace=False))
        columns.append(np.sin(2 * first) + np.tanh(first * second) + rng.normal(size=n_rows) / 2)
    rows = pd.DataFrame(np.transpose(columns[1:])).add_prefix("x").round(2)
    rows.iloc[:, -4:] = rows.iloc[:, -4:].round().clip(-2, 2)
    return rows.assign(group=pd.Categorical(groups))


def fitting_times(n_rows: int):
    learn_network(curved_rows(300, 5))  # compiles
    for size, n_states in ((n_rows, 5), (10 * n_rows, 5), (n_rows, 500)):
        rows = curved_rows(size, n_states)
        _, seconds = timed(lambda: learn_network(rows))  # noqa: B023
        _, of_peer = timed(lambda: sequential_trees(rows, 1, 0))  # noqa: B023
        yield {"rows": size, "states of one column": n_states, "network": seconds, "sequential trees": of_peer}
