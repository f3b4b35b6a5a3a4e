"""pgmpy's structure learners as learners."""

from functools import partial
from typing import Any

import pandas as pd

from pgmstudy.comparison.learners.contender import Contender
from pgmstudy.comparison.learners.estimators import seeded_clone
from pgmstudy.comparison.rows import Rows
from pgmstudy.errors import ModelError
from pgmstudy.learn.learner import Task
from pgmstudy.notes import note, warn


def search_learner(search: Any) -> Contender:
    """One of pgmpy.causal_discovery, or the class of one in pgmpy.estimators, which takes its rows when it is made."""
    parts = [search, *(search.get_params().values() if hasattr(search, "get_params") else ())]
    for part in (part for part in parts if isinstance(getattr(part, "data", None), pd.DataFrame)):
        raise ModelError(
            f"This {type(part).__name__} holds a table of its own, and would learn from that whatever the fold. Give "
            "a learner from pgmpy.causal_discovery with its score or test by name, or a function of the training rows."
        )
    return Contender(partial(_search, search), searches=True)


def _search(search: Any, train: Rows, task: Task) -> Any:
    binned = train.binned_table.unweighted().frame
    complete = binned.dropna()
    if len(complete) < len(binned):
        warn(note("complete_rows_only", n_complete=len(complete), n_rows=len(binned)))
    # pgmpy takes whole numbers and booleans as continuous, so the states go as text.
    rows = complete.apply(lambda column: column.cat.remove_unused_categories().cat.rename_categories(str))
    if isinstance(search, type):
        return search(rows).estimate()
    quiet = {"show_progress": False} if "show_progress" in search.get_params() else {}
    return seeded_clone(search, task.seed).set_params(**quiet).fit(rows).causal_graph_
