"""Do the sentiment index's 95% intervals hold the true share when the classifier's error rates drift?"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

from pgmstudy.models import sentiment_index

from .measure import show

TEXTS_A_DAY, INDEXED_DAYS, WARM_UP = 200, 20, 50
LOG_ODDS_WITH, LOG_ODDS_WITHOUT = 1.7, -1.3  # of flagging a text that has the label, and one that has not
# Checked days and window; then the standard deviation, autocorrelation and daily rise of a shift in those log odds.
DRIFTS = {
    "steady": (20, 1, 0, 0, 0),
    "varying daily": (20, 1, 0.3, 0, 0),
    "wandering slowly": (30, 3, 0.3, 0.9, 0),
    "trending": (20, 1, 0, 0, 0.015),
}


def coverage(
    rng: np.random.Generator, checked_days: int, window: int, deviation: float, memory: float, rise: float
) -> list[float]:
    """The share of one series' intervals that hold the truth, without `checked_dates` and with."""
    n_days = checked_days + INDEXED_DAYS
    dates = pd.date_range("2024", periods=n_days).repeat(TEXTS_A_DAY)
    noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=WARM_UP + n_days))[WARM_UP:]
    shift, shares = deviation * noise + rise * np.arange(n_days), rng.uniform(0.3, 0.7, n_days)
    truth = rng.random(len(dates)) < shares.repeat(TEXTS_A_DAY)
    log_odds = np.where(truth, LOG_ODDS_WITH, LOG_ODDS_WITHOUT) + shift.repeat(TEXTS_A_DAY)
    flagged, early = rng.random(len(dates)) < expit(log_odds), np.arange(len(dates)) < checked_days * TEXTS_A_DAY
    checked = (truth[early], flagged[early])
    wanted = pd.Series(shares[checked_days:]).rolling(window, min_periods=1).mean().to_numpy()
    indexes = (
        sentiment_index(dates[~early], flagged[~early], checked=checked, checked_dates=known, window=window)
        for known in (None, dates[early])
    )
    return [float(np.mean((index["low"] <= wanted) & (wanted <= index["high"]))) for index in indexes]


def run(quick: bool) -> None:
    n_series, rng, rows = 3 if quick else 200, np.random.default_rng(0), []
    for name, drift in DRIFTS.items():
        covered = pd.DataFrame([coverage(rng, *drift) for _ in range(n_series)])
        rows.append((name, *covered.mean(), covered.sem().max()))
    columns = ["error rates", "without checked_dates", "with", "standard error"]
    show(f"Coverage of 95% intervals in {n_series} series", pd.DataFrame(rows, columns=columns))
