"""Which gaps of a row matter, and which of them must be filled together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pgmstudy.infer.mixed.blocks import Block
from pgmstudy.networks.regressions import Regressions


@dataclass(frozen=True, eq=False)
class Groups:
    """A group is the gaps of one row that local models join, with those models. Groups are independent.

    `label` is variables x rows: the group of each variable's local model, or -1. The other fields have an entry for
    each group. In a `linear` one, the missing measurements are jointly normal once the missing states are given.
    """

    label: np.ndarray
    row: np.ndarray
    n_models: np.ndarray
    n_numbers: np.ndarray
    n_discrete: np.ndarray
    n_combinations: np.ndarray
    linear: np.ndarray

    def masks(self, block: Block, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Variables x the chosen groups: their local models, and their gaps."""
        member = self.label[:, self.row[chosen]] == chosen
        return member, member & block.missing[:, self.row[chosen]]


def find_groups(block: Block, asked: Sequence[int] = (), within: np.ndarray | bool = True) -> Groups:
    """All groups; or with `asked`, which must be missing, each row's one group that decides their posterior.

    Only the local models `within` count, as variables x rows.
    """
    network = block.network
    n_rows = block.values.shape[1]
    # A gap with nothing known or asked below it integrates to one.
    live = ~block.missing
    live[list(asked)] = True
    for variable in reversed(network.order):
        if not live[network.parents[variable]].all():
            live[network.parents[variable]] |= live[variable]
    live &= within
    hidden = block.missing & live
    nonlinear = np.zeros_like(live)
    anywhere = hidden.any(axis=1)
    rows = np.arange(n_rows)
    links = [np.zeros((2, 0), dtype=np.intp)]
    links += [np.array([[asked[0]], [other]]) * n_rows + rows for other in asked[1:]]
    for child, parents in enumerate(network.parents):
        if len(parents := parents[anywhere[parents]]):
            which, at = np.nonzero(hidden[parents] & live[child])
            links.append(np.array([parents[which] * n_rows + at, child * n_rows + at]))
            nonlinear[child] = _breaks_linearity(network, child, parents, hidden) & live[child]
    ends = np.concatenate(links, axis=1)
    cells = hidden.copy()
    cells.ravel()[ends[1]] = True
    number = np.cumsum(cells) - 1
    variable_of, row_of = np.nonzero(cells)
    graph = coo_array((np.ones(ends.shape[1]), tuple(number[ends])), shape=(len(row_of),) * 2)
    n_groups, group_of = connected_components(graph, directed=False)
    label = np.full(cells.shape, -1)
    row = np.zeros(n_groups, dtype=np.intp)
    label[cells] = group_of
    row[group_of] = row_of
    cards = np.where(hidden[cells], network.cards[variable_of], -1)
    kept = label[asked[0]] if len(asked) else np.arange(n_groups)

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(group_of, values, n_groups)[kept]

    renumbered = np.full(n_groups + 1, -1)
    renumbered[kept] = np.arange(len(kept))
    is_normal = np.array([variable in network.normals for variable in range(len(network.names))])
    normal = total((cards == 0) & ~is_normal[variable_of]) == 0
    log_combinations = np.minimum(total(np.log(np.maximum(cards, 1))), 30)
    return Groups(
        label=renumbered[label],
        row=row[kept],
        n_models=total(np.ones(len(cards))).astype(np.int64),
        n_numbers=total(cards == 0).astype(np.int64),
        n_discrete=total(cards > 0).astype(np.int64),
        n_combinations=np.exp(log_combinations).round().astype(np.int64),
        linear=normal & (total(nonlinear[cells]) == 0),
    )


def _breaks_linearity(
    network: Regressions, child: int, parents: np.ndarray, hidden: np.ndarray
) -> np.ndarray | np.bool_:
    """The rows in which the child's local model is no normal density of a straight line in its missing measurements."""
    numbers = [parent for parent in parents.tolist() if parent in network.normals]
    if (local := network.normals.get(child)) is None:
        return hidden[numbers].any(axis=0)
    curved = {term.parent for term in local.terms if not term.is_linear}
    awkward = [parent for parent in numbers if network.normals[parent].grid or network.names[parent] in curved]
    breaks = hidden[awkward].any(axis=0)
    return breaks | (hidden[numbers].any(axis=0) & ~hidden[child]) if local.grid else breaks
