"""Rank modes of inheritance by AIC and by the likelihood of families that the fit did not see."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, PgmStudyError, PgmStudyWarning, listing, require_at_least, require_choice
from pgmstudy.models.pedigree.families import AFFECTED, Pedigree
from pgmstudy.models.pedigree.ready_made import biallelic
from pgmstudy.models.pedigree.records import classes_with_data
from pgmstudy.models.pedigree.trait import FittedTrait, Trait, has_probands
from pgmstudy.models.pedigree.weights import MODES, RAISED_RISK
from pgmstudy.runtime.parallel import Progress, run_tasks

_X_LINKED = "X-linked "
MODE_NAMES = (*MODES, *(_X_LINKED + mode for mode in MODES if mode != "sporadic"))


@dataclass(frozen=True, eq=False)
class ModeComparison:
    """`table` has a row for each mode, lowest AIC first, and `fits` each mode's trait, fitted to all families.

    `held_out` sums every family's log-likelihood under the fit that did not see it. `delta_held_out` is the distance
    from the best mode, and `delta_stderr` its standard error, paired by family.
    """

    table: pd.DataFrame
    fits: dict[str, FittedTrait]

    def __repr__(self) -> str:
        return self.table.to_string()

    def _repr_html_(self) -> str:
        return self.table.to_html(float_format="{:.2f}".format, na_rep="")


def compare_modes(
    pedigree: Pedigree,
    modes: Iterable[str] | Mapping[str, Trait] = ("sporadic", "dominant", "recessive"),
    *,
    folds: int = 5,
    given_proband: bool | None = None,
    restarts: int = 4,
    level: float | None = 0.95,
    seed: int = 0,
    n_jobs: int = 1,
    progress: Progress | None = None,
) -> ModeComparison:
    """Fit each mode and rank them. The other options are those of `Trait.fit`.

    A mode is "sporadic", "dominant", "recessive" or "free", the last three also as in "X-linked recessive"; or give
    traits of your own by name. Whole families are held out, so with one family, or `folds=0`, there is only AIC.
    """
    traits = dict(modes) if isinstance(modes, Mapping) else {name: starting_trait(name, pedigree) for name in modes}
    if not traits:
        raise PgmStudyError("Name at least one mode of inheritance.")
    if folds != 0:
        require_at_least("folds", folds, 2)
    families = pedigree.families
    folds = min(folds, len(families)) if len(families) > 1 else 0
    # By name, so that the order of the rows does not change the folds.
    fold_of = np.random.default_rng(seed).permutation(len(families))[np.argsort(np.argsort(families.map(str)))] % (
        folds or 1
    )
    options = {"given_proband": has_probands(pedigree) if given_proband is None else given_proband}
    shared = (pedigree, traits, fold_of, level, {**options, "restarts": restarts, "seed": seed})
    tasks = [(name, fold) for name in traits for fold in (None, *range(folds))]
    results = dict(zip(tasks, run_tasks(_fit_or_score, shared, tasks, n_jobs, progress), strict=True))
    fits = {name: results[name, None] for name in traits}
    for doubt in (doubt for fit in fits.values() for doubt in fit.doubts):
        warnings.warn(doubt, PgmStudyWarning, stacklevel=2)
    rows = [(fit.n_parameters, fit.max_log_likelihood, fit.aic) for fit in fits.values()]
    table = pd.DataFrame(rows, pd.Index(list(fits), name="mode"), ["parameters", "log_likelihood", "aic"])
    table["delta_aic"] = table["aic"] - table["aic"].min()
    if folds:
        scores = pd.DataFrame({name: pd.concat(results[name, fold] for fold in range(folds)) for name in traits})
        table = table.join(_held_out_columns(scores))
    return ModeComparison(table.sort_values("aic", kind="stable"), fits)


def starting_trait(name: str, pedigree: Pedigree, **options: Any) -> Trait:
    """A mode with numbers to start a fit from, which do not depend on the data."""
    require_choice("mode of inheritance", name, MODE_NAMES)
    mode = name.removeprefix(_X_LINKED)
    risks = [0.05 + 0.55 * raised for raised in RAISED_RISK.get(mode, (0, 0.5, 1))]
    frequency = 0.2 if mode == "recessive" else 0.03
    # Every fold must know every class, also one that only its held-out families have.
    penetrance = dict.fromkeys(classes_with_data(pedigree), risks) or risks
    if not (pedigree.phenotypes == AFFECTED).any():
        found = listing(pedigree.phenotypes.dropna().unique()) or "none"
        raise DataError(f"Modes of inheritance need affected people, and nobody is. The phenotypes are {found}.")
    return biallelic(frequency, penetrance, name != mode, mode=mode, **options)


def _fit_or_score(shared: tuple[Any, ...], task: tuple[str, int | None]) -> Any:
    (pedigree, traits, fold_of, level, options), (name, fold) = shared, task
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PgmStudyWarning)
        if fold is None:
            return traits[name].fit(pedigree, level=level, **options)
        train, test = (pedigree.select(pedigree.families[part]) for part in (fold_of != fold, fold_of == fold))
        given_proband = options["given_proband"]
        fit = traits[name].fit(train, level=None, **{**options, "given_proband": given_proband and has_probands(train)})
        return fit.log_likelihood(test, given_proband=given_proband and has_probands(test)).pointwise


def _held_out_columns(scores: pd.DataFrame) -> pd.DataFrame:
    totals = scores.sum()
    differences = scores.sub(scores[totals.idxmax()], axis=0)
    with np.errstate(invalid="ignore"):
        stderr = differences.std() * np.sqrt(len(scores))
    return pd.DataFrame({"held_out": totals, "delta_held_out": totals - totals.max(), "delta_stderr": stderr})
