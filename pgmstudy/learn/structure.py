"""Learning a graph from a table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.structure.dependence import GTest
from pgmstudy.engine.discrete.structure.optimise import optimise
from pgmstudy.engine.discrete.structure.problem import Problem
from pgmstudy.engine.discrete.structure.scores import Score
from pgmstudy.engine.discrete.structure.trees import augmented_tree, naive_bayes
from pgmstudy.errors import ModelError, PgmStudyError, require_choice, require_whole
from pgmstudy.learn.knowledge import Posed, pose
from pgmstudy.learn.pc import pc
from pgmstudy.networks.graphs import Structure, to_dag
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.coding import Name

if TYPE_CHECKING:
    from pgmpy.base import DAG

METHODS = ("order", "hill_climb", "pc", "chow_liu", "tan", "naive_bayes", "independent")
SCORES = ("bic", "aic", "bdeu", "k2")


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
) -> DAG:
    """Learn a pgmpy DAG that holds every column. It depends on the seed, and not on the order of the columns.

    `method` is order, hill_climb, pc, chow_liu, tan, naive_bayes or independent. The first two maximise `score`: bic,
    aic, bdeu (with `equivalent_sample_size`) or k2. pc tests at `significance_level`. tan and naive_bayes need a
    `target`, which the others ignore.

    `required` and `forbidden` list edges. `tiers` lists groups of columns, and no edge goes back to an earlier group.
    `interventions` is a column that names what an experiment set in each row; it is not a node of the graph.
    `effort` scales how long order and pc may search.

    `bins` is a number of bins for every measurement, or maps columns to their number of bins or their cut points.
    """
    require_whole("seed", seed, 0)
    posed = pose(data, required, forbidden, tiers, max_parents, interventions, bins)
    learner = checked_method(posed, method, score, target, equivalent_sample_size, significance_level, effort)
    return to_dag(posed.columns, posed.edges(learner.learn(posed.problem, np.random.default_rng(seed))))


@dataclass(frozen=True)
class StructureMethod:
    """A method with its checked settings."""

    method: str
    score: Score
    target: int | None
    significance_level: float
    effort: float

    def learn(self, problem: Problem, rng: np.random.Generator) -> np.ndarray:
        # Ties go to the first variable, so a fixed numbering would favour one direction of each reversible edge.
        shuffle = rng.permutation(len(problem.cards))
        back = np.argsort(shuffle)
        shuffled = self if self.target is None else replace(self, target=int(back[self.target]))
        return shuffled._learn(problem.variables(shuffle), rng)[np.ix_(back, back)]

    def _learn(self, problem: Problem, rng: np.random.Generator) -> np.ndarray:
        if self.method in ("order", "hill_climb"):
            return optimise(problem, self.score, self.effort if self.method == "order" else 0.0, rng)
        if self.method == "pc":
            return pc(GTest(problem), problem, self.significance_level, self.effort)
        if self.method in ("chow_liu", "tan"):
            return augmented_tree(problem, self.target)
        return problem.required if self.target is None else naive_bayes(problem, self.target)


def checked_method(
    posed: Posed,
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
    return StructureMethod(method, Score(score, equivalent_sample_size), position, significance_level, effort)


def require_positive(name: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise PgmStudyError(f"{name} must be a positive number, not {value}.")
