"""How each group of gaps is completed, and in what batches, so that time and memory are bounded."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pgmstudy.errors import TooLargeError
from pgmstudy.infer.mixed.blocks import Block
from pgmstudy.infer.mixed.completions import Completions, Plan, complete
from pgmstudy.infer.mixed.groups import Groups
from pgmstudy.infer.mixed.lines import Lines
from pgmstudy.infer.mixed.tries import Tries
from pgmstudy.limits import require_within
from pgmstudy.networks.regressions import Regressions

FEWEST_DRAWS = 64

_TRIES = 2**16  # shared among a job's rows with gaps: one question gets them all
_THRIFT = 1.3  # many rows get fewer in all, since their errors average out and the worst are tried again
_ALWAYS_LISTED = 4096  # combinations of a group's missing states
_ALWAYS_AIMED = 256
_AIM, _MORE = 0.05, 8  # a group whose log weight has a larger standard error gets that many times the draws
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
        self.network, self.rng, self.lines, self.fewest_draws = network, rng, Lines(network), fewest_draws
        self.share, self.most_cells = int(_TRIES / max(n_rows, 1) ** _THRIFT), memory_budget / _BYTES_PER_CELL
        self.discrete = tuple(np.flatnonzero(network.cards).tolist())
        self.asked = tuple(variable for variable in asked if network.states[variable])
        self.n_outputs = max(local.coefficients.shape[1] for local in network.models)

    def completions(self, block: Block, groups: Groups) -> Iterator[Completions]:
        """Each group once, in batches."""
        if not len(groups.row):
            return
        keys = (groups.n_combinations, groups.n_numbers, groups.linear)
        # Within a kind, groups with the same gaps come together, for `condition` to see.
        pattern = np.sqrt(np.arange(2, len(block.values) + 2)) @ block.missing
        order = np.lexsort((pattern[groups.row], *keys))
        changes = np.any([key[order[1:]] != key[order[:-1]] for key in keys], axis=0)
        for kind in np.split(order, np.flatnonzero(changes) + 1):
            d, n_models = int(groups.n_numbers[kind[0]]), int(groups.n_models[kind].max())
            cells = int(groups.n_discrete[kind].max()) + 3 * d + self.n_outputs + 2
            plan = self._plan(int(groups.n_combinations[kind[0]]), bool(groups.linear[kind[0]]), cells, d * n_models)
            yield from self._refined(block, groups, kind, plan, cells + plan.linear * d * n_models, d * n_models)

    def _plan(self, n_combinations: int, linear: bool, cells: int, system_cells: int) -> Plan:
        """A try takes `cells`, and each system of residuals `system_cells`."""
        room = max(int(self.most_cells // (cells + linear * system_cells)), 1)
        if linear and n_combinations <= min(max(_ALWAYS_LISTED, 4 * self.share), room):
            return Plan(self.discrete, n_combinations, 0, linear, False)
        most = min(max(_ALWAYS_AIMED, self.share // FEWEST_DRAWS), room // (2 * self.fewest_draws))
        aimed = not linear and n_combinations <= min(most, self.most_cells // (2 * system_cells))
        listed, n_listed = self.discrete, n_combinations
        if not aimed:  # then a target's states are still listed, so that none is left without a draw
            n_listed = math.prod(len(self.network.states[variable]) for variable in self.asked)
            listed, n_listed = (self.asked, n_listed) if n_listed <= _ALWAYS_LISTED else ((), 1)
        n_draws = max(min(self.share, room // 2) // n_listed, self.fewest_draws)
        return Plan(listed, n_listed, 2 ** int(math.log2(n_draws)), linear, aimed)

    def _refined(
        self, block: Block, groups: Groups, chosen: np.ndarray, plan: Plan, cells: int, system_cells: int
    ) -> Iterator[Completions]:
        n_tries = plan.n_listed * max(plan.n_draws, 1)
        group_cells = n_tries * cells + plan.aimed * plan.n_listed * system_cells
        limit = max(self.most_cells, _BATCH_CELLS)
        require_within("Filling one row's gaps", group_cells, limit, "working numbers", "Raise memory_budget.")
        size = max(_BATCH_CELLS // (group_cells + len(block.values)), 1)
        can_grow = plan.n_draws and n_tries * _MORE <= _TRIES and group_cells * _MORE <= limit
        again = []
        for start in range(0, len(chosen), size):
            batch = chosen[start : start + size]
            found = complete(Tries(block, groups, batch), plan, self.lines, self.rng)
            if can_grow:
                # Only the worst, so that each round costs about what the first did.
                errors = np.where(found.log_total > -np.inf, found.stderr, np.inf)
                worst = np.argsort(-errors)[: max(len(batch), _TRIES // n_tries * len(batch) // len(chosen)) // _MORE]
                again.append(batch[worst := worst[errors[worst] > _AIM]])
                found = found.part(np.delete(np.arange(len(batch)), worst)) if len(worst) else found
            if plan.n_draws and plan.listed != self.discrete and np.isneginf(found.log_total).any():
                raise TooLargeError(
                    "A row has too many missing states to sum out, and the model's zeros ruled out every one drawn. "
                    "The row is impossible or very improbable. Fill some of its gaps, or smooth the tables."
                )
            if len(found.rows):
                yield found
        if again and len(chosen := np.concatenate(again)):
            yield from self._refined(
                block, groups, chosen, replace(plan, n_draws=plan.n_draws * _MORE), cells, system_cells
            )
