"""What a fitted thing may give. A metric asks for one of these, never for a class, so anyone's object can be scored."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Protocol, runtime_checkable

if TYPE_CHECKING:
    import networkx as nx
    import numpy as np
    import pandas as pd

    from pgmstudy.estimate import Estimate


@runtime_checkable
class GivesDensity(Protocol):
    def log_likelihood(self, data: pd.DataFrame) -> Estimate:
        """The log-probability of whole rows, or log density with numbers, and each row's in `pointwise`."""


@runtime_checkable
class GivesPredictions(Protocol):
    def log_probabilities(self, data: pd.DataFrame, target: Hashable) -> pd.DataFrame:
        """ln P(target | row), as rows x states. `data` comes without the target's column."""


@runtime_checkable
class GivesNumbers(Protocol):
    def forecast_numbers(self, data: pd.DataFrame, target: Hashable) -> pd.DataFrame:
        """The `mean` of a measurement in each row, and the `lower` and `upper` ends of a 95% interval."""

    def conditional_log_density(self, data: pd.DataFrame, target: Hashable) -> np.ndarray:
        """ln of the density at each row's own value of the target, given the rest of the row."""


@runtime_checkable
class GivesGraph(Protocol):
    @property
    def graph(self) -> nx.Graph:
        """A pgmpy or networkx graph of the columns."""
