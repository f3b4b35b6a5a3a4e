"""The share of texts with some label over time, corrected for a classifier's errors, and its lead on another series."""

import math
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset
from scipy.stats import norm

from pgmstudy.errors import DataError, PgmStudyError, require_at_least
from pgmstudy.limits import require_within
from pgmstudy.tables.dates import parse_dates

_PERIODS = {"hour": "h", "day": "D", "week": "W-MON", "month": "MS", "quarter": "QS", "year": "YS"}
_MOST_PERIODS = 1_000_000
_FEWEST_PAIRS = 4
_LONGEST_MEMORY = 1_000  # periods of autocorrelation that are allowed for


def sentiment_index(
    dates: Any,
    flagged: Any,
    *,
    checked: tuple[Any, Any] | None = None,
    period: str = "day",
    window: int = 1,
    level: float = 0.95,
    date_format: str = "ISO8601",
) -> pd.DataFrame:
    """The share of texts that have a label, by the start of each period, pooled over the last `window` periods.

    `flagged` says which texts a classifier gave the label. `checked` is the pair (truth, flagged) for labelled texts
    that it was not trained on; without it, `flagged` is taken as the truth. The columns are `texts` in the period, the
    `raw` flagged share, the corrected `share`, and its interval `low` to `high`, which allows for the uncertain error
    rates too. `period` is hour, day, week, month, quarter, year or a pandas frequency such as `"6h"`.
    """
    z = _normal_quantile(level)
    require_at_least("window", window, 1)
    moments, flags = parse_dates(dates, date_format), _flags(flagged, "flagged")
    if len(moments) != len(flags):
        raise DataError(f"There are {len(moments):,} dates but {len(flags):,} texts.")
    periods = pd.Series(flags, moments).resample(_offset(period, moments), closed="left", label="left")
    texts = periods.count()
    hits, totals = (counts.rolling(int(window), min_periods=1).sum() for counts in (periods.sum(), texts))
    raw, raw_variance = _proportion(hits, totals.where(totals > 0))
    (true_rate, true_variance), (false_rate, false_variance) = _error_rates(checked)

    # Fieller's interval: the shares p at which raw - p * true_rate - (1 - p) * false_rate is within z errors of zero.
    gap, excess = true_rate - false_rate, raw - false_rate
    square = gap**2 - z**2 * (true_variance + false_variance)
    if gap <= 0 or square <= 0:
        raise DataError(
            f"The classifier flags {true_rate:.0%} of checked texts with the label and {false_rate:.0%} of the others, "
            "which could be chance, so no share can be recovered. Train or check it on more labelled texts."
        )
    middle = (gap * excess - z**2 * false_variance) / square
    reach = np.sqrt(middle**2 - (excess**2 - z**2 * (raw_variance + false_variance)) / square)
    # Outside 0 to 1, the nearer end is the most likely share.
    shares = pd.DataFrame({"share": excess / gap, "low": middle - reach, "high": middle + reach}).clip(0, 1)
    return pd.concat([texts.rename("texts"), raw.rename("raw"), shares], axis=1).rename_axis("period")


