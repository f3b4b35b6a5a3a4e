"""Rank modes of inheritance by AIC and by the likelihood of families that the fit did not see."""

import warnings
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact

from pgmstudy.errors import DataError, PgmStudyError, PgmStudyWarning, listing, require_at_least, require_choice
from pgmstudy.models.pedigree.ascertainment import found_through_probands, has_probands, probands
from pgmstudy.models.pedigree.families import AFFECTED, UNAFFECTED, Pedigree
from pgmstudy.models.pedigree.lineage import SEXES
from pgmstudy.models.pedigree.ready_made import biallelic
from pgmstudy.models.pedigree.records import classes_with_data, split_by_sex
from pgmstudy.models.pedigree.trait import FittedTrait, Trait
from pgmstudy.models.pedigree.weights import MODES, RAISED_RISK
from pgmstudy.notes import warn
from pgmstudy.runtime.parallel import Progress, run_tasks

_SEX_LEVEL = 0.15  # about where AIC starts to favour one more parameter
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
    modes: Iterable[str] | Mapping[str, Trait] | None = None,
    *,
    folds: int = 5,
    given_proband: bool | None = None,
    restarts: int = 4,
    level: float | None = 0.95,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> ModeComparison:
    """Fit modes of inheritance, and rank them by AIC and on held-out families.

    AIC is rough against the sporadic mode, which has no allele frequency to speak of; prefer the held-out figure there.

    Args:
        pedigree: The families, of whom some must be affected. Each liability class gets its own risks.
        modes: Any of "sporadic", "dominant", "recessive" and "free", the last three also as in "X-linked recessive";
            or traits of your own to start from, by name. None is sporadic, and dominant and recessive on an autosome
            and on X, less any that typed genotypes rule out. If the sexes differ in risk, which alone would pass for
            X-linkage, it adds the first three with risks for each sex, as in "dominant by sex".
        folds: Into how many parts the families are split to be held out. With 0, or one family, there is only AIC.
        given_proband: Whether each family was found through a case, as in `Trait.fit`.
        restarts: The number of starting points of each fit.
        level: The confidence level of the intervals in `fits`. None skips them, which is faster.
        seed: Fixes the folds and the starting points.
        n_jobs: The number of worker processes, as for `compare`.
        progress: Called with the number of fits done and their total.

    Returns:
        The ranking and the fitted traits.

    Examples:
        >>> from pgmstudy.models.pedigree import biallelic, regular_families
        >>> families = biallelic(0.1, (0.02, 0.9, 0.9)).simulate(regular_families(60))
        >>> compare_modes(families, folds=0, restarts=1, level=None).table.index[0]
        'dominant'
    """
    if modes is None:
        modes = usual_modes(pedigree)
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
    if given_proband is None:
        given_proband = found_through_probands(pedigree)
    if given_proband:  # marked now, so that a fold without probands is told from a table without them
        pedigree = Pedigree(pedigree.table.assign(proband=probands(pedigree)), pedigree.status_codes)
    shared = (pedigree, traits, fold_of, level, {"given_proband": given_proband, "restarts": restarts, "seed": seed})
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


def usual_modes(pedigree: Pedigree, expect_x: bool = False, **rates: Any) -> dict[str, Trait]:
    """The modes that are ranked unless others are named. `expect_x` says that typed genotypes may be of an X locus."""
    chromosomes = _possible_chromosomes(pedigree, expect_x, rates)
    # Without a gene, typed genotypes still have to be explained.
    traits = {"sporadic": starting_trait("sporadic", pedigree, chromosomes[0], **rates)}
    for x_linked, mode in product(sorted(chromosomes), ("dominant", "recessive")):
        traits[_X_LINKED * x_linked + mode] = starting_trait(mode, pedigree, x_linked, **rates)
    if _sexes_differ(pedigree):
        classes = classes_with_data(split_by_sex(pedigree))
        traits |= {f"{name} by sex": _by_sex(traits[name], classes) for name in RAISED_RISK if name in traits}
    return traits


def _possible_chromosomes(pedigree: Pedigree, expect_x: bool, rates: Mapping[str, Any]) -> list[bool]:
    """Whether the locus is X-linked: the answers that any typed genotypes allow, the likelier first."""
    if "genotype" not in pedigree.table:
        return [False, True]
    totals = {}
    for x_linked in (False, True):
        with suppress(DataError):  # "aY" is no autosomal genotype
            totals[x_linked] = starting_trait("sporadic", pedigree, x_linked, **rates).log_likelihood(pedigree)
    possible = [x_linked for x_linked, total in totals.items() if np.isfinite(total.value)]
    is_mistyped = not expect_x and False in totals and np.isinf(np.asarray(totals[False].pointwise)).sum() == 1
    if not possible or is_mistyped:  # one family's conflict is no proof of X-linkage
        return list(totals)[:1] or [False]  # the fit then names the fault
    for x_linked in totals.keys() - possible:
        warn(f"The {'X-linked' if x_linked else 'autosomal'} modes are ruled out. {totals[x_linked].note}")
    return sorted(possible, key=lambda x_linked: -totals[x_linked].value)


def _sexes_differ(pedigree: Pedigree) -> bool:
    """Whether one sex is affected more often than chance explains, and the classes do not already allow for it."""
    phenotypes, sexes = pedigree.phenotypes.to_numpy(), pedigree.lineage.sex[: len(pedigree)]
    counts = [[np.sum(phenotypes[sexes == sex] == own) for own in (AFFECTED, UNAFFECTED)] for sex in SEXES.values()]
    is_allowed_for = len(classes_with_data(split_by_sex(pedigree))) == len(classes_with_data(pedigree))
    return not is_allowed_for and bool(fisher_exact(counts).pvalue < _SEX_LEVEL)


def _by_sex(trait: Trait, classes: tuple[Hashable, ...]) -> Trait:
    penetrance = trait._model.penetrance[:1].repeat(len(classes), axis=0)
    model = replace(trait._model, classes=classes, penetrance=penetrance, by_sex=True)
    return Trait(model, f"{trait.name} by sex", trait.mode, trait._learned)


def starting_trait(name: str, pedigree: Pedigree, x_linked: bool = False, **options: Any) -> Trait:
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
    return biallelic(frequency, penetrance, x_linked or name != mode, mode=mode, **options)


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
