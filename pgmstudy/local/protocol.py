"""What every local model does, and the optional abilities that make inference exact or quick.

Local models take `Columns`: for each parent an array of floats without gaps, which are numbers or the positions of
states. Arrays of different shapes are broadcast, so that one call can try each row with many values of a variable.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias, TypeGuard

import numpy as np

from pgmstudy.tables.scales import Grid, Scale
from pgmstudy.tables.states import Name, State

if TYPE_CHECKING:
    from pgmstudy.local.serialising import Reader, Writer
    from pgmstudy.local.terms import Term
    from pgmstudy.local.training import Training

Columns: TypeAlias = Mapping[Name, np.ndarray]


class Conditional(Protocol):
    """All that inference needs."""

    @property
    def kind(self) -> str: ...

    @property
    def states(self) -> tuple[State, ...]:
        """Empty for a measurement."""

    @property
    def parents(self) -> tuple[Name, ...]: ...

    @property
    def n_parameters(self) -> int: ...

    def log_density(self, values: np.ndarray, columns: Columns) -> np.ndarray:
        """ln of the probability of a state, or of the density at a number."""

    def draw(self, columns: Columns, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray: ...


class LocalModel(Conditional, Protocol):
    @staticmethod
    def can_model(rows: Training, name: Name, parents: Sequence[Name]) -> bool: ...

    @classmethod
    def fit(cls, rows: Training, name: Name, parents: Sequence[Name]) -> Self:
        """To rows without gaps, each of which stands for `rows.weights` cases."""

    def check(self, cards: Mapping[Name, int]) -> None:
        """Raise a ModelError unless it is a distribution, given how many states each variable has."""

    def to_dict(self, writer: Writer) -> dict[str, Any]: ...

    @classmethod
    def from_dict(cls, reader: Reader) -> Self: ...


class Tabular(Conditional, Protocol):
    probabilities: np.ndarray  # an axis for each parent, and then one for its own states


class HasPredictor(Conditional, Protocol):
    """It sees its parents only through `terms.linear_predictor` and `strata`, so inference can reuse known terms."""

    terms: tuple[Term, ...]
    coefficients: np.ndarray  # (1 + features) x outputs
    strata: tuple[Name, ...]  # the parents whose states choose among its regressions


class LogLinear(HasPredictor, Protocol):
    def logits(self, columns: Columns) -> np.ndarray:
        """The linear predictor, whose softmax gives the probabilities of the states."""


class LinearNormal(HasPredictor, Protocol):
    """A measurement whose score is normal around the predictor, so that gaps can be integrated in closed form."""

    deviations: np.ndarray
    scale: Scale | None
    grid: Grid | None

    def stratum(self, columns: Columns) -> np.ndarray: ...

    def moments(self, columns: Columns) -> tuple[np.ndarray, np.ndarray]: ...

    def cell_scores(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    def numbers(self, scores: np.ndarray) -> np.ndarray: ...


class HasQuantiles(Conditional, Protocol):
    """A measurement that can be predicted from known parents without draws."""

    def mean(self, columns: Columns, n_rows: int) -> np.ndarray: ...

    def quantiles(self, columns: Columns, n_rows: int, shares: Sequence[float]) -> np.ndarray:
        """Rows x shares."""


@dataclass(frozen=True)
class Change:
    """A variable's new name and states, for the optional method `rearranged`. `picks` says where each state was."""

    name: Name
    states: tuple[State, ...]
    picks: np.ndarray


def is_tabular(local: Conditional) -> TypeGuard[Tabular]:
    return hasattr(local, "probabilities")


def has_predictor(local: Conditional) -> TypeGuard[HasPredictor]:
    return hasattr(local, "coefficients")


def is_log_linear(local: Conditional) -> TypeGuard[LogLinear]:
    return has_predictor(local) and hasattr(local, "logits")


def is_linear_normal(local: Conditional) -> TypeGuard[LinearNormal]:
    return has_predictor(local) and hasattr(local, "cell_scores")


def has_quantiles(local: Conditional) -> TypeGuard[HasQuantiles]:
    return hasattr(local, "quantiles")


def may_have_zeros(local: Conditional) -> bool:
    """A model that rules out no value says so with `has_zeros = False`, which saves a check of all evidence."""
    return getattr(local, "has_zeros", True)


def is_slow(local: Conditional) -> bool:
    """A model that corrects a `regression` costs many times as much to ask. The sampler steers by that regression."""
    return hasattr(local, "regression")


def grid_of(local: Conditional) -> Grid | None:
    """A measurement with a `grid` is drawn on it, and its density is level within each cell."""
    return getattr(local, "grid", None)


def no_sharper_than(local: LocalModel, grid: Grid) -> LocalModel:
    """If it can, a model that is sharper than the recording gives a cell its probability, which cannot pass one."""
    return local.rounded_if_sharp(grid) if hasattr(local, "rounded_if_sharp") else local
