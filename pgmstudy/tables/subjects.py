"""The column that says which rows are of one subject, told from its values as well as its name."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, listing
from pgmstudy.tables.bins import is_numeric
from pgmstudy.tables.cells import holds_single_values
from pgmstudy.tables.clock import as_moments
from pgmstudy.tables.labels import Likeness, features_in
from pgmstudy.tables.schema import MOST_WHOLE_STATES, has_identifier_name
from pgmstudy.tables.states import Name

FEWEST_CLUSTERS = 10

_NUMBERED = r"[\W_]?(id|no|nr|num|number|code|name)"
_PERSON = re.compile(
    rf"(?i)(patient|subject|subj|participant|person|respondent|individual|user|customer|client|student)({_NUMBERED})?"
    rf"|(animal|household){_NUMBERED}|u?subjid|pid|pidp|hhid|caseid"
)
_NO_SUBJECT = re.compile(
    r"(?i)(.*[\W_])?(item|age|city|town|county|country|state|district|region|postcode|zip|store|shop|product|sku|brand"
    rf"|model|category|variety|species|breed|occupation|diagnosis|icd\d*)s?({_NUMBERED})?"
)
_PERIOD = re.compile(r"(?i).*(year|quarter|month|week|day|hour|wave|period|time|date|visit|trial)s?|yr|t")
_CODE = re.compile(r"[\W_a-zA-Z]{1,12}\d{2,}")
_FEWEST_PEOPLE = 5
_FEW_ROWS = 20  # of a typical subject. A value with more is a place or a product, unless its name says otherwise
_FEW_ROWS_IF_NAMED = 30
_LEAST_REPEATED = 0.02  # the share of the rows that repeat a value
_ALIKE = 0.5  # an intraclass correlation
_ALMOST_CONSTANT = 0.99
_MOST_DOSES = 50
_LONG_NUMBER = 1e6
_MOST_ROWS = 50_000


class _Sign(IntEnum):
    """What marks a column as one of subjects. A whole number that is constant within subjects has only the weakest."""

    NUMBERS = 1
    CONSECUTIVE_NUMBERS = 2
    TEXT = 3
    NAME = 4


@dataclass(frozen=True, eq=False)
class _Split:
    """A column's values as numbers from 0. Each gap has a number of its own."""

    name: Name
    group_of: np.ndarray
    values: pd.Index

    @classmethod
    def of(cls, cells: pd.Series) -> "_Split":
        codes, values = pd.factorize(cells, sort=is_numeric(cells))
        return cls(cells.name, np.where(codes < 0, len(values) + np.cumsum(codes < 0) - 1, codes), pd.Index(values))

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.group_of)[: len(self.values)]

    @property
    def typical_size(self) -> float:
        return float(self.sizes @ self.sizes / self.sizes.sum())

    @property
    def has_even_sizes(self) -> bool:
        """More so than if rows took their values at random, as after a planned number of visits."""
        return bool(self.sizes.mean() >= 2 and self.sizes.var() < (self.sizes.mean() - 1) / 4)

    @property
    def is_in_runs(self) -> bool:
        return bool(np.count_nonzero(np.diff(self.group_of)) == self.group_of.max())

    def fixes(self, other: "_Split") -> bool:
        """Whether each of its values goes with one value of the other."""
        pairs = self.group_of * (other.group_of.max() + 1) + other.group_of
        return len(np.unique(pairs)) * _ALMOST_CONSTANT <= self.group_of.max() + 1


def group_codes(cells: pd.Series) -> np.ndarray:
    """A row without a value is a group by itself."""
    if not holds_single_values(cells):
        raise DataError(f"The group column {str(cells.name)!r} holds lists or the like, not single values.")
    return pd.factorize(_Split.of(cells).group_of)[0]


def find_subjects(data: pd.DataFrame, names: Collection[Name]) -> Name | None:
    """Which of the named columns identifies subjects that have several rows. If several could, it refuses."""
    splits = list(_repeating(data, names, _FEWEST_PEOPLE))
    signs = {split: sign for split in splits if (sign := _sign_of_subjects(split, data))}
    best = [split for split, sign in signs.items() if sign == max(signs.values())]
    best.sort(key=lambda split: -len(split.values))
    if best and signs[best[0]] < _Sign.NAME:
        best = [split for split in best if split is best[0] or not best[0].fixes(split)]  # the others describe it
    if not all(split.fixes(best[0]) and best[0].fixes(split) for split in best):
        raise DataError(
            f"Each of {listing(split.name for split in best)} could say which rows are of one subject. Name one in "
            "--groups (groups= in Python): the wider, if one holds the other. For independent rows, give "
            "--groups none (groups=False)."
        )
    return best[0].name if best else None


