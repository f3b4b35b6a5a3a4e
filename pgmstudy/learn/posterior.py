"""The Bayesian posterior over graphs: the probability of each edge, and draws of whole graphs."""

from __future__ import annotations

from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.structure.exact import MOST_VARIABLES
from pgmstudy.engine.discrete.structure.posterior import CONVERGED_R_HAT, Component, Model, completion, component
from pgmstudy.engine.discrete.structure.scores import Score
from pgmstudy.errors import require_choice, require_positive, require_whole
from pgmstudy.learn.posing import Numbering, table_problem
from pgmstudy.learn.search import Search
from pgmstudy.learn.structure import search_table
from pgmstudy.limits import require_within
from pgmstudy.networks.graphs import Structure, to_dag
from pgmstudy.networks.memory import with_provenance
from pgmstudy.networks.provenance import Provenance
from pgmstudy.notes import warn
from pgmstudy.runtime.parallel import Progress, run_tasks
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.knowledge import Knowledge, Tiers
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.states import Name, Names
from pgmstudy.tables.table import Table

if TYPE_CHECKING:
    from pgmpy.base import DAG

MAX_POSTERIOR_COLUMNS = 1_000
N_COMPLETIONS = 5

_PRIORS = {
    "uniform": "Every DAG {} is equally probable beforehand.",
    "sparse": "A DAG {} has a prior weight of 1 / C(n - 1, k) for each variable with k parents, among n variables.",
}


@dataclass(frozen=True)
class PosteriorSettings:
    """The keywords of `graph_posterior` that have these names."""

    method: str = "auto"
    score: str = "bdeu"
    equivalent_sample_size: float = 1.0
    prior: str = "uniform"
    effort: float = 1.0
    n_jobs: int | None = 1
    progress: Progress | None = None

    def __post_init__(self) -> None:
        require_choice("method", self.method, ("auto", "exact", "mcmc"))
        require_choice("score", self.score, ("bdeu", "k2", "bic", "aic"))
        require_choice("prior", self.prior, _PRIORS)
        require_positive("equivalent_sample_size", self.equivalent_sample_size)
        require_positive("effort", self.effort)


