"""The posterior over graphs given one complete table, by either method."""

from dataclasses import dataclass

import numpy as np

from pgmstudy.engine.discrete.structure.exact import ExactPosterior, exact_posterior
from pgmstudy.engine.discrete.structure.mcmc import BATCHES, EdgeDiagnostics, diagnose, run_chain
from pgmstudy.engine.discrete.structure.optimise import completed, optimise
from pgmstudy.engine.discrete.structure.parent_sets import (
    MOST_CANDIDATES,
    ParentSets,
    best_candidates,
    count_sets,
    graph_from,
    list_parent_sets,
)
from pgmstudy.engine.discrete.structure.problem import Problem
from pgmstudy.engine.discrete.structure.scores import Score
from pgmstudy.limits import require_within
from pgmstudy.runtime.parallel import Progress, run_tasks

N_CHAINS = 4
N_DRAWS = 50 * BATCHES  # kept from each chain
CONVERGED_R_HAT = 1.1
MOST_EXACT_SETS = 4_000_000
_LISTED_SETS = 600_000  # for MCMC on up to 10,000 rows; fewer on more
_FEWEST_CANDIDATES = 8
_STEPS_APART = 200
_SECOND_TRY = 6  # times as long, for chains that disagree


@dataclass(frozen=True)
class Model:
    score: Score
    sparse: bool
    exact: bool
    effort: float


@dataclass(frozen=True, eq=False)
class Component:
    edges: EdgeDiagnostics
    sets: ParentSets
    source: ExactPosterior | np.ndarray  # of draws: the tables of the exact sum, or the chains' chosen sets
    n_candidates: int | None = None  # if not every variable could be every other's parent

    def draw(self, n: int, rng: np.random.Generator) -> list[np.ndarray]:
        if isinstance(self.source, ExactPosterior):
            return self.source.draw(n, rng)
        return [graph_from(self.sets, chosen) for chosen in rng.choice(self.source, n, replace=n > len(self.source))]


def component(
    problem: Problem, model: Model, seed: list[int], n_jobs: int | None = 1, progress: Progress | None = None
) -> Component:
    problem = problem.quickest_to_count()
    n, n_rows = problem.columns.shape
    if model.exact:
        n_sets = n * count_sets(n - 1, problem.max_parents)
        require_within("The exact posterior", n_sets, MOST_EXACT_SETS, "parent sets", "Lower max_parents.")
        sets = list_parent_sets(problem, model.score, problem.allowed, model.sparse, prune=False)
        (exact,) = run_tasks(_sum_exactly, sets, [None], 1, progress)
        undefined = np.full((n, n), np.nan)
        return Component(EdgeDiagnostics(exact.edges, np.zeros((n, n)), undefined, undefined), sets, exact)
    starts = run_tasks(_start, problem, [[*seed, 0, chain] for chain in range(N_CHAINS)], n_jobs)
    affordable = max(model.effort, 1) * _LISTED_SETS * min(1, 10_000 / n_rows) / n
    most = max((k for k in range(MOST_CANDIDATES + 1) if count_sets(k, problem.max_parents) <= affordable), default=0)
    most = max(most, _FEWEST_CANDIDATES)
    candidates = problem.allowed if most >= n - 1 else best_candidates(problem, model.score, starts, most)
    sets = list_parent_sets(problem, model.score, candidates, model.sparse, prune=True)
    tasks = [(start, [*seed, 1, chain]) for chain, start in enumerate(starts)]
    spacing = max(1, round(model.effort * _STEPS_APART * max(1, n / 40) ** 0.5))
    for stretch in (1, _SECOND_TRY):
        draws = np.array(run_tasks(_chain, (sets, stretch * spacing), tasks, n_jobs, progress))
        edges = diagnose(sets, draws)
        if edges.r_hat.max() <= CONVERGED_R_HAT:
            break
    return Component(edges, sets, draws.reshape(-1, n), None if most >= n - 1 else most)


def completion(shared: tuple[Problem, Model], seed: list[int]) -> Component:
    """The posterior after one random completion of the missing cells."""
    problem, model = shared
    filled, _ = completed(problem, Score(), 0.2, np.random.default_rng(seed))
    return component(filled, model, seed)


def _sum_exactly(sets: ParentSets, _: None) -> ExactPosterior:
    return exact_posterior(sets)


def _start(problem: Problem, seed: list[int]) -> np.ndarray:
    """A good graph for a resample. Chains that began at the same optimum would agree without having explored."""
    rng = np.random.default_rng(seed)
    n_cases = round(problem.n_cases)
    resample = problem.cases(rng.integers(n_cases, size=min(n_cases, 50_000)))
    return optimise(resample, Score(), 0.1, rng)


def _chain(shared: tuple[ParentSets, int], task: tuple[np.ndarray, list[int]]) -> np.ndarray:
    (sets, spacing), (start, seed) = shared, task
    return run_chain(sets, start, N_DRAWS, spacing, np.random.default_rng(seed))
