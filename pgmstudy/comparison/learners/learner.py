"""A learner, and what it is told."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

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
    labels_only: bool = False
    yardstick: bool = False  # shown beside the others, but never the winner
    most_columns: float = float("inf")  # past these it is not a default
    most_cells: float = float("inf")

    def takes(self, options: Options) -> bool:
        return self.fewest_targets <= len(options.targets) <= self.most_targets