@dataclass(frozen=True, eq=False)
class GraphPosterior:
    """A distribution over DAGs, as `graph_posterior` returns it.

    Attributes:
        edges: The `probability` of each edge `source` -> `target`. It is the table that `edge_posterior` returns, where
            its other columns are explained.
        method: `"exact"` for a sum over all graphs, or `"mcmc"`.
        exact: False for MCMC, and also if cells were missing.
        converged: False if the chains disagree on some edge, whose `r_hat` is then above 1.1. Agreement is no proof,
            since all chains can miss a mode.
        prior: The prior over graphs, in words.
        note: How the result was computed, with any approximation and the verdict on the chains.
    """

    edges: pd.DataFrame = field(repr=False)
    method: str
    exact: bool
    converged: bool
    prior: str
    note: str
    _numbering: Numbering = field(repr=False)
    _provenance: Provenance = field(repr=False)
    _components: tuple[Component, ...] = field(repr=False)

    def draw(self, n: int, seed: int = 0) -> list[DAG]:
        """Draw whole graphs at random, each as often as its posterior probability says.

        After an exact sum the draws are independent. After MCMC they are picked among the graphs that the chains kept.

        Args:
            n: How many graphs to draw.
            seed: Fixes the draws.

        Returns:
            A list of pgmpy DAGs without tables, in which a graph may occur several times.
        """
        require_whole("n", n, 0)
        require_whole("seed", seed, 0)
        rng = np.random.default_rng(seed)
        shares = rng.multinomial(n, [1 / len(self._components)] * len(self._components))
        graphs = [
            graph for part, share in zip(self._components, shares, strict=True) for graph in part.draw(share, rng)
        ]
        dags = (to_dag(self._numbering.columns, self._numbering.edges(graphs[index])) for index in rng.permutation(n))
        return [with_provenance(dag, self._provenance) for dag in dags]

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
    tiers: Tiers | None = None,
    interventions: Name | None = None,
    effort: float = 1.0,
    bins: Bins | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    counts: Name | None = None,
    numeric: Names = (),
    groups: Name | None = None,
    weights: Name | None = None,
    time: Name | None = None,
    lags: int | None = None,
) -> GraphPosterior:
    """How probable each DAG is, given the rows: in proportion to its prior times the exponential of its score.

    Equivalent graphs are equally probable, except with `score="k2"`. So a reversible edge leans the way that most
    members of its class point, which is a count of graphs and no evidence of a cause.

    Args:
        data: The table, whose measurements are binned. With missing cells the result is the mean over five random
            completions, which understates the uncertainty.
        max_parents: The most parents that a variable may have.
        seed: Fixes the chains and the completions.
        method: `"exact"` sums over all graphs, for up to 20 columns. `"mcmc"` samples them with four chains. `"auto"`
            is exact up to 20 columns, and MCMC above.
        score: `"bdeu"` or `"k2"`, which are exact log marginal likelihoods, or else `"bic"` or `"aic"`.
        equivalent_sample_size: The weight of the prior of `"bdeu"`, in rows.
        prior: `"uniform"` gives every DAG the same weight, which favours edges if there are many columns and few rows.
            `"sparse"` gives each of the n variables the factor `1 / C(n - 1, k)` for its k parents.
        required: Edges that must be present, as a list of (source, target) or a graph.
        forbidden: Edges that must be absent, in the same form. The reverse edge is still allowed.
        tiers: Groups of columns, earliest first, as in `[["age", "sex"], ["illness"]]`. No edge goes to an earlier
            group. A lone group comes before all other columns; with more, a column in none is free.
        interventions: The column that says which variables an experiment set in each row, as in `learn_structure`.
        effort: Scales the length of the chains. Raise it if a warning says that they disagree.
        bins: How measurements are cut: a number of bins for all, or by column a number or the cut points, as in
            `{"age": [18, 65], "weight": 3}`. None gives four bins of about equal counts.
        n_jobs: The number of worker processes, as for `compare`.
        progress: Called with the numbers of finished tasks and of all tasks.
        counts: The column that says how many cases each row stands for. With None, each row is one case.
        numeric: Columns that are measurements, however few values they have.
        groups: The column that says which rows belong together, such as a patient's number. None finds such a column
            by its name and values, and False takes the rows as independent.
        weights: The column of survey weights.
        time: The column of dates or period numbers, or True for the dates in the index or else the order of the rows.
            None takes the one column of dates if rows follow those before them, and False takes them as independent.
        lags: With time, how many earlier periods each row is given, as columns such as `x[t-1]`. None lets the rows
            choose, up to 8.

    Returns:
        The posterior, with the probability of every edge in `edges`, and `draw` for whole graphs.

    Examples:
        Two columns agree in 80 rows of 100. Every graph drawn links them, some one way and some the other.

        >>> import pandas as pd
        >>> data = pd.DataFrame({"A": [0, 0, 1, 1], "B": [0, 1, 0, 1], "n": [40, 10, 10, 40]})
        >>> posterior = graph_posterior(data, counts="n")
        >>> posterior.note
        'Summed exactly over all graphs.'
        >>> sorted({tuple(graph.edges) for graph in posterior.draw(50)})
        [(('A', 'B'),), (('B', 'A'),)]
    """
    require_whole("max_parents", max_parents, 0)
    schema = Schema.of(
        numeric=numeric,
        bins=bins,
        counts=counts,
        interventions=interventions,
        groups=groups,
        weights=weights,
        time=time,
        lags=lags,
    )
    knowledge = Knowledge.of(required, forbidden, tiers, max_parents)
    table = search_table(data, schema, Search(local="tables"), knowledge)
    knowledge = knowledge.with_calendar_of(table)
    settings = PosteriorSettings(method, score, equivalent_sample_size, prior, effort, n_jobs, progress)
    posterior = posterior_over(table, knowledge, seed, settings)
    if not posterior.converged:
        warn(posterior.note)
    return posterior


