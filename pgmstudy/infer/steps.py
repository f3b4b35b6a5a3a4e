"""Variable elimination as it is done by hand, keeping every table for a student to read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from html import escape
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from pgmstudy.engine.discrete.contraction import Contraction
from pgmstudy.engine.discrete.planning import DROPPED
from pgmstudy.errors import DataError, TooLargeError, listing
from pgmstudy.infer import solving
from pgmstudy.infer.queries import Evidence, target_positions
from pgmstudy.infer.readable import Readable
from pgmstudy.infer.restrictions import split_evidence
from pgmstudy.infer.size import summing_order
from pgmstudy.limits import MAX_SHOWN_CELLS
from pgmstudy.networks.arrays import Model, Network, as_network
from pgmstudy.tables.cells import state_index
from pgmstudy.tables.states import Name, as_names

_LARGEST_LOG = 700  # a float holds about e^-708 to e^709
_MOST_ROWS_SHOWN = 32
_ADVICE = "posterior gives the answer without the steps."


@dataclass(frozen=True, eq=False, repr=False)
class EliminationStep(Readable):
    """One step. Every table is a Series, named as in `text` and indexed by the states of its variables.

    Attributes:
        variable: The variable that is summed out, or None in the last step, which divides by the total instead.
        factors: The tables that are multiplied.
        product: Their product.
        result: The product with the variable summed out, or in the last step the posterior.
        text: The step in words.
    """

    variable: Name
    factors: tuple[pd.Series, ...]
    product: pd.Series
    result: pd.Series
    text: str

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        tables = "".join(
            table.to_frame().to_html(index=_has_variables(table), float_format=_number, max_rows=_MOST_ROWS_SHOWN)
            for table in (*self.factors, *[self.product] * (len(self.factors) > 1), self.result)
        )
        side_by_side = "display: flex; flex-wrap: wrap; gap: 1.5em; align-items: flex-start"
        return f'{super()._repr_html_()}<div style="{side_by_side}">{tables}</div>'


@dataclass(frozen=True, eq=False, repr=False)
class Elimination(Readable):
    """A query, worked step by step.

    Attributes:
        steps: One for each variable that is summed out, and a last one that normalises.
        left_out: Variables whose tables sum to one, because nothing at or below them is observed or asked about.
    """

    steps: tuple[EliminationStep, ...]
    left_out: tuple[Name, ...]

    @property
    def posterior(self) -> pd.Series:
        """The answer, which is the last step's result."""
        return self.steps[-1].result

    def __str__(self) -> str:
        parts = [
            f"{step}\n{step.result.to_string(float_format=_number, index=_has_variables(step.result))}"
            for step in self.steps
        ]
        return "\n\n".join([*self._opening(), *parts])

    def _repr_html_(self) -> str:
        opening = "".join(f"<p>{escape(line)}</p>" for line in self._opening())
        return opening + "".join(step._repr_html_() for step in self.steps)

    def _opening(self) -> list[str]:
        return [f"Left out, as their tables sum to 1: {listing(self.left_out)}."] if self.left_out else []


class _Factor(NamedTuple):
    name: str
    scope: tuple[int, ...]
    logs: np.ndarray


def elimination_steps(
    model: Model, target: Name | Sequence[Name], evidence: Evidence = None, *, order: Sequence[Name] | None = None
) -> Elimination:
    """Work out P(target | evidence) by variable elimination, and keep every intermediate table.

    Each table is first cut down to the observed states. A step multiplies the tables that hold one variable, and sums
    that variable out. The last step multiplies what is left, and divides by the total.

    Args:
        model: A small discrete Bayesian or Markov network.
        target: An unobserved variable, or a list of them.
        evidence: The observed state of some variables.
        order: The other unobserved variables, in the order in which to sum them out. One with nothing observed, asked
            about or in the order below it may be left out. None takes the `order` of `query_cost`.

    Returns:
        A result that prints each step, and in a notebook shows all of its tables. `posterior` is the answer, `left_out`
        names the variables that were not needed, and `steps` holds the steps. Each has the `variable` summed out (None
        in the last), the `factors` multiplied, their `product`, and the `result`: all Series indexed by state.

    Raises:
        TooLargeError: The tables would have more than 10,000 cells in all, or numbers that a float cannot hold.

    Examples:
        >>> from pgmstudy.models import sinus_network
        >>> worked = elimination_steps(sinus_network(), "Flu", {"Nose": "yes"}, order=["Allergy", "Sinus"])
        >>> worked.steps[0]
        Step 1. Multiply P(Allergy) · P(Sinus | Flu, Allergy), and sum out Allergy to get f1(Flu, Sinus).
        >>> worked.posterior.round(3).to_dict()
        {'no': 0.779, 'yes': 0.221}
    """
    network = as_network(model)
    if several := [network.names[variable] for variable in split_evidence(network, evidence)[1]]:
        raise DataError(f"The steps are shown for one state of {listing(several[:1])}. posterior takes several.")
    row, targets = network.encode_evidence(evidence), target_positions(network, target)
    asked = [] if order is None else network.positions(as_names(order))
    _require_one_role(network, [*np.flatnonzero(row >= 0), *targets, *asked])
    plan = Contraction(network.graph.with_scopes([*((variable,) for variable in asked), sorted(targets)]), row)
    needed = plan.plan.home[: network.graph.n_factors] != DROPPED
    left_out = np.flatnonzero(~needed).tolist()  # only a Bayesian network drops any, and its factor i is variable i's
    if order is None:
        _require_few(plan.plan.largest)
        asked = summing_order(plan, targets)
    elif lacking := sorted(set(np.flatnonzero(row < 0).tolist()) - {*targets, *asked, *left_out}):
        raise DataError(f"The order lacks {listing(network.names[v] for v in lacking)}, which must be summed out too.")
    factors = [_observed(network, factor, row) for factor in np.flatnonzero(needed).tolist()]
    steps = _worked(network, row, factors, asked, targets)
    return Elimination(tuple(steps), tuple(network.names[variable] for variable in left_out))


