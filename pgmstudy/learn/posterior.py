"""The Bayesian posterior over graphs: the probability of each edge, and draws of whole graphs."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.structure.exact import MOST_VARIABLES
from pgmstudy.engine.discrete.structure.posterior import CONVERGED_R_HAT, Component, Model, completion, component
from pgmstudy.engine.discrete.structure.scores import Score
from pgmstudy.errors import PgmStudyWarning, require_choice, require_whole
from pgmstudy.learn.knowledge import Posed, pose
from pgmstudy.learn.structure import SCORES, require_positive
from pgmstudy.limits import require_within
from pgmstudy.networks.graphs import Structure, to_dag
from pgmstudy.runtime.parallel import Progress, run_tasks
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.coding import Name
from pgmstudy.tables.repeats import expanded

if TYPE_CHECKING:
    from pgmpy.base import DAG

MAX_POSTERIOR_COLUMNS = 1_000
N_COMPLETIONS = 5

_PRIORS = {
    "uniform": "Every DAG {} is equally probable beforehand.",
    "sparse": "A DAG {} has a prior weight of 1 / C(n - 1, k) for each variable with k parents, among n variables.",
}


@dataclass(frozen=True, eq=False)
class GraphPosterior:
    """A distribution over DAGs.

    `edges` has a row for each ordered pair: source, target, probability, and for an approximate answer its stderr,
    r_hat and effective_draws. `method` is "exact" or "mcmc"; `exact` is also False if cells were missing.
    """

    edges: pd.DataFrame = field(repr=False)
    method: str
    exact: bool
    converged: bool
    prior: str
    note: str
    _posed: Posed = field(repr=False)
    _components: tuple[Component, ...] = field(repr=False)

    def draw(self, n: int, seed: int = 0) -> list[DAG]:
        """`n` graphs, each with its posterior probability. From MCMC, they are picked among the kept draws."""
        require_whole("n", n, 0)
        require_whole("seed", seed, 0)
        rng = np.random.default_rng(seed)
        shares = rng.multinomial(n, [1 / len(self._components)] * len(self._components))
        graphs = [
            graph for part, share in zip(self._components, shares, strict=True) for graph in part.draw(share, rng)
        ]
        return [to_dag(self._posed.columns, self._posed.edges(graphs[index])) for index in rng.permutation(n)]

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.prior)} {escape(self.note)}</p>{self.edges.head(20).to_html(index=False)}"


def graph_posterior(
    data: pd.DataFrame,
    max_parents: int = 3,
    seed: int = 0,
    *,
    method: str = "auto",
    score: str = "bdeu",
    equivalent_sample_size: float = 1.0,
    prior: str = "uniform",
    required: Structure | None = None,
    forbidden: Structure | None = None,
    tiers: Sequence[Name | Sequence[Name]] | None = None,
    interventions: Name | None = None,
    effort: float = 1.0,
    bins: Bins | None = None,
    n_jobs: int = 1,
    progress: Progress | None = None,
    counts: Name | None = None,
) -> GraphPosterior:
    """The posterior over DAGs with at most `max_parents` parents each: exact up to 20 columns, and by MCMC above.

    `prior` is "uniform" over DAGs, or "sparse", which gives each number of parents the same weight. Under both,
    equivalent graphs are equally probable. `effort` scales the length of the chains. The rest is as `learn_structure`.

    `bins` is a number of bins for every measurement, or maps columns to their number of bins or their cut points.
    `counts` names a column that says how many cases each row stands for.
    """
    data = expanded(data, counts)
    require_choice("method", method, ("auto", "exact", "mcmc"))
    require_choice("score", score, SCORES)
    require_choice("prior", prior, _PRIORS)
    require_positive("equivalent_sample_size", equivalent_sample_size)
    require_positive("effort", effort)
    require_whole("max_parents", max_parents, 0)
    require_whole("seed", seed, 0)
    posed = pose(data, required, forbidden, tiers, max_parents, interventions, bins)
    problem, n = posed.problem, len(posed.columns)
    if method == "auto":
        method = "exact" if n <= MOST_VARIABLES else "mcmc"
    if method == "exact":
        require_within("The table", n, MOST_VARIABLES, "columns for an exact posterior", "Use method='mcmc'.")
    require_within("The table", n, MAX_POSTERIOR_COLUMNS, "columns for a posterior", "Use edge_confidence.")
    model = Model(Score(score, equivalent_sample_size), prior == "sparse", method == "exact", effort)
    if problem.is_complete:
        parts = [component(problem, model, [seed], n_jobs, progress)]
    else:
        parts = run_tasks(completion, (problem, model), [[seed, k] for k in range(N_COMPLETIONS)], n_jobs, progress)
    exact = model.exact and problem.is_complete
    edges = _edge_table(posed, parts, exact)
    converged = exact or not (edges["r_hat"] > CONVERGED_R_HAT).any()
    has_knowledge = any(each is not None for each in (required, forbidden, tiers))
    scope = f"with at most {max_parents} parents for each variable" + " that obeys the given knowledge" * has_knowledge
    stated, note = _PRIORS[prior].format(scope), _note(edges, parts, model, converged)
    edges.attrs.update(method=method, exact=exact, converged=converged, prior=stated, note=note)
    if not converged:
        warnings.warn(note, PgmStudyWarning, stacklevel=2)
    return GraphPosterior(edges, method, exact, converged, stated, note, posed, tuple(parts))


def edge_posterior(data: pd.DataFrame, max_parents: int = 3, seed: int = 0, **options: Any) -> pd.DataFrame:
    """The posterior probability of each edge source -> target: `graph_posterior(...).edges`, with the same options.

    The table's `attrs` hold the method, the prior in words, whether the chains converged, and a note.
    """
    return graph_posterior(data, max_parents, seed, **options).edges


def _edge_table(posed: Posed, parts: list[Component], exact: bool) -> pd.DataFrame:
    probability, stderr, r_hat, effective = (np.array(each) for each in zip(*(p.edges for p in parts), strict=True))
    if exact:
        return posed.pair_table(probability=probability[0])
    return posed.pair_table(
        probability=probability.mean(axis=0),
        stderr=stderr[0] if len(parts) == 1 else probability.std(axis=0, ddof=1) / np.sqrt(len(parts)),
        r_hat=r_hat.max(axis=0),
        effective_draws=effective.sum(axis=0),
    )


def _note(edges: pd.DataFrame, parts: list[Component], model: Model, converged: bool) -> str:
    sentences = ["Summed exactly over all graphs." if model.exact else "Estimated by MCMC."]
    if len(parts) > 1:
        sentences.append(f"Averaged over {len(parts)} random completions of the missing cells, so approximate.")
    if parts[0].n_candidates is not None:
        sentences.append(f"Each variable's parents were sought among its {parts[0].n_candidates} likeliest candidates.")
    if not converged:
        sentences.append(
            f"The chains disagree on {(edges['r_hat'] > CONVERGED_R_HAT).sum()} edges (R-hat up to "
            f"{edges['r_hat'].max():.2f}, above {CONVERGED_R_HAT}), whose probabilities are unreliable. Raise effort."
        )
    elif not model.exact and len(edges):
        sentences.append(f"The chains agree: R-hat is at most {edges['r_hat'].max():.2f}.")
    return " ".join(sentences)
