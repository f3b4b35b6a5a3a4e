"""A number together with how far it can be trusted."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING

from pgmstudy.errors import PgmStudyError, require_probability

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Estimate:
    """A score with its standard error. It prints as `value ± stderr`: here, ± always means one standard error.

    `float(estimate)` is its value, and a format such as `f"{estimate:.2f}"` shows the value alone.

    Attributes:
        value: The score. For a score on data, it is the mean of `pointwise`.
        stderr: The sampling error over rows for a score on data, or the error of an approximate computation. It is 0
            for an exact number, and NaN for a single row or an infinite mean.
        exact: False if the computation itself was approximate.
        unit: What the value is in, such as "nats", "bits" or "probability".
        pointwise: For a score on data, each row's own score, with NaN for a row that was left out. Otherwise None.
        note: The cause of an infinite value, the method of an approximate one, or the rows that were left out.

    Examples:
        >>> score = Estimate(-2.5, stderr=0.1)
        >>> print(score)
        -2.5 ± 0.1 nats
        >>> [round(end, 2) for end in score.interval()]
        [-2.7, -2.3]
    """

    value: float
    stderr: float = 0.0
    exact: bool = True
    unit: str = "nats"
    pointwise: pd.Series | None = field(default=None, repr=False)
    note: str = ""
    _n_groups: int = field(default=0, repr=False, kw_only=True)  # of rows, if the rows are not independent

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The confidence interval: Student's for a score over rows or groups of rows, and otherwise the normal one.

        Args:
            level: The share of such intervals that should hold the truth.

        Returns:
            The lower and the upper end.
        """
        from scipy.stats import t as student  # slow to import

        require_probability("level", level)
        count = math.inf if self.pointwise is None else self._n_groups or self.pointwise.count()
        reach = float(student.ppf(0.5 + level / 2, max(count - 1, 1))) * self.stderr
        return self.value - reach, self.value + reach

    def verdict(self, above: str = "higher", below: str = "lower", tie: str = "a tie", level: float = 0.95) -> str:
        """Say in words on which side of 0 the `interval` lies, as for a `paired_difference`.

        Args:
            above: The words for an interval that is wholly above 0.
            below: The words for one that is wholly below 0.
            tie: The words for one that holds 0, and for a single row, which has no interval.
            level: As for `interval`.

        Returns:
            One of the three texts.

        Examples:
            >>> from pgmstudy import Estimate
            >>> [Estimate(lead, stderr=1).verdict("wins", "loses", "ties") for lead in (2.5, 1.5, -2.5)]
            ['wins', 'ties', 'loses']
        """
        lower, upper = (self.value, self.value) if math.isinf(self.value) else self.interval(level)
        return above if lower > 0 else below if upper < 0 else tie

    def __float__(self) -> float:
        return float(self.value)

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else str(self)

    def __str__(self) -> str:
        error = f" ± {self.stderr:.2g}" if self.stderr > 0 else ""
        approximate = "" if self.exact else " (approximate)"
        unit = "" if self.unit in ("", "probability") else f" {self.unit}"
        return f"{self.value:.6g}{error}{unit}{approximate}" + (f". {self.note}" if self.note else "")

    def _repr_html_(self) -> str:
        return f"<p>{escape(str(self))}</p>"


def mean_estimate(pointwise: pd.Series, unit: str, note: str = "", exact: bool = True) -> Estimate:
    """The mean of per-row scores. NaN marks a row that could not be scored, and is left out."""
    scored = pointwise.dropna()
    value = float(scored.mean())
    has_spread = len(scored) > 1 and math.isfinite(value)
    return Estimate(value, float(scored.sem()) if has_spread else math.nan, exact, unit, pointwise, note)


def log_unit(base: float | None) -> tuple[float, str]:
    """What to divide nats by for logarithms to `base`, and the name of that unit."""
    if base is None or base == math.e:
        return 1.0, "nats"
    if not 1 < base < math.inf:
        raise PgmStudyError(f"base must be a number above 1, such as 2 for bits, not {base}.")
    return math.log(base), "bits" if base == 2 else f"base-{base:g} digits"
