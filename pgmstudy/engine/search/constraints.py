"""What is known about a graph before any search."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Constraints:
    allowed: np.ndarray  # [parent, child]
    required: np.ndarray  # [parent, child], acyclic
    max_parents: int
