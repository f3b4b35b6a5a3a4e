"""Maximum likelihood from several starts."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.factor_graph import MISSING
from pgmstudy.errors import DataError, ModelError
from pgmstudy.models.pedigree.families import Pedigree
from pgmstudy.models.pedigree.inconsistencies import require_possible
from pgmstudy.models.pedigree.intervals import profile_intervals
from pgmstudy.models.pedigree.likelihood import Likelihood, LocalMaximum
from pgmstudy.models.pedigree.locus import Inheritance
from pgmstudy.models.pedigree.queries import peel, peel_probands
from pgmstudy.models.pedigree.records import classes_with_data, read_records
from pgmstudy.models.pedigree.weights import Weights
from pgmstudy.runtime.parallel import run_tasks

_NOISE = 0.05  # moves the first start off zeros, which no step would leave
_BETTER = 1e-3  # nats by which a later start must win, so that an equal one cannot swap the alleles' names


@dataclass(frozen=True)
class FitSettings:
    learn: Collection[str]
    given_proband: bool
    keep_zeros: bool
    restarts: int
    level: float | None
    seed: int
    n_jobs: int | None


@dataclass(frozen=True, eq=False)
class Fit:
    model: Inheritance
    estimates: pd.DataFrame
    log_likelihood: float
    n_parameters: int
    converged: bool
    restart_log_likelihoods: tuple[float, ...]
    has_allele: bool = True


def fit_model(model: Inheritance, mode: str | None, pedigree: Pedigree, settings: FitSettings) -> Fit:
    learn = set(settings.learn)
    if "penetrance" in learn and model.by_age is not None:
        raise ModelError(
            "A table of penetrance by age is taken as given. To learn risks by age, use liability classes."
        )
    if "penetrance" in learn and not model.classes and (classes := classes_with_data(pedigree)):
        model = replace(model, classes=classes, penetrance=model.penetrance.repeat(len(classes), axis=0))
    records = read_records(model, pedigree)
    if not records.observed.any():
        raise DataError("There is nothing to learn from: nobody has a phenotype or a genotype.")
    untyped = bool((records.typed == MISSING).all() and (records.test == MISSING).all())
    has_allele = not (mode == "sporadic" and untyped)
    if not has_allele:
        learn -= {"frequencies", "transmission"}  # nothing depends on them, so AIC must not count them
    space = Weights(model, mode, learn, settings.keep_zeros)
    if space.n_free == 0:
        raise ModelError("There is no free parameter. Learn more tables, or do not keep the zeros.")
    starts = _starts(space, settings.restarts, settings.seed)
    peeling, opened = peel(model, pedigree, records), space.model(starts[0])
    require_possible(opened, pedigree, records, peeling.log_likelihoods(opened))
    likelihood = Likelihood(space, peeling, peel_probands(model, pedigree, records) if settings.given_proband else None)
    maxima = run_tasks(Likelihood.maximise, likelihood, starts, settings.n_jobs)
    if mode == "free" and untyped and learn == {"frequencies", "penetrance"} and not settings.keep_zeros:
        maxima = [_risky_allele_second(space, maximum) for maximum in maxima]
    top = max(maximum.log_likelihood for maximum in maxima)
    best = next(maximum for maximum in maxima if maximum.log_likelihood >= top - _BETTER)
    values = space.vector(best.weights)[list(space.reported.values())]
    estimates = pd.DataFrame({"estimate": values.round(8)})
    if settings.level is not None:
        estimates = estimates.join(profile_intervals(likelihood, [best, *maxima], settings.level))
    estimates.index = pd.Index(list(space.reported), name="parameter")
    log_likelihoods = tuple(maximum.log_likelihood for maximum in maxima)
    fitted = space.model(best.weights)
    return Fit(fitted, estimates, best.log_likelihood, space.n_free, best.converged, log_likelihoods, has_allele)


def _starts(space: Weights, restarts: int, seed: int) -> list[np.ndarray]:
    """The trait's own numbers first, and then numbers half way to a random draw."""
    rng = np.random.default_rng(seed)
    even = space.normalised(np.ones(space.used.shape))
    draws = [space.normalised(rng.gamma(0.5, size=even.shape)) for _ in range(restarts - 1)]
    near = (1 - _NOISE) * space.start + _NOISE * even
    return [near, *(space.normalised(np.sqrt(near * (draw + 1e-4))) for draw in draws)]


def _risky_allele_second(space: Weights, maximum: LocalMaximum) -> LocalMaximum:
    """Phenotypes alone cannot tell which allele is which, so the second is by convention the one of higher risk."""
    model = space.model(maximum.weights)
    if model.penetrance[:, -1, 1].sum() >= model.penetrance[:, 0, 1].sum():
        return maximum
    return maximum._replace(weights=np.vstack([model.frequencies[::-1], model.penetrance[:, ::-1].reshape(-1, 2)]))
