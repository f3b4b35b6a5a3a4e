"""An inherited trait, and everything that can be asked of it about a pedigree."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pgmstudy.errors import PgmStudyError, listing, require_at_least, require_choice, require_probability
from pgmstudy.estimate import Estimate
from pgmstudy.models.pedigree.as_pgmpy import pedigree_evidence, pedigree_network
from pgmstudy.models.pedigree.ascertainment import found_through_probands, has_probands
from pgmstudy.models.pedigree.families import AFFECTED, Pedigree
from pgmstudy.models.pedigree.fitting import Fit, FitSettings, fit_model
from pgmstudy.models.pedigree.locus import Inheritance
from pgmstudy.models.pedigree.queries import (
    conflict_table,
    genotype_posteriors,
    require_mutation_rate,
    total_log_likelihood,
)
from pgmstudy.models.pedigree.records import liability_codes
from pgmstudy.models.pedigree.risks import risk_table, risks_by_age, with_one_in
from pgmstudy.models.pedigree.simulation import simulate_pedigree
from pgmstudy.models.pedigree.weights import LEARNABLE
from pgmstudy.notes import warn

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


class Trait:
    """An inherited trait of one locus: three tables that everyone shares, of founders, transmission and penetrance.

    Make one with `abo`, `biallelic` or `single_locus`, not with this constructor. It never changes; `fit` returns a
    new one. The answers are for research and teaching, not for clinical use.

    Args:
        model: The locus and its tables, in internal form.
        name: What reports call the trait, such as "autosomal recessive".
        mode: The mode of inheritance as in `biallelic`, or None for another kind of trait.
        learned: The tables that `fit` learns unless told otherwise.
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
        """Each genotype's chance in a founder, by Hardy and Weinberg. If X-linked, each sex's genotypes sum to one."""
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
        """The trait in these families as a Bayesian network.

        Args:
            pedigree: The families and their records.

        Returns:
            A plain pgmpy network with the nodes "genotype:ID" and "phenotype:ID", and "typed:ID" and "test:ID" for
                those who were typed or tested. ID is "FAMILY/ID" if the pedigree has a column of families.
        """
        return pedigree_network(self._model, _checked(pedigree))

    def evidence(self, pedigree: Pedigree) -> dict[str, Hashable]:
        """What the pedigree records, to condition `network(pedigree)` on.

        Args:
            pedigree: The families and their records.

        Returns:
            The observed state of each phenotype, typed genotype and test, by the name of its node.
        """
        return pedigree_evidence(self._model, _checked(pedigree))

    def log_likelihood(self, pedigree: Pedigree, *, given_proband: bool = False) -> Estimate:
        """The log of the chance of everything recorded, in nats.

        Args:
            pedigree: The families and their records.
            given_proband: Whether to condition on the probands' phenotypes, for families found through them. If
                nobody is marked, a case is drawn from each family.

        Returns:
            The total over families, with each family's own in `.pointwise`. If records conflict it is minus infinity,
                and `.note` says whose.
        """
        return total_log_likelihood(self._model, _checked(pedigree), given_proband)

    def genotypes(self, pedigree: Pedigree) -> pd.DataFrame:
        """Each person's exact chance of each genotype, given everything recorded in their family.

        Args:
            pedigree: The families and their records.

        Returns:
            A row for each person and a column for each genotype. At an X-linked locus a male's are such as "aY".

        Raises:
            ImpossibleEvidenceError: Records conflict. The message names the people.
            ModelError: The trait has no `mutation_rate`, and a rate of half the frequency would move someone's
                chance of carrying a rare X-linked allele (a frequency of 0.01 or less) by over 5 points.

        Examples:
            >>> import pandas as pd
            >>> from pgmstudy.models.pedigree import biallelic, read_pedigree
            >>> people = {"id": ["pa", "ma", "tom", "ann"], "father": [0, 0, "pa", "pa"], "mother": [0, 0, "ma", "ma"]}
            >>> family = read_pedigree(pd.DataFrame(people).assign(affected=["no", "no", "yes", "no"]))
            >>> biallelic(0.02, mode="recessive").genotypes(family).loc["ann"].round(3).to_dict()
            {'AA': 0.333, 'Aa': 0.667, 'aa': 0.0}
        """
        posteriors = self._posteriors(_checked(pedigree), np.arange(len(pedigree)))
        require_mutation_rate(self._model, pedigree)
        return pd.DataFrame(posteriors, pedigree.people, self._model.locus.state_names)

    def carriers(self, pedigree: Pedigree, *, allele: str | None = None) -> pd.Series:
        """Each person's chance of having at least one copy of an allele, whether or not they are affected.

        Args:
            pedigree: The families and their records.
            allele: The allele's name. None is the last one, which for `biallelic` is the disease allele.

        Returns:
            A probability for each person.
        """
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
        """One person's chance of being a carrier, and of being affected now and by later ages.

        For someone recorded as unaffected, the later risks are given that they are well at their age. Without a
        recorded phenotype they are from birth. Death from other causes is not allowed for.

        Args:
            pedigree: The families and their records.
            person: The person's id.
            by_age: One or more ages in whole years, from the person's own to the last of the trait's penetrance by
                age. None gives that table's later ages, if the trait has one and the person is not affected.
            family: The person's family. None will do if nobody else has their id.
            allele: The allele of the first row, as in `carriers`.

        Returns:
            The columns `probability` and `risk`, which is the same in words, such as "1 in 203". There is a row for
                carrying the allele, one for being affected now if the phenotype is not recorded, and one for each age.

        Examples:
            >>> import pandas as pd
            >>> from pgmstudy.models.pedigree import biallelic, read_pedigree
            >>> people = {"id": ["pa", "sue"], "father": [0, "pa"], "mother": 0, "affected": ["yes", "no"]}
            >>> family = read_pedigree(pd.DataFrame(people).assign(age=[60, 30]))
            >>> ages = pd.DataFrame({"age": [30, 70], "penetrance": [0.5, 0.9]})
            >>> biallelic(0.0001, ages, mode="dominant").risk(family, "sue", by_age=55)["risk"].to_dict()
            {'carries a': '1 in 3', 'affected by age 55, given unaffected at 30': '1 in 6'}
        """
        row, ages = _checked(pedigree)._row_of(person, family), None if by_age is None else np.ravel(by_age).tolist()
        allele, carries = self._carrying(allele)
        family_alone, place = _in_family(pedigree, row)
        (posterior,) = self._posteriors(family_alone, np.array([place]))
        require_mutation_rate(self._model, family_alone, place)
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
        """The chance of each phenotype in a planned child.

        Args:
            pedigree: The families and their records.
            father: One parent's id, or None for an unrelated stranger. The parents may come in either order.
            mother: The other parent's id, or None.
            family: The parents' family. None will do if nobody else has their ids.
            sex: "male" or "female". None is either with an even chance, unless the penetrance depends on it.
            liability: The child's liability class, which is needed if the trait has classes.
            by_age: With penetrance by age, the age by which the child is affected. None is the table's last.

        Returns:
            A probability for each phenotype.

        Examples:
            >>> import pandas as pd
            >>> from pgmstudy.models.pedigree import biallelic, read_pedigree
            >>> people = {"id": ["pa", "ma", "tom", "ann"], "father": [0, 0, "pa", "pa"], "mother": [0, 0, "ma", "ma"]}
            >>> family = read_pedigree(pd.DataFrame(people).assign(affected=["no", "no", "yes", "no"]))
            >>> float(biallelic(0.02, mode="recessive").child_risk(family, "pa", "ma")["affected"].round(3))
            0.25
        """
        model, name = self._model, "planned child"
        while (_checked(pedigree).table["id"] == name).any():
            name = f"next {name}"
        larger = pedigree.with_child(father, mother, family=family, name=name, sex=sex, liability=liability)
        (posterior,) = genotype_posteriors(model, larger, np.array([len(pedigree)]))
        require_mutation_rate(model, *_in_family(larger, len(pedigree)))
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
        """The Mendelian inconsistencies: whose records cannot all be right under this trait.

        Args:
            pedigree: The families and their records.

        Returns:
            A row for each impossible family, with `people`, the ids of a smallest set who conflict, and the `conflict`
                in words. If that search is cut short, it is a set from which nobody can be left out.
        """
        return conflict_table(self._model, _checked(pedigree))

    def simulate(
        self, pedigree: Pedigree, *, typed: float = 0.0, given_proband: bool = False, seed: int = 0
    ) -> Pedigree:
        """Pass genes down the families at random, and draw everyone's phenotype.

        Args:
            pedigree: The people, with any ages or classes that the penetrance needs. Their tests are dropped.
            typed: The share of people who get a recorded genotype, from 0 to 1.
            given_proband: Whether the probands keep their phenotypes and the rest is drawn given those, as in
                families found through them.
            seed: The same seed gives the same draw.

        Returns:
            The same people with new phenotypes, and their hidden genotypes in the column `true_genotype`.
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
        n_jobs: int | None = None,
    ) -> FittedTrait:
        """Learn the trait's numbers from families by maximum likelihood.

        Args:
            pedigree: The families and their records.
            learn: Any of "frequencies", "penetrance" and "transmission". None is the first two, or only the first
                for `abo`, a marker and penetrance by age. Penetrance is learned for each liability class.
            given_proband: Whether each family was found through a case, on whose phenotype the fit is then
                conditioned: the one marked as `proband` or, if nobody is, one drawn from each family. None is True if
                any are marked. If none are, and nine families in ten have a case, it is refused.
            keep_zeros: Whether impossible outcomes stay impossible, such as a case without the allele.
            restarts: The number of starting points, of which this trait is the first.
            level: The confidence level of the intervals. None skips them, which is faster.
            seed: Fixes the other starting points.
            n_jobs: The number of worker processes, as for `compare`.

        Returns:
            A new trait, with `estimates`. Its `doubts` are also given as warnings.

        Examples:
            >>> from pgmstudy.models.pedigree import biallelic, regular_families
            >>> families = biallelic(0.3).simulate(regular_families(200))
            >>> fitted = biallelic(0.1).fit(families, learn="frequencies", restarts=1, level=None)
            >>> round(float(fitted.frequencies["a"]), 1)
            0.3
        """
        learn = self._learned if learn is None else [learn] if isinstance(learn, str) else learn
        for table in learn:
            require_choice("table to learn", table, LEARNABLE)
        require_at_least("restarts", restarts, 1)
        if level is not None:
            require_probability("level", level)
        if given_proband is None:
            is_disease = AFFECTED in self._model.phenotypes
            given_proband = (found_through_probands if is_disease else has_probands)(_checked(pedigree))
        settings = FitSettings(learn, given_proband, keep_zeros, restarts, level, seed, n_jobs)
        fitted = FittedTrait(self, fit_model(self._model, self.mode, _checked(pedigree), settings), given_proband)
        warn(*fitted.doubts)
        return fitted

    def _posteriors(self, pedigree: Pedigree, rows: np.ndarray) -> np.ndarray:
        if not self._has_allele:
            warn("The sporadic mode has no allele. These genotypes follow only from the fit's starting frequency.")
        return genotype_posteriors(self._model, pedigree, rows)

    def _carrying(self, allele: str | None) -> tuple[str, np.ndarray]:
        """An allele, by default the last, and a mask of the states that have it."""
        locus = self._model.locus
        allele = locus.alleles[-1] if allele is None else str(allele)
        require_choice("allele", allele, locus.alleles)
        return allele, locus.mendel[locus.pair_of_state, locus.alleles.index(allele)] > 0


class FittedTrait(Trait):
    """A trait whose numbers were learned. `Trait.fit` makes one, and it answers all that a `Trait` does.

    Args:
        start: The trait that the fit started from.
        fit: The fit's results, in internal form.
        given_proband: Whether the likelihood was conditioned on the probands' phenotypes.

    Attributes:
        estimates: A row for each parameter, with its `estimate`. Unless `level` was None, `lower` and `upper` are its
            profile-likelihood interval, and `pinned` is False if the likelihood is flat along it or the interval is
            wider than 0.5.
        max_log_likelihood: The log-likelihood at the estimates, in nats.
        n_parameters: The number of free parameters.
        converged: Whether the best start had stopped improving.
        restart_log_likelihoods: The log-likelihood at which each start ended.
    """

    def __init__(self, start: Trait, fit: Fit, given_proband: bool) -> None:
        super().__init__(fit.model, start.name, start.mode, start._learned)
        self.estimates, self.given_proband = fit.estimates, given_proband
        self.max_log_likelihood, self.n_parameters = fit.log_likelihood, fit.n_parameters
        self.converged, self.restart_log_likelihoods = fit.converged, fit.restart_log_likelihoods
        self._has_allele = fit.has_allele

    @property
    def aic(self) -> float:
        """Akaike's criterion: twice the number of parameters less twice the log-likelihood. Lower is better."""
        return 2 * self.n_parameters - 2 * self.max_log_likelihood

    @property
    def doubts(self) -> list[str]:
        """Sentences on a fit that did not converge, and on parameters that the data cannot pin down."""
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


def _in_family(pedigree: Pedigree, row: int) -> tuple[Pedigree, int]:
    """A person's family alone, and their row in it."""
    family = pedigree.select([pedigree.families[pedigree.lineage.family[row]]])
    return family, family.people.get_loc(pedigree.people[row])


def _checked(pedigree: Pedigree) -> Pedigree:
    if not isinstance(pedigree, Pedigree):
        raise PgmStudyError(f"Expected a Pedigree, not {type(pedigree).__name__}. read_pedigree makes one.")
    return pedigree
