"""The outcome's mean if every row had each value of the cause, and kept its other values."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pgmstudy.engine.strata import strata_of
from pgmstudy.learn.effects.designs import Candidate, Sample, designs

_MOST_STEPS = 30


@dataclass(frozen=True, eq=False)
class Means:
    """One for each setting of the cause; NaN where the rows cannot tell."""

    values: np.ndarray
    covariance: np.ndarray  # of the first, and of each later one less the first, which keeps a small change exact
    freedom: int = 1
    model: str = ""

    @classmethod
    def unknown(cls, n_settings: int) -> "Means":
        return cls(np.full(n_settings, np.nan), np.full((n_settings, n_settings), np.nan))


def standardised(
    sample: Sample, outcome: np.ndarray, is_event: bool, settings: np.ndarray, robust: bool | None
) -> Means:
    """`settings` is settings x rows: the value that the cause is given in each row. `robust=None` wants no interval."""
    if len(outcome) < 3 or not np.ptp(sample.cause) or not np.ptp(outcome):
        return Means.unknown(len(settings))
    strata = strata_of(sample.states)
    if not sample.cause_is_number and not sample.numbers.size:
        matches = sample.cause == settings
        sizes = np.array([np.bincount(strata, own) for own in matches])
        if (seen := sizes.sum(axis=1) > 1).any() and sizes[seen].min() > 1:
            return _from_cells(outcome, strata, matches, np.where(seen[:, None], sizes, np.nan))
    return _from_regression(sample, strata, outcome, is_event, settings, robust)


def _from_cells(outcome: np.ndarray, strata: np.ndarray, matches: np.ndarray, sizes: np.ndarray) -> Means:
    """The saturated model, which assumes no form."""
    shares = np.bincount(strata) / len(strata)
    means = np.array([np.bincount(strata, own * outcome) for own in matches]) / sizes
    squares = np.array([np.bincount(strata, own) for own in matches * (outcome - means[:, strata]) ** 2])
    covariance = np.diag(squares / (sizes - 1) / sizes @ shares**2) + np.cov(means[:, strata]) / len(strata)
    covariance = _from_first(_from_first(covariance).T)
    return Means(means @ shares, covariance, int(np.nanmin(sizes.sum(axis=1))) - len(shares), "saturated")


def _from_regression(
    sample: Sample, strata: np.ndarray, outcome: np.ndarray, is_event: bool, settings: np.ndarray, robust: bool | None
) -> Means:
    candidates = [Candidate.of(*each, sample.cause, outcome, settings) for each in designs(sample, strata)]
    known = candidates[0].estimable
    best = min((each for each in candidates if each.estimable[known].all()), key=lambda each: each.bic)
    if not sample.cause_is_number:
        known = known & ((sample.cause == settings).sum(axis=1) > 1)
    terms, n_rows = best.design(sample.cause)[:, best.kept], len(outcome)
    if (freedom := n_rows - len(best.kept)) < 2:
        return Means.unknown(len(settings))
    slopes = _logistic_slopes(terms, outcome) if is_event else best.slopes
    link = expit if is_event else np.asarray
    if is_event and np.abs(outcome - link(terms @ slopes)).max() < 1e-3:  # separation leaves the curve's place open
        return Means.unknown(len(settings))
    predictions, gradients = np.empty(settings.shape), np.empty((len(settings), len(slopes)))
    for place, setting in enumerate(settings):
        changed = best.design(setting)[:, best.kept]
        predictions[place] = own = link(changed @ slopes)
        gradients[place] = (own * (1 - own) if is_event else np.ones(n_rows)) @ changed / n_rows
    means = np.where(known, predictions.mean(axis=1), np.nan)
    # The rows that are averaged over are a sample too.
    covariance = np.cov(_from_first(predictions)) / n_rows
    if robust is not None:
        gradients = _from_first(gradients)
        covariance += gradients @ _slope_covariance(terms, outcome, slopes, is_event, robust) @ gradients.T
    return Means(means, covariance, freedom, best.name)


def _from_first(rows: np.ndarray) -> np.ndarray:
    return np.vstack([rows[:1], rows[1:] - rows[0]])


def _logistic_slopes(terms: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """Newton's method, since a bootstrap fits thousands of these and statsmodels takes several times as long."""
    slopes, risks = np.zeros(terms.shape[1]), np.full(len(terms), 0.5)
    for _ in range(_MOST_STEPS):
        curvature = terms.T @ (terms * (risks * (1 - risks))[:, None]) + 1e-9 * np.eye(len(slopes))
        slopes = slopes + np.linalg.solve(curvature, (outcome - risks) @ terms)
        before, risks = risks, expit(terms @ slopes)
        if np.abs(risks - before).max() < 1e-6:
            break
    return slopes


def _slope_covariance(
    terms: np.ndarray, outcome: np.ndarray, slopes: np.ndarray, is_event: bool, robust: bool
) -> np.ndarray:
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.regression.linear_model import OLS

    # A state without events sends its slope to infinity, which statsmodels warns of. The means stay right.
    with warnings.catch_warnings(action="ignore"):
        model = GLM(outcome, terms, Binomial(), hasconst=True) if is_event else OLS(outcome, terms, hasconst=True)
        start = {"start_params": slopes, "maxiter": 1} if is_event else {}
        try:
            covariance = model.fit(cov_type="HC0" if robust else "nonrobust", **start).cov_params()
        except np.linalg.LinAlgError:
            return np.full((len(slopes),) * 2, np.nan)
    return covariance * (len(terms) / (len(terms) - len(slopes)) if robust else 1)