def aliases(data: pd.DataFrame, names: Collection[Name], groups: Name) -> list[Name]:
    """Those of the named columns that tell the subjects apart too, as names and phone numbers do beside their codes."""
    subjects = _Split.of(data[groups])
    n_subjects = len(subjects.values)
    fewest = max(0.8 * n_subjects, min(n_subjects, FEWEST_CLUSTERS), _FEWEST_PEOPLE)
    splits = [split for split in _repeating(data, names, fewest) if subjects.fixes(split)]
    return [split.name for split in splits if not is_numeric(data[split.name]) or _are_serial_numbers(split.values)]


def has_period_name(name: Name) -> bool:
    return bool(_PERIOD.fullmatch(str(name)))


def find_assigned_groups(data: pd.DataFrame, names: Collection[Name], cause: Name) -> Name | None:
    """The widest of the named columns whose groups each have one value of the cause, as a trial's clinics do."""
    assigned = _Split.of(data[cause])
    found = []
    for split in _repeating(data, names, max(FEWEST_CLUSTERS, 4 * len(assigned.values))):
        if split.sizes.mean() >= 2 and split.fixes(assigned):
            likeness = Likeness.of(features_in(data, [cause]), split.group_of)
            # An age fixes whether someone is retired, but no one assigns that by the year.
            if not is_numeric(data[split.name]) or _is_block_or_noise(likeness, split):
                found.append(split)
    return min(found, key=lambda split: len(split.values)).name if found else None


def _are_serial_numbers(values: pd.Index) -> bool:
    """Long, and not rounded as large amounts are."""
    numbers = values.to_numpy(np.float64)
    return bool(numbers.min() >= _LONG_NUMBER and (numbers % 10).any())


def _is_block_or_noise(likeness: Likeness, split: _Split) -> bool:
    return not likeness.follows_order() or (split.is_in_runs and split.has_even_sizes)


def _repeating(data: pd.DataFrame, names: Collection[Name], fewest_values: float) -> Iterator[_Split]:
    """The columns of words or whole numbers that have many values, of which some repeat."""
    for name in names:
        cells = data[name]
        if cells.dtype.kind == "f" and (np.nan_to_num(cells.array[:50].to_numpy(float, na_value=0)) % 1).any():
            continue
        if cells.dtype.kind in "bmM" or not holds_single_values(cells):
            continue
        n_values = cells.nunique()
        if fewest_values <= n_values <= cells.count() * (1 - _LEAST_REPEATED) and as_moments(cells) is None:
            yield _Split.of(cells)


def _sign_of_subjects(split: _Split, data: pd.DataFrame) -> _Sign | None:
    name = str(split.name)
    is_number = is_numeric(data[split.name])
    if _NO_SUBJECT.fullmatch(name) or has_period_name(name):
        return None
    n_values = len(split.values)
    are_codes = not is_number and all(_CODE.fullmatch(str(value)) for value in split.values)

    def is_alike(least: float) -> bool:
        return bool(_likeness(split, data).is_alike(least).any())

    if _PERSON.fullmatch(name):
        is_planned = is_number and split.has_even_sizes
        if n_values > MOST_WHOLE_STATES or are_codes or is_planned:
            return _Sign.NAME
        if is_alike(_ALMOST_CONSTANT if is_number else _ALIKE):
            return _Sign.NAME
    if has_identifier_name(name) and n_values >= FEWEST_CLUSTERS:
        has_few_rows = split.typical_size <= _FEW_ROWS_IF_NAMED
        if has_few_rows or (n_values > MOST_WHOLE_STATES and is_alike(_ALMOST_CONSTANT)):
            return _Sign.NAME
    if are_codes and n_values >= FEWEST_CLUSTERS and is_alike(_ALMOST_CONSTANT):
        return _Sign.TEXT
    if n_values <= MOST_WHOLE_STATES or split.typical_size > _FEW_ROWS or split.sizes.mean() < 1.2:
        return None
    if not is_number:
        return _Sign.TEXT if (are_codes and split.has_even_sizes) or is_alike(_ALIKE) else None
    are_consecutive = np.ptp(split.values.to_numpy(np.float64)) < 1.1 * len(split.values)
    if not (are_consecutive or split.has_even_sizes or split.is_in_runs):
        return None
    likeness = _likeness(split, data)
    is_own = likeness.is_alike(_ALIKE) & (np.abs(likeness.with_next) < likeness.correlations - 0.3)
    # Subjects are often numbered arm by arm, which makes neighbours alike.
    is_numbered_by_arm = split.has_even_sizes and split.is_in_runs and len(split.values) > _MOST_DOSES
    if not is_own.any() and not (is_numbered_by_arm and np.isclose(likeness.correlations, 1, 0, 1e-9).any()):
        return None
    return _Sign.CONSECUTIVE_NUMBERS if are_consecutive else _Sign.NUMBERS


def _likeness(split: _Split, data: pd.DataFrame) -> Likeness:
    """Of the other columns, in the groups with the lowest numbers if the table is long."""
    rows = np.sort(np.argsort(split.group_of, kind="stable")[:_MOST_ROWS])
    others = [name for name in data.columns if name != split.name]
    return Likeness.of(features_in(data.iloc[rows], others), split.group_of[rows])
