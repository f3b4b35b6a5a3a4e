"""Find which observations of an impossible row are to blame."""

from collections.abc import Callable, Sequence

import numpy as np

from pgmstudy.engine.discrete.factor_graph import FactorGraph, unobserved
from pgmstudy.engine.discrete.rows import log_evidence
from pgmstudy.errors import TooLargeError


def conflicting_variables(graph: FactorGraph, row: np.ndarray) -> list[int]:
    """Observed variables that are impossible together, and would be possible without any one of them."""

    def impossible(variables: list[int]) -> bool:
        part = unobserved(graph)
        part[variables] = row[variables]
        try:
            return bool(np.isneginf(log_evidence(graph, part[None])[0]))
        except TooLargeError:
            return False  # unknown, so the observations stay in the answer, which is then longer than it need be

    return minimal_conflict(np.flatnonzero(row >= 0).tolist(), impossible)


def minimal_conflict(items: Sequence[int], impossible: Callable[[list[int]], bool]) -> list[int]:
    """Shrink an impossible set until no item can go, by halving (Junker's QuickXplain)."""

    def needed(kept: list[int], candidates: list[int], kept_grew: bool) -> list[int]:
        if kept_grew and impossible(kept):
            return []
        if len(candidates) <= 1:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        from_second = needed(kept + first, second, True)
        return needed(kept + from_second, first, bool(from_second)) + from_second

    return needed([], list(items), False)
