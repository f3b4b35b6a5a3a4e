"""Missing states that touch no missing measurement are a discrete problem, which the discrete engine solves."""

import math
from collections.abc import Sequence

import numpy as np

from pgmstudy.engine.discrete.contraction import Contraction
from pgmstudy.engine.discrete.factor_graph import CODE, MISSING, FactorGraph, factor_graph
from pgmstudy.engine.discrete.rows import log_evidence
from pgmstudy.engine.discrete.sampling import sample_rows
from pgmstudy.infer.mixed.blocks import Block
from pgmstudy.infer.mixed.groups import find_groups
from pgmstudy.limits import MAX_MODEL_CELLS
from pgmstudy.networks.regressions import Regressions


class Elimination:
    """A group's local models as tables over its missing states. `member` and `gaps` are masks over the variables.

    The `others` touch a missing measurement, and have no table. The states that they need are `kept`, as are those
    `asked` about, and the rest are `summed` out.
    """

    def __init__(self, block: Block, member: np.ndarray, gaps: np.ndarray, asked: Sequence[int]) -> None:
        self.block = block
        cards = block.network.cards
        self.others = np.zeros_like(member)
        self.scopes = {}
        needed = set(asked)
        for variable in np.flatnonzero(member).tolist():
            family = np.append(block.network.parents[variable], variable)
            hidden = family[gaps[family]].tolist()
            if cards[hidden].all():
                self.scopes[variable] = hidden
            else:
                self.others[variable] = True
                needed.update(hidden)
        is_open = gaps & (cards > 0)
        self.kept = sorted(variable for variable in needed if is_open[variable])
        self.summed = np.setdiff1d(np.flatnonzero(is_open), self.kept)
        self.n_kept = math.prod(cards[self.kept].tolist())
        self.graph = factor_graph(np.maximum(cards, 1), [], []).with_scopes(list(self.scopes.values()))
        self.sizes = [math.prod(self.graph.shape(scope)) for scope in self.scopes.values()]
        self.row = np.where(is_open, MISSING, 0).astype(CODE)

    def fits(self, largest_table: float, memory_budget: float) -> bool:
        if max(self.sizes, default=0) > largest_table:
            return False
        return Contraction(self.graph, self._codes(np.zeros(1, np.intp))[0], memory_budget=memory_budget).fits

    def log_tables(self, rows: np.ndarray) -> np.ndarray:
        """Rows of the block x the cells of all tables."""
        network = self.block.network
        tables = [np.zeros((len(rows), 0))]
        for (variable, scope), size in zip(self.scopes.items(), self.sizes, strict=True):
            local = network.models[variable]
            columns = {v: self.block.values[v, rows, None] for v in (variable, *network.parents[variable].tolist())}
            columns.update(zip(scope, np.indices(self.graph.shape(scope), float).reshape(-1, 1, size), strict=True))
            logs = local.log_density(columns[variable], {p: columns[network.position[p]] for p in local.parents})
            tables.append(np.broadcast_to(logs, (len(rows), size)))
        return np.hstack(tables)

    def log_weights(self, log_tables: np.ndarray) -> np.ndarray:
        """Rows x combinations of the kept states, the first changing fastest."""
        codes = self._codes(np.arange(self.n_kept))
        return np.array([log_evidence(self.graph.with_values(own), codes, math.inf) for own in log_tables])

    def draw(self, log_tables: np.ndarray, combinations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For one row, the summed states given each of these combinations of the kept ones."""
        graph = self.graph.with_values(log_tables)
        codes = self._codes(combinations)
        for combination in np.unique(combinations):
            same = combinations == combination
            posterior = Contraction(graph, codes[same][0], memory_budget=math.inf).directed()[1]
            codes[same] = sample_rows(posterior, same.sum(), rng, codes[same])
        return codes[:, self.summed]

    def _codes(self, combinations: np.ndarray) -> np.ndarray:
        codes = np.tile(self.row, (len(combinations), 1))
        if self.kept:
            codes[:, self.kept] = np.column_stack(np.unravel_index(combinations, self.graph.shape(self.kept), "F"))
        return codes


def as_discrete(network: Regressions, row: np.ndarray, asked: Sequence[int]) -> tuple[FactorGraph, np.ndarray] | None:
    """A factor graph and a row of codes that give the missing `asked` states their posterior, if any can."""
    block = Block(network, row[:, None])
    member = find_groups(block, asked).label[:, 0] >= 0
    found = Elimination(block, member, member & np.isnan(row), ())
    if found.others.any() or sum(found.sizes) > MAX_MODEL_CELLS:
        return None
    return found.graph.with_values(found.log_tables(np.zeros(1, np.intp))[0]), found.row
