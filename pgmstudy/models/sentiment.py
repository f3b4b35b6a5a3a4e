"""The share of texts with some label over time, corrected for a classifier's errors, and its lead on another series."""

import math
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset
from scipy.stats import norm
from scipy.stats import t as student

from pgmstudy.errors import DataError, PgmStudyError, require_at_least, require_probability
from pgmstudy.limits import require_within
from pgmstudy.notes import warn
from pgmstudy.tables.dates import parse_dates

_PERIODS = {"hour": "h", "day": "D", "week": "W-MON", "month": "MS", "quarter": "QS", "year": "YS"}
_MOST_PERIODS = 1_000_000
_FEWEST_PAIRS = 4
_FEWEST_WINDOWS = 4  # of checked texts, to measure drift
_FLAWLESS = (1.0, 0.0), (0.0, 0.0)  # the error rates at which the correction changes nothing
_LONGEST_MEMORY = 1_000  # periods of autocorrelation that are allowed for


def sentiment_index(
    dates: Any,
    flagged: Any,
    *,
    checked: tuple[Any, Any] | None = None,
    checked_dates: Any = None,
    correct: bool = True,
    period: str = "day",
    window: int = 1,
    level: float = 0.95,
    date_format: str = "ISO8601",
) -> pd.DataFrame:
    """The share of texts that have a label in each period, corrected for a classifier's errors.

    The share is of texts, taken as independent, and not of people. Unless `checked_dates` is given, the interval
    assumes that the error rates never change. If they drift, the correction can be worse than none.

    Args:
        dates: The date of each text, in any order, as `parse_dates` reads them.
        flagged: For each text, true if the classifier gave it the label.
        checked: The pair (truth, flagged), each true or false, for labelled texts that the classifier was not trained
            on. They measure its error rates. With None, `flagged` is taken as the truth.
        checked_dates: The date of each checked text. The interval then allows for as much drift of the error rates as
            there is between their windows, but not for a trend or a lasting change. With fewer than four windows it
            warns and, as with None, allows for no drift.
        correct: Whether to correct the share. False leaves it as flagged, and widens the interval by how far the
            flagged share missed the truth in the checked windows, of which it needs four. That interval does not hold
            for shares unlike theirs.
        period: "hour", "day", "week" (from Monday), "month", "quarter", "year" or a pandas frequency such as "6h".
        window: How many periods are pooled in each share. It looks back only, so the index uses no later text and
            trails by about (window - 1) / 2 periods.
        level: The share of intervals that should hold the truth.
        date_format: How dates that are text are written, such as "%d/%m/%Y".

    Returns:
        A row for every period, indexed by its start. `texts` is the number in that period alone. `raw` is the flagged
            share of the window, `share` the index, and `low` to `high` the interval for the true share; all
            are kept within 0 to 1, and are NaN for a window without texts. `drift` is there only if the interval
            allows for it, and is that allowance, as a standard deviation of `raw`.

    Raises:
        DataError: If the classifier does no better on the checked texts than chance could, at this `level`.

    Examples:
        This classifier flags 90% of the texts with the label, and 20% of the others.

        >>> truth = [True] * 100 + [False] * 100
        >>> verdicts = [True] * 90 + [False] * 90 + [True] * 20
        >>> index = sentiment_index(["2024-01-01"] * 200, [True] * 68 + [False] * 132, checked=(truth, verdicts))
        >>> index.iloc[0].round(2).to_dict()
        {'texts': 200.0, 'raw': 0.34, 'share': 0.2, 'low': 0.06, 'high': 0.33}
    """
    z = _normal_quantile(level)
    require_at_least("window", window, 1)
    moments, flags = parse_dates(dates, date_format), _flags(flagged, "flagged")
    if len(moments) != len(flags):
        raise DataError(f"There are {len(moments):,} dates but {len(flags):,} texts.")
    periods = _by_period(flags, moments, period)
    texts = periods.count()
    hits, totals = (counts.rolling(int(window), min_periods=1).sum() for counts in (periods.sum(), texts))
    raw, raw_variance = _proportion(hits, totals.where(totals > 0))
    truth, verdicts = _halves(([], []) if checked is None else checked)
    rates = _FLAWLESS if checked is None else _error_rates(truth, verdicts, z)
    (true_rate, true_variance), (false_rate, false_variance) = rates if correct else _FLAWLESS
    drift = None
    if checked_dates is not None:
        drift = _drift(truth, verdicts, parse_dates(checked_dates, date_format), correct, period, int(window), level)
    if drift is not None:
        raw_variance += drift**2
    elif not correct or checked_dates is not None:
        need = f"needs checked texts with checked_dates from at least {_FEWEST_WINDOWS} windows."
        if not correct:
            raise DataError(f"The interval of an uncorrected share {need}")
        warn(f"The interval does not allow for drift, which {need}")

    # Fieller's interval: the shares p at which raw - p * true_rate - (1 - p) * false_rate is within z errors of zero.
    gap, excess = true_rate - false_rate, raw - false_rate
    square = gap**2 - z**2 * (true_variance + false_variance)
    middle = (gap * excess - z**2 * false_variance) / square
    reach = np.sqrt(middle**2 - (excess**2 - z**2 * (raw_variance + false_variance)) / square)
    # Outside 0 to 1, the nearer end is the most likely share.
    shares = pd.DataFrame({"share": excess / gap, "low": middle - reach, "high": middle + reach}).clip(0, 1)
    index = pd.concat([texts.rename("texts"), raw.rename("raw"), shares], axis=1).rename_axis("period")
    return index if drift is None else index.assign(drift=drift)


