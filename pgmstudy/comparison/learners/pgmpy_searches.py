"""pgmpy's structure learners as learners."""

import warnings
from functools import partial
from typing import Any

import pandas as pd

from pgmstudy.comparison.learners.estimators import seeded_clone
from pgmstudy.comparison.learners.learner import Learner, Options
from pgmstudy.comparison.rows import Rows
from pgmstudy.errors import ModelError, PgmStudyWarning


def search_learner(search: Any) -> Learner:
    """One of pgmpy.causal_discovery, or the class of one in pgmpy.estimators, which takes its rows when it is made."""
    parts = [search, *(search.get_params().values() if hasattr(search, "get_params") else ())]
    for part in (part for part in parts if isinstance(getattr(part, "data", None), pd.DataFrame)):
        raise ModelError(
            f"This {type(part).__name__} holds a table of its own, and would learn from that whatever the fold. Give "
            "a learner from pgmpy.causal_discovery with its score or test by name, or a function of the training rows."
        )
    return Learner(partial(_search, search), searches=True)


def _search(search: Any, train: Rows, options: Options, seed: int) -> Any:
    complete = train.binned.dropna()
    if len(complete) < len(train):
        message = f"pgmpy takes no missing cells, so its graph is from {len(complete):,} of {len(train):,} rows."
        warnings.warn(message, PgmStudyWarning, stacklevel=1)
    # pgmpy takes whole numbers and booleans as continuous, so the states go as text.
    rows = complete.apply(lambda column: column.cat.remove_unused_categories().cat.rename_categories(str))
    if isinstance(search, type):
        return search(rows).estimate()
    quiet = {"show_progress": False} if "show_progress" in search.get_params() else {}
    return seeded_clone(search, seed).set_params(**quiet).fit(rows).causal_graph_
