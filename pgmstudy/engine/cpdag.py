"""Markov equivalence on boolean matrices.

`adjacency[a, b]` is an edge a -> b, and an edge that is true both ways is undirected. Sets of nodes are Python
integers used as bitsets, which is quick at every size and needs no compiling.
"""

from collections.abc import Collection, Iterable

import numpy as np

from pgmstudy.errors import ModelError

Targets = Iterable[int | Collection[int]]
"""One entry per experiment: the node that it sets, or the nodes that it sets together."""


def cpdag(adjacency: np.ndarray, intervention_targets: Targets = ()) -> np.ndarray:
    """The DAG with each edge made undirected that some equivalent DAG reverses.

    This is Chickering's (1995) labelling. An experiment acts as one more parent of its targets whose edges are known,
    which narrows the class to Hauser and Bühlmann's (2012) interventional essential graph.
    """
    result = np.array(adjacency, dtype=np.bool_)
    n = len(result)
    parents: list[list[int]] = [[] for _ in range(n)]
    children: list[list[int]] = [[] for _ in range(n)]
    parent_bits = [0] * n
    for cell in np.flatnonzero(result).tolist():
        parent, child = divmod(cell, n)
        parents[child].append(parent)
        children[parent].append(child)
        parent_bits[child] |= 1 << parent
    for experiment, targets in enumerate(intervention_targets, start=n):
        for target in targets if isinstance(targets, Collection) else [targets]:
            parent_bits[target] |= 1 << experiment

    compelled = parent_bits.copy()
    waiting = [len(own) for own in parents]
    order = [node for node in range(n) if not waiting[node]]
    for last in order:
        for child in children[last]:
            waiting[child] -= 1
            if waiting[child]:
                continue
            order.append(child)
            # `last` is the child's latest parent. Unless it is shielded on both sides, every edge in is compelled.
            others = parent_bits[child] ^ (1 << last)
            if not (compelled[last] & ~others or others & ~parent_bits[last]):
                compelled[child] = compelled[last]
                for parent in parents[child]:
                    result[child, parent] = not compelled[child] >> parent & 1
    if len(order) < n:
        raise ModelError("The graph has a cycle, so it has no equivalence class.")
    return result


def consistent_extension(adjacency: np.ndarray) -> np.ndarray | None:
    """A DAG with the same skeleton, directed edges and v-structures, or None if there is none (Dor and Tarsi 1992)."""
    left = np.array(adjacency, dtype=np.bool_)
    dag = np.zeros_like(left)
    done = np.zeros(len(left), dtype=np.bool_)
    candidates = list(range(len(left)))
    while candidates:
        node = candidates.pop()
        if done[node] or (left[node] & ~left[:, node]).any():
            continue
        around = np.flatnonzero(left[:, node])
        loose = np.flatnonzero(left[node])
        joined = left[np.ix_(loose, around)] | left[np.ix_(around, loose)].T
        if joined.sum() == len(loose) * (len(around) - 1):
            done[node], dag[around, node] = True, True
            left[node], left[:, node] = False, False
            candidates.extend(around.tolist())
    return dag if done.all() else None


def v_structures(adjacency: np.ndarray) -> set[tuple[int, int, int]]:
    """Every a -> child <- b with a and b not adjacent, as (a, child, b) with a < b."""
    directed = adjacency & ~adjacency.T
    found: set[tuple[int, int, int]] = set()
    for child in np.flatnonzero(directed.sum(axis=0) > 1).tolist():
        parents = np.flatnonzero(directed[:, child]).tolist()
        found.update(
            (a, child, b)
            for i, b in enumerate(parents)
            for a in parents[:i]
            if not (adjacency[a, b] or adjacency[b, a])
        )
    return found