def _worked(
    network: Network, row: np.ndarray, factors: list[_Factor], order: list[int], targets: list[int]
) -> list[EliminationStep]:
    steps, cells = [], sum(factor.logs.size for factor in factors)
    for number, variable in enumerate([*order, None], 1):
        used = [factor for factor in factors if variable is None or variable in factor.scope]
        kept = targets if variable is None else sorted({v for factor in used for v in factor.scope} - {variable})
        scope = tuple(kept) if variable is None else (*kept, variable)
        cells += math.prod(network.graph.shape(scope))
        _require_few(cells)
        product = _Factor("product", scope, reduce(np.add, (_broadcast(factor, scope) for factor in used)))
        if variable is None:
            if (log_total := logsumexp(product.logs)) == -np.inf:
                raise solving.impossible_evidence(network, row)
            name = _probability(_terms(network, kept, row), _terms(network, np.flatnonzero(row >= 0).tolist(), row))
            result = _Factor(name, scope, product.logs - log_total)
            action = f"divide by the total, {_number(np.exp(min(log_total, _LARGEST_LOG)))},"
        else:
            result = _Factor(f"f{number}({_terms(network, kept, row)})", scope[:-1], logsumexp(product.logs, axis=-1))
            action = f"sum out {network.names[variable]}"
            factors = [*(factor for factor in factors if variable not in factor.scope), result]
        verb, names = "Multiply" if len(used) > 1 else "Take", " · ".join(factor.name for factor in used)
        steps.append(
            EliminationStep(
                None if variable is None else network.names[variable],
                tuple(_labelled(network, factor) for factor in used),
                _labelled(network, product),
                _labelled(network, result),
                f"Step {number}. {verb} {names}, and {action} to get {result.name}.",
            )
        )
    return steps


def _observed(network: Network, factor: int, row: np.ndarray) -> _Factor:
    """One of the model's tables, cut down to the observed states."""
    scope = network.graph.scope(factor)
    if network.directed:
        name = _probability(_terms(network, scope[-1:], row), _terms(network, scope[:-1], row))
    else:
        name = f"φ{factor + 1}({_terms(network, scope, row)})"
    logs = network.graph.table(factor)[tuple(slice(None) if row[v] < 0 else row[v] for v in scope)]
    return _Factor(name, tuple(v for v in scope if row[v] < 0), logs)


def _broadcast(factor: _Factor, scope: tuple[int, ...]) -> np.ndarray:
    """The factor's table with an axis for each variable of `scope`."""
    logs = factor.logs.transpose([factor.scope.index(v) for v in scope if v in factor.scope])
    return np.expand_dims(logs, [axis for axis, v in enumerate(scope) if v not in factor.scope])


def _labelled(network: Network, factor: _Factor) -> pd.Series:
    logs = np.ravel(factor.logs)
    if (np.abs(logs[np.isfinite(logs)]) > _LARGEST_LOG).any():
        raise TooLargeError(f"The tables would hold numbers too small or too large for a float. {_ADVICE}")
    levels = [state_index(network.states[v], network.names[v]) for v in factor.scope]
    index = pd.MultiIndex.from_product(levels) if len(levels) > 1 else levels[0] if levels else None
    return pd.Series(np.exp(logs), index, name=factor.name)


def _has_variables(table: pd.Series) -> bool:
    return table.index.names[0] is not None


def _require_one_role(network: Network, variables: list[int]) -> None:
    if twice := np.flatnonzero(np.bincount(variables) > 1).tolist():
        names = listing(network.names[variable] for variable in twice)
        raise DataError(f"{names} can be named only once: as a target, as evidence or in the order.")


def _require_few(cells: float) -> None:
    if cells > MAX_SHOWN_CELLS:
        raise TooLargeError(f"The steps would show more than the limit of {MAX_SHOWN_CELLS:,} table cells. {_ADVICE}")


def _terms(network: Network, variables: Sequence[int], row: np.ndarray) -> str:
    return ", ".join(str(network.names[v]) if row[v] < 0 else network.describe(row, [v]) for v in variables)


def _probability(event: str, given: str) -> str:
    return f"P({event} | {given})" if given else f"P({event})"


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e12 else f"{value:.4g}"
