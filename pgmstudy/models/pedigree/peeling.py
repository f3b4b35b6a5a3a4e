"""All families as one factor graph with tied tables, planned once and run for any numbers."""

import numpy as np

from pgmstudy.engine.discrete.contraction import BYTES_PER_CELL, Contraction
from pgmstudy.engine.discrete.factor_graph import MISSING, FactorGraph, log_of
from pgmstudy.engine.discrete.sampling import sample_rows
from pgmstudy.errors import TooLargeError
from pgmstudy.limits import MEMORY_BUDGET
from pgmstudy.models.pedigree.lineage import FEMALE, MALE, NOBODY, UNKNOWN, Lineage
from pgmstudy.models.pedigree.locus import Inheritance
from pgmstudy.models.pedigree.records import Records


class TooManyLoopsError(TooLargeError):
    """One family does not fit in memory. Its number lets the caller name it."""

    family: int


class Peeling:
    """Exact inference on a lineage, with one variable for each person's genotype.

    Every entry of the graph's tables is a copy of one entry of the *sources*: the founder, transmission, penetrance
    and typing tables end to end, and a 1 for the tables that no fit changes. People on whom no observation depends
    cost nothing, unless they are `wanted`. A later identical twin has one parent in the graph: the first twin.
    """

    def __init__(
        self,
        model: Inheritance,
        lineage: Lineage,
        records: Records,
        wanted: np.ndarray | None = None,
        memory_budget: float = MEMORY_BUDGET,
    ) -> None:
        self.locus, self.lineage = model.locus, lineage
        self.n_families = int(lineage.family.max()) + 1
        self.wanted = np.zeros(len(lineage.sex), dtype=bool) if wanted is None else wanted
        self.kind = lineage.sex if model.locus.x_linked else np.full(len(lineage.sex), UNKNOWN)
        self._copied, self._log_share = self._lay_out_tables(model, records)
        self._batches = self._plan(model, records, np.arange(len(lineage.sex)), memory_budget)

    def log_likelihoods(self, model: Inheritance) -> np.ndarray:
        """One for each family."""
        log_values = self._log_values(_sources(model))
        return sum(
            (self._by_family(people, plan.log_shares(log_values)) for people, plan in self._batches), np.zeros(1)
        )

    def expected_counts(self, model: Inheritance) -> tuple[float, np.ndarray]:
        """The log-likelihood, and how often each entry of `model.vector()` is expected to have been used.

        A count is also the entry times the log-likelihood's derivative by it.
        """
        sources = _sources(model)
        log_values, total, counts = self._log_values(sources), 0.0, np.zeros(len(sources))
        for _, plan in self._batches:
            log_shares, used = plan.expected_counts(log_values)
            total += log_shares.sum()
            counts += np.bincount(self._copied, used[: len(log_values)], len(sources))
        n_states, n_pairs = len(self.locus.state_names), len(self.locus.pairs)
        founders, children, shown, _ = np.split(np.arange(len(sources)), self._source_starts[1:])
        slopes = np.divide(counts, sources, out=np.zeros_like(counts), where=sources > 0)
        # A genotype's count is shared among the pairs of parental alleles that make it.
        by_alleles = self.locus.union @ slopes[founders]
        frequencies = model.frequencies * ((by_alleles + by_alleles.T) @ model.frequencies)
        by_parents = np.tensordot(slopes[children].reshape(n_pairs, n_pairs, n_states), self.locus.union, (2, 2))
        by_father, by_mother = (np.einsum(axes, by_parents, model.gametes) for axes in ("fmab,mb->fa", "fmab,fa->mb"))
        gametes = model.gametes * (by_father + by_mother)
        return total, np.concatenate([frequencies, gametes.ravel(), counts[shown]])

    def posteriors(self, model: Inheritance) -> tuple[np.ndarray, np.ndarray]:
        """Each family's log-likelihood, and person x state probabilities, which are zero for those not wanted."""
        log_values = self._log_values(_sources(model))
        totals, found = np.zeros(self.n_families), np.zeros((len(self.kind), len(self.locus.state_names)))
        for people, plan in self._batches:
            log_shares, counts = plan.expected_counts(log_values)
            totals += self._by_family(people, log_shares)
            asked = people[self.wanted[people]]
            starts = plan.graph.table_start[plan.graph.n_factors - len(asked) :]
            for kind in np.unique(self.kind[asked]):
                states, these = self.locus.states_of(kind), self.kind[asked] == kind
                found[np.ix_(asked[these], states)] = counts[starts[these, None] + np.arange(len(states))]
        return totals, found

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """A joint posterior draw of the states of the observed people and their ancestors; `MISSING` for the rest."""
        states = np.concatenate([sample_rows(plan.directed()[1], 1, rng)[0] for _, plan in self._batches])
        people = np.concatenate([people for people, _ in self._batches])
        first = np.array([self.locus.states_of(kind)[0] for kind in (UNKNOWN, MALE, FEMALE)])[self.kind[people]]
        drawn = np.empty(len(people), dtype=np.int64)
        drawn[people] = np.where(states == MISSING, MISSING, states + first)
        return drawn

    def _by_family(self, people: np.ndarray, log_shares: np.ndarray) -> np.ndarray:
        return np.bincount(self.lineage.family[people], log_shares, self.n_families)

    def _log_values(self, sources: np.ndarray) -> np.ndarray:
        return log_of(sources)[self._copied] + self._log_share

    def _lay_out_tables(self, model: Inheritance, records: Records) -> tuple[np.ndarray, np.ndarray]:
        """Give each kind of person a set of tables. Return the source of each entry, and the log of its multiplier."""
        locus, n_pairs, n_states = self.locus, len(self.locus.pairs), len(self.locus.state_names)
        sizes = np.array([n_states, n_pairs * n_pairs * n_states, model.penetrance.size, n_pairs * n_pairs])
        self._source_starts = np.cumsum(sizes) - sizes
        founders, children, shown, typing = np.split(np.arange(sizes.sum()), self._source_starts[1:])
        fathers, mothers = (locus.pair_of_state[locus.states_of(sex)] for sex in (MALE, FEMALE))
        n_phenotypes = len(model.phenotypes)
        shown = shown.reshape(-1, n_pairs, n_phenotypes).transpose(0, 2, 1)
        copied, log_share, at, the_one = [], [], 0, sizes.sum()
        # Where each person's own table, their phenotype's, their typed genotype's and their test's start.
        self._starts = np.zeros((4, len(self.kind)), dtype=np.int64)
        for kind in np.unique(self.kind):
            states, these = locus.states_of(kind), self.kind == kind
            pairs = locus.pair_of_state[states]
            tables = [
                founders[states],
                children.reshape(n_pairs, n_pairs, n_states)[np.ix_(fathers, mothers, states)],
                shown[:, :, pairs],
                typing.reshape(n_pairs, n_pairs).T[:, pairs],
            ]
            sizes = np.array([table.size for table in tables])
            start = at + np.cumsum(sizes) - sizes
            at += sizes.sum()
            self._starts[:3, these] = [
                np.where(self.lineage.father[these] == NOBODY, start[0], start[1]),
                start[2] + (records.liability * n_phenotypes + records.phenotype)[these] * len(states),
                start[3] + records.typed[these] * len(states),
            ]
            copied += [table.ravel() for table in tables]
            log_share.append(np.repeat(np.log([locus.share_of(kind)] * 2 + [1, 1]), sizes))
            twins = np.flatnonzero(these & self.lineage.is_later_twin)
            tested = np.flatnonzero(these & (records.test != MISSING))
            results = [
                records.chances_of_results(person, locus)[pairs, records.test[person]] for person in tested.tolist()
            ]
            fixed = np.concatenate([np.eye(len(states)).ravel(), *results])
            self._starts[0, twins] = at
            self._starts[3, tested] = at + len(states) * (len(states) + np.arange(len(tested)))
            at += len(fixed)
            copied.append(np.full(len(fixed), the_one))
            log_share.append(log_of(fixed))
        return np.concatenate(copied), np.concatenate(log_share)

    def _plan(
        self, model: Inheritance, records: Records, people: np.ndarray, memory_budget: float
    ) -> list[tuple[np.ndarray, Contraction]]:
        """One contraction for these people or, if that is too large, one for each half of their families."""
        plan = Contraction(
            self._graph(model, records, people), self._certain(model, records)[people], (), memory_budget
        )
        if plan.fits:
            return [(people, plan)]
        family = self.lineage.family[people]
        families = np.unique(family)
        if len(families) == 1:
            needed, limit = plan.plan.cells * BYTES_PER_CELL / 2**30, memory_budget / 2**30
            error = TooManyLoopsError(
                f"has too many loops for an exact answer: it needs at least {needed:.3g} GiB and the limit is "
                f"{limit:.3g} GiB. Leave out distant ancestors or use fewer alleles."
            )
            error.family = int(families[0])
            raise error
        first = family < families[len(families) // 2]
        return [batch for half in (first, ~first) for batch in self._plan(model, records, people[half], memory_budget)]

    def _certain(self, model: Inheritance, records: Records) -> np.ndarray:
        """Each person's state where faultless typing leaves only one, because that breaks loops."""
        row = np.full(len(self.kind), MISSING)
        for kind in np.unique(self.kind) if model.error_rate == 0 else ():
            matches = self.locus.pair_of_state[self.locus.states_of(kind)] == np.arange(len(self.locus.pairs))[:, None]
            state_of_pair = np.append(np.where(matches.sum(axis=1) == 1, matches.argmax(axis=1), MISSING), MISSING)
            row[self.kind == kind] = state_of_pair[records.typed[self.kind == kind]]
        return row

    def _graph(self, model: Inheritance, records: Records, people: np.ndarray) -> FactorGraph:
        lineage, own = self.lineage.among(people), np.arange(len(people))
        cards = np.array([len(self.locus.states_of(kind)) for kind in (UNKNOWN, MALE, FEMALE)])[self.kind[people]]
        trios = np.column_stack([lineage.father, lineage.mother, own])
        later = own[lineage.is_later_twin]
        trios[later, 0], trios[later, 1] = NOBODY, lineage.first_twin[later]
        shown, typed, tested = (
            own[codes[people] != MISSING] for codes in (records.phenotype, records.typed, records.test)
        )
        wanted = own[self.wanted[people]]
        singles = np.concatenate([shown, typed, tested, wanted])
        lengths = np.concatenate([(trios != NOBODY).sum(axis=1), np.ones(len(singles), int)])
        starts = self._starts[:, people]
        past_the_tables = len(self._copied) + np.cumsum(cards[wanted]) - cards[wanted]
        return FactorGraph(
            cards,
            np.concatenate([[0], np.cumsum(lengths)]),
            np.concatenate([trios[trios != NOBODY], singles]),
            np.concatenate([starts[0], starts[1, shown], starts[2, typed], starts[3, tested], past_the_tables]),
            np.arange(len(lengths)) < len(people),
            self._log_values(_sources(model)),
        )


def _sources(model: Inheritance) -> np.ndarray:
    return np.concatenate(
        [table.ravel() for table in (model.founders(), model.children(), model.penetrance, model.typing(), np.ones(1))]
    )
