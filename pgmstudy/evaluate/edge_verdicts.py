"""Which edges a sample of a given size can find, and which directions only an experiment can."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from pgmstudy.engine.cpdag import cpdag
from pgmstudy.engine.discrete.factor_graph import Scope
from pgmstudy.engine.discrete.marginals import scope_marginals
from pgmstudy.errors import ModelError, require_at_least, require_choice, require_probability
from pgmstudy.evaluate.edge_strengths import regression_dependences
from pgmstudy.evaluate.power import CRITERIA, Dependence
from pgmstudy.infer.solving import marked
from pgmstudy.limits import MEMORY_BUDGET, require_within
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.patterns import Interventions, MixedGraph
from pgmstudy.networks.regressions import Regressions, as_any_network

IDENTIFIABLE = "identifiable"
TOO_WEAK = "too weak at this size"
UNDIRECTABLE = "direction never identifiable from observation"

_COLUMNS = ["source", "target", "strength", "n_rows", "power", "rows_needed", "verdict", "direction", "interventions"]


def identifiability(
    model: Model,
    n_rows: int,
    *,
    criterion: str = "bic",
    alpha: float = 0.05,
    power: float = 0.8,
    interventions: Interventions = (),
    memory_budget: float = MEMORY_BUDGET,
) -> pd.DataFrame:
    """Say which edges of a Bayesian network a sample can find, and which directions need an experiment.

    Each edge is judged alone, with its target's other parents taken as known, so a real search often needs more rows,
    above all to get the direction right. A model that was fitted to the same rows overstates the power.

    Args:
        model: The network that is taken as the truth, with tables or regressions.
        n_rows: The number of complete, independent, observational rows; at least 2.
        criterion: What keeps an edge of k parameters whose likelihood-ratio statistic is G. "bic" needs G above
            k ln(`n_rows`), "aic" needs G above 2k, and "g_test" needs G to pass a chi-square test.
        alpha: The level of that test.
        power: The chance of finding an edge that counts as enough.
        interventions: For each experiment, the variable that it sets, or a list of those that it sets together. They
            settle directions and leave the power as it is.
        memory_budget: The bytes that exact inference may use. A network of tables that needs more is refused.

    Returns:
        A row for each edge, from `source` to `target`, with these columns:

        - `strength`: the mutual information of the two given the target's other parents, in nats, which is also the KL
          that leaving out this one edge costs. With regressions it is what the target's local model loses when it is
          refitted without the source. Unless the network is Gaussian, or small and conditionally Gaussian, that comes
          from 10,000 draws, with a warning and the largest standard error in `attrs["stderr"]`.
        - `n_rows` and `power`: the rows, and the chance that they keep the edge.
        - `rows_needed`: the rows from which that chance is enough. At least 10, and infinite at strength 0.
        - `verdict`: "too weak at this size" if the chance is not enough; else "direction never identifiable from
          observation" if the edge is reversible; else "identifiable".
        - `direction`: "compelled", "reversible", or "rests on weak edges" if it is compelled only by way of edges that
          are too weak.
        - `interventions`: for a reversible edge, the variables of which setting any one directs it. The first two are
          its ends, which always work. The others work if the model's arrows are the causal ones.

    Examples:
        >>> from pgmstudy import load_network
        >>> edges = identifiability(load_network("asia"), n_rows=1000).set_index(["source", "target"])
        >>> edges.loc[("asia", "tub"), "verdict"]
        'too weak at this size'
        >>> edges.loc[("smoke", "lung"), "verdict"]
        'direction never identifiable from observation'
    """
    require_choice("criterion", criterion, CRITERIA)
    require_at_least("n_rows", n_rows, 2)
    require_within("The sample", n_rows, 1e15, "rows")
    require_probability("alpha", alpha, example=0.05)
    require_probability("power", power, example=0.8)
    network = as_any_network(model).sorted()
    if not network.directed:
        raise ModelError("Identifiability is about the edges of a Bayesian network, but this is a Markov network.")
    if isinstance(network, Regressions):
        dependences, method = regression_dependences(network, criterion, alpha, memory_budget)
        edges = {edge: (dependence, n_rows) for edge, dependence in dependences.items()}
        return marked(judge_dependences(network.names, edges, interventions, power), method)
    families = [family for family in network.graph.scopes() if len(family) > 1]
    joints = scope_marginals(network.graph, families, memory_budget=memory_budget)
    edges = {edge: (own, n_rows) for edge, own in table_dependences(families, joints, criterion, alpha).items()}
    return judge_dependences(network.names, edges, interventions, power)


def table_dependences(
    families: Sequence[Scope], joints: Sequence[np.ndarray], criterion: str, alpha: float
) -> dict[tuple[int, int], Dependence]:
    """Of each edge, from each family's joint distribution (parents, then child)."""
    edges = {}
    for (*parents, child), joint in zip(families, joints, strict=True):
        for axis, parent in enumerate(parents):
            table = np.moveaxis(joint, axis, -2).reshape(-1, joint.shape[axis], joint.shape[-1])
            edges[parent, child] = Dependence(table, criterion, alpha)
    return edges


def judge_dependences(
    names: Sequence[Hashable],
    edges: Mapping[tuple[int, int], tuple[Dependence, int]],
    interventions: Interventions = (),
    wanted_power: float = 0.8,
) -> pd.DataFrame:
    """The table of `identifiability`, from each edge's dependence and rows."""
    dag = np.zeros((len(names), len(names)), dtype=np.bool_)
    detectable, measured = dag.copy(), {}
    for edge, (dependence, n) in edges.items():
        power = dependence.power(n)
        measured[edge] = (dependence.strength, n, power, dependence.rows_needed(wanted_power))
        dag[edge], detectable[edge] = True, power >= wanted_power and dependence.strength > 0

    experiments = MixedGraph(tuple(names), dag).experiments(interventions)
    essential, essential_now = cpdag(dag, experiments), cpdag(detectable, experiments)
    settling = _settling_interventions(dag, essential)
    rows = []
    for (a, b), numbers in sorted(measured.items()):
        verdict = TOO_WEAK if not detectable[a, b] else UNDIRECTABLE if essential[b, a] else IDENTIFIABLE
        direction = "reversible" if essential[b, a] else "rests on weak edges" if essential_now[b, a] else "compelled"
        rows.append(
            (names[a], names[b], *numbers, verdict, direction, tuple(names[v] for v in settling.get((a, b), ())))
        )
    return pd.DataFrame(rows, columns=_COLUMNS)


def _settling_interventions(dag: np.ndarray, essential: np.ndarray) -> dict[tuple[int, int], list[int]]:
    """For each reversible edge, its two ends and then the other nodes whose setting would direct it."""
    loose = essential & essential.T
    settling = {(a, b): [a, b] for a, b in np.argwhere(dag & loose).tolist()}
    _, component = connected_components(loose, directed=False)
    # An experiment directs edges only within the undirected component of its target.
    for label in np.unique(component[loose.any(axis=0)]):
        nodes = np.flatnonzero(component == label)
        inside = dag[np.ix_(nodes, nodes)]
        sources, targets = np.nonzero(inside)
        edges = list(zip(nodes[sources].tolist(), nodes[targets].tolist(), strict=True))
        for place, node in enumerate(nodes.tolist()):
            for index in np.flatnonzero(~cpdag(inside, [place])[targets, sources]):
                if node not in edges[index]:
                    settling[edges[index]].append(node)
    return settling
