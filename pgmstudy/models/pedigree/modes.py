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
from pgmstudy.notes import warn
from pgmstudy.runtime.parallel import Progress, run_tasks

_X_LINKED = "X-linked "
MODE_NAMES = (*MODES, *(_X_LINKED + mode for mode in MODES if mode != "sporadic"))


@dataclass(frozen=True, eq=False)
class ModeComparison:
    """Modes of inheritance, ranked. `compare_modes` makes one.

    Attributes:
        table: A row for each mode, lowest AIC first, with its number of `parameters`, `log_likelihood`, `aic` and
            `delta_aic` above the best. With folds, `held_out` sums every family's log-likelihood under the fit that did
            not see it, `delta_held_out` is the distance from the best mode, and `delta_stderr` its standard error,
            paired by family.
        fits: Each mode's trait, fitted to all families.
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
    """Fit modes of inheritance, and rank them by AIC and on held-out families.

    AIC is rough against the sporadic mode, which has no allele frequency to speak of; prefer the held-out figure there.

    Args:
        pedigree: The families, of whom some must be affected. Each liability class gets its own risks.
        modes: Any of "sporadic", "dominant", "recessive" and "free", the last three also as in "X-linked recessive";
            or traits of your own to start from, by name.
        folds: Into how many parts the families are split to be held out. With 0, or one family, there is only AIC.
        given_proband: Whether to condition on the probands' phenotypes. None does so if any are marked.
        restarts: The number of starting points of each fit.
        level: The confidence level of the intervals in `fits`. None skips them, which is faster.
        seed: Fixes the folds and the starting points.
        n_jobs: The number of worker processes; -1 for every core.
        progress: Called with the number of fits done and their total.

    Returns:
        The ranking and the fitted traits.

    Examples:
        >>> from pgmstudy.models.pedigree import biallelic, regular_families
        >>> families = biallelic(0.1, (0.02, 0.9, 0.9)).simulate(regular_families(60))
        >>> compare_modes(families, folds=0, restarts=1, level=None).table.index[0]
        'dominant'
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
        warn(doubt)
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
