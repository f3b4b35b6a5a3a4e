"""An effect over all the DAGs that a pattern stands for, and its table."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import pandas as pd

from pgmstudy.errors import first_few, listing
from pgmstudy.learn.effects.contrasts import NUMBERS, Contrasts, Estimates
from pgmstudy.learn.effects.identification import Adjuster, Reading, deciding_edges, reached
from pgmstudy.tables.past import Past
from pgmstudy.tables.states import Name
from pgmstudy.tables.table import Table

_LEAST_OVERLAP = 0.9
_MOST_GAPS = 0.05  # in a variable that is adjusted for without need, since its gaps cost rows


class Role(StrEnum):
    """What one variable is to another in all the DAGs of a pattern, the closest to a cause first."""

    DIRECT = "direct cause"
    INDIRECT = "indirect cause"
    POSSIBLE = "cause or hidden"  # one of the first two, unless a hidden common cause explains it
    UNDECIDED = "undecided"
    CONSEQUENCE = "consequence"
    COMPANION = "companion"


def adjuster_for(table: Table, learned: bool, direct: bool = False) -> Adjuster:
    gaps = table.weights @ np.isnan(table.values)
    measured = np.flatnonzero(~np.isnan(table.values).all(axis=0))
    helpful = np.flatnonzero(gaps <= _MOST_GAPS * table.n_cases)
    return Adjuster(frozenset(measured.tolist()), frozenset(helpful.tolist()), learned, direct)


def role_of(pattern: np.ndarray, readings: list[Reading], cause: int, outcome: int) -> Role:
    paths = [reading.has_path for reading in readings]
    if all(paths):
        return Role.DIRECT if pattern[cause, outcome] else Role.INDIRECT
    if any(paths):
        return Role.UNDECIDED
    arrows = pattern & ~pattern.T
    follows_outcome = reached(arrows, outcome)[cause]
    return Role.CONSEQUENCE if follows_outcome else Role.COMPANION


@dataclass(frozen=True, eq=False)
class Answer:
    readings: list[Reading]
    estimates: list[Estimates]  # one for each different adjustment
    role: Role

    def span(self, lowest: str = "estimate", highest: str = "estimate") -> np.ndarray:
        """2 x contrasts: the least of one number over the readings, and the most of another."""
        numbers = np.array([each.numbers for each in self.estimates])
        return np.array([numbers[..., NUMBERS.index(lowest)].min(0), numbers[..., NUMBERS.index(highest)].max(0)])


def answer(table: Table, pattern: np.ndarray, adjuster: Adjuster, contrasts: Contrasts) -> Answer:
    readings = adjuster.readings(pattern, contrasts.cause, contrasts.outcome)
    if table.past is not None and table.names[contrasts.cause] in table.past.steady:
        readings = [_without_lags(reading, table.names, table.past) for reading in readings]
    estimates = [
        contrasts.constant(is_null, table.n_cases)
        if is_null or adjusted is None
        else contrasts.estimates(table, adjusted)
        for is_null, adjusted in dict.fromkeys((each.is_null, each.adjusted) for each in readings)
    ]
    return Answer(readings, estimates, role_of(pattern, readings, contrasts.cause, contrasts.outcome))


def _without_lags(reading: Reading, names: tuple[Name, ...], past: Past) -> Reading:
    """A steady cause, such as a new law, has already changed the past, so holding that fixed would hide its effect."""
    adjusted = reading.adjusted and tuple(each for each in reading.adjusted if names[each] not in past.lagged)
    return replace(reading, adjusted=adjusted)


def answer_table(
    table: Table, adjuster: Adjuster, contrasts: Contrasts, found: Answer, resampled: np.ndarray | None = None
) -> pd.DataFrame:
    """`resampled` is resamples x 2 x contrasts: the spans under graphs that were learned again."""
    result, agree = contrasts.labels(table), len(found.estimates) == 1
    numbers = dict(zip(NUMBERS, np.where(agree, found.estimates[0].numbers.T, np.nan), strict=True))
    fixed, (least, most) = found.span("lower", "upper"), found.span()
    lower, upper = fixed if resampled is None else _widened(fixed, resampled, contrasts.confidence)
    identified = all(reading.adjusted is not None for reading in found.readings)
    adjusted = sorted({each for reading in found.readings for each in reading.adjusted or ()}) if identified else []
    deciding = [] if agree else [(table.names[a], table.names[b]) for a, b in deciding_edges(found.readings)]
    result = result.assign(
        estimate=numbers["estimate"],
        lower=lower,
        upper=upper,
        adjusted_for=[tuple(table.names[each] for each in adjusted)] * len(result),
        baseline=numbers["baseline"],
        exposed=numbers["exposed"],
        unadjusted=contrasts.estimates(table, ()).numbers[:, 0] if identified else np.nan,
        least=least,
        most=most,
        decided_by=[tuple(deciding)] * len(result),
        n_rows=min(each.n_rows for each in found.estimates),
        model=", ".join(sorted({each.model for each in found.estimates} - {""})),
    )
    if resampled is not None:
        result = result.assign(fixed_lower=fixed[0], fixed_upper=fixed[1])
    if not identified:
        return result.assign(note=_why_unidentified(table, adjuster, found))
    notes = _notes(table, contrasts, found, deciding)
    if adjuster.learned:
        allows = "does not allow" if resampled is None else "allows"
        notes.append(f"The interval {allows} for the graph being learned.")
    untold = "These rows cannot tell: too few have the values compared, or other variables fix them."
    return result.assign(note=[" ".join([untold] if np.isnan(each) else notes) for each in least])


def _widened(fixed: np.ndarray, resampled: np.ndarray, confidence: float) -> np.ndarray:
    """To hold the resamples' percentiles. Weibull's positions keep a few resamples from making them too narrow."""
    tail, ends = (1 - confidence) / 2, fixed.copy()
    for row in np.flatnonzero(~np.isnan(resampled).all(axis=(0, 1))):
        least, most = resampled[:, :, row].T
        ends[0, row] = np.minimum(ends[0, row], np.nanquantile(least, tail, method="weibull"))
        ends[1, row] = np.maximum(ends[1, row], np.nanquantile(most, 1 - tail, method="weibull"))
    return ends


def _why_unidentified(table: Table, adjuster: Adjuster, found: Answer) -> str:
    unmeasured = [name for place, name in enumerate(table.names) if place not in adjuster.measured]
    where = " in some of the equivalent graphs" * any(each.adjusted is not None for each in found.readings)
    return (
        f"The effect cannot be identified by adjustment{where}: no measured variables block every back-door path. "
        f"The table lacks {listing(unmeasured)}."
    )


def _notes(table: Table, contrasts: Contrasts, found: Answer, deciding: list[tuple[Name, Name]]) -> list[str]:
    notes = []
    if deciding:
        edges = first_few([f"{a} — {b}" for a, b in deciding], 4)
        notes.append(f"Equivalent graphs disagree: the direction of {edges} decides.")
    elif found.readings[0].is_null:
        notes.append("The graph rules out this effect, so it was not estimated.")
    elif not found.readings[0].has_path:
        notes.append("The graph has no path for this effect, so it was estimated as a check.")
    if (n_rows := min(each.n_rows for each in found.estimates)) < table.n_cases:
        notes.append(f"{n_rows:,} of {table.n_cases:,} rows have every cell needed.")
    if any(each.is_sparse for each in found.estimates):
        notes.append("Some values compared have very few rows or events, so intervals are rough.")
    if (overlap := min(each.overlap for each in found.estimates)) < _LEAST_OVERLAP:
        notes.append(
            f"{1 - overlap:.0%} of the rows are unlike any with some value compared, so the model extrapolates."
        )
    column = table.values[:, contrasts.cause]
    if any(not np.nanmin(column) <= level <= np.nanmax(column) for level in contrasts.levels):
        notes.append("A value compared lies outside those in the table.")
    return notes
