"""A learner as a comparison runs it, whether it is built in or a user's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pgmstudy.comparison.rows import Rows, View
from pgmstudy.learn.learner import Task, Traits


@dataclass(frozen=True)
class Contender(Traits):
    """`fit` gives a pgmpy model, a graph that still needs tables, or anything that meets a protocol.

    That is then shown other rows in the form `view`, or in its own bins if it turns out to have some.
    """

    fit: Callable[[Rows, Task], Any]
    view: View = "binned"
    obeys_knowledge: bool = False
    fixed: Any = None  # a user's graph or finished model
    outside: bool = False  # it was fitted elsewhere, on the folds and no other rows
    fits_all_rows: bool = True
    runs_users_code: bool = False
