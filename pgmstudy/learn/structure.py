"""Learning a graph from a table."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.structure.dependence import GTest
from pgmstudy.engine.discrete.structure.optimise import optimise
from pgmstudy.engine.discrete.structure.problem import Problem
from pgmstudy.engine.discrete.structure.scores import Score
from pgmstudy.engine.discrete.structure.trees import augmented_tree, naive_bayes, table_gains
from pgmstudy.engine.gaussian.structure.dependence import WilksTest, covariance_gains
from pgmstudy.engine.gaussian.structure.optimise import expected_moments
from pgmstudy.engine.gaussian.structure.optimise import optimise as optimise_regressions
from pgmstudy.engine.gaussian.structure.problem import ValueProblem
from pgmstudy.engine.gaussian.structure.scores import Penalty
from pgmstudy.errors import ModelError, PgmStudyError, require_choice, require_whole
from pgmstudy.learn.knowledge import Posed, pose, pose_values, without_interventions
from pgmstudy.learn.pc import IndependenceTest, pc
from pgmstudy.networks.graphs import Structure, to_dag
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.coding import Name
from pgmstudy.tables.repeats import expanded
from pgmstudy.tables.values import ValueTable, value_table

if TYPE_CHECKING:
    from pgmpy.base import DAG

METHODS = ("order", "hill_climb", "pc", "chow_liu", "tan", "naive_bayes", "independent")
SCORES = ("bic", "aic", "bdeu", "k2")

AnyProblem = Problem | ValueProblem


@dataclass(frozen=True)
class _Local:
    """What the methods need of one kind of local model."""

    optimise: Callable[..., np.ndarray]
    test: Callable[..., IndependenceTest]
    gains: Callable[..., Callable[[np.ndarray, np.ndarray], np.ndarray]]


_TABLES = _Local(optimise, lambda problem, _: GTest(problem), lambda problem, _: partial(table_gains, problem))
_REGRESSIONS = _Local(
    optimise_regressions,
    lambda problem, rng: WilksTest(problem, expected_moments(problem, rng)),
    lambda problem, rng: partial(covariance_gains, expected_moments(problem, rng)),
)


def learn_structure(
    data: pd.DataFrame,
    method: str = "order",
    score: str = "bic",
    seed: int = 0,
    *,
    target: Name | None = None,
    required: Structure | None = None,
    forbidden: Structure | None = None,
    tiers: Sequence[Name | Sequence[Name]] | None = None,
    max_parents: int | None = None,
    interventions: Name | None = None,
    equivalent_sample_size: float = 1.0,
    significance_level: float = 0.01,
    effort: float = 1.0,
    bins: Bins | None = None,
    local: str = "tables",
    counts: Name | None = None,
) -> DAG:
    """Learn a directed graph over the columns of a table. `fit_parameters` then makes it a model.

    The graph is one member of an equivalence class, so some of its arrows are arbitrary: `edge_confidence` says which
    to trust. Every method assumes independent rows and no hidden common cause, and obeys `required`, `forbidden`,
    `tiers` and `max_parents`. The searches find a good graph, with no guarantee of the best.

    Args:
        data: The table. No row is dropped for a missing cell: cells are taken to be missing at random, or completely at
            random by `"pc"` and the trees on tables of states. If a gap means something, make it a state.
        method: How the graph is found.

            - `"order"` searches over orderings of the variables for the best `score`. It is usually the most accurate.
            - `"hill_climb"` adds, removes or reverses one edge at a time until none raises `score`. It is quicker.
            - `"pc"` removes edges by tests of independence (PC-stable), given up to five other variables.
            - `"chow_liu"` gives the tree of greatest likelihood, whose queries are cheap.
            - `"tan"` makes `target` a parent of every column, and adds the best tree among those.
            - `"naive_bayes"` makes `target` the only parent of every column, except where that is forbidden.
            - `"independent"` gives no edges but the required ones.
        score: What `"order"` and `"hill_climb"` maximise. `"bic"` gives sparse graphs, and finds the true class given
            enough rows. `"aic"` gives denser ones, often the better density. `"bdeu"` and `"k2"` are Bayesian, and
            `"k2"` scores equivalent graphs differently. `structure_score` has the formulas.
        seed: Fixes the search and breaks ties. The order of the columns does not change the result.
        target: The column to predict, which `"tan"` and `"naive_bayes"` need and the other methods ignore.
        required: Edges that must be present, as a list of (source, target) or a graph. A tree cannot give a column two
            required parents.
        forbidden: Edges that must be absent, in the same form. The reverse edge is still allowed.
        tiers: Groups of columns, earliest first, as in `[["age", "sex"], ["illness"]]`. No edge goes to an earlier
            group, and a column in no group is free.
        max_parents: The most parents that a variable may have, the target of `"tan"` included. With None, only the size
            of its table or regression limits them.
        interventions: The column that says which variables an experiment set in each row. It is not a node. A cell
            holds a column's name, or its position from 1 without this column, or several in a list or joined by `;`,
            `,`, `+` or `|`. A missing or empty cell, 0, `none`, `control`, `obs`, `observed` or `observational` is an
            observation. A row is left out of the score of each variable that it set. `"pc"`, `"chow_liu"` and `"tan"`
            refuse it.
        equivalent_sample_size: The weight of the prior of `"bdeu"`, in rows.
        significance_level: `"pc"` removes an edge if a test's p-value is above this. The test is the G test, or with
            regressions Wilks' lambda.
        effort: Scales how long `"order"` and `"pc"` may search. 10 allows ten times the work, which pays above about
            100 columns. No clock is read.
        bins: How measurements are cut: a number of bins for all, or by column a number or the cut points, as in
            `{"age": [18, 65], "weight": 3}`. None gives four bins of about equal counts. Give `fit_parameters` the
            same.
        local: `"tables"` bins measurements. `"regressions"` keeps them as numbers, takes no `bins`, and needs the score
            `"bic"` or `"aic"`. It can miss a U-shaped relation, which tables see.
        counts: The column that says how many cases each row stands for. With None, each row is one case.

    Returns:
        A pgmpy `DAG` with a node for every column but those of `interventions` and `counts`.

    Raises:
        ModelError: The required edges form a cycle, or go against `forbidden`, `tiers` or `max_parents`.

    Examples:
        Two coins are tossed, and a bell rings if either shows heads.

        >>> import pandas as pd
        >>> data = pd.DataFrame({"coin1": [0, 0, 1, 1], "coin2": [0, 1, 0, 1], "bell": [0, 1, 1, 1], "n": 50})
        >>> sorted(learn_structure(data, counts="n").edges)
        [('coin1', 'bell'), ('coin2', 'bell')]
    """
    data = expanded(data, counts)
    require_whole("seed", seed, 0)
    posed = poser(local)(data, required, forbidden, tiers, max_parents, interventions, bins)
    learner = checked_method(posed, method, score, target, equivalent_sample_size, significance_level, effort)
    return learner.graph(posed, seed)


def regression_graph(
    table: ValueTable,
    method: str = "order",
    seed: int = 0,
    *,
    target: Name | None = None,
    **knowledge: Any,
) -> DAG:
    """`learn_structure(local="regressions")` on columns that are typed already, with the keywords of `pose_values`."""
    posed = pose_values(table, **knowledge)
    return checked_method(posed, method, "bic", target, 1.0, 0.01, 1.0).graph(posed, seed)


def poser(local: str) -> Callable[..., Posed[AnyProblem]]:
    require_choice("local", local, ("tables", "regressions"))
    return pose if local == "tables" else _pose_regressions


def _pose_regressions(
    data: pd.DataFrame,
    required: Structure | None = None,
    forbidden: Structure | None = None,
    tiers: Sequence[Name | Sequence[Name]] | None = None,
    max_parents: int | None = None,
    interventions: Name | None = None,
    bins: Bins | None = None,
) -> Posed[AnyProblem]:
    if bins is not None:
        raise PgmStudyError("Regressions take measurements as numbers. Leave out bins, or choose local='tables'.")
    observed, settings = without_interventions(data, interventions)
    table = value_table(observed)
    return pose_values(table, required, forbidden, tiers, max_parents, settings)


@dataclass(frozen=True)
class StructureMethod:
    """A method with its checked settings."""

    method: str
    score: Any  # a Score for tables, a Penalty for regressions
    target: int | None
    significance_level: float
    effort: float

    def graph(self, posed: Posed[AnyProblem], seed: int) -> DAG:
        return to_dag(posed.columns, posed.edges(self.learn(posed.problem, np.random.default_rng(seed))))

    def learn(self, problem: AnyProblem, rng: np.random.Generator) -> np.ndarray:
        # Ties go to the first variable, so a fixed numbering would favour one direction of each reversible edge.
        shuffle = rng.permutation(len(problem.cards))
        back = np.argsort(shuffle)
        shuffled = self if self.target is None else replace(self, target=int(back[self.target]))
        return shuffled._learn(problem.variables(shuffle), rng)[np.ix_(back, back)]

    def _learn(self, problem: AnyProblem, rng: np.random.Generator) -> np.ndarray:
        kind = _REGRESSIONS if isinstance(problem, ValueProblem) else _TABLES
        if self.method in ("order", "hill_climb"):
            return kind.optimise(problem, self.score, self.effort if self.method == "order" else 0.0, rng)
        if self.method == "pc":
            return pc(kind.test(problem, rng), problem, self.significance_level, self.effort)
        if self.method in ("chow_liu", "tan"):
            return augmented_tree(problem, self.target, problem.varies, kind.gains(problem, rng))
        return problem.required if self.target is None else naive_bayes(problem, self.target)


def checked_method(
    posed: Posed[AnyProblem],
    method: str,
    score: str,
    target: Name | None,
    equivalent_sample_size: float,
    significance_level: float,
    effort: float,
) -> StructureMethod:
    require_choice("method", method, METHODS)
    require_choice("score", score, SCORES)
    require_positive("equivalent_sample_size", equivalent_sample_size)
    require_positive("effort", effort)
    if not 0 < significance_level < 1:
        raise PgmStudyError(f"significance_level must lie between 0 and 1, not {significance_level}.")
    if posed.experiments and method in ("pc", "chow_liu", "tan"):
        raise PgmStudyError(f"Method {method!r} cannot use interventions. Choose 'order' or 'hill_climb'.")
    position = None if target is None else posed.variables.positions([target], "target")[0]
    if method not in ("tan", "naive_bayes"):
        position = None
    elif position is None:
        raise PgmStudyError(f"Method {method!r} needs target=, the column to predict.")
    if method in ("chow_liu", "tan"):
        features = np.arange(len(posed.columns)) != position
        for child in np.flatnonzero((posed.problem.required[features].sum(axis=0) > 1) & features):
            raise ModelError(
                f"{str(posed.variables.names[child])!r} has several required parents, but the tree of method "
                f"{method!r} gives it one. Choose 'order' or 'hill_climb'."
            )
    if not isinstance(posed.problem, ValueProblem):
        return StructureMethod(method, Score(score, equivalent_sample_size), position, significance_level, effort)
    if score not in ("bic", "aic"):
        raise PgmStudyError(f"Score {score!r} is for tables of states. With regressions, choose 'bic' or 'aic'.")
    return StructureMethod(method, Penalty(score, sparse=score == "bic"), position, significance_level, effort)


def require_positive(name: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise PgmStudyError(f"{name} must be a positive number, not {value}.")
