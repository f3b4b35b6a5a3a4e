"""What a named learner is, and what it is told."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pgmstudy.errors import DataError, PgmStudyError, require_at_least, require_choice, require_whole
from pgmstudy.learn.search import SCORES
from pgmstudy.tables.knowledge import Knowledge
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table


@dataclass(frozen=True)
class Task:
    """What a learner is given besides the table. The fields are the keywords of `compare`."""

    targets: tuple[Name, ...] = ()
    knowledge: Knowledge = Knowledge()  # noqa: RUF009
    score: str = "sparse"
    pseudo_count: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        require_whole("seed", self.seed, 0)
        require_at_least("pseudo_count", self.pseudo_count, 0)
        require_choice("score", self.score, SCORES)

    @property
    def target(self) -> Name | None:
        """The first."""
        return self.targets[0] if self.targets else None

    def predicts_a_number(self, table: Table) -> bool:
        return len(self.targets) == 1 and not table.columns[self.target].states

    def check(self, table: Table) -> None:
        for target in self.targets:
            if table.columns[target].n_distinct < 2:
                raise DataError(f"The target {str(target)!r} has only one value, so there is nothing to predict.")
        if self.knowledge.stated:
            self.knowledge.constraints(table.variables)


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What a comparison needs to know of any learner, built in or not."""

    fewest_targets: int = 0
    most_targets: float = math.inf
    for_numbers: bool = False  # it takes only a numeric target
    searches: bool = False  # its graph comes from the data, so its edges' stability means something
    explains: bool = True  # its graph is a claim about what depends on what
    slow: bool = False  # so that it gets a learning curve only if it is recommended
    yardstick: bool = False  # no network: shown beside the others, but never the winner

    def takes(self, task: Task) -> bool:
        return self.fewest_targets <= len(task.targets) <= self.most_targets

    def require_takes(self, name: str, task: Task, table: Table) -> None:
        if not self.takes(task):
            raise PgmStudyError(f"The learner {name!r} {'takes one target' if task.targets else 'needs a target'}.")
        if self.for_numbers and not task.predicts_a_number(table):
            raise DataError(
                f"{name!r} predicts numbers, but the target has states. "
                "If it is a measurement, name it in --numeric (numeric= in Python)."
            )


@dataclass(frozen=True)
class Learner(Traits):
    """`fit` gives a network, or for a yardstick a scikit-learn estimator of the task's first target."""

    label: str  # in running text
    fit: Callable[[Table, Task], Any]
    takes_bins: bool = True  # it is given measurements in bins, and otherwise as numbers
    obeys_knowledge: bool = False
    keeps_doubtful_edges: bool = False  # so that its graph is not the one to read
    is_default: bool = True
    for_measurements: bool = False  # it is a default only if there are some
    most_columns: float = math.inf  # past these two it is too slow to be a default
    most_cells: float = math.inf

    def is_quick_on(self, table: Table) -> bool:
        return len(table.columns) <= self.most_columns and len(table) * len(table.columns) <= self.most_cells
