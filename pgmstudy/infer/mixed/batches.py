"""How each group of gaps is completed, and in what batches, so that time and memory are bounded."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pgmstudy.errors import TooLargeError
from pgmstudy.infer.mixed.blocks import Block
from pgmstudy.infer.mixed.completions import Completions, Plan, complete
from pgmstudy.infer.mixed.groups import Groups
from pgmstudy.infer.mixed.particles import Linearisation, Particles
from pgmstudy.limits import require_within
from pgmstudy.networks.regressions import Regressions

FEWEST_DRAWS = 64

_PARTICLES = 2**16  # shared among a job's rows with gaps: one question gets them all
_THRIFT = 1.3  # many rows get fewer in all, since their errors average out and the worst get more
_ALWAYS_ENUMERATED = 4096  # combinations of a group's missing states
_ALWAYS_STRATIFIED = 256  # the same, where each combination needs draws of its own
_WANTED_STDERR = 0.05  # of a group's log weight
_MORE = 8  # times the draws, for a group that misses it
_BATCH_CELLS = 2**22
_BYTES_PER_CELL = 32  # a float, and its temporary copies


class Completer:
    """One job: `n_rows` rows with gaps, in which the `asked` variables are missing and wanted."""

    def __init__(
        self,
        network: Regressions,
        n_rows: int,
        memory_budget: float,
        rng: np.random.Generator,
        asked: Sequence[int] = (),
        fewest_draws: int = FEWEST_DRAWS,
    ) -> None:
        self.network = network
        self.rng = rng
        self.linearisation = Linearisation(network)
        self.fewest_draws = fewest_draws
        self.share = int(_PARTICLES / max(n_rows, 1) ** _THRIFT)
        self.most_cells = memory_budget / _BYTES_PER_CELL
        self.discrete = tuple(np.flatnonzero(network.cards).tolist())
        self.asked = tuple(variable for variable in asked if network.states[variable])
        self.n_outputs = max((local.coefficients.shape[1] for local in network.with_predictor.values()), default=0)

    def completions(self, block: Block, groups: Groups) -> Iterator[Completions]:
        """Each group once, in batches."""
        if not len(groups.row):
            return
        keys = (groups.n_combinations, groups.n_numbers, groups.linear, groups.normal)
        # Within a kind, groups with the same gaps come together, for `condition` to see.
        pattern = np.sqrt(np.arange(2, len(block.values) + 2)) @ block.missing
        order = np.lexsort((pattern[groups.row], *keys))
        changes = np.any([key[order[1:]] != key[order[:-1]] for key in keys], axis=0)
        for kind in np.split(order, np.flatnonzero(changes) + 1):
            n_combinations, n_numbers, linear, normal = (key[kind[0]].item() for key in keys)
            cells = int(groups.n_discrete[kind].max()) + 3 * n_numbers + self.n_outputs + 2
            system_cells = n_numbers * int(groups.n_models[kind].max())
            if linear:
                cells += system_cells
            plan = self._plan(n_combinations, linear, normal, cells, system_cells)
            yield from self._refined(block, groups, kind, plan, cells, system_cells)

    def _plan(self, n_combinations: int, linear: bool, normal: bool, cells: int, system_cells: int) -> Plan:
        """A particle takes `cells`, and each system of residuals `system_cells`."""
        room = max(int(self.most_cells // cells), 1)
        if linear and n_combinations <= min(max(_ALWAYS_ENUMERATED, 4 * self.share), room):
            return Plan(self.discrete, n_combinations, 0, linear, False)
        most = min(max(_ALWAYS_STRATIFIED, self.share // FEWEST_DRAWS), room // (2 * self.fewest_draws))
        enumerates_all = not linear and n_combinations <= min(most, self.most_cells // (2 * system_cells))
        # Otherwise a target's states are still enumerated, so that none is left without a draw.
        enumerated = self.discrete if enumerates_all else self.asked
        n_enumerated = n_combinations if enumerates_all else math.prod(len(self.network.states[v]) for v in self.asked)
        if n_enumerated > _ALWAYS_ENUMERATED:
            enumerated = ()
            n_enumerated = 1
        n_draws = max(min(self.share, room // 2) // n_enumerated, self.fewest_draws)
        return Plan(enumerated, n_enumerated, 2 ** int(math.log2(n_draws)), linear, enumerates_all and normal)

    def _refined(
        self, block: Block, groups: Groups, chosen: np.ndarray, plan: Plan, cells: int, system_cells: int
    ) -> Iterator[Completions]:
        n_particles = plan.n_enumerated * max(plan.n_draws, 1)
        group_cells = n_particles * cells + plan.has_proposal * plan.n_enumerated * system_cells
        limit = max(self.most_cells, _BATCH_CELLS)
        require_within("Filling one row's gaps", group_cells, limit, "working numbers", "Raise memory_budget.")
        size = max(_BATCH_CELLS // (group_cells + len(block.values)), 1)
        can_grow = plan.n_draws and n_particles * _MORE <= _PARTICLES and group_cells * _MORE <= limit
        again = []
        for start in range(0, len(chosen), size):
            batch = chosen[start : start + size]
            found = complete(Particles(block, groups, batch), plan, self.linearisation, self.rng)
            if can_grow:
                # Only the worst, so that each round costs about what the first did.
                errors = np.where(found.log_total > -np.inf, found.stderr, np.inf)
                n_affordable = max(len(batch), _PARTICLES // n_particles * len(batch) // len(chosen)) // _MORE
                worst = np.argsort(-errors)[:n_affordable]
                worst = worst[errors[worst] > _WANTED_STDERR]
                again.append(batch[worst])
                found = found.part(np.delete(np.arange(len(batch)), worst)) if len(worst) else found
            if plan.n_draws and plan.enumerated != self.discrete and np.isneginf(found.log_total).any():
                raise TooLargeError(
                    "A row has too many missing states to sum out, and the model's zeros ruled out every one drawn. "
                    "The row is impossible or very improbable. Fill some of its gaps, or smooth the tables."
                )
            if len(found.rows):
                yield found
        if again and len(chosen := np.concatenate(again)):
            larger = replace(plan, n_draws=plan.n_draws * _MORE)
            yield from self._refined(block, groups, chosen, larger, cells, system_cells)
