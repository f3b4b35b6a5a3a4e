"""Whatever a user calls a learner, as a Contender. This is the one place that asks what kind of thing it is."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import networkx as nx
import pandas as pd
from sklearn.base import is_classifier, is_regressor

from pgmstudy.comparison.learners.catalogue import FOR_TEXT, built_in
from pgmstudy.comparison.learners.contender import Contender
from pgmstudy.comparison.learners.estimators import table_contender, text_contender
from pgmstudy.comparison.learners.networks import oriented
from pgmstudy.comparison.learners.outside import outside_learner
from pgmstudy.comparison.learners.pgmpy_searches import search_learner
from pgmstudy.comparison.splits import Split
from pgmstudy.errors import ModelError, require_choice
from pgmstudy.io.models.files import naming
from pgmstudy.learn.learner import Task
from pgmstudy.learn.registry import LEARNERS
from pgmstudy.networks.graphs import has_regressions, has_tables
from pgmstudy.networks.regressions import as_any_network
from pgmstudy.notes import Note, note
from pgmstudy.tables.states import Name

Learners: TypeAlias = "str | Sequence[Any] | Mapping[str, Any] | None"


def named_learners(learners: Learners, text: Name | None, notes: list[Note]) -> dict[str, Any]:
    """Users' learners by name. A table of another tool's results stays as it is until there are folds."""
    if isinstance(learners, str | nx.Graph | pd.DataFrame) or callable(learners) or hasattr(learners, "get_params"):
        learners = [learners]
    given = learners.items() if isinstance(learners, Mapping) else [(_own_name(spec), spec) for spec in learners or ()]
    chosen: dict[str, Any] = {}
    for name, spec in given:
        unique, copy = str(name), 1
        while unique in chosen:
            copy += 1
            unique = f"{name}_{copy}"
        if isinstance(spec, pd.DataFrame):
            chosen[unique] = spec
        else:
            is_code = not isinstance(spec, str | nx.Graph | list)
            chosen[unique] = replace(_contender(spec, text), runs_users_code=is_code)
        if unique in LEARNERS and not (isinstance(spec, str) and spec == unique):
            notes.append(note("named_as_built_in", learners=[unique]))
    return chosen


def on_folds(named: Mapping[str, Any], split: Split, task: Task) -> dict[str, Contender]:
    chosen = dict(named)
    for name, learner in named.items():
        if isinstance(learner, pd.DataFrame):
            with naming(name):
                chosen[name] = outside_learner(learner, split, task)
    if all(contender.yardstick for contender in chosen.values()):  # nothing to be a yardstick for
        return {name: replace(contender, yardstick=False) for name, contender in chosen.items()}
    return chosen


def _own_name(spec: Any) -> str:
    if isinstance(spec, str):
        return spec
    if hasattr(spec, "get_params") and not isinstance(spec, type):
        return type(spec.steps[-1][1] if hasattr(spec, "steps") else spec).__name__
    if callable(spec):
        return getattr(spec, "__name__", "learner").strip("<>")
    return "outside" if isinstance(spec, pd.DataFrame) else "model" if has_tables(spec) else "graph"


def _contender(spec: Any, text: Name | None) -> Contender:
    is_text = text is not None
    if isinstance(spec, str):
        require_choice("learner", spec, FOR_TEXT if is_text else LEARNERS)
        return built_in(spec, text)
    if isinstance(spec, type) and hasattr(spec, "get_params"):
        spec = spec()
    if hasattr(spec, "get_params") and (is_classifier(spec) or (is_regressor(spec) and not is_text)):
        return text_contender(spec, text) if is_text else table_contender(spec)
    if is_text:
        raise ModelError(f"Texts are compared with classifiers, not with {type(spec).__name__}.")
    if hasattr(spec, "get_params") and hasattr(spec, "predict"):
        raise ModelError(f"{_own_name(spec)} is neither a classifier nor a regressor.")
    if hasattr(spec, "get_params") or hasattr(spec, "estimate"):
        return search_learner(spec)
    if callable(spec):
        return Contender(lambda train, _: spec(train.table.unweighted().to_frame()), "typed", searches=True)
    if has_tables(spec):
        as_any_network(spec)
    elif not isinstance(spec, nx.Graph) or spec.is_directed():
        spec = oriented(spec, strict=True)
    return Contender(lambda *_: spec, "typed" if has_regressions(spec) else "binned", fixed=spec)
