"""Which values of a cause are compared, on which scales, and the estimates under one adjustment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import logit, stdtrit

from pgmstudy.errors import DataError, PgmStudyError, suggestion
from pgmstudy.learn.effects.designs import Sample
from pgmstudy.learn.effects.standardising import Means, standardised
from pgmstudy.tables.column import Column, Kind
from pgmstudy.tables.dates import Dates, as_measurement
from pgmstudy.tables.states import State, to_python
from pgmstudy.tables.table import Table

DIFFERENCE, RISK_RATIO, ODDS_RATIO = "difference", "risk ratio", "odds ratio"
NUMBERS = ("estimate", "lower", "upper", "baseline", "exposed")

_FEW = 5  # rows with or without the event at a value of the cause


@dataclass(frozen=True, eq=False)
class Estimates:
    numbers: np.ndarray  # contrasts x NUMBERS
    n_rows: int
    model: str = ""
    is_sparse: bool = False
    overlap: float = 1.0


@dataclass(frozen=True, eq=False)
class Contrasts:
    """Each later level of the cause against the first, for each event and measure. Variables are positions."""

    cause: int
    outcome: int
    levels: tuple[float, ...]  # numbers, or the codes of states; none for a rise of one unit
    events: tuple[int | None, ...]  # the codes of the outcome's states; None for a measurement
    measures: tuple[str, ...]
    confidence: float = 0.95
    robust: bool | None = True  # None if no interval is wanted

    def labels(self, table: Table) -> pd.DataFrame:
        name = table.names[self.outcome]
        levels = self._written(table.columns[table.names[self.cause]])
        rows = [
            (table.names[self.cause], contrast, name if event is None else f"{name} = {shown}", measure)
            for event in self.events
            for shown in [None if event is None else table.variables.states[self.outcome][event]]
            for contrast in [f"{level} vs {levels[0]}" for level in levels[1:]] or ["+1"]
            for measure in self.measures
        ]
        return pd.DataFrame(rows, columns=["cause", "contrast", "outcome", "measure"])

    def _written(self, cause: Column) -> Sequence[object]:
        """The levels as states, as dates, or as numbers of just enough digits to differ."""
        if cause.states:
            return [cause.states[int(level)] for level in self.levels]
        if cause.dates is not None and self.levels:
            days = np.array(self.levels)
            return Dates.of(cause.dates, days).from_days(days).astype(str).tolist()
        digits = next(n for n in range(4, 18) if len({f"{level:.{n}g}" for level in self.levels}) == len(self.levels))
        rounded = (float(f"{level:.{digits}g}") for level in self.levels)
        return [f"{level:.15g}" for level in rounded]

    def constant(self, is_null: bool, n_rows: int) -> Estimates:
        """No effect, or else no number."""
        measures = self.measures * (len(self.events) * max(len(self.levels) - 1, 1))
        numbers = np.full((len(measures), len(NUMBERS)), np.nan)
        if is_null:
            numbers[:, :3] = [[measure != DIFFERENCE] for measure in measures]
        return Estimates(numbers, n_rows)

    def estimates(self, table: Table, adjusted: Sequence[int]) -> Estimates:
        """From the rows that have the cause, the outcome and all that is adjusted for."""
        sample, outcome = self._sample(table, adjusted)
        cause = sample.cause
        weights = sample.weights if sample.are_counts else np.ones(len(cause))
        settings = np.add.outer(self.levels, 0 * cause) if self.levels else np.add.outer([0, 1], cause)
        groups = np.ones((1, len(cause)), np.bool_) if sample.cause_is_number else cause == settings
        sizes = groups @ weights
        rows = []
        models = set()
        is_sparse = False
        for event in self.events:
            own = outcome if event is None else (outcome == event).astype(np.float64)
            means = standardised(sample, own, event is not None, settings, self.robust)
            totals = groups @ (weights * own)
            if event is not None and not sample.cause_is_number:
                # A logistic curve only nears a risk of 0 or 1, and would give a vast ratio in place of none.
                risks = totals / np.maximum(sizes, 1)
                is_extreme = (risks % 1 == 0) & ~np.isnan(means.values)
                means = replace(means, values=np.where(is_extreme, risks, means.values))
            rows += [self._compared(means, later, each) for later in range(1, len(settings)) for each in self.measures]
            models.add(means.model)
            is_sparse |= bool(np.min(sizes if event is None else [totals, sizes - totals]) < _FEW)
        overlap = min(map(sample.overlap, groups)) if self.robust is not None and len(cause) else 1.0
        return Estimates(np.array(rows), sample.n_cases, ", ".join(sorted(models - {""})), is_sparse, overlap)

    def _sample(self, table: Table, adjusted: Sequence[int]) -> tuple[Sample, np.ndarray]:
        """Also its outcomes. Groups that are adjusted for get a level each."""
        groups = table.schema.roles.get("groups")
        others = np.array([each for each in adjusted if table.names[each] != groups], np.intp)
        values = table.values[:, [self.cause, self.outcome, *others]]
        is_whole = ~np.isnan(values).any(axis=1)
        values = values[is_whole]
        weights = table.weights[is_whole]
        cluster_of = table.group_of if table.names[self.cause] in table.constant_in_groups else table.sampled_units
        if table.survey_weights is not None and len(weights):
            weights = weights / weights.mean()
        within = table.group_of if len(others) < len(adjusted) else None
        cluster_of, within = (None if own is None else pd.factorize(own[is_whole])[0] for own in (cluster_of, within))
        has_states = table.variables.cards > 0
        states = values[:, 2:][:, has_states[others]]
        numbers = values[:, 2:][:, ~has_states[others]]
        are_counts = table.survey_weights is None
        sample = Sample(
            values[:, 0], not has_states[self.cause], states, numbers, weights, cluster_of, are_counts, within
        )
        return sample, values[:, 1]

    def _compared(self, means: Means, later: int, measure: str) -> list[float]:
        """The delta method, on the log scale for a ratio."""
        pair, covariance = means.values[[0, later]], means.covariance[np.ix_([0, later], [0, later])]
        if np.isnan(pair).any() or (measure != DIFFERENCE and not 0 < pair.min() <= pair.max() < 1):
            return [np.nan, np.nan, np.nan, *pair]
        if measure == DIFFERENCE:
            scaled, slopes = pair, np.ones(2)
        else:
            scaled, slopes = (np.log(pair), 1 / pair) if measure == RISK_RATIO else (logit(pair), 1 / pair / (1 - pair))
        slopes = np.array([slopes[1] - slopes[0], slopes[1]])
        freedom = np.broadcast_to(means.freedom, len(means.values))[later]
        margin = stdtrit(freedom, 0.5 + self.confidence / 2) * np.sqrt(max(slopes @ covariance @ slopes, 0))
        ends = scaled[1] - scaled[0] + np.array([0, -margin, margin])
        if measure == DIFFERENCE:
            return [*(ends if self.events == (None,) else ends.clip(-1, 1)), *pair]
        with np.errstate(over="ignore"):
            return [*np.exp(ends), *pair]


def contrasts_of(
    table: Table, cause: int, outcome: int, values: Sequence[State] | None = None, event: State | None = None
) -> Contrasts:
    for variable in (cause, outcome):
        if pd.Series(table.values[:, variable]).nunique() < 2:
            raise DataError(f"{str(table.names[variable])!r} has fewer than two values, so there is no effect to find.")
    levels: Sequence[float | None]
    if values is None:
        levels = _codes_in_order(table, cause) if table.variables.states[cause] else []
    elif isinstance(values, str) or not hasattr(values, "__len__") or len(values) < 2:
        raise PgmStudyError("values lists two or more values of the cause, the one to compare with first.")
    else:
        levels = [
            _code(table, cause, value) if table.variables.states[cause] else as_measurement(value) for value in values
        ]
    numbers = tuple(float(level) for level in levels if level is not None and np.isfinite(level))
    if len(set(numbers)) < len(levels):
        raise PgmStudyError(f"The values of {str(table.names[cause])!r} must differ, and be numbers if its are.")
    if not table.variables.states[outcome]:
        if event is not None:
            raise PgmStudyError(f"{str(table.names[outcome])!r} is a measurement, so it has no state to be the event.")
        return Contrasts(cause, outcome, numbers, (None,), (DIFFERENCE,))
    events = _codes_in_order(table, outcome) if event is None else [_code(table, outcome, event)]
    if len(events) > 2:
        return Contrasts(cause, outcome, numbers, tuple(events), (DIFFERENCE,))
    if table.columns[table.names[outcome]].kind is not Kind.ORDERED:
        events.sort(key=lambda code: -table.weights @ (table.values[:, outcome] == code))
    return Contrasts(cause, outcome, numbers, (events[-1],), (DIFFERENCE, RISK_RATIO, ODDS_RATIO))


def _codes_in_order(table: Table, variable: int) -> list[int]:
    """Those that occur, from the lowest if the states have an order."""
    ranks = table.columns[table.names[variable]].ranks
    column = table.values[:, variable]
    codes = np.unique(column[~np.isnan(column)]).astype(int).tolist()
    return codes if ranks is None else sorted(codes, key=ranks.__getitem__)


def _code(table: Table, variable: int, state: State) -> int:
    written = [str(to_python(each)) for each in table.variables.states[variable]]
    if str(to_python(state)) not in written:
        raise DataError(f"{str(table.names[variable])!r} has no state {str(state)!r}. {suggestion(state, written)}")
    return written.index(str(to_python(state)))
