"""An inherited trait, and everything that can be asked of it about a pedigree."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Hashable, Sequence
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pgmstudy.errors import PgmStudyError, PgmStudyWarning, listing, require_at_least, require_choice
from pgmstudy.estimate import Estimate
from pgmstudy.models.pedigree.as_pgmpy import pedigree_evidence, pedigree_network
from pgmstudy.models.pedigree.families import Pedigree
from pgmstudy.models.pedigree.fitting import Fit, FitSettings, fit_model
from pgmstudy.models.pedigree.locus import Inheritance
from pgmstudy.models.pedigree.queries import (
    carriers_for_lack_of_mutation,
    conflict_table,
    genotype_posteriors,
    total_log_likelihood,
)
from pgmstudy.models.pedigree.records import liability_codes
from pgmstudy.models.pedigree.risks import risk_table, risks_by_age, with_one_in
from pgmstudy.models.pedigree.simulation import simulate_pedigree
from pgmstudy.models.pedigree.weights import LEARNABLE

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


class Trait:
    """Three tables that everyone shares: founders' genotypes, transmission and penetrance.

    `abo`, `biallelic` and `single_locus` make one. It never changes; `fit` returns a new one.
    """

    _has_allele = True

    def __init__(self, model: Inheritance, name: str, mode: str | None, learned: Collection[str]) -> None:
        self._model, self._learned = model, learned
        self.name, self.mode = name, mode

    def __repr__(self) -> str:
        if not self._has_allele:
            return f"{type(self).__name__}: {self.name}; no allele"
        frequencies = ", ".join(f"{allele} {share:.4g}" for allele, share in self.frequencies.items())
        return f"{type(self).__name__}: {self.name}; allele frequencies {frequencies}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(repr(self))}</p>{self.penetrance.to_html(float_format='{:.4g}'.format)}"

    @property
    def frequencies(self) -> pd.Series:
        """The frequency of each allele among founders."""
        alleles = pd.Index(self._model.locus.alleles, name="allele")
        return pd.Series(self._model.frequencies.copy(), alleles, name="frequency")

    @property
    def founder_priors(self) -> pd.Series:
        """The chance of each genotype in a founder. At an X-linked locus, each sex's genotypes sum to one."""
        return pd.Series(self._model.founders(), pd.Index(self._model.locus.state_names, name="genotype"), name="prior")

    @property
    def transmission(self) -> pd.DataFrame:
        """Parent's genotype x allele passed on, mutation included. The two parents pass theirs on independently."""
        locus = self._model.locus
        return pd.DataFrame(self._model.gametes.copy(), pd.Index(locus.pair_names, name="genotype"), locus.alleles)

    @property
    def penetrance(self) -> pd.DataFrame:
        """Genotype x phenotype, within each liability class if there are any; or age x genotype, if given so."""
        model = self._model
        if model.by_age is not None:
            return model.by_age.table.copy()
        rows = pd.Index(model.locus.pair_names, name="genotype")
        if model.classes:
            rows = pd.MultiIndex.from_product([model.classes, rows], names=["liability", "genotype"])
        return pd.DataFrame(model.penetrance.reshape(len(rows), -1).copy(), rows, list(model.phenotypes))

    def network(self, pedigree: Pedigree) -> DiscreteBayesianNetwork:
        """A pgmpy network with the nodes "genotype:ID", "phenotype:ID", "typed:ID" and "test:ID".

        The last two are for those who were typed or tested. ID is "FAMILY/ID" if the pedigree has families.
        """
        return pedigree_network(self._model, _checked(pedigree))

    def evidence(self, pedigree: Pedigree) -> dict[str, Hashable]:
        """What the pedigree records, by node of `network(pedigree)`."""
        return pedigree_evidence(self._model, _checked(pedigree))

    def log_likelihood(self, pedigree: Pedigree, *, given_proband: bool = False) -> Estimate:
        """The total over families, with `.pointwise` for each. If it is minus infinity, `.note` says who conflicts."""
        return total_log_likelihood(self._model, _checked(pedigree), given_proband)

    def genotypes(self, pedigree: Pedigree) -> pd.DataFrame:
        """Person x genotype: the exact posterior, given everything recorded in the family."""
        posteriors = genotype_posteriors(self._model, _checked(pedigree), np.arange(len(pedigree)))
        if not self._has_allele:
            message = "The sporadic mode has no allele. These genotypes follow only from the fit's starting frequency."
            warnings.warn(message, PgmStudyWarning, stacklevel=2)
        if len(mothers := carriers_for_lack_of_mutation(self._model, pedigree, posteriors)):
            warnings.warn(
                f"Without a mutation rate, the mother of a case must come out a carrier "
                f"({listing(pedigree.table['id'].iloc[mothers])}). But up to a third of the cases of a severe "
                "X-linked disease are new mutations: give mutation_rate= (--mutation-rate).",
                PgmStudyWarning,
                stacklevel=2,
            )
        return pd.DataFrame(posteriors, pedigree.people, self._model.locus.state_names)

    def carriers(self, pedigree: Pedigree, *, allele: str | None = None) -> pd.Series:
        """Each person's chance of having at least one copy of an allele, by default the last one."""
        allele, carries = self._carrying(allele)
        return self.genotypes(pedigree).loc[:, carries].sum(axis=1).rename(f"P(carries {allele})")

    def risk(
        self,
        pedigree: Pedigree,
        person: Hashable,
        *,
        by_age: int | Sequence[int] | None = None,
        family: Hashable | None = None,
        allele: str | None = None,
    ) -> pd.DataFrame:
        """One person's chances, each as a `probability` and as a `risk` such as "1 in 203".

        The rows are for carrying `allele`, as in `carriers`; for being affected now, if that is not recorded; and, with
        penetrance by age, for being affected by each of `by_age`, by default the table's later ages. For someone
        recorded as unaffected, those are given that they are well at their age. `family` is needed if ids repeat.
        """
        row, ages = _checked(pedigree)._row_of(person, family), None if by_age is None else np.ravel(by_age).tolist()
        allele, carries = self._carrying(allele)
        posterior = self.genotypes(pedigree).iloc[row].to_numpy()
        risks = risk_table(self._model, pedigree, row, posterior, ages)
        return with_one_in({f"carries {allele}": posterior @ carries, **risks})

    def child_risk(
        self,
        pedigree: Pedigree,
        father: Hashable | None,
        mother: Hashable | None,
        *,
        family: Hashable | None = None,
        sex: str | None = None,
        liability: Hashable | None = None,
        by_age: int | None = None,
    ) -> pd.Series:
        """The chance of each phenotype in a planned child. A parent given as None is an unrelated stranger.

        With penetrance by age it is the chance by the age `by_age`, by default the table's last.
        """
        model, name = self._model, "planned child"
        while (_checked(pedigree).table["id"] == name).any():
            name = f"next {name}"
        larger = pedigree.with_child(father, mother, family=family, name=name, sex=sex, liability=liability)
        (posterior,) = genotype_posteriors(model, larger, np.array([len(pedigree)]))
        if model.locus.x_linked:
            self.genotypes(pedigree)  # warns if the mother is a carrier only for lack of a mutation rate
        if model.by_age is not None and by_age is None:
            by_age = model.by_age.ages[-1]
        if by_age is not None:
            (risk,) = risks_by_age(model, larger, len(pedigree), posterior, [by_age]).values()
            chances = np.array([1 - risk, risk])
        else:
            is_child = np.arange(len(larger.lineage.sex)) == len(pedigree)
            (own_class,) = liability_codes(model, larger, is_child)[is_child]
            chances = posterior @ model.penetrance[own_class, model.locus.pair_of_state]
        return pd.Series(chances, pd.Index(model.phenotypes, name="phenotype"), name="probability")

    def conflicts(self, pedigree: Pedigree) -> pd.DataFrame:
        """A row for each impossible family: a smallest set of `people` who conflict, and the `conflict` in words."""
        return conflict_table(self._model, _checked(pedigree))

    def simulate(
        self, pedigree: Pedigree, *, typed: float = 0.0, given_proband: bool = False, seed: int = 0
    ) -> Pedigree:
        """The same people with new phenotypes, and their hidden genotypes in the column `true_genotype`.

        A share `typed` of them get a recorded genotype. With `given_proband` the probands keep their phenotypes and the
        rest is drawn given those, as in families found through them.
        """
        if not 0 <= typed <= 1:
            raise PgmStudyError(f"typed is the share of people with a recorded genotype, from 0 to 1, not {typed}.")
        return simulate_pedigree(self._model, _checked(pedigree), typed, given_proband, seed)

    def fit(
        self,
        pedigree: Pedigree,
        *,
        learn: str | Collection[str] | None = None,
        given_proband: bool | None = None,
        keep_zeros: bool = False,
        restarts: int = 4,
        level: float | None = 0.95,
        seed: int = 0,
        n_jobs: int = 1,
    ) -> FittedTrait:
        """The maximum-likelihood trait, from `restarts` starts of which this trait is the first.

        `learn` names any of "frequencies", "penetrance" and "transmission"; the default is the first two, and for
        `abo` the first. Penetrance is learned for each liability class. `keep_zeros` holds impossible outcomes
        impossible. The likelihood is conditioned on the probands' phenotypes if any are marked, unless `given_proband`
        says otherwise. `level` is that of the intervals; None skips them.
        """
        learn = self._learned if learn is None else [learn] if isinstance(learn, str) else learn
        for table in learn:
            require_choice("table to learn", table, LEARNABLE)
        require_at_least("restarts", restarts, 1)
        if level is not None and not 0 < level < 1:
            raise PgmStudyError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
        if given_proband is None:
            given_proband = has_probands(_checked(pedigree))
        settings = FitSettings(learn, given_proband, keep_zeros, restarts, level, seed, n_jobs)
        fitted = FittedTrait(self, fit_model(self._model, self.mode, _checked(pedigree), settings), given_proband)
        for doubt in fitted.doubts:
            warnings.warn(doubt, PgmStudyWarning, stacklevel=2)
        return fitted

    def _carrying(self, allele: str | None) -> tuple[str, np.ndarray]:
        """An allele, by default the last, and a mask of the states that have it."""
        locus = self._model.locus
        allele = locus.alleles[-1] if allele is None else str(allele)
        require_choice("allele", allele, locus.alleles)
        return allele, locus.mendel[locus.pair_of_state, locus.alleles.index(allele)] > 0


