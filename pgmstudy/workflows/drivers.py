"""What drives a target: each variable's role in the learned graph, and the size of its effect."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.learn.effects.answers import (
    COMPANION,
    CONSEQUENCE,
    DIRECT,
    INDIRECT,
    ROLES,
    UNDECIDED,
    adjuster_for,
    answer,
    answer_table,
)
from pgmstudy.learn.effects.contrasts import DIFFERENCE, Contrasts, contrasts_of
from pgmstudy.learn.effects.identification import reached
from pgmstudy.learn.effects.relearning import Search, relearned
from pgmstudy.networks.edge_tables import SURE_DIRECTION
from pgmstudy.runtime.parallel import Progress
from pgmstudy.tables.coding import Name
from pgmstudy.tables.ordering import state_ranks
from pgmstudy.tables.values import ValueTable

MOST_DRIVERS, MOST_EVENTS, MOST_ROWS = 20, 4, 5_000

_MOST_LEVELS = 6  # of more states, the quartiles are compared if they have an order, and otherwise the commonest
_VOTES = {DIRECT: 1.0, INDIRECT: 1.0, UNDECIDED: 0.5, CONSEQUENCE: 0.0, COMPANION: 0.0}


def driver_table(
    search: Search,
    dag: np.ndarray,
    table: ValueTable,
    target: Name,
    pairs: pd.DataFrame | None,
    n_resamples: int,
    seed: int,
    n_jobs: int,
    progress: Progress | None,
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each contrast of each variable that may cause the target or goes with it, and notes."""
    notes = []
    if len(usable := np.flatnonzero(search.usable)) > MOST_ROWS:
        chosen = np.random.default_rng(seed).choice(usable, MOST_ROWS, replace=False)
        search = replace(search, sized=np.isin(np.arange(len(table.values)), chosen))
        notes.append(f"Sizes come from {MOST_ROWS:,} rows drawn at random. pgmstudy.learn.effect uses all rows.")
    observed, pattern, outcome = search.observed(table), search.pattern(dag), table.names.index(target)
    with_target = _pairs_with(target, pairs)
    causes = _candidates(observed, pattern, outcome, with_target)
    questions = [_question(observed, cause, outcome) for cause in causes[:MOST_DRIVERS]]
    if not questions:
        return pd.DataFrame(columns=["cause", "role"]), []
    adjuster, parts = adjuster_for(observed, learned=True), []
    resampled = relearned(search, table, adjuster, questions, n_resamples, seed, n_jobs, progress)
    for question, (spans, roles) in zip(questions, resampled, strict=True):
        found, share = answer(observed, pattern, adjuster, question), float(np.mean([_VOTES[each] for each in roles]))
        part = answer_table(observed, adjuster, question, found, spans).drop(columns="measure")
        rejected = with_target["rejected"].get(table.names[question.cause], False)
        role, doubt = _role(found.role, roles, share, rejected, (part["lower"] * part["upper"] > 0).any())
        part.insert(1, "role", role)
        parts.append(part.assign(cause_share=share, note=(doubt + part["note"]).str.strip()))
    parts.sort(key=lambda part: -part[["least", "most"]].abs().fillna(0).max(axis=None))
    parts.sort(key=lambda part: ROLES.index(part["role"].iloc[0]))
    if len(causes) > MOST_DRIVERS:
        notes.append(f"Of {len(causes):,} variables related to the target, the {MOST_DRIVERS} closest were sized.")
    if table.states[outcome] and pd.Series(observed.values[:, outcome]).nunique() > MOST_EVENTS:
        notes.append(f"Effects are given for the target's {MOST_EVENTS} commonest states.")
    return pd.concat(parts, ignore_index=True), notes


def _role(role: str, resampled: list[str], share: float, rejected: bool, has_effect: bool) -> tuple[str, str]:
    """The graph's word stands only if the resamples and the tests bear it out. Otherwise, also why not."""
    if rejected:
        return UNDECIDED, "The graph has no edge between it and the target, which the data reject. "
    if role == COMPANION and has_effect:
        return UNDECIDED, "The graph gives it no effect, but an interval excludes 0. "
    support = resampled.count(DIRECT) / len(resampled) if role == DIRECT else 1 - abs(share - _VOTES[role])
    if role != UNDECIDED and support < SURE_DIRECTION:
        return UNDECIDED, f"The best graph's verdict is {role}, but the resamples disagree. "
    return role, ""


def _pairs_with(target: Name, pairs: pd.DataFrame | None) -> pd.DataFrame:
    """By the other variable, the strongest first."""
    if pairs is None:
        return pd.DataFrame(columns=["associated", "rejected"], dtype=np.bool_)
    own = pairs[(pairs["first"] == target) | (pairs["second"] == target)]
    return own.set_index(own["first"].where(own["second"] == target, own["second"]))


def _candidates(table: ValueTable, pattern: np.ndarray, outcome: int, with_target: pd.DataFrame) -> list[int]:
    """The target's neighbours and possible ancestors and whatever is associated with it, the closest first."""
    neighbours, ancestors = pattern[outcome] | pattern[:, outcome], reached(pattern.T, outcome)
    linked = set(with_target.index[with_target["associated"] | with_target["rejected"]])
    rank = {name: place for place, name in enumerate(with_target.index)}
    found = [
        variable
        for variable, name in enumerate(table.names)
        if variable != outcome and (neighbours[variable] or ancestors[variable] or name in linked)
        if pd.Series(table.values[:, variable]).nunique() > 1
    ]
    return sorted(found, key=lambda variable: (not neighbours[variable], rank.get(table.names[variable], 0)))


def _question(table: ValueTable, cause: int, outcome: int) -> Contrasts:
    """Differences only, and a measurement from its lower quartile to its upper, so that all sizes share a scale."""
    states, column = table.states[cause], pd.Series(table.values[:, cause]).dropna()
    values = None if states else _quartiles(column)
    if len(states) > _MOST_LEVELS and (ranks := state_ranks(states)) is not None:
        values = [states[ranks.argsort()[rank]] for rank in _quartiles(pd.Series(ranks[column.astype(int)]))]
    elif len(states) > _MOST_LEVELS:
        values = [states[int(code)] for code in column.value_counts().index[:_MOST_LEVELS]]
    question = contrasts_of(table, cause, outcome, values)
    commonest = sorted(question.events, key=lambda code: -(table.values[:, outcome] == code).sum())[:MOST_EVENTS]
    return replace(
        question, events=tuple(each for each in question.events if each in commonest), measures=(DIFFERENCE,)
    )


def _quartiles(column: pd.Series) -> list[Any]:
    """Where they are equal, that value and the median of the others."""
    low, high = column.quantile([0.25, 0.75], interpolation="nearest")
    return [low, high] if low < high else sorted([low, column[column != low].quantile(0.5, "nearest")])
