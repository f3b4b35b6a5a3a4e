"""A learner, and what it is told."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pgmstudy.comparison.rows import Rows, View
from pgmstudy.tables.coding import Name


@dataclass(frozen=True)
class Options:
    """`knowledge` holds learn_structure's keywords for known structure."""

    targets: tuple[Name, ...] = ()
    text: Name | None = None
    score: str = "bic"
    pseudo_count: float = 1.0
    knowledge: Mapping[str, Any] = field(default_factory=dict)
    measurements: tuple[Name, ...] = ()
    chosen_bins: tuple[Name, ...] = ()  # the columns whose bins the user gave

    @property
    def numeric_target(self) -> bool:
        return len(self.targets) == 1 and self.targets[0] in self.measurements


Train = Callable[[Any, pd.Series, int], Any]
"""From features, outcomes and a seed to a fitted estimator."""


@dataclass(frozen=True)
class Learner:
    """`fit(train, options, seed)` gives a pgmpy model, a graph that still needs tables, or anything that meets a
    protocol. That is then shown other rows in the form `view`.
    """

    fit: Callable[[Rows, Options, int], Any]
    view: View = "binned"
    fewest_targets: int = 0
    most_targets: float = float("inf")
    searches: bool = False  # its graph comes from the data, so its edges' stability means something
    fixed: Any = None  # a user's graph or finished model
    outside: bool = False  # it was fitted elsewhere, on the folds and no other rows
    fits_all_rows: bool = True
    own_bins: bool = False  # it bins measurements itself, so its probabilities of bins compare with no one's
    explains: bool = True  # its graph is a claim about what depends on what
    slow: bool = False  # so that it gets a learning curve only if it is recommended
    for_measurements: bool = False  # it is a default only if there are some
    for_numbers: bool = False  # it takes only a numeric target
    yardstick: bool = False  # shown beside the others, but never the winner
    most_columns: float = float("inf")  # past these it is not a default
    most_cells: float = float("inf")

    def takes(self, options: Options) -> bool:
        return self.fewest_targets <= len(options.targets) <= self.most_targets
