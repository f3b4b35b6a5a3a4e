"""A method of finding a graph, with its settings, put to a table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pgmstudy.engine.discrete.structure.dependence import GTest
from pgmstudy.engine.discrete.structure.optimise import optimise
from pgmstudy.engine.discrete.structure.scores import Score
from pgmstudy.engine.discrete.structure.trees import augmented_tree, naive_bayes, table_gains
from pgmstudy.engine.gaussian.structure.dependence import WilksTest, covariance_gains
from pgmstudy.engine.gaussian.structure.optimise import expected_moments, with_settled_shapes
from pgmstudy.engine.gaussian.structure.optimise import optimise as optimise_regressions
from pgmstudy.engine.gaussian.structure.problem import ValueProblem
from pgmstudy.engine.gaussian.structure.scores import Penalty
from pgmstudy.errors import ModelError, PgmStudyError, require_choice, require_positive
from pgmstudy.learn.pc import IndependenceTest, pc
from pgmstudy.learn.posing import AnyProblem, Numbering, is_of_ratings, regression_problem, table_problem
from pgmstudy.networks.graphs import to_dag
from pgmstudy.networks.memory import with_provenance
from pgmstudy.networks.provenance import Provenance
from pgmstudy.tables.knowledge import Knowledge
from pgmstudy.tables.lagging import without_curved_trend
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table, choose_local

if TYPE_CHECKING:
    from pgmpy.base import DAG

METHODS = ("order", "hill_climb", "pc", "chow_liu", "tan", "naive_bayes", "independent")
SCORES = ("sparse", "bic", "aic", "bdeu", "k2")
REGRESSION_SCORES = ("sparse", "bic", "aic")

_TREES = ("chow_liu", "tan")
_WITH_TARGET = ("tan", "naive_bayes")


@dataclass(frozen=True)
class _Criteria:
    """What the methods need of one kind of local model."""

    pose: Callable[[Table, Knowledge], AnyProblem]
    score: Callable[[str, float], Any]
    optimise: Callable[..., np.ndarray]
    test: Callable[..., IndependenceTest]
    gains: Callable[..., Callable[[np.ndarray, np.ndarray], np.ndarray]]


def _penalty(score: str) -> Penalty:
    """For regressions, "sparse" and "bic" are the same."""
    return Penalty("aic", sparse=False) if score == "aic" else Penalty()


_CRITERIA = {
    "tables": _Criteria(
        pose=table_problem,
        score=Score,
        optimise=optimise,
        test=lambda problem, _: GTest(problem),
        gains=lambda problem, _: partial(table_gains, problem),
    ),
    "regressions": _Criteria(
        pose=regression_problem,
        score=lambda name, _: _penalty(name),
        optimise=optimise_regressions,
        test=lambda problem, rng: WilksTest(problem, expected_moments(problem, rng)),
        gains=lambda problem, rng: partial(covariance_gains, expected_moments(problem, rng)),
    ),
}


@dataclass(frozen=True)
class Search:
    """The keywords of `learn_structure` that have these names."""

    method: str = "order"
    score: str = "sparse"
    local: str | None = None
    target: Name | None = None
    equivalent_sample_size: float = 1.0
    significance_level: float = 0.01
    effort: float = 1.0

    def __post_init__(self) -> None:
        require_choice("method", self.method, METHODS)
        require_choice("score", self.score, SCORES)
        require_positive("equivalent_sample_size", self.equivalent_sample_size)
        require_positive("effort", self.effort)
        if not 0 < self.significance_level < 1:
            raise PgmStudyError(f"significance_level must lie between 0 and 1, not {self.significance_level}.")
        if self.method in _WITH_TARGET and self.target is None:
            raise PgmStudyError(f"Method {self.method!r} needs target=, the column to predict.")
        if self.local == "regressions" and self.score not in REGRESSION_SCORES:
            raise PgmStudyError(
                f"Score {self.score!r} is for tables of states. With regressions, choose 'sparse' or 'aic'."
            )

    def local_for(self, table: Table) -> str:
        needs_states = self.score not in REGRESSION_SCORES
        local = choose_local(table, self.local, needs_states)
        is_open = self.local is None and self.method == "order" and not needs_states and table.schema.bins is None
        return "regressions" if is_open and not table.measurements and is_of_ratings(table) else local

    def pose(self, table: Table, knowledge: Knowledge) -> PosedSearch:
        local = self.local_for(table)
        if table.experiments is not None and self.method in ("pc", *_TREES):
            raise PgmStudyError(f"Method {self.method!r} cannot use interventions. Choose 'order' or 'hill_climb'.")
        if self.target is not None:
            table.variables.positions([self.target], "target")
        search = replace(self, local=local)
        if self.method not in _WITH_TARGET:  # a classifier's arrows say nothing of what came first
            knowledge = knowledge.for_table(table)
        problem = _CRITERIA[local].pose(table.binned() if local == "tables" else table, knowledge)
        provenance = Provenance.of(table, knowledge, self.method, **vars(search))
        posed = PosedSearch(search, problem, Numbering.of(table), provenance)
        if self.method in _TREES:
            posed.require_one_parent_each()
        return posed

    def pose_for_reading(self, table: Table, knowledge: Knowledge) -> PosedSearch:
        """For a graph whose edges are claims, so that a shared trend or season must not pass for one."""
        if self.method in ("order", "hill_climb", "pc"):
            knowledge = knowledge.with_calendar_of(table)
        return self.pose(without_curved_trend(table), knowledge)


@dataclass(frozen=True, eq=False)
class PosedSearch:
    """A search with the arrays that it is to run on, which a bootstrap resamples."""

    search: Search
    problem: AnyProblem
    numbering: Numbering
    provenance: Provenance

    @property
    def target(self) -> int | None:
        return self.numbering.names.index(self.search.target) if self.search.method in _WITH_TARGET else None

    @property
    def experiments(self) -> tuple[tuple[Name, ...], ...]:
        return self.provenance.knowledge.experiments

    @property
    def numbers(self) -> list[Name]:
        """The variables that it sees as numbers: measurements, and some ordered states."""
        return [name for name, n_states in zip(self.numbering.names, self.problem.cards, strict=True) if not n_states]

    @property
    def set_from_outside(self) -> list[list[Name]]:
        """By each experiment and, in time, before each step. An edge with one end among such variables is directed."""
        past = self.provenance.past
        given = [] if past is None else [[name for name in past.given if name in self.numbering.names]]
        return [*map(list, self.experiments), *filter(None, given)]

    def graph(self, seed: int) -> DAG:
        edges = self.numbering.edges(self.run(np.random.default_rng(seed)))
        return with_provenance(to_dag(self.numbering.columns, edges), self.provenance)

    def for_resamples(self, share_of_effort: float, seed: int) -> PosedSearch:
        """An order search with less effort, and with the curves that it may use chosen once."""
        if self.search.method != "order":
            return self
        search = replace(self.search, effort=self.search.effort * share_of_effort)
        problem = self.problem
        if isinstance(problem, ValueProblem):
            problem = with_settled_shapes(problem, _penalty(search.score), search.effort, np.random.default_rng(seed))
        return replace(self, problem=problem, search=search)

    def run(self, rng: np.random.Generator) -> np.ndarray:
        # Ties go to the first variable, so a fixed numbering would favour one direction of each reversible edge.
        shuffle = rng.permutation(len(self.problem.cards))
        back = np.argsort(shuffle)
        target = None if self.target is None else int(back[self.target])
        return _run(self.search, self.problem.variables(shuffle), target, rng)[np.ix_(back, back)]

    def require_one_parent_each(self) -> None:
        features = np.arange(len(self.problem.cards)) != self.target
        for child in np.flatnonzero((self.problem.required[features].sum(axis=0) > 1) & features):
            raise ModelError(
                f"{str(self.numbering.names[child])!r} has several required parents, but the tree of method "
                f"{self.search.method!r} gives it one. Choose 'order' or 'hill_climb'."
            )


def _run(search: Search, problem: AnyProblem, target: int | None, rng: np.random.Generator) -> np.ndarray:
    criteria = _CRITERIA[str(search.local)]
    if search.method in ("order", "hill_climb"):
        score = criteria.score(search.score, search.equivalent_sample_size)
        return criteria.optimise(problem, score, search.effort if search.method == "order" else 0.0, rng)
    if search.method == "pc":
        return pc(criteria.test(problem, rng), problem, search.significance_level, search.effort)
    if search.method in _TREES:
        return augmented_tree(problem, target, problem.varies, criteria.gains(problem, rng))
    return problem.required if target is None else naive_bayes(problem, target)
