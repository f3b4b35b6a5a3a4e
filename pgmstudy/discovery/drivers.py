"""What drives a target: each variable's role in the learned graph, and the size of its effect."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.discovery.findings import CAUSE, Plan
from pgmstudy.learn.effects.answers import Role, adjuster_for, answer, answer_table
from pgmstudy.learn.effects.contrasts import DIFFERENCE, Contrasts, contrasts_of
from pgmstudy.learn.effects.identification import reached
from pgmstudy.learn.effects.relearning import Questions, observed_rows
from pgmstudy.learn.resampling import Bootstrap
from pgmstudy.networks.edge_tables import SURE_DIRECTION, between_nodes
from pgmstudy.notes import Note, note
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table

MOST_DRIVERS, MOST_EVENTS, MOST_ROWS = 20, 4, 5_000

_MOST_CASES = 1_000_000  # from which quartiles are read
_MOST_LEVELS = 6  # of more states, the quartiles are compared if they have an order, and otherwise the commonest
_VOTES = {Role.DIRECT: 1.0, Role.INDIRECT: 1.0, Role.UNDECIDED: 0.5, Role.CONSEQUENCE: 0.0, Role.COMPANION: 0.0}


def driver_table(
    table: Table,
    graph: nx.DiGraph,
    bootstrap: Bootstrap,
    pairs: pd.DataFrame | None,
    edges: pd.DataFrame,
    plan: Plan,
    notes: list[Note],
) -> pd.DataFrame:
    """A row for each contrast of each variable that may cause the target, goes with it, or was put before it."""
    table = table.select(bootstrap.posed.numbering.names)
    usable = table.is_observed
    if len(observed_rows(table)) > MOST_ROWS:
        chosen = np.random.default_rng(plan.seed).choice(np.flatnonzero(usable), MOST_ROWS, replace=False)
        usable = np.isin(np.arange(len(table)), chosen)
    observed = table.take(usable)
    pattern = bootstrap.equivalence.pattern(nx.to_numpy_array(graph, table.names, weight=None) > 0)
    outcome = table.names.index(plan.target)
    with_target = _pairs_with(plan.target, pairs)
    earlier = _in_earlier_tiers(plan.target, bootstrap.posed.provenance.knowledge.tiers)
    if not (causes := _candidates(observed, pattern, outcome, with_target, earlier)):
        return pd.DataFrame(columns=["cause", "role"])
    if usable.sum() < table.is_observed.sum():
        notes.append(note("sizes_on_sample", n_rows=MOST_ROWS))
    sized = [cause for place, cause in enumerate(causes) if place < MOST_DRIVERS or table.names[cause] in earlier]
    if len(sized) < len(causes):
        notes.append(note("closest_drivers", n_related=len(causes), n_sized=len(sized)))
    if table.variables.states[outcome] and observed.columns[plan.target].n_distinct > MOST_EVENTS:
        notes.append(note("commonest_events", n_states=MOST_EVENTS))

    adjuster = adjuster_for(observed, learned=True)
    questions = [_question(observed, cause, outcome) for cause in sized]
    asked = Questions(table, usable, adjuster, questions)
    resampled = asked.resampled(bootstrap, plan.n_resamples, plan.n_jobs, plan.progress)
    sure = nx.from_pandas_edgelist(between_nodes(edges[edges["reading"] == CAUSE]), create_using=nx.DiGraph)
    sure.add_nodes_from(table.names)
    parts = []
    for question, (spans, roles) in zip(questions, resampled, strict=True):
        found = answer(observed, pattern, adjuster, question)
        part = answer_table(observed, adjuster, question, found, spans).drop(columns="measure")
        share = float(np.mean([_VOTES[role] for role in roles]))
        rejected = with_target["rejected"].get(table.names[question.cause], False)
        role, doubt = _role(found.role, roles, share, rejected, (part["lower"] * part["upper"] > 0).any())
        role = _with_hidden_causes(role, table.names[question.cause], plan.target, sure)
        part.insert(1, "role", role.value)
        parts.append(part.assign(cause_share=share, note=(doubt + part["note"]).str.strip()))
    parts.sort(key=lambda part: -part[["least", "most"]].abs().fillna(0).max(axis=None))
    parts.sort(key=lambda part: list(Role).index(part["role"].iloc[0]))
    return pd.concat(parts, ignore_index=True)


def _role(role: Role, resampled: list[Role], share: float, rejected: bool, has_effect: bool) -> tuple[Role, str]:
    """The graph's word stands only if the resamples and the tests bear it out. Otherwise, also why not."""
    if rejected:
        return Role.UNDECIDED, "The graph has no edge between it and the target, which the data reject. "
    if role == Role.COMPANION and has_effect:
        return Role.UNDECIDED, "The graph gives it no effect, but an interval excludes 0. "
    support = resampled.count(Role.DIRECT) / len(resampled) if role == Role.DIRECT else 1 - abs(share - _VOTES[role])
    if role != Role.UNDECIDED and support < SURE_DIRECTION:
        return Role.UNDECIDED, f"The best graph's verdict is {role}, but the resamples disagree. "
    return role, ""


