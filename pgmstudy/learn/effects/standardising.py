"""The outcome's mean if every row had each value of the cause, and kept its other values."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pgmstudy.engine.strata import strata_of
from pgmstudy.learn.effects.clustered import cluster_scores
from pgmstudy.learn.effects.designs import SATURATED, Candidate, Sample, designs

_MOST_STEPS = 30


@dataclass(frozen=True, eq=False)
class Means:
    """One for each setting of the cause; NaN where the rows cannot tell."""

    values: np.ndarray
    covariance: np.ndarray  # of the first, and of each later one less the first, which keeps a small change exact
    freedom: float | np.ndarray = 1  # for all, or for each as in `covariance`
    model: str = ""

    @classmethod
    def unknown(cls, n_settings: int) -> "Means":
        return cls(np.full(n_settings, np.nan), np.full((n_settings, n_settings), np.nan))


def standardised(
    sample: Sample, outcome: np.ndarray, is_event: bool, settings: np.ndarray, robust: bool | None
) -> Means:
    """`settings` is settings x rows: the value that the cause is given in each row. `robust=None` wants no interval."""
    if sample.n_cases < 3 or not np.ptp(sample.cause) or not np.ptp(outcome):
        return Means.unknown(len(settings))
    if sample.cluster_of is not None and not sample.cluster_of.any():
        return Means.unknown(len(settings))
    strata = strata_of(sample.states)
    if not sample.cause_is_number and not sample.numbers.size and sample.cluster_of is None:
        sizes = np.array([np.bincount(strata, sample.weights * (sample.cause == own)) for own in settings])
        if (seen := sizes.sum(axis=1) > 1).any() and sizes[seen].min() > 1:
            return _from_cells(sample, strata, outcome, settings, np.where(seen[:, None], sizes, np.nan))
    return _from_regression(sample, strata, outcome, is_event, settings, robust)


def _from_cells(
    sample: Sample, strata: np.ndarray, outcome: np.ndarray, settings: np.ndarray, sizes: np.ndarray
) -> Means:
    """The saturated model, which assumes no form."""
    cases = sample.weights * (sample.cause == settings)
    shares = np.bincount(strata, sample.weights) / sample.n_cases
    means = np.array([np.bincount(strata, own * outcome) for own in cases]) / sizes
    squares = np.array([np.bincount(strata, own) for own in cases * (outcome - means[:, strata]) ** 2])
    covariance = np.diag(squares / (sizes - 1) / sizes @ shares**2) + _covariance_of_means(means[:, strata], sample)
    covariance = _from_first(_from_first(covariance).T)
    return Means(means @ shares, covariance, int(np.nanmin(sizes.sum(axis=1))) - len(shares), SATURATED)


def _from_regression(
    sample: Sample, strata: np.ndarray, outcome: np.ndarray, is_event: bool, settings: np.ndarray, robust: bool | None
) -> Means:
    if sample.within is not None:
        outcome = outcome - sample.group_levels(outcome)
    candidates = [Candidate.of(name, design, sample, outcome, settings) for name, design in designs(sample, strata)]
    known = candidates[0].estimable
    best = min((each for each in candidates if each.estimable[known].all()), key=lambda each: each.bic)
    if not sample.cause_is_number:
        known = known & (_n_independent(sample, settings) > 1)
    if (freedom := sample.n_cases - len(best.independent)) < 2:
        return Means.unknown(len(settings))
    # A cell's mean needs no link, and a logistic model with a level for each small group is biased.
    is_event = is_event and best.name != SATURATED and sample.within is None
    terms = best.design(sample.cause)[:, best.independent]
    slopes = _logistic_slopes(terms, outcome, sample.weights) if is_event else best.slopes
    link = expit if is_event else np.asarray
    fitted = link(terms @ slopes)
    if is_event and np.abs(outcome - fitted).max() < 1e-3:  # separation leaves the curve's place open
        return Means.unknown(len(settings))
    predictions = np.empty(settings.shape)
    gradients = np.empty((len(settings), len(slopes)))
    for place, setting in enumerate(settings):
        changed = best.design(setting)[:, best.independent]
        predictions[place] = own = link(changed @ slopes)
        gradients[place] = sample.mean(changed * (own * (1 - own))[:, None] if is_event else changed)
    means = np.where(known, sample.mean(predictions.T), np.nan)
    if sample.cluster_of is not None and robust is not None:
        variances = np.maximum(fitted * (1 - fitted), 1e-12) if is_event else np.ones(len(fitted))
        roots = np.sqrt(sample.weights * variances)
        scores, freedoms = cluster_scores(
            terms * roots[:, None],
            (outcome - fitted) * roots / variances,
            _from_first(gradients),
            sample.cluster_of,
            None if sample.are_counts else sample.weights,
        )
        scores += _scores_of_means(_from_first(predictions), sample, sample.cluster_of)
        return Means(means, scores.T @ scores, np.maximum(freedoms, 1), best.name)
    # The rows that are averaged over are a sample too.
    covariance = _covariance_of_means(_from_first(predictions), sample)
    if robust is not None:
        gradients = _from_first(gradients)
        covariance += gradients @ _slope_covariance(terms, outcome, fitted, sample, is_event, robust) @ gradients.T
    return Means(means, covariance, freedom, best.name)


def _n_independent(sample: Sample, settings: np.ndarray) -> np.ndarray:
    """The cases or clusters that have each setting."""
    if sample.cluster_of is None:
        return np.asarray((sample.cause == settings) @ sample.weights)
    return np.array([len(np.unique(sample.cluster_of[own])) for own in sample.cause == settings])


def _scores_of_means(values: np.ndarray, sample: Sample, cluster_of: np.ndarray) -> np.ndarray:
    """Clusters x means: each cluster's part in their error."""
    deviations = (values.T - sample.mean(values.T)).T * sample.weights / sample.n_cases
    scores = np.array([np.bincount(cluster_of, own) for own in deviations]).T
    return scores * np.sqrt(len(scores) / max(len(scores) - 1, 1))


