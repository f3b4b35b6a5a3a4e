"""Scoring, predicting and questions, beside pyAgrum and pgmpy."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum as gum
from pgmpy.inference import VariableElimination

from benchmarks.measure import show, timed
from pgmstudy import load_network, save_network
from pgmstudy.evaluate import log_likelihood
from pgmstudy.infer import explain, marginals, next_observation, predict_proba, sample

TARGETS = {"alarm": "HYPOVOLEMIA", "hepar2": "Cirrhosis", "win95pts": "PrtOn", "pathfinder": "Fault"}
PGMPY_ROWS = 200  # its rate is taken on fewer rows, because all would take minutes


def run(quick: bool) -> None:
    n_rows = 200 if quick else 10_000
    rates = [row for name in ("alarm", "hepar2") for row in row_rates(name, n_rows)]
    show(f"Rows per second, {n_rows:,} rows with 10% of cells missing", pd.DataFrame(rates))
    names = list(TARGETS)[: 1 if quick else None]
    show("Questions given 5 observed leaves, in milliseconds", pd.DataFrame(map(question_times, names)))


def as_pyagrum(model: object) -> object:
    with tempfile.TemporaryDirectory() as folder:
        save_network(model, Path(folder) / "model.xml")
        (Path(folder) / "model.xml").rename(Path(folder) / "model.bifxml")
        return gum.loadBN(str(Path(folder) / "model.bifxml"))


def row_rates(name: str, n_rows: int) -> list[dict[str, object]]:
    model, target = load_network(name), TARGETS[name]
    rows = sample(model, n_rows).astype(object)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1)
    records = [{key: x for key, x in row.items() if isinstance(x, str)} for row in rows.to_dict("records")]
    features = [{key: x for key, x in row.items() if key != target} for row in records]
    first_state = model.get_cpds(target).state_names[target][0]
    peer = as_pyagrum(model)
    scorer, predictor, eliminator = gum.LazyPropagation(peer), gum.LazyPropagation(peer), VariableElimination(model)
    predictor.addTarget(target)

    def pyagrum_score(record: dict[str, str]) -> float:
        scorer.setEvidence(record)
        return np.log(scorer.evidenceProbability())

    def pyagrum_predict(record: dict[str, str]) -> float:
        predictor.setEvidence(record)
        return predictor.posterior(target)[{target: first_state}]

    tasks = {
        "score": (
            lambda: log_likelihood(model, rows).pointwise,
            lambda: list(map(pyagrum_score, records)),
            lambda row: np.log(model.get_state_probability(row)),
            # pgmpy builds the joint of the missing cells, which can exhaust memory; leaving those rows out favours it.
            [row for row in records if len(model) - len(row) <= 10],
        ),
        "predict": (
            lambda: predict_proba(model, rows, target)[first_state],
            lambda: list(map(pyagrum_predict, features)),
            lambda row: eliminator.query([target], row, show_progress=False),
            features,
        ),
    }
    found = []
    for task, (ours, theirs, pgmpy_row, pgmpy_rows) in tasks.items():
        ours()
        (answers, seconds), (peer_answers, peer_seconds) = timed(ours, 5), timed(theirs)
        some = pgmpy_rows[: min(PGMPY_ROWS, n_rows // 10)]
        pgmpy_rate = len(some) / timed(lambda ask=pgmpy_row, some=some: list(map(ask, some)))[1]
        found.append(
            {
                "network": name,
                "task": task,
                "pgmstudy": n_rows / seconds,
                "pyAgrum": n_rows / peer_seconds,
                "pgmpy": pgmpy_rate,
                "x pyAgrum": peer_seconds / seconds,
                "x pgmpy": n_rows / seconds / pgmpy_rate,
                "largest gap to pyAgrum": np.abs(answers.to_numpy() - peer_answers).max(),
            }
        )
    return found


def question_times(name: str) -> dict[str, object]:
    model = load_network(name)
    evidence = sample(model, 1).iloc[0][sorted(model.get_leaves())[:5]].to_dict()
    peer = as_pyagrum(model)

    def pyagrum_marginals() -> dict[str, np.ndarray]:
        engine = gum.LazyPropagation(peer)
        engine.setEvidence(evidence)
        engine.makeInference()
        return {variable: engine.posterior(variable).toarray() for variable in model}

    explain(model, evidence), marginals(model, evidence)
    (ours, seconds), (theirs, peer_seconds) = (
        timed(lambda: marginals(model, evidence), 21),
        timed(pyagrum_marginals, 21),
    )
    return {
        "network": name,
        "top 10 explanations": 1000 * timed(lambda: explain(model, evidence, 10), 5)[1],
        "next observation": 1000 * timed(lambda: next_observation(model, TARGETS[name], evidence), 5)[1],
        "all marginals": 1000 * seconds,
        "pyAgrum's marginals": 1000 * peer_seconds,
        "ratio": seconds / peer_seconds,
        "largest gap": max(np.abs(ours[variable].to_numpy() - theirs[variable]).max() for variable in model),
    }