def _with_hidden_causes(role: Role, cause: Name, target: Name, sure: nx.DiGraph) -> Role:
    """`sure` has the edges that are read as causes."""
    if role not in (Role.DIRECT, Role.INDIRECT) or sure.has_edge(cause, target):
        return role
    return Role.INDIRECT if nx.has_path(sure, cause, target) else Role.POSSIBLE


def _in_earlier_tiers(target: Name, tiers: Sequence[Sequence[Name]]) -> set[Name]:
    """All that are in a tier, if the target is in none."""
    return {name for tier in takewhile(lambda tier: target not in tier, tiers) for name in tier}


def _pairs_with(target: Name, pairs: pd.DataFrame | None) -> pd.DataFrame:
    """By the other variable, the strongest first."""
    if pairs is None:
        return pd.DataFrame(columns=["associated", "rejected"], dtype=np.bool_)
    own = pairs[(pairs["first"] == target) | (pairs["second"] == target)]
    return own.set_index(own["first"].where(own["second"] == target, own["second"]))


def _candidates(
    table: Table, pattern: np.ndarray, outcome: int, with_target: pd.DataFrame, earlier: set[Name]
) -> list[int]:
    """The target's neighbours and possible ancestors and whatever is associated or `earlier`, the closest first."""
    neighbours, ancestors = pattern[outcome] | pattern[:, outcome], reached(pattern.T, outcome)
    linked = set(with_target.index[with_target["associated"] | with_target["rejected"]]) | earlier
    rank = {name: place for place, name in enumerate(with_target.index)}
    found = [
        variable
        for variable, name in enumerate(table.names)
        if variable != outcome and (neighbours[variable] or ancestors[variable] or name in linked)
        if table.past is None or name not in table.past.calendar
        if pd.Series(table.values[:, variable]).nunique() > 1
    ]
    return sorted(found, key=lambda variable: (not neighbours[variable], rank.get(table.names[variable], 0)))


def _question(table: Table, cause: int, outcome: int) -> Contrasts:
    """Differences only, and a measurement from its lower quartile to its upper, so that all sizes share a scale."""
    name = table.names[cause]
    column = table.select([name]).cases(_MOST_CASES).columns[name]
    cells = pd.Series(column.values).dropna()
    values = None
    if not column.states:
        values = _quartiles(cells)
    elif len(column.states) > _MOST_LEVELS and column.ranks is not None:
        by_rank = column.ranks.argsort()
        values = [column.states[by_rank[rank]] for rank in _quartiles(pd.Series(column.ranks[cells.astype(int)]))]
    elif len(column.states) > _MOST_LEVELS:
        values = [column.states[int(code)] for code in cells.value_counts().index[:_MOST_LEVELS]]
    question = contrasts_of(table, cause, outcome, values)
    commonest = sorted(question.events, key=lambda code: -table.weights @ (table.values[:, outcome] == code))
    events = tuple(event for event in question.events if event in commonest[:MOST_EVENTS])
    return replace(question, events=events, measures=(DIFFERENCE,))


def _quartiles(column: pd.Series) -> list[Any]:
    """Where they are equal, that value and the median of the others."""
    low, high = column.quantile([0.25, 0.75], interpolation="nearest")
    return [low, high] if low < high else sorted([low, column[column != low].quantile(0.5, "nearest")])
