"""The chance that a sample reveals a conditional dependence, from the joint table of the variables involved."""

import math
from functools import cache

import numpy as np
from scipy.special import chdtrc, chdtri, chndtr, gammaln, ndtr, xlogy

CRITERIA = ("bic", "aic", "g_test")

_FEWEST_ROWS = 10  # below this a penalty of ln N is so small that noise passes it
_MOST_ROWS = 1e15
_NEGLIGIBLE = 1e-15  # nats; a strength below this is rounding error


class Dependence:
    """The dependence of Y on X given Z, from probabilities with axes (Z, X, Y).

    Each criterion keeps the edge X -> Y when the statistic G = 2N x sample CMI passes a threshold. The textbook
    noncentral chi-square for G fails for sparse tables and strong effects, so it is scaled to G's mean, with each
    count taken as Poisson, and to its delta-method variance.
    """

    def __init__(self, joint: np.ndarray, criterion: str = "bic", alpha: float = 0.05) -> None:
        self.criterion, self.alpha = criterion, alpha
        self.parameters = joint.shape[0] * (joint.shape[1] - 1) * (joint.shape[2] - 1)
        self.zxy = joint[joint.any(axis=(1, 2))]
        self.zx, self.zy, self.z = self.zxy.sum(axis=2), self.zxy.sum(axis=1), self.zxy.sum(axis=(1, 2))
        # A score pays for every parameter, but a test counts only the states that can occur in each stratum.
        self.degrees = int(((self.zx > 0).sum(axis=1) - 1) @ ((self.zy > 0).sum(axis=1) - 1))
        z, x, y = np.nonzero(self.zxy)
        weights = self.zxy[z, x, y]
        log_ratios = np.log(weights / self.zx[z, x] * (self.z[z] / self.zy[z, y]))
        strength = float(weights @ log_ratios)
        self.strength = strength if strength > _NEGLIGIBLE else 0.0
        self.variance = float(weights @ (log_ratios - strength) ** 2)

    def power(self, n_rows: float) -> float:
        if not self.degrees:
            return 0.0
        threshold, bias = self.threshold(n_rows), self.bias(n_rows)
        mean, degrees = 2 * n_rows * self.strength + bias, max(bias, 1e-3)
        if mean <= 0:
            return 0.0
        variance = 4 * n_rows * self.variance + 2 * degrees
        scale = variance / (2 * mean + math.sqrt(max(4 * mean**2 - 2 * degrees * variance, 0)))
        if mean / scale > 1e5:
            return float(ndtr((mean - threshold) / math.sqrt(variance)))
        degrees = min(degrees, mean / scale)
        return float(1 - chndtr(threshold / scale, degrees, mean / scale - degrees))

    def bias(self, n_rows: float) -> float:
        """What G's mean has over 2N x the strength."""
        zxy, zx, zy, z = (_excess(n_rows * table).sum() for table in (self.zxy, self.zx, self.zy, self.z))
        return 2 * (zxy - zx - zy + z)

    def p_value(self, n_rows: float) -> float:
        """Of the G-test, if the probabilities are the frequencies in that many rows."""
        return float(chdtrc(self.degrees, 2 * n_rows * self.strength)) if self.degrees else 1.0

    def rows_needed(self, power: float) -> float:
        """The number of rows from which on the dependence is found with that chance; infinite if there is none."""
        if not self.strength:
            return math.inf
        # Power need not rise with N at first, so the search comes down from well past the last crossing.
        enough = math.ceil(min((50 * self.parameters + 200) / self.strength, _MOST_ROWS))
        if self.power(enough) < power:
            return math.inf
        while enough // 2 >= _FEWEST_ROWS and self.power(enough // 2) >= power:
            enough //= 2
        too_few = max(enough // 2, _FEWEST_ROWS - 1)
        while enough - too_few > 1:
            middle = (enough + too_few) // 2
            too_few, enough = (too_few, middle) if self.power(middle) >= power else (middle, enough)
        return float(enough)

    def threshold(self, n_rows: float) -> float:
        if self.criterion == "g_test":
            return float(chdtri(self.degrees, self.alpha))
        if self.criterion == "sparse":
            return (self.parameters + 1) * math.log(n_rows) / 2
        return self.parameters * (math.log(n_rows) if self.criterion == "bic" else 2)


class RegressionDependence(Dependence):
    """An edge that gains `strength` nats a row for that many `parameters`. G is twice the gain in log-likelihood."""

    def __init__(self, strength: float, parameters: int, criterion: str = "bic", alpha: float = 0.05) -> None:
        self.criterion, self.alpha, self.parameters, self.degrees = criterion, alpha, parameters, parameters
        self.strength = float(strength) if strength > 1e-12 else 0.0
        self.variance = -math.expm1(-2 * self.strength)  # exact for a normal pair, and for any weak edge

    def bias(self, n_rows: float) -> float:
        return self.degrees


def _excess(means: np.ndarray) -> np.ndarray:
    """E[n ln n] - m ln m for Poisson counts n of mean m. It tends to 1/2, which gives G its degrees of freedom."""
    log_means, excess = _excess_table()
    means = means[means > 0]
    return np.interp(np.log(means), log_means, excess, left=0, right=0.5)


@cache
def _excess_table() -> tuple[np.ndarray, np.ndarray]:
    log_means, counts = np.linspace(-20, 6, 1000), np.arange(700)[:, None]
    means = np.exp(log_means)
    chances = np.exp(counts * log_means - means - gammaln(counts + 1))
    return log_means, (chances * (xlogy(counts, counts / means) - counts + means)).sum(axis=0)