def posterior_over(table: Table, knowledge: Knowledge, seed: int, settings: PosteriorSettings) -> GraphPosterior:
    """`graph_posterior` on a table without measurements."""
    require_whole("seed", seed, 0)
    n = len(table.columns)
    method = settings.method
    if method == "auto":
        method = "exact" if n <= MOST_VARIABLES else "mcmc"
    if method == "exact":
        require_within("The table", n, MOST_VARIABLES, "columns for an exact posterior", "Use method='mcmc'.")
    require_within("The table", n, MAX_POSTERIOR_COLUMNS, "columns for a posterior", "Use edge_confidence.")
    knowledge = knowledge.for_table(table)
    problem = table_problem(table, knowledge)
    score = Score(settings.score, settings.equivalent_sample_size)
    model = Model(score, settings.prior == "sparse", method == "exact", settings.effort)
    if problem.is_complete:
        parts = [component(problem, model, [seed], settings.n_jobs, settings.progress)]
    else:
        seeds = [[seed, number] for number in range(N_COMPLETIONS)]
        parts = run_tasks(completion, (problem, model), seeds, settings.n_jobs, settings.progress)

    numbering = Numbering.of(table)
    exact = model.exact and problem.is_complete
    edges = _edge_table(numbering, parts, exact)
    converged = exact or not (edges["r_hat"] > CONVERGED_R_HAT).any()
    scope = f"with at most {knowledge.max_parents} parents for each variable"
    prior = _PRIORS[settings.prior].format(scope + " that obeys the given knowledge" * bool(knowledge.names))
    how = _note(edges, parts, model, converged)
    edges.attrs.update(method=method, exact=exact, converged=converged, prior=prior, note=how)
    provenance = Provenance.of(table, knowledge, "graph_posterior")
    return GraphPosterior(edges, method, exact, converged, prior, how, numbering, provenance, tuple(parts))


def edge_posterior(data: pd.DataFrame, max_parents: int = 3, seed: int = 0, **options: Any) -> pd.DataFrame:
    """How probable each edge is, over all DAGs. It is the `edges` of `graph_posterior`.

    Args:
        data: The table, whose measurements are binned. It may have missing cells.
        max_parents: The most parents that a variable may have.
        seed: Fixes whatever is sampled.
        **options: Any other keyword of `graph_posterior`, such as `method`, `prior`, `tiers` or `counts`.

    Returns:
        A table with a row for each ordered pair of columns, the most probable first. Its `attrs` hold `method`,
        `exact`, `converged`, `prior` and `note`, as in `GraphPosterior`.

        - `source`, `target`: the pair.
        - `probability`: that of all graphs with source -> target. Add both directions for that of a link.

        An answer from MCMC, or from a table with missing cells, has three more columns. The last two are about the
        chains, and are NaN after an exact sum.

        - `stderr`: the Monte Carlo standard error, from the chains or else from the spread of the completions.
        - `r_hat`: how far the chains disagree on the edge. 1 is not at all, and above 1.1 it is unreliable.
        - `effective_draws`: the number of independent draws that the chains are worth for this edge.

    Examples:
        Two columns agree in 80 rows of 100. They are surely linked, and either direction is as probable.

        >>> import pandas as pd
        >>> data = pd.DataFrame({"A": [0, 0, 1, 1], "B": [0, 1, 0, 1], "n": [40, 10, 10, 40]})
        >>> edge_posterior(data, counts="n")["probability"].round(3).tolist()
        [0.5, 0.5]
    """
    return graph_posterior(data, max_parents, seed, **options).edges


def _edge_table(numbering: Numbering, parts: list[Component], exact: bool) -> pd.DataFrame:
    probability, stderr, r_hat, effective = (np.array(each) for each in zip(*(p.edges for p in parts), strict=True))
    if exact:
        return numbering.pair_table(probability=probability[0])
    return numbering.pair_table(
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