class FittedTrait(Trait):
    """A trait whose numbers were learned.

    `estimates` has a row for each parameter: its estimate, the lower and upper end of its profile-likelihood interval,
    and whether the data `pinned` it down. `restart_log_likelihoods` says where each start ended.
    """

    def __init__(self, start: Trait, fit: Fit, given_proband: bool) -> None:
        super().__init__(fit.model, start.name, start.mode, start._learned)
        self.estimates, self.given_proband = fit.estimates, given_proband
        self.max_log_likelihood, self.n_parameters = fit.log_likelihood, fit.n_parameters
        self.converged, self.restart_log_likelihoods = fit.converged, fit.summits
        self._has_allele = fit.has_allele

    @property
    def aic(self) -> float:
        """2k - 2 ln L; lower is better."""
        return 2 * self.n_parameters - 2 * self.max_log_likelihood

    @property
    def doubts(self) -> list[str]:
        """The fit's warnings."""
        doubts = [] if self.converged else [f"The fit ({self.name}) was still improving when it stopped."]
        if "pinned" in self.estimates and len(loose := self.estimates.index[~self.estimates["pinned"]]):
            doubts.append(
                f"The data cannot pin down {listing(loose)} ({self.name}): very different values fit about as well. "
                "Go by the intervals, not the estimates."
            )
        return doubts

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{escape(line)}</p>" for line in (repr(self), *self.doubts))
        return lines + self.estimates.to_html(float_format="{:.4g}".format)


def has_probands(pedigree: Pedigree) -> bool:
    return "proband" in pedigree.table and bool(pedigree.table["proband"].any())


def _checked(pedigree: Pedigree) -> Pedigree:
    if not isinstance(pedigree, Pedigree):
        raise PgmStudyError(f"Expected a Pedigree, not {type(pedigree).__name__}. read_pedigree makes one.")
    return pedigree
