"""All that a search knows of the data.

Scores are integers, in units of 1 / SCALE nats, and higher is better. Sums of integers are exact, so equivalent graphs
tie exactly and no comparison needs a tolerance. A scorer that works in floats may round a family differently when it
meets it as a further parent, so the searches believe only a family's own score.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numba.extending import overload

from pgmstudy.limits import MAX_CASES, require_within

SCALE = 2**20
UNSCORED = -(2**60)
_EXPECTED_NEIGHBOURS = 2  # chosen on random networks
_FLAT: Any = {"_nrt": False}  # as for flat_kernel


class Scorer(Protocol):
    """A NamedTuple of arrays and numbers, so that the compiled searches can take it."""

    @property
    def work(self) -> np.ndarray:
        """One integer, the steps so far: a measure of effort that is the same on every machine."""

    @staticmethod
    def kernel() -> Callable[..., None]:
        """This scorer's `sweep`, as a kernel that allocates nothing."""

    def fits(self, family: Sequence[int]) -> bool:
        """Whether these parents, and then their child, are few enough to be scored."""


def log_odds_against_an_edge(n_variables: int) -> float:
    """Under the prior for sparse graphs. The more pairs there are, the more of them look joined by chance."""
    return math.log(max((n_variables - 1) / _EXPECTED_NEIGHBOURS - 1, 1))


def require_scorable(n_cases: float, most: int = MAX_CASES) -> None:
    require_within("The score", round(n_cases), most, "cases", "Divide the counts by a common factor.")


def sweep(scorer: Scorer, child: int, parents: np.ndarray, wanted: np.ndarray, scores: np.ndarray) -> None:
    """Put the family's score in `scores[child]`, and its score with each `wanted` further parent in that one's place.

    The rest are UNSCORED, and so is a family that does not fit.
    """
    scorer.kernel()(scorer, child, parents, wanted, scores)


@overload(sweep, jit_options=_FLAT, strict=False, inline="always")
def _compiled_sweep(scorer: Any, child: Any, parents: Any, wanted: Any, scores: Any) -> Callable[..., None]:
    own = scorer.instance_class.kernel()
    return lambda scorer, child, parents, wanted, scores: own(scorer, child, parents, wanted, scores)
