"""The outcome's mean if every row had each value of the cause, and kept its other values."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr
from scipy.special import expit

from pgmstudy.engine.strata import indicators, strata_of
from pgmstudy.limits import MEMORY_BUDGET, require_within

_ROWS_FOR_A_TERM, _MOST_TERMS = 10, 120  # of a model with interactions

Design = Callable[[np.ndarray], np.ndarray]
"""From each row's value of the cause to the regression's terms."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Complete rows. States are codes, and `states` and `numbers` are rows x adjusted variables."""

    cause: np.ndarray
    cause_is_number: bool
    states: np.ndarray
    numbers: np.ndarray


@dataclass(frozen=True, eq=False)
class Means:
    """One for each setting of the cause; NaN where the rows cannot tell."""

    values: np.ndarray
    covariance: np.ndarray
    freedom: int = 1
    model: str = ""

    @classmethod
    def unknown(cls, n_settings: int) -> "Means":
        return cls(np.full(n_settings, np.nan), np.full((n_settings, n_settings), np.nan))


def standardised(sample: Sample, outcome: np.ndarray, is_event: bool, settings: np.ndarray, robust: bool) -> Means:
    """`settings` is settings x rows: the value that the cause is given in each row."""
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
    return Means(means @ shares, covariance, int(np.nanmin(sizes.sum(axis=1))) - len(shares), "saturated")


def _from_regression(
    sample: Sample, strata: np.ndarray, outcome: np.ndarray, is_event: bool, settings: np.ndarray, robust: bool
) -> Means:
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.regression.linear_model import OLS

    candidates = [_Candidate.of(*each, sample.cause, outcome, settings) for each in _designs(sample, strata)]
    known = candidates[0].estimable
    best = min((each for each in candidates if each.estimable[known].all()), key=lambda each: each.bic)
    if not sample.cause_is_number:
        known = known & ((sample.cause == settings).sum(axis=1) > 1)
    terms, n_rows = best.design(sample.cause)[:, best.kept], len(outcome)
    if (freedom := n_rows - len(best.kept)) < 2:
        return Means.unknown(len(settings))
    # A state without events sends its coefficient to infinity, which statsmodels warns of. The means stay right.
    with warnings.catch_warnings(action="ignore"):
        model = GLM(outcome, terms, Binomial(), hasconst=True) if is_event else OLS(outcome, terms, hasconst=True)
        try:
            fit = model.fit(cov_type="HC0" if robust else "nonrobust")
        except np.linalg.LinAlgError:
            return Means.unknown(len(settings))
    if is_event and np.abs(fit.resid_response).max() < 1e-3:  # perfect separation leaves the curve's place open
        return Means.unknown(len(settings))
    predictions, gradients = np.empty(settings.shape), np.empty((len(settings), len(best.kept)))
    for place, setting in enumerate(settings):
        terms = best.design(setting)[:, best.kept]
        predictions[place] = own = expit(terms @ fit.params) if is_event else terms @ fit.params
        gradients[place] = (own * (1 - own) if is_event else np.ones(n_rows)) @ terms / n_rows
    covariance = gradients @ fit.cov_params() @ gradients.T * (n_rows / freedom if robust else 1)
    # The rows that are averaged over are a sample too.
    covariance += np.cov(predictions) / n_rows
    return Means(np.where(known, predictions.mean(axis=1), np.nan), covariance, freedom, best.name)


def _designs(sample: Sample, strata: np.ndarray) -> Iterator[tuple[str, Design]]:
    """The additive model, and those with interactions for which there are rows enough."""
    n_rows, levels = len(strata), np.unique(sample.cause)[1:]
    n_own = 1 if sample.cause_is_number else len(levels)
    n_terms = n_own + sum(len(np.unique(own)) for own in sample.states.T) + sample.numbers.shape[1]
    require_within("The regression", n_rows * n_terms, MEMORY_BUDGET // 16, "cells", "Use a sample of the rows.")
    numbers = (sample.numbers - sample.numbers.mean(axis=0)) / np.maximum(sample.numbers.std(axis=0), 1e-300)
    line = np.column_stack([np.ones(n_rows), numbers])
    additive = np.column_stack([line, *(indicators(own)[:, 1:] for own in sample.states.T)])
    centre, spread = sample.cause.mean(), sample.cause.std()

    def design(others: np.ndarray, modifiers: np.ndarray) -> Design:
        def terms(cause: np.ndarray) -> np.ndarray:
            own = [(cause - centre) / spread] if sample.cause_is_number else [cause == level for level in levels]
            return np.hstack([others, *(each[:, None] * modifiers for each in own)])

        return terms

    yield "additive", design(additive, line[:, :1])
    room = min(n_rows / _ROWS_FOR_A_TERM, _MOST_TERMS, MEMORY_BUDGET / 16 / n_rows)
    richer = [(additive, additive)] * (additive.shape[1] > 1)
    if additive.shape[1] < (strata.max() + 1) * line.shape[1] <= room:
        cells = indicators(strata)
        within = (cells[:, :, None] * line[:, None]).reshape(n_rows, -1)
        richer += [(within, line[:, :1]), (within, additive), (within, cells), (within, within)]
    for others, modifiers in richer:
        if others.shape[1] + n_own * modifiers.shape[1] <= room:
            yield "interactions", design(others, modifiers)


@dataclass(frozen=True, eq=False)
class _Candidate:
    name: str
    design: Design
    kept: np.ndarray  # the terms that do not repeat others
    estimable: np.ndarray  # for each setting, whether the rows determine its mean
    bic: float

    @classmethod
    def of(
        cls, name: str, design: Design, cause: np.ndarray, outcome: np.ndarray, settings: np.ndarray
    ) -> "_Candidate":
        terms, n_rows = design(cause), len(cause)
        gram = terms.T @ terms / n_rows
        basis, triangle, order = qr(gram, pivoting=True)
        rank = int((np.abs(triangle.diagonal()) > 1e-10).sum())
        centres = np.array([design(setting).mean(axis=0) for setting in settings])
        estimable = (np.abs(centres @ basis[:, rank:]) < 1e-6).all(axis=1)
        kept = np.sort(order[:rank])
        slopes = np.linalg.solve(gram[np.ix_(kept, kept)], (outcome @ terms)[kept] / n_rows)
        variance = max(np.var(outcome - terms[:, kept] @ slopes), 1e-16 * outcome.var())
        return cls(name, design, kept, estimable, n_rows * np.log(variance) + rank * np.log(n_rows))
