"""Counting the DAGs of an equivalence class in polynomial time, by clique picking.

The method is that of Wienöbst, Bannach and Liśkiewicz (2023). A set of nodes is the bits of an integer.
"""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cache

import numpy as np


def count_orientations(dag: np.ndarray) -> int:
    """The number of ways to direct a chordal graph without a cycle or a v-structure. `dag` is one of them."""
    parents, neighbours = [list(map(_as_set, rows)) for rows in (dag.T, dag | dag.T)]

    @cache
    def count(nodes: int) -> int:
        """Add the orientations that can start with each maximal clique, and take away those of each separator."""
        families = [(parents[node] & nodes, 1 << node) for node in _members(nodes)]
        if sum(above.bit_count() for above, _ in families) == len(families) - 1:
            return len(families)  # a tree, which has one for each root
        times = Counter(above | own for above, own in families)
        times.subtract(above for above, _ in families if above)
        starts = {clique: _components(nodes & ~clique, neighbours) for clique, n in times.items() if n}
        ways: dict[int, int] = {}
        steps = _steps([part for parts in starts.values() for part in parts], nodes, neighbours)
        for part in sorted(steps, key=int.bit_count):
            free, beyond = steps[part]
            ways[part] = count(free) * math.prod(ways[further] for further in beyond)
        return sum(
            times[clique] * math.factorial(clique.bit_count()) * math.prod(ways[part] for part in parts)
            for clique, parts in starts.items()
        )

    return math.prod(map(count, _components(_as_set((dag | dag.T).any(axis=0)), neighbours)))


def _steps(parts: list[int], nodes: int, neighbours: list[int]) -> dict[int, tuple[int, list[int]]]:
    """Split parts whose border points into them: the nodes next to the whole border, and the parts beyond those.

    The edges among those nodes can still go either way, and every other edge of theirs points away.
    """
    steps = {}
    while parts:
        if (part := parts.pop()) not in steps:
            free = part
            for node in _members(_around(part, neighbours) & nodes & ~part):
                free &= neighbours[node]
            steps[part] = free, _components(part & ~free, neighbours)
            parts += steps[part][1]
    return steps


def _components(nodes: int, neighbours: list[int]) -> list[int]:
    components = []
    while nodes:
        before, reached = nodes, nodes & -nodes
        while reached:
            nodes ^= reached
            reached = _around(reached, neighbours) & nodes
        components.append(before ^ nodes)
    return components


def _around(nodes: int, neighbours: list[int]) -> int:
    around = 0
    for node in _members(nodes):
        around |= neighbours[node]
    return around


def _members(nodes: int) -> Iterator[int]:
    while nodes:
        yield (node := nodes.bit_length() - 1)
        nodes ^= 1 << node


def _as_set(flags: np.ndarray) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
