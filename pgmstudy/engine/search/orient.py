"""Directing the undirected edges of a pattern, in which they are true both ways."""

import numpy as np

from pgmstudy.engine.cpdag import consistent_extension


def with_knowledge(pattern: np.ndarray, allowed: np.ndarray, required: np.ndarray) -> np.ndarray:
    """Direct the edges that may point one way only, and those that follow from them by Meek's (1995) four rules."""
    known = pattern & allowed & ~required.T
    is_closed = np.array_equal(known, pattern)
    while not is_closed:
        is_closed = True
        for a, b in np.argwhere(known & known.T).tolist():
            if known[b, a] and known[a, b] and _must_point(known, a, b):
                known[b, a], is_closed = False, False
    return known


def nearest_dag(pattern: np.ndarray) -> np.ndarray:
    """A DAG that the pattern stands for. If none does, the sink that goes against it least is taken off, repeatedly."""
    if (extension := consistent_extension(pattern)) is not None:
        return extension
    left, dag = pattern.copy(), np.zeros_like(pattern)

    def harm(node: int) -> float:
        around, loose = np.flatnonzero(left[:, node]), np.flatnonzero(left[node] & left[:, node])
        joined = left[np.ix_(loose, around)] | left[np.ix_(around, loose)].T
        n_reversed, n_new_colliders = left[node].sum() - len(loose), len(loose) * (len(around) - 1) - joined.sum()
        return float(n_reversed * len(left) ** 2 + n_new_colliders)

    harms = np.array([harm(node) for node in range(len(left))])
    for _ in range(len(left)):
        node = int(harms.argmin())
        dag[:, node] = left[node] | left[:, node]
        left[node], left[:, node], harms[node] = False, False, np.inf
        for other in np.flatnonzero(dag[:, node]).tolist():
            harms[other] = harm(other)
    return dag


def _must_point(pattern: np.ndarray, a: int, b: int) -> bool:
    into_a, from_a, loose = pattern[:, a] & ~pattern[a], pattern[a] & ~pattern[:, a], pattern[a] & pattern[:, a]
    into_b, apart_from_b = pattern[:, b] & ~pattern[b], ~(pattern[b] | pattern[:, b])
    apart_from_b[b] = False
    if (into_a & apart_from_b).any() or (from_a & into_b).any():
        return True
    sides = pattern[np.ix_(loose & into_b, loose & into_b)]
    starts, middles = loose & apart_from_b, into_b & (pattern[a] | pattern[:, a])
    paths = pattern[np.ix_(starts, middles)] & ~pattern[np.ix_(middles, starts)].T
    return bool((sides | sides.T).sum() < len(sides) * (len(sides) - 1) or paths.any())


def sure_causes(pattern: np.ndarray, may_be_joined: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The arrows that stand even with hidden common causes: those with a tail in the partial ancestral graph.

    An arrow of the pattern says that its head is no cause of its other end. If a points to b, and b separates a from c,
    then b causes c (rule 1 of Zhang 2008). So do the `known` causes.
    """
    arrows = pattern & ~pattern.T
    apart = may_be_joined & ~(pattern | pattern.T)
    has_witness = arrows.T.astype(np.float32) @ apart.astype(np.float32) > 0
    return with_causes_of_causes(arrows & (known | has_witness), arrows)


def with_causes_of_causes(causes: np.ndarray, arrows: np.ndarray) -> np.ndarray:
    """Zhang's rule 8."""
    while (further := arrows & ~causes & (np.linalg.matrix_power(causes.astype(np.float32), 2) > 0)).any():
        causes = causes | further
    return causes
