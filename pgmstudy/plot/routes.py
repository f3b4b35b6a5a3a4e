"""Paths for edges that keep clear of every label and, where they can, of each other. Lengths are inches."""

import itertools
from functools import cached_property

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter1d
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

MARGIN = 0.24  # round the labels, for edges that pass outside them

_PITCH = 0.04  # of the raster on which obstacles are looked up
_CLEARANCE = 0.045
_TIP_GAP = 0.015
_SHARING = 1.5  # extra cost of running along another edge, per unit of length
_BENDS = np.array(list(itertools.product([0, 0.12, -0.12, 0.25, -0.25, 0.42, -0.42, 0.65, -0.65, 1, -1], repeat=2)))


def route_edges(centres: np.ndarray, sizes: np.ndarray, edges: np.ndarray) -> list[np.ndarray]:
    """For each edge, the points of a path from the border of its source's label to the border of its target's."""
    router = _Router(centres, sizes)
    lengths = np.linalg.norm(centres[edges[:, 0]] - centres[edges[:, 1]], axis=1)
    paths = {index: router.route(*edges[index]) for index in np.argsort(lengths, kind="stable")}
    return [paths[index] for index in range(len(edges))]


class _Router:
    """Tries a straight line, then gentle curves, and last the cheapest way through the gaps between labels."""

    def __init__(self, centres: np.ndarray, sizes: np.ndarray) -> None:
        self.centres, self.halves = centres, sizes / 2
        self.origin = (centres - self.halves).min(axis=0) - MARGIN
        self.shape = np.ceil(((centres + self.halves).max(axis=0) + MARGIN - self.origin) / _PITCH).astype(int)
        self.owner = np.full(self.shape, -1)
        for node, (centre, half) in enumerate(zip(centres - self.origin, self.halves + _CLEARANCE, strict=True)):
            low, high = np.ceil((centre - half) / _PITCH).astype(int), ((centre + half) / _PITCH).astype(int) + 1
            self.owner[low[0] : high[0], low[1] : high[1]] = node
        self.owner[[0, -1]] = self.owner[:, [0, -1]] = len(centres)  # the frame is an obstacle too
        self.used = np.zeros(self.shape)

    def route(self, source: int, target: int) -> np.ndarray:
        path = self._curve(source, target, _BENDS[:1], most_shared=0.45)
        if path is None:
            path = self._curve(source, target, _BENDS)
        if path is None:
            path = self._detour(source, target)
        path = self._trimmed(self._trimmed(path, source)[::-1], target)[::-1]
        x, y = self._cells(path)
        for dx, dy in ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)):
            self.used[x + dx, y + dy] = np.maximum(self.used[x + dx, y + dy], 0.6 if dx or dy else 1)
        return path

    def _cells(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y = (np.rint((points[..., axis] - self.origin[axis]) / _PITCH).astype(int) for axis in range(2))
        return x.clip(0, self.shape[0] - 1), y.clip(0, self.shape[1] - 1)

    def _is_clear(self, paths: np.ndarray, source: int, target: int) -> np.ndarray:
        """Whether each path leaves its source once, enters its target once, and meets nothing in between."""
        owner = self.owner[self._cells(paths)]
        stage = np.select([owner == source, owner == -1, owner == target], [0, 1, 2], 3)
        return np.asarray((np.diff(stage, axis=-1) >= 0).all(axis=-1))

    def _curve(self, source: int, target: int, bends: np.ndarray, most_shared: float = 1.0) -> np.ndarray | None:
        """The cheapest clear cubic curve, its two control points moved sideways by each row of `bends`."""
        start, step = self.centres[source], self.centres[target] - self.centres[source]
        length = float(np.linalg.norm(step))
        t = np.linspace(0, 1, int((length + 3 * bends.max()) / 0.025) + 2)
        sideways = bends @ [3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t)] * max(1, length / 2.5)
        paths = start + t[:, None] * step + sideways[..., None] * [-step[1] / length, step[0] / length]
        clear = self._is_clear(paths, source, target)
        if not clear.any():
            return None
        paths, bends = paths[clear], bends[clear]
        shared = self.used[self._cells(paths)].mean(axis=1)
        lengths = np.linalg.norm(np.diff(paths, axis=1), axis=2).sum(axis=1)
        best = (lengths * (1 + _SHARING * shared) + 0.1 * np.abs(bends[:, 0] - bends[:, 1])).argmin()
        return paths[best] if shared[best] <= most_shared else None

    @cached_property
    def _lattice(self) -> tuple[csr_array, np.ndarray]:
        """The steps between neighbouring cells with their lengths, and the cost of being near a label."""
        height, n = self.shape[1], self.owner.size
        moves = np.array([move for move in itertools.product((-1, 0, 1), repeat=2) if any(move)])
        ends = (np.arange(n)[:, None] + moves @ [height, 1]).clip(0, n - 1).astype(np.int32)
        starts = np.arange(n + 1, dtype=np.int32) * len(moves)
        steps = csr_array((np.tile(np.linalg.norm(moves, axis=1), n), ends.ravel(), starts), shape=(n, n))
        return steps, 1 + 1.5 / np.maximum(distance_transform_edt(self.owner < 0), 1) ** 2

    def _detour(self, source: int, target: int) -> np.ndarray:
        steps, closeness = self._lattice
        cost = np.where(self.owner < 0, closeness + _SHARING * self.used, np.inf)
        cost[(self.owner == source) | (self.owner == target)] = 2
        priced = csr_array((steps.data * cost.ravel()[steps.indices], steps.indices, steps.indptr), shape=steps.shape)
        first, last = np.ravel_multi_index(self._cells(self.centres[[source, target]]), self.owner.shape)
        dearest = (np.abs(self.centres[source] - self.centres[target]).sum() + 1) / _PITCH * 2
        for limit in (dearest, np.inf):
            _, previous = dijkstra(priced, indices=last, return_predecessors=True, limit=limit)
            if previous[first] >= 0:
                break
        cells = [first]
        while cells[-1] != last:
            cells.append(previous[cells[-1]])
        path = np.column_stack(np.unravel_index(cells, self.owner.shape)) * _PITCH + self.origin
        # Continuing the path by its point reflections keeps its ends in place.
        padded = np.pad(path, ((40, 40), (0, 0)), mode="reflect", reflect_type="odd")
        for smoothing in (9, 6, 4, 2.5, 1.5):
            smooth = gaussian_filter1d(padded, smoothing, axis=0)[40:-40]
            if self._is_clear(smooth, source, target):
                return smooth
        return path

    def _trimmed(self, path: np.ndarray, node: int) -> np.ndarray:
        """The path from where it last leaves the node's label."""
        reach = (np.abs(path - self.centres[node]) / (self.halves[node] + _TIP_GAP)).max(axis=1)
        last = np.flatnonzero(reach <= 1)[-1]
        share = (1 - reach[last]) / (reach[last + 1] - reach[last])
        return np.vstack([path[last] + share * (path[last + 1] - path[last]), path[last + 1 :]])
