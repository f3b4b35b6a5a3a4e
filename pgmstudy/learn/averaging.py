"""Prediction by a mixture of networks drawn from the posterior over graphs."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from pgmstudy.engine.discrete.rows import log_evidence, posteriors
from pgmstudy.errors import PgmStudyError, require_positive, require_whole
from pgmstudy.estimate import Estimate, mean_estimate
from pgmstudy.infer.queries import encode_rows
from pgmstudy.infer.readable import Readable
from pgmstudy.learn.families import Prior
from pgmstudy.learn.parameters import run_em
from pgmstudy.learn.posterior import PosteriorSettings, posterior_over
from pgmstudy.learn.search import Search
from pgmstudy.learn.structure import search_table
from pgmstudy.networks.arrays import Network, as_network
from pgmstudy.networks.memory import trained_on
from pgmstudy.tables.cells import require_table, state_index
from pgmstudy.tables.knowledge import Knowledge
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

_OF_SCHEMA = ("numeric", "bins", "counts", "groups", "weights", "time", "lags")


@dataclass(frozen=True, eq=False, repr=False)
class ModelAverage(Readable):
    """A mixture of networks, as `average_models` returns it. A row's probability is the weighted mean of theirs.

    Attributes:
        models: The different networks that were drawn, with their tables, the heaviest first.
        weights: Each model's share of the draws. They sum to 1.
        note: How the graphs were drawn, and whether the chains behind them disagreed.
    """

    models: tuple[DiscreteBayesianNetwork, ...] = field(repr=False)
    weights: np.ndarray
    note: str
    _networks: tuple[Network, ...] = field(repr=False)

    def __str__(self) -> str:
        return f"Networks in the mixture: {len(self.models):,}. Largest weight: {self.weights[0]:.3g}. {self.note}"

    def predict_proba(self, data: pd.DataFrame, target: Name) -> pd.DataFrame:
        """The mixture's distribution of a target, given each row's other cells.

        A model counts by its weight and by how well it explains those cells.

        Args:
            data: The rows to predict. Missing cells are summed out, and the target's own column is not read.
            target: The variable to predict.

        Returns:
            A table of probabilities under the index of `data`, with a column for each state of the target.
        """
        first = self._networks[0]
        (variable,) = first.positions([target], "target")
        require_table(data)
        own_column = first.columns_in(data).get(variable)
        features = data if own_column is None else data.drop(columns=[own_column])
        codes = encode_rows(first, features) if features.shape[1] else first.encode(features)
        answers = [posteriors(network.graph, codes, [(variable,)]) for network in self._networks]
        shares = softmax([fit for fit, _ in answers] + np.log(self.weights)[:, None], axis=0)
        table = sum(share[:, None] * tables[0] for share, (_, tables) in zip(shares, answers, strict=True))
        return pd.DataFrame(table, data.index, state_index(first.states[variable], first.names[variable]))

    def log_likelihood(self, data: pd.DataFrame) -> Estimate:
        """The mean log-probability of a row under the mixture, in nats per row. Higher is better.

        Args:
            data: The rows to score, best held out from fitting. Missing cells and absent columns are summed out.

        Returns:
            The mean with its standard error, and each row's score in `pointwise`.
        """
        codes = encode_rows(self._networks[0], data)
        each = np.array([log_evidence(network.graph, codes) for network in self._networks])
        pointwise = logsumexp(each + np.log(self.weights)[:, None], axis=0)
        return mean_estimate(pd.Series(pointwise, data.index, name="log_likelihood"), "nats")


def average_models(
    data: pd.DataFrame,
    n_models: int = 20,
    max_parents: int = 3,
    seed: int = 0,
    *,
    pseudo_count: float = 1.0,
    **options: Any,
) -> ModelAverage:
    """Predict without betting on one graph: draw graphs from their posterior, fit each, and mix them.

    It helps most with few rows, where no graph stands out.

    Args:
        data: The training rows. Measurements are binned.
        n_models: How many graphs to draw. One that is drawn several times is fitted once, and weighs that much more.
        max_parents: The most parents that a variable may have.
        seed: Fixes the draws.
        pseudo_count: The imagined count in every cell of the fitted tables, above 0.
        **options: Any other keyword of `graph_posterior`, such as `prior`, `tiers`, `bins` or `counts`, but not
            `interventions`.

    Returns:
        The mixture, which can predict and score rows.

    Examples:
        Two columns agree in 80 rows of 100. With one imagined count in each cell, that is 41 in 52.

        >>> import pandas as pd
        >>> data = pd.DataFrame({"A": [0, 0, 1, 1], "B": [0, 1, 0, 1], "n": [40, 10, 10, 40]})
        >>> average = average_models(data, counts="n")
        >>> print(average.predict_proba(pd.DataFrame({"A": [1]}), "B").round(2))
        B     0     1
        0  0.21  0.79
    """
    require_whole("n_models", n_models, 1)
    require_whole("max_parents", max_parents, 0)
    require_positive("pseudo_count", pseudo_count)
    if options.pop("interventions", None) is not None:
        raise PgmStudyError("average_models fits tables to observations, so it takes no intervention column.")
    schema = Schema.of(**{keyword: options.pop(keyword) for keyword in _OF_SCHEMA if keyword in options})
    required, forbidden, tiers = (options.pop(keyword, None) for keyword in ("required", "forbidden", "tiers"))
    knowledge = Knowledge.of(required, forbidden, tiers, max_parents)
    table = search_table(data, schema, Search(local="tables"), knowledge)
    return model_average(table, knowledge, seed, n_models, pseudo_count, **options)


def model_average(
    table: Table, knowledge: Knowledge, seed: int, n_models: int = 20, pseudo_count: float = 1.0, **settings: Any
) -> ModelAverage:
    """`average_models` on a table without measurements. Chains in different modes still make a sound mixture."""
    posterior = posterior_over(table, knowledge, seed, PosteriorSettings(**settings))
    graphs = posterior.draw(n_models, seed)
    by_edges = {frozenset(graph.edges): graph for graph in graphs}
    drawn = Counter(frozenset(graph.edges) for graph in graphs).most_common()
    fits = (run_em(by_edges[edges], table, Prior(pseudo_count), seed) for edges, _ in drawn)
    models = tuple(trained_on(fit.model, table) for fit in fits)
    first = as_network(models[0])
    networks = tuple(as_network(model).arranged(first) for model in models)
    return ModelAverage(models, np.array([times for _, times in drawn]) / n_models, posterior.note, networks)