def lagged_correlation(
    index: pd.Series,
    reference: pd.Series,
    *,
    max_lag: int = 7,
    changes: bool = False,
    level: float = 0.95,
    date_format: str = "ISO8601",
) -> pd.DataFrame:
    """Whether an index leads or follows another series: Pearson's correlation at each lag.

    Each interval is for one lag chosen beforehand, so the best of many lags looks better than it is.

    Args:
        index: A column of `sentiment_index`, or any series with a row for every period.
        reference: Numbers indexed by date, which are averaged within each period. If only one of the two series has a
            time zone, both are read on its clock.
        max_lag: The longest lead and lag, in periods.
        changes: Whether to correlate the steps from one period to the next. Use it for a price or anything with a
            trend, since two trends correlate whatever their causes.
        level: The share of intervals that should hold the truth.
        date_format: How the reference's dates are written if they are text, such as "%d/%m/%Y".

    Returns:
        A row for each `lag`. `correlation` is with the reference that many periods later, so a peak at a positive lag
            means that the index leads. Its interval, `low` to `high`, counts autocorrelated periods as fewer
            independent ones. `pairs` is the number of periods with both values; under four give NaN.

    Examples:
        >>> import pandas as pd
        >>> mood = pd.Series([3, 1, 4, 1, 5, 9, 2, 6, 5, 3], pd.date_range("2024-01-01", periods=10))
        >>> poll = mood.shift(2, freq="D")
        >>> int(lagged_correlation(mood, poll, max_lag=3)["correlation"].idxmax())
        2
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


def _by_period(values: np.ndarray, moments: pd.DatetimeIndex, period: str) -> Any:
    try:
        offset = to_offset(_PERIODS.get(period, period))
        length = (moments.min() + 2 * offset) - (moments.min() + offset)
    except (ValueError, TypeError):
        length = pd.Timedelta(0)
    if length <= pd.Timedelta(0):
        raise PgmStudyError(f"Unknown period {period!r}. Use {', '.join(_PERIODS)} or a length such as '6h'.")
    n_periods = (moments.max() - moments.min()) / length
    require_within("The index", n_periods, _MOST_PERIODS, "periods", "Check the dates, or use a longer period.")
    return pd.Series(values, moments).resample(offset, closed="left", label="left")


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


def _halves(checked: tuple[Any, Any]) -> tuple[np.ndarray, np.ndarray]:
    truth, flagged = (_flags(values, "Each half of checked") for values in checked)
    if len(truth) != len(flagged):
        raise DataError(f"checked has {len(truth):,} true labels but {len(flagged):,} predicted ones.")
    return truth, flagged


def _error_rates(truth: np.ndarray, flagged: np.ndarray, z: float) -> tuple[tuple[float, float], ...]:
    """How often texts with and without the label are flagged, each with its variance."""
    if truth.all() or not truth.any():
        raise DataError("The error rates need checked texts both with and without the label.")
    rates = tuple(_proportion(flagged[side].sum(), side.sum()) for side in (truth, ~truth))
    (true_rate, true_variance), (false_rate, false_variance) = rates
    if true_rate - false_rate <= z * math.sqrt(true_variance + false_variance):
        raise DataError(
            f"The classifier flags {true_rate:.0%} of checked texts with the label and {false_rate:.0%} of the others, "
            "which could be chance, so no share can be recovered. Train or check it on more labelled texts."
        )
    return rates


def _drift(
    truth: np.ndarray,
    flagged: np.ndarray,
    moments: pd.DatetimeIndex,
    correct: bool,
    period: str,
    window: int,
    level: float,
) -> float | None:
    """How far, beyond sampling, a new window's flagged share may stray from what its true share predicts."""
    if len(moments) != len(truth):
        raise DataError(f"There are {len(moments):,} checked_dates but {len(truth):,} checked texts.")
    surprise = flagged - (np.where(truth, flagged[truth].mean(), flagged[~truth].mean()) if correct else 1.0 * truth)
    periods = _by_period(surprise, moments, period).agg(["sum", "count"])
    sums, sizes = periods.groupby(np.arange(len(periods)) // window).sum().query("count > 0").to_numpy().T
    if len(sizes) < _FEWEST_WINDOWS:
        return None
    # A one-way analysis of variance. Pooled error rates cost a degree of freedom, and hold some drift themselves.
    freedom, pooled = (len(sizes) - 1, np.square(sizes / len(truth)).sum()) if correct else (len(sizes), 0)
    # A spread that was seen in few windows is uncertain, so Student's quantile widens it.
    seen = (sums**2 / sizes).sum() * (student.ppf((1 + level) / 2, freedom) / _normal_quantile(level)) ** 2
    between = max(seen - freedom * surprise.var(), 0) / (len(truth) * (1 - pooled))
    return math.sqrt(between * (1 + pooled))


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
    require_probability("level", level)
    return float(norm.ppf((1 + level) / 2))
