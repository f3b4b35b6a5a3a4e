"""A block of rows, and what each local model makes of their known cells."""

from collections.abc import Hashable, Iterator

import numpy as np

from pgmstudy.local.protocol import Columns, HasPredictor, grid_of
from pgmstudy.local.terms import PREDICTOR, Term
from pgmstudy.networks.regressions import Regressions

_BLOCK_CELLS = 2**22


class Block:
    """`values` is variables x rows. A parent's features are computed once, for all of its children."""

    def __init__(self, network: Regressions, values: np.ndarray) -> None:
        self.network = network
        self.values = values
        self.missing = np.isnan(values)
        self._features: dict[Hashable, np.ndarray] = {}
        self._predictors: dict[int, np.ndarray] = {}

    def predictor(self, local: HasPredictor) -> np.ndarray:
        """Outputs x rows, to which a missing parent adds nothing."""
        if id(local) not in self._predictors:
            features = [np.ones((1, self.values.shape[1])), *map(self._features_of, local.terms)]
            self._predictors[id(local)] = local.coefficients.T @ np.concatenate(features)
        return self._predictors[id(local)]

    def log_density(self, variable: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """In rows that have the variable and its parents."""
        return self.network.models[variable].log_density(self.values[variable, rows], self.inputs(variable, rows))

    def inputs(self, variable: int, rows: np.ndarray | slice) -> Columns:
        """What the variable's local model takes."""
        position = self.network.position
        if (local := self.network.with_predictor.get(variable)) is None:
            return {name: self.values[position[name], rows] for name in self.network.models[variable].parents}
        strata = {name: self.values[position[name], rows] for name in local.strata}
        return {**strata, PREDICTOR: self.predictor(local)[:, rows].T}

    def _features_of(self, term: Term) -> np.ndarray:
        if term.key not in self._features:
            parent = self.network.position[term.parent]
            values = self.values[parent]
            missing = self.missing[parent]
            if term.n_states:
                self._features[term.key] = (values == np.arange(term.n_states)[:, None]).astype(np.float64)
            else:
                self._features[term.key] = term.features({term.parent: np.where(missing, 0, values)}).T * ~missing
        return self._features[term.key]


def blocks(network: Regressions, values: np.ndarray) -> Iterator[tuple[np.ndarray, Block]]:
    """Rows x variables in blocks of bounded memory, with their rows' positions. Rows with like gaps come together."""
    regressions = network.with_predictor.values()
    widths = {term.key: term.width for local in regressions for term in local.terms}
    per_row = len(network.names) + sum(widths.values()) + sum(local.coefficients.shape[1] for local in regressions)
    size = max(_BLOCK_CELLS // per_row, 1)
    order = np.argsort(np.isnan(values).sum(axis=1), kind="stable")
    for start in range(0, len(values), size):
        rows = order[start : start + size]
        by_variable = values.T.take(rows, axis=1) if values.T.flags.c_contiguous else values[rows].T.copy()
        yield rows, Block(network, by_variable)


def draw_forward(
    network: Regressions, values: np.ndarray, rng: np.random.Generator, within_cells: bool = False
) -> np.ndarray:
    """Fill the gaps in place, each from its local model, which is right for those that no known cell descends from.

    A measurement is drawn as it would be recorded or, `within_cells`, from the density that is level in each cell.
    """
    for rows, block in blocks(network, values):
        for variable in network.order:
            if len(gaps := np.flatnonzero(block.missing[variable])):
                local = network.models[variable]
                drawn = local.draw(block.inputs(variable, gaps), gaps.shape, rng)
                if within_cells and (grid := grid_of(local)):
                    drawn = drawn + grid.step * rng.uniform(-0.49999, 0.49999, len(gaps))
                block.values[variable, gaps] = drawn
                block.missing[variable] = False
        values[rows] = block.values.T
    return values
