"""Whether edges given a confidence of 80% are real 80% of the time."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.stats import beta

from pgmstudy.errors import DataError, PgmStudyError, require_at_least, suggestion
from pgmstudy.networks.edge_tables import confidence_by_pair
from pgmstudy.networks.graphs import Structure
from pgmstudy.networks.patterns import as_mixed


def confidence_calibration(runs: Iterable[tuple[Structure, pd.DataFrame]], *, n_bins: int = 5) -> pd.DataFrame:
    """Whether edges that are given a confidence of 80% are real 80% of the time, on networks that are known.

    Two claims are checked. `adjacency` is that two variables are joined, and covers every pair. `direction` is that an
    edge points its likelier way, and covers the true edges with an adjacency of 0.5 or more. For that, the bootstrap is
    held to the true equivalence class, where a reversible edge is half right, and the posterior to the true DAG.

    Args:
        runs: Pairs of a true graph and a table from `edge_confidence` or `edge_posterior`, which are pooled.
        n_bins: The number of equal ranges of confidence, from 0 to 1 for adjacency and from 0.5 to 1 for direction.

    Returns:
        A table for `plot_confidence_calibration`, with a row for each claim and each range that has any.

        - `claim`: `adjacency` or `direction`.
        - `confidence`: the mean confidence that was stated.
        - `observed`: the share that was right. Below `confidence`, the method is too sure.
        - `count`: how many pairs or edges fell into the range.
        - `lower`, `upper`: the ends of a 95% Jeffreys interval for `observed`, which takes the edges as independent.

    Examples:
        All three pairs are given 90%, and two are real. Both of those point the right way.

        >>> import pandas as pd
        >>> edges = pd.DataFrame({"source": list("ABA"), "target": list("CCB"), "adjacency": 0.9, "direction": 1.0})
        >>> table = confidence_calibration([([("A", "C"), ("B", "C")], edges)])
        >>> print(table[["claim", "confidence", "observed", "count"]].round(2))
               claim  confidence  observed  count
        0  adjacency         0.9      0.67      3
        1  direction         1.0      1.00      2
    """
    require_at_least("n_bins", n_bins, 1)
    claims = [claim for truth, table in runs for claim in _claims(truth, table)]
    if not claims:
        raise PgmStudyError(
            "There is nothing to calibrate: give at least one pair of a true graph and a table of edges."
        )
    pooled = pd.DataFrame(claims, columns=["claim", "confidence", "right"])
    lowest = np.where(pooled["claim"] == "direction", 0.5, 0.0)
    pooled["bin"] = np.minimum(((pooled["confidence"] - lowest) / (1 - lowest) * n_bins + 1e-9).astype(int), n_bins - 1)
    bins = pooled.groupby(["claim", "bin"]).agg(
        confidence=("confidence", "mean"), observed=("right", "mean"), count=("right", "size")
    )
    right = bins["observed"] * bins["count"]
    lower, upper = beta.interval(0.95, right + 0.5, bins["count"] - right + 0.5)
    bins = bins.assign(lower=np.minimum(lower, bins["observed"]), upper=np.maximum(upper, bins["observed"]))
    return bins.reset_index().drop(columns="bin")


def _claims(truth: Structure, table: pd.DataFrame) -> list[tuple[str, float, float]]:
    graph = as_mixed(truth)
    pairs_stated = confidence_by_pair(table)
    # The bootstrap speaks of equivalence classes and the posterior of DAGs, so each is held to its own claim.
    true = ((graph.essential() or graph) if "direction" in table else graph).adjacency
    position = {str(name): index for index, name in enumerate(graph.names)}
    stated, claims = np.zeros(true.shape), []
    for source, target, adjacency, direction in pairs_stated.itertuples(index=False):
        for name in (name for name in (source, target) if str(name) not in position):
            raise DataError(f"The true graph has no variable {str(name)!r}. {suggestion(name, position)}")
        a, b = position[str(source)], position[str(target)]
        stated[a, b] = stated[b, a] = adjacency
        if adjacency >= 0.5 and (true[a, b] or true[b, a]) and not graph.skeleton:
            claims.append(("direction", direction, true[a, b] / (1 + true[b, a])))
    pairs = np.triu_indices(len(true), 1)
    return claims + [("adjacency", *claim) for claim in zip(stated[pairs], (true | true.T)[pairs] * 1.0, strict=True)]
