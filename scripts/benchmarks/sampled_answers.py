"""Do sampled answers lie within two stated errors of the truth? The truth is a forward-backward pass on a fine grid."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import norm

from pgmstudy import PgmStudyWarning, TooLargeError
from pgmstudy.evaluate import log_likelihood
from pgmstudy.infer import evidence_probability, posterior, sample
from pgmstudy.infer.predictions import forecast_numbers
from pgmstudy.local.gaussian import Gaussian
from pgmstudy.local.logistic import Logistic
from pgmstudy.local.table import ProbabilityTable
from pgmstudy.local.terms import Term
from pgmstudy.networks.mixed import MixedNetwork

from .measure import show, timed

STEP = 0.04
GRID = np.arange(-14, 14, STEP) + STEP / 2
KEPT = 0.8  # of a hidden measurement in the next
NOISE = 0.6
SWITCHES = np.array([[0.95, 0.05], [0.2, 0.8]])
VALLEY = Term("x", knots=np.array([-4.0, 0, 4]))
VALLEY_WEIGHTS = np.array([0, 5, 3, -3, 3, 5.5])


@dataclass(frozen=True)
class Chain:
    """Hidden measurements x, each with `n_signs` children y of the kind `sign`. Hidden states s `push` them upwards."""

    length: int
    sign: str
    n_signs: int = 1
    push: float = 0.0

    def network(self) -> MixedNetwork:
        models: dict = {}
        for t in range(self.length):
            terms = [Term(f"x{t - 1}")] if t else []
            weights = [0.0, KEPT] if t else [0.0]
            if self.push:
                before = (f"s{t - 1}",) if t else ()
                models[f"s{t}"] = ProbabilityTable((0, 1), before, SWITCHES if t else SWITCHES[0])
                terms.append(Term(f"s{t}", 2))
                weights += [0, self.push]
            models[f"x{t}"] = Gaussian(tuple(terms), np.array(weights), np.array(NOISE))
            models |= {f"y{t}_{k}": self._sign(f"x{t}") for k in range(self.n_signs)}
        return MixedNetwork(models)

    def _sign(self, parent: str) -> Logistic | Gaussian:
        if self.sign == "logistic":
            return Logistic((0, 1), (Term(parent),), np.array([[0, -3], [0, 1.5]]))
        if self.sign == "curved":
            return Gaussian((Term(parent, knots=VALLEY.knots),), VALLEY_WEIGHTS, np.array(0.4))
        return Gaussian((Term(parent),), np.array([0, 1.0]), np.array(0.5))

    def truth(self, evidence: dict) -> tuple[float, float, float]:
        """The log-probability of the evidence, the mean of x0, and the probability that s0 is 1."""
        means = KEPT * GRID[:, None] + self.push * np.arange(2)[:, None, None]
        moves = norm.pdf(GRID, means, NOISE) * STEP
        below = np.ones((2, len(GRID)))
        log_total = 0.0
        for t in reversed(range(self.length)):
            below = below * self._likelihood(evidence, t)
            log_total += np.log(below.max())
            below /= below.max()
            if t:
                below = SWITCHES @ (moves @ below[..., None])[..., 0]
        joint = below * SWITCHES[0, :, None] * norm.pdf(GRID, self.push * np.arange(2)[:, None], NOISE) * STEP
        return log_total + np.log(joint.sum()), (joint @ GRID).sum() / joint.sum(), joint[1].sum() / joint.sum()

    def _likelihood(self, evidence: dict, t: int) -> np.ndarray:
        low, high = evidence.get(f"x{t}", (-np.inf, np.inf))
        found = np.clip((np.minimum(high, GRID + STEP / 2) - np.maximum(low, GRID - STEP / 2)) / STEP, 0, 1)
        for seen in (evidence[name] for k in range(self.n_signs) if (name := f"y{t}_{k}") in evidence):
            if self.sign == "logistic":
                found *= expit((1.5 * GRID - 3) * (2 * seen - 1))
            else:
                curve = VALLEY.features({"x": GRID}) @ VALLEY_WEIGHTS[1:]
                found *= norm.pdf(seen, curve if self.sign == "curved" else GRID, 0.5 - 0.1 * (self.sign == "curved"))
        return found


def cases(n: int) -> Iterator[tuple[str, Chain, list[dict]]]:
    def typical(chain: Chain) -> list[dict]:
        return sample(chain.network(), n, numbers=False).filter(like="y").to_dict("records")

    for name, chain in {
        "2 measurements, curved": Chain(2, "curved"),
        "40 measurements, logistic": Chain(40, "logistic"),
        "25 measurements, curved": Chain(25, "curved"),
        "20 states and 20 measurements": Chain(20, "linear", push=1.5),
    }.items():
        yield name, chain, typical(chain)
    ends = np.linspace(4, 7, n) // STEP * STEP
    yield "unlikely: 20 or more rare signs", Chain(1, "logistic", 20 + n), [all_ones(1, 20 + k) for k in range(n)]
    yield "unlikely: a chain of rare signs", Chain(15, "logistic", 2), [all_ones(15 - k % 8, 2) for k in range(n)]
    yield "unlikely: two far modes", Chain(1, "curved"), [{"y0_0": y} for y in np.linspace(3, 6, n)]
    yield "unlikely: a far range, 10 steps on", Chain(10, "linear"), [{"x9": (end, np.inf)} for end in ends]
    chain = Chain(19, "linear", push=1.5)
    yield "unlikely: a jump among 19 states", chain, [row | {"y1_0": 6.0} for row in typical(chain)]


def all_ones(length: int, n_signs: int) -> dict:
    return {f"y{t}_{k}": 1 for t in range(length) for k in range(n_signs)}


def errors(chain: Chain, evidence: dict, seed: int) -> Iterator[tuple[str, float, float]]:
    """Each kind of answer, its actual error, and its stated one."""
    model = chain.network()
    log_total, mean, chance = chain.truth(evidence)
    if not any(name.startswith("x") for name in evidence):
        row = pd.DataFrame([evidence])
        score = log_likelihood(model, row, seed=seed)
        yield "row", score.value - log_total, score.stderr
        forecast = forecast_numbers(model, row, "x0", seed=seed)
        yield "row", forecast["mean"].iloc[0] - mean, forecast.attrs["stderr"]
    score = evidence_probability(model, evidence, log=True, seed=seed)
    yield "question", score.value - log_total, score.stderr
    answer = posterior(model, "s0" if chain.push else "x0", evidence)
    yield "question", answer[1] - chance if chain.push else answer["mean"] - mean, answer.attrs["stderr"]


def run(quick: bool) -> None:
    warnings.simplefilter("ignore", PgmStudyWarning)
    rows = []
    for name, chain, questions in cases(1 if quick else 11):
        for seed, evidence in enumerate(questions):
            try:
                found, seconds = timed(lambda: list(errors(chain, evidence, seed)))  # noqa: B023
            except TooLargeError:
                found, seconds = [("refused", np.nan, np.nan)], np.nan
            rows += [(name, kind, abs(error), stated, seconds / len(found)) for kind, error, stated in found]
    table = pd.DataFrame(rows, columns=["case", "asked as", "error", "stated", "seconds"])
    table["covered"] = table["error"] <= 2 * table["stated"]
    table = pd.concat([table, table.assign(case="all")])
    summary = table.groupby(["case", "asked as"], sort=False).agg(
        answers=("covered", "size"),
        within_two_errors=("covered", "mean"),
        median_stated_error=("stated", "median"),
        largest_error=("error", "max"),
        seconds=("seconds", "mean"),
    )
    show("Sampled log-probabilities, means and probabilities", summary.reset_index().rename(columns=_spaced))


def _spaced(name: str) -> str:
    return name.replace("_", " ")
