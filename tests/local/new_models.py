"""Two local models that the package does not know, with only what the protocol demands."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import QuantileRegressor

from pgmstudy.local.checks import check_array, require


@dataclass(frozen=True, eq=False)
class Laplace:
    """A measurement around a straight line in its parents, with Laplace noise."""

    parents: tuple
    line: np.ndarray
    spread: float
    kind = "laplace"
    states = ()

    @staticmethod
    def can_model(rows, name, parents):
        return not rows.states[name]

    @classmethod
    def fit(cls, rows, name, parents):
        features = np.column_stack([np.ones(len(rows)), *(rows.columns[parent] for parent in parents)])
        median = QuantileRegressor(alpha=1e-9, fit_intercept=False).fit(features, rows.columns[name], rows.weights)
        errors = np.abs(rows.columns[name] - median.predict(features))
        return cls(tuple(parents), median.coef_, float(np.average(errors, weights=rows.weights)))

    @property
    def n_parameters(self):
        return len(self.line) + 1

    def centre(self, columns):
        return self.line[0] + sum(
            slope * columns[name] for slope, name in zip(self.line[1:], self.parents, strict=True)
        )

    def log_density(self, values, columns):
        return -np.abs(values - self.centre(columns)) / self.spread - np.log(2 * self.spread)

    def draw(self, columns, shape, rng):
        return rng.laplace(self.centre(columns), self.spread, shape)

    def check(self, cards):
        check_array("line", self.line, (1 + len(self.parents),))
        require(self.spread > 0, "its spread must be positive")

    def to_dict(self, writer):
        return {"parents": writer.variables(self.parents), "line": self.line.tolist(), "spread": self.spread}

    @classmethod
    def from_dict(cls, reader):
        return cls(reader.variables("parents"), reader.numbers("line"), reader.numbers("spread").item())


@dataclass(frozen=True, eq=False)
class NoisyCopy:
    """States that tell only whether the sum of the parents is positive. `shares` is 2 x states."""

    states: tuple
    parents: tuple
    shares: np.ndarray
    kind = "noisy_copy"

    @staticmethod
    def can_model(rows, name, parents):
        return bool(rows.states[name])

    @classmethod
    def fit(cls, rows, name, parents):
        counts = np.ones((2, len(rows.states[name])))
        np.add.at(counts, (_is_positive(parents, rows.columns), rows.columns[name].astype(int)), rows.weights)
        return cls(rows.states[name], tuple(parents), counts / counts.sum(axis=1, keepdims=True))

    @property
    def n_parameters(self):
        return self.shares.size - 2

    def log_density(self, values, columns):
        return np.log(self.shares)[_is_positive(self.parents, columns), values.astype(int)]

    def draw(self, columns, shape, rng):
        cumulative = self.shares.cumsum(axis=1)[_is_positive(self.parents, columns), :-1]
        return (rng.random((*shape, 1)) > cumulative).sum(axis=-1).astype(float)

    def check(self, cards):
        check_array("shares", self.shares, (2, len(self.states)))

    def to_dict(self, writer):
        parents = writer.variables(self.parents)
        return {"states": writer.states(self.states), "parents": parents, "shares": self.shares.tolist()}

    @classmethod
    def from_dict(cls, reader):
        return cls(reader.states(), reader.variables("parents"), reader.numbers("shares"))


def _is_positive(parents, columns):
    return np.asarray(sum(columns[parent] for parent in parents) > 0, int)