def lagged_correlation(
    index: pd.Series,
    reference: pd.Series,
    *,
    max_lag: int = 7,
    changes: bool = False,
    level: float = 0.95,
    date_format: str = "ISO8601",
) -> pd.DataFrame:
    """Pearson's correlation of a column of `sentiment_index` with `reference` that many periods later, for each lag.

    A peak at a positive lag means that the index leads. `reference` is indexed by date, and is averaged within each
    period. `changes` correlates the steps from one period to the next, as suits a price or anything with a trend.
    The interval `low` to `high` counts autocorrelated periods as fewer independent ones.
    """
    z = _normal_quantile(level)
    require_at_least("max_lag", max_lag, 0)
    require_within("max_lag", max_lag, 10_000, "periods")
    if not isinstance(index.index, pd.DatetimeIndex) or index.index.freq is None:
        raise DataError("The index must have a row for every period, as the result of sentiment_index does.")
    step = index.index.freq
    starts = pd.date_range(index.index[0] - max_lag * step, periods=len(index) + 2 * max_lag + 1, freq=step)
    ours, theirs = index.reindex(starts[:-1]).reset_index(drop=True), _period_means(reference, starts, date_format)
    if changes:
        ours, theirs = ours.diff(), theirs.diff()
    lags = pd.RangeIndex(-max_lag, max_lag + 1, name="lag")
    pairs = np.array([(ours.notna() & theirs.shift(-lag).notna()).sum() for lag in lags])
    correlation = np.array([_pearson(ours, theirs.shift(-lag)) for lag in lags])
    if np.isnan(correlation).all():
        raise DataError(
            f"A correlation needs {_FEWEST_PAIRS} periods in which both series have values that vary; "
            f"the index and the reference share at most {pairs.max()}."
        )
    # Bartlett's formula, summed over a fifth of the series as Pyper and Peterman (1998) advise.
    reach = min(pairs.max() // 5, _LONGEST_MEMORY)
    independent = pairs / max(1.0, 1 + 2 * _autocorrelations(ours, reach) @ _autocorrelations(theirs, reach))
    width = np.tanh(z / np.sqrt(np.maximum(independent - 3, 1e-9)))
    with np.errstate(invalid="ignore"):  # Fisher's interval, by the addition rule of tanh
        low, high = ((correlation + side) / (1 + correlation * side) for side in (-width, width))
    low, high = np.where(width == 1, -1, low), np.where(width == 1, 1, high)
    return pd.DataFrame({"correlation": correlation, "low": low, "high": high, "pairs": pairs}, lags)


def _offset(period: str, moments: pd.DatetimeIndex) -> pd.DateOffset:
    try:
        offset = to_offset(_PERIODS.get(period, period))
        length = (moments.min() + 2 * offset) - (moments.min() + offset)
    except (ValueError, TypeError):
        length = pd.Timedelta(0)
    if length <= pd.Timedelta(0):
        raise PgmStudyError(f"Unknown period {period!r}. Use {', '.join(_PERIODS)} or a length such as '6h'.")
    n_periods = (moments.max() - moments.min()) / length
    require_within("The index", n_periods, _MOST_PERIODS, "periods", "Check the dates, or use a longer period.")
    return offset


def _period_means(reference: pd.Series, starts: pd.DatetimeIndex, date_format: str) -> pd.Series:
    values = pd.to_numeric(reference.astype(object), errors="coerce").astype(float)
    if (faulty := ~np.isfinite(values) & reference.notna()).any():
        raise DataError(f"The reference series holds {str(reference[faulty].iloc[0])!r}, which is not a finite number.")
    moments = parse_dates(reference.index, date_format)
    if moments.tz is None or starts.tz is None:  # dates without a zone are read on the other series' clock
        moments, starts = moments.tz_localize(None), starts.tz_localize(None)
    period = starts.as_unit("us").searchsorted(moments.as_unit("us"), side="right") - 1
    return values.groupby(period).mean().reindex(range(len(starts) - 1))


def _flags(values: Any, name: str) -> np.ndarray:
    flags = pd.Series(list(values), dtype=object)
    if not flags.isin([True, False]).all():
        raise DataError(f"{name} must be true or false for every text, as in predicted == 'negative'.")
    return flags.to_numpy(dtype=bool)


def _error_rates(checked: tuple[Any, Any] | None) -> tuple[tuple[float, float], tuple[float, float]]:
    """How often texts with and without the label are flagged, each with its variance."""
    if checked is None:
        return (1.0, 0.0), (0.0, 0.0)
    truth, flagged = (_flags(values, "Each half of checked") for values in checked)
    if len(truth) != len(flagged):
        raise DataError(f"checked has {len(truth):,} true labels but {len(flagged):,} predicted ones.")
    if truth.all() or not truth.any():
        raise DataError("The error rates need checked texts both with and without the label.")
    return _proportion(flagged[truth].sum(), truth.sum()), _proportion(flagged[~truth].sum(), (~truth).sum())


def _proportion(hits: Any, total: Any) -> tuple[Any, Any]:
    # Two added hits and misses keep the variance of an all-or-nothing count above zero.
    tempered = (hits + 2) / (total + 4)
    return hits / total, tempered * (1 - tempered) / total


def _pearson(one: pd.Series, other: pd.Series) -> float:
    both = one.notna() & other.notna()
    varies = both.sum() >= _FEWEST_PAIRS and one[both].nunique() > 1 and other[both].nunique() > 1
    return float(one.corr(other)) if varies else math.nan


def _autocorrelations(series: pd.Series, reach: int) -> np.ndarray:
    """At lags 1 to `reach`, each over the pairs that have values, so that gaps do not weaken it."""
    known, scores = series.notna().to_numpy(), ((series - series.mean()) / series.std(ddof=0)).fillna(0).to_numpy()
    return np.array(
        [scores[lag:] @ scores[:-lag] / max((known[lag:] & known[:-lag]).sum(), 1) for lag in range(1, reach + 1)]
    )


def _normal_quantile(level: float) -> float:
    if not 0 < level < 1:
        raise PgmStudyError(f"level must be between 0 and 1, such as 0.95, not {level}.")
    return float(norm.ppf((1 + level) / 2))
