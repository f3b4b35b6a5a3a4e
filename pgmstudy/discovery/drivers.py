"""What drives a target: each variable's role in the learned graph, and the size of its effect."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmstudy.discovery.findings import CAUSE, Plan
from pgmstudy.learn.effects.answers import Answer, Question, Role, identifier_for, role_of
from pgmstudy.learn.effects.contrasts import DIFFERENCE, Contrasts, contrasts_of, quartiles
from pgmstudy.learn.effects.estimates import Request
from pgmstudy.learn.effects.identification import Identifier
from pgmstudy.learn.effects.relearning import observed_rows, readings_of, widened_ends
from pgmstudy.learn.effects.routes import reached
from pgmstudy.learn.effects.sample import is_dose
from pgmstudy.learn.resampling import Patterns
from pgmstudy.networks.edge_tables import SURE_DIRECTION, between_nodes
from pgmstudy.notes import Note, note
from pgmstudy.runtime.parallel import run_tasks
from pgmstudy.tables.knowledge import Knowledge
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table

MOST_DRIVERS, MOST_EVENTS, MOST_ROWS = 20, 4, 5_000

_MOST_LEVELS = 6  # of more states without an order, only the commonest are compared
_VOTES = {Role.DIRECT: 1.0, Role.INDIRECT: 1.0, Role.UNDECIDED: 0.5, Role.CONSEQUENCE: 0.0, Role.COMPANION: 0.0}


def driver_table(
    table: Table,
    pattern: np.ndarray,
    resampled: Patterns,
    knowledge: Knowledge,
    pairs: pd.DataFrame | None,
    edges: pd.DataFrame,
    plan: Plan,
    notes: list[Note],
) -> pd.DataFrame:
    """A row for each contrast of each variable that may cause the target, goes with it, or was put before it."""
    observed = observed_rows(table)
    is_sampled = len(observed) > MOST_ROWS
    if is_sampled:
        observed = observed.take(np.sort(np.random.default_rng(plan.seed).choice(len(observed), MOST_ROWS, False)))
    outcome = table.names.index(plan.target)
    with_target = _pairs_with(plan.target, pairs)
    earlier = _in_earlier_tiers(plan.target, knowledge.tiers)
    if not (causes := _candidates(observed, pattern, outcome, with_target, earlier)):
        return pd.DataFrame(columns=["cause", "role"])
    if is_sampled:
        notes.append(note("sizes_on_sample", n_rows=MOST_ROWS))
    sized = [cause for place, cause in enumerate(causes) if place < MOST_DRIVERS or table.names[cause] in earlier]
    if len(sized) < len(causes):
        notes.append(note("closest_drivers", n_related=len(causes), n_sized=len(sized)))
    if table.variables.states[outcome] and observed.columns[plan.target].n_distinct > MOST_EVENTS:
        notes.append(note("commonest_events", n_states=MOST_EVENTS))

    shared = _Sizing(observed, identifier_for(observed, knowledge), pattern, resampled, outcome, plan.seed)
    sizes = run_tasks(_Sizing.effect_of, shared, sized, plan.n_jobs, plan.progress)
    sure = nx.from_pandas_edgelist(between_nodes(edges[edges["reading"] == CAUSE]), create_using=nx.DiGraph)
    sure.add_nodes_from(table.names)
    parts = []
    for cause, (part, best, roles) in zip(sized, sizes, strict=True):
        name = table.names[cause]
        share = float(np.mean([_VOTES[Role(role)] for role in roles]))
        rejected = with_target["rejected"].get(name, False)
        role, doubt = _role(Role(best), roles, share, rejected, (part["lower"] * part["upper"] > 0).any())
        role = _with_hidden_causes(role, name, plan.target, sure)
        part.insert(1, "role", role.value)
        parts.append(part.assign(cause_share=share, note=(doubt + part["note"]).str.strip()))
    parts.sort(key=lambda part: -part[["least", "most"]].abs().fillna(0).max(axis=None))
    parts.sort(key=lambda part: list(Role).index(part["role"].iloc[0]))
    return pd.concat(parts, ignore_index=True)


@dataclass(frozen=True, eq=False)
class _Sizing:
    table: Table
    identifier: Identifier
    pattern: np.ndarray
    resampled: Patterns
    outcome: int
    seed: int

    def effect_of(self, cause: int) -> tuple[pd.DataFrame, str, list[str]]:
        """Its rows, its role in the best graph, and its role in each resample's, as data that a checkpoint can hold."""
        contrasts = _contrasts(self.table, cause, self.outcome)
        question = Question(self.identifier, Request(self.table, contrasts, seed=self.seed))
        answer = Answer(question, question.readings(self.pattern))
        again = readings_of(question, self.resampled)
        rows = answer.table(widened_ends(answer, again)).drop(columns=["measure", "method", "via"])
        rows.attrs = {}
        graphs = zip([self.pattern, *self.resampled], [answer.readings, *again], strict=True)
        best, *roles = (role_of(pattern, readings, cause, self.outcome).value for pattern, readings in graphs)
        return rows, best, roles


def _role(role: Role, resampled: list[str], share: float, rejected: bool, has_effect: bool) -> tuple[Role, str]:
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
    neighbours, ancestors = pattern[outcome] | pattern[:, outcome], reached(pattern.T, [outcome])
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


def _contrasts(table: Table, cause: int, outcome: int) -> Contrasts:
    """Differences only, and a dose from its lower quartile to its upper, so that all sizes share a scale."""
    contrasts = contrasts_of(table, [cause], outcome)

    def commonest(variable: int, codes: Sequence[Any], most: int) -> list[Any]:
        return sorted(codes, key=lambda code: -table.weights @ (table.values[:, variable] == code))[:most]

    levels = list(contrasts.levels[:, 0])
    if is_dose(table.columns[table.names[cause]]):
        levels = quartiles(table, cause)
    elif len(levels) > _MOST_LEVELS:
        levels = commonest(cause, levels, _MOST_LEVELS)
    events = tuple(event for event in contrasts.events if event in commonest(outcome, contrasts.events, MOST_EVENTS))
    return replace(contrasts, levels=np.array(levels)[:, None], is_rise=False, events=events, measures=(DIFFERENCE,))