def _covariance_of_means(values: np.ndarray, sample: Sample) -> np.ndarray:
    return np.cov(values, aweights=sample.weights, bias=True) / (sample.n_cases - 1)


def _from_first(rows: np.ndarray) -> np.ndarray:
    return np.vstack([rows[:1], rows[1:] - rows[0]])


def _logistic_slopes(terms: np.ndarray, outcome: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Newton's method, since a bootstrap fits thousands of these and statsmodels takes several times as long."""
    slopes = np.zeros(terms.shape[1])
    risks = np.full(len(terms), 0.5)
    for _ in range(_MOST_STEPS):
        curvature = terms.T * (weights * risks * (1 - risks)) @ terms + 1e-9 * np.eye(len(slopes))
        slopes = slopes + np.linalg.solve(curvature, weights * (outcome - risks) @ terms)
        before, risks = risks, expit(terms @ slopes)
        if np.abs(risks - before).max() < 1e-6:
            break
    return slopes


def _slope_covariance(
    terms: np.ndarray, outcome: np.ndarray, fitted: np.ndarray, sample: Sample, is_event: bool, robust: bool
) -> np.ndarray:
    """The classical one, or the sandwich HC1. statsmodels has no robust errors for rows with counts."""
    variances = fitted * (1 - fitted) if is_event else 1.0
    bread = np.linalg.pinv(terms.T * (sample.weights * variances) @ terms, hermitian=True)
    squares = sample.weights * (outcome - fitted) ** 2
    freedom = sample.n_cases - terms.shape[1]
    if robust:
        return bread @ (terms.T * squares @ terms) @ bread * sample.n_cases / freedom
    return bread if is_event else bread * squares.sum() / freedom
