"""Prediction of one target or several from all the other cells of a row.

Missing features are summed out. A row is scored on the targets that it has, and left out if it has none. A target
that is a count which training never saw has the share of one more row, and is never predicted rightly.
"""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pgmstudy.engine.discrete.factor_graph import MISSING, unobserved
from pgmstudy.engine.discrete.marginals import scope_marginals
from pgmstudy.errors import DataError, PgmStudyWarning, TooLargeError, listing, require_at_least
from pgmstudy.estimate import Estimate, log_unit, mean_estimate
from pgmstudy.evaluate.density import N_SAMPLES
from pgmstudy.evaluate.expectations import factors_touching
from pgmstudy.evaluate.likelihood import zero_note
from pgmstudy.evaluate.quadrature import monte_carlo_points, sigma_points
from pgmstudy.infer import solving
from pgmstudy.infer.methods import joined_notes, roughest
from pgmstudy.infer.mixed.answers import log_joint_posteriors
from pgmstudy.infer.predictions import forecast_numbers
from pgmstudy.infer.predictions import in_name_order as in_name_order
from pgmstudy.infer.predictions import most_probable_column as most_probable_column
from pgmstudy.infer.queries import predicting, rows_with_shares, target_positions
from pgmstudy.limits import MEMORY_BUDGET
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.history import given_past
from pgmstudy.networks.regressions import Regressions, as_any_network, require_states
from pgmstudy.tables.states import Name, as_names

_COVERAGE_UNIT = "share within the 95% interval"
_FOR_STATES = "conditional_log_likelihood scores the prediction of a measurement."


def conditional_log_likelihood(
    model: Model,
    data: pd.DataFrame,
    targets: Name | Sequence[Name],
    *,
    base: float | None = None,
    memory_budget: float = MEMORY_BUDGET,
    seed: int = 0,
) -> Estimate:
    """The mean of `log P(targets | features)`, in nats per row. Higher is better.

    For states it is at most 0. For a target that is a measurement it is a log density, which depends on the target's
    unit and can have either sign.

    Args:
        model: Any Bayesian or Markov network with its tables or regressions.
        data: The rows to score, best held out from fitting. Every observed cell but the targets is a feature, and
            missing features are summed out. A row is scored on the targets that it has, and left out if it has none.
        targets: The variable to predict, or a list of them to predict together.
        base: The base of the logarithm: None for nats, 2 for bits.
        memory_budget: The bytes that exact inference may use. Past that, a Bayesian network of tables is refused, and a
            Markov network is approximated by annealed importance sampling.
        seed: Fixes the sampling, where there is any.

    Returns:
        The mean with its standard error, and each row's score in `pointwise`, which is NaN for a row that was left out.
        A row of probability zero makes it minus infinity, and `note` names the states to blame.

    Examples:
        Given rain, wet grass has the probability 1/2, and given none 1/8.

        >>> import pandas as pd
        >>> from pgmstudy.models import network_from_tables
        >>> model = network_from_tables({"Rain": 0.3, "Wet | Rain": {"yes": 0.5, "no": 0.125}})
        >>> data = pd.DataFrame({"Rain": ["yes", "no"], "Wet": ["yes", "yes"]})
        >>> print(conditional_log_likelihood(model, data, "Wet", base=2))
        -2 ± 1 bits
    """
    divisor, unit = log_unit(base)
    task = _Task(model, data, targets)
    logs, method = solving.log_conditionals(task.network, task.codes, task.targets, memory_budget, seed)
    note = zero_note(task.network, task.codes, logs, task.index[task.scored])
    logs = logs + np.nansum(task.log_shares, axis=1)
    return task.estimate(logs / divisor, "conditional_log_likelihood", unit, note, method)


def number_scores(model: Model, data: pd.DataFrame, target: Name, seed: int = 0) -> dict[str, Estimate]:
    """The `squared_error` of a measurement's predicted mean, and the share of rows within its 95% interval."""
    data = given_past(model, data)
    task = _Task(model, data, [target])
    with warnings.catch_warnings(action="ignore", category=PgmStudyWarning):  # the estimates' notes say it
        forecast = forecast_numbers(model, data[task.scored], target, seed=seed)
    truth = task.truth[:, 0]
    possible = forecast["mean"].notna().to_numpy()
    method = forecast.attrs["method"]
    note = zero_note(task.network, task.features, np.where(possible, 0, -np.inf), forecast.index)
    squares = np.where(possible, (forecast["mean"] - truth) ** 2, np.inf)
    is_covered = ((forecast["lower"] <= truth) & (truth <= forecast["upper"])).to_numpy()
    return {
        "squared_error": task.estimate(squares, "squared_error", "", note, method),
        "interval_coverage": task.estimate(is_covered, "interval_coverage", _COVERAGE_UNIT, note, method),
    }


def classification_error(
    model: Model, data: pd.DataFrame, targets: Name | Sequence[Name], *, memory_budget: float = MEMORY_BUDGET
) -> Estimate:
    """The share of rows in which the most probable joint state of the targets is wrong in any of them.

    It runs from 0 to 1, and lower is better. Of equally probable states the first by name is predicted. A row whose
    features the model holds impossible counts as wrong.

    Args:
        model: Any Bayesian or Markov network with its tables or regressions.
        data: The rows to score, best held out from fitting. Every observed cell but the targets is a feature, and
            missing features are summed out. A row is scored on the targets that it has, and left out if it has none.
        targets: The variable to predict, or a list of them to predict together. A measurement is refused.
        memory_budget: The bytes that exact inference may use. Past that, a Bayesian network of tables is refused, and a
            Markov network is approximated by loopy belief propagation.

    Returns:
        The error rate with its standard error. `pointwise` is 1 for a wrong row, 0 for a right one, and NaN for one
        that was left out.

    Examples:
        The model predicts rain when the grass is wet, which fails in the last row.

        >>> import pandas as pd
        >>> from pgmstudy.models import network_from_tables
        >>> model = network_from_tables({"Rain": 0.5, "Wet | Rain": {"no": 0.2, "yes": 0.8}})
        >>> data = pd.DataFrame({"Wet": ["yes", "yes", "no", "yes"], "Rain": ["yes", "yes", "no", "no"]})
        >>> print(classification_error(model, data, "Rain"))
        0.25 ± 0.25 error rate
    """
    task = _Task(model, data, targets)
    require_states(task.network, task.targets, _FOR_STATES)
    if len(task.targets) == 1:
        return _marginal_errors(task, "classification_error", memory_budget)
    wrong = task.is_unseen.any(axis=1)
    possible = np.zeros(len(task.codes), dtype=np.bool_)
    methods = set()
    patterns, pattern_of = np.unique(task.network.known(task.truth), axis=0, return_inverse=True)
    for number, pattern in enumerate(patterns):
        rows = pattern_of.ravel() == number
        known = np.array(task.targets)[pattern].tolist()
        states, possible[rows], method = solving.best_states(task.network, task.features[rows], known, memory_budget)
        wrong[rows] |= (states[:, known] != task.codes[rows][:, known]).any(axis=1)
        methods.add(method)
    method = roughest(*sorted(methods, reverse=True))
    return task.error_estimate(wrong, possible, "classification_error", method)


def hamming_loss(
    model: Model, data: pd.DataFrame, targets: Name | Sequence[Name], *, memory_budget: float = MEMORY_BUDGET
) -> Estimate:
    """The mean share of a row's targets that are wrong when each is given its own most probable state.

    It runs from 0 to 1, and lower is better. With one target it is `classification_error`. Of equally probable states
    the first by name is predicted. A row whose features the model holds impossible counts as all wrong.

    Args:
        model: Any Bayesian or Markov network with its tables or regressions.
        data: The rows to score, best held out from fitting. Every observed cell but the targets is a feature, and
            missing features are summed out. A row is scored on the targets that it has, and left out if it has none.
        targets: The variable to predict, or a list of them. None of them is a feature for another, and a measurement is
            refused.
        memory_budget: The bytes that exact inference may use. Past that, a Bayesian network of tables is refused, and a
            Markov network is approximated by loopy belief propagation.

    Returns:
        The error rate with its standard error, and each row's share in `pointwise`, which is NaN for a row that was
        left out.

    Examples:
        The model predicts "yes" for both, and is right about one.

        >>> import pandas as pd
        >>> from pgmstudy.models import network_from_tables
        >>> model = network_from_tables({"A": 0.9, "B": 0.9})
        >>> print(hamming_loss(model, pd.DataFrame({"A": ["yes"], "B": ["no"]}), ["A", "B"]))
        0.5 error rate
    """
    return _marginal_errors(_Task(model, data, targets), "hamming_loss", memory_budget)


def bayes_error(
    truth: Model,
    targets: Name | Sequence[Name],
    features: Sequence[Name] | None = None,
    *,
    memory_budget: float = MEMORY_BUDGET,
    n_samples: int = N_SAMPLES,
    seed: int = 0,
) -> Estimate:
    """The least `classification_error` that any predictor can expect on rows from a known distribution.

    It is one less the sum, over the features' states x, of the largest `P(x, y)` among the targets' states y. It runs
    from 0 to 1, and is lower the more the features tell.

    Args:
        truth: The true distribution, as any Bayesian or Markov network with its tables or regressions.
        targets: The variable to predict, or a list of them to predict together. A measurement is refused.
        features: The variables that the predictor sees. None is all the others, and an empty list is none.
        memory_budget: The bytes that the exact computation may use. Past that, the value is estimated from draws.
        n_samples: How many rows are drawn from the truth if the value has to be estimated.
        seed: Fixes those draws.

    Returns:
        The error rate. It is a Monte Carlo estimate, with `exact` False and a standard error, past the budget, if a
        feature is a measurement, or if the network's regressions have no closed form.

    Examples:
        Wet grass tells whether it rained 4 times in 5. Without it, one can only guess.

        >>> from pgmstudy.models import network_from_tables
        >>> truth = network_from_tables({"Rain": 0.5, "Wet | Rain": {"no": 0.2, "yes": 0.8}})
        >>> print(bayes_error(truth, "Rain"))
        0.2 error rate
        >>> print(bayes_error(truth, "Rain", features=[]))
        0.5 error rate
    """
    require_at_least("n_samples", n_samples, 2)
    network = as_any_network(truth)
    hidden = target_positions(network, targets)
    listed = range(len(network.names)) if features is None else network.positions(as_names(features), "feature")
    seen = [variable for variable in listed if variable not in hidden]
    if isinstance(network, Regressions):
        return _bayes_error_at_points(network, hidden, seen, memory_budget, n_samples, seed)
    blanket = set(factors_touching(network.graph, hidden).scope_vars.tolist()) - set(hidden)
    seen = sorted(blanket) if blanket <= set(seen) else seen
    try:
        (joint,) = scope_marginals(network.graph, [[*seen, *hidden]], None, memory_budget)
        best = joint.reshape(-1, math.prod(network.graph.shape(hidden))).max(axis=1)
        return Estimate(max(1 - float(best.sum()), 0.0), unit="error rate")
    except TooLargeError:
        drawn, _ = solving.draw_rows(network, unobserved(network.graph), n_samples, memory_budget, seed)
    shown = np.full_like(drawn, MISSING)
    shown[:, seen] = drawn[:, seen]
    budget = max(memory_budget, MEMORY_BUDGET)
    states, _, _ = solving.best_states(network, shown, hidden, budget)
    log_best, log_all = (solving.log_weights(network, rows, budget, seed)[0] for rows in (states, shown))
    risks = -np.expm1(log_best - log_all)
    note = f"Past the memory budget, so a Monte Carlo estimate from {n_samples:,} draws."
    return Estimate(
        float(risks.mean()), float(risks.std(ddof=1)) / math.sqrt(n_samples), False, "error rate", note=note
    )


def _bayes_error_at_points(
    network: Regressions, hidden: list[int], seen: list[int], memory_budget: float, n_samples: int, seed: int
) -> Estimate:
    require_states(network, hidden, _FOR_STATES)
    exact = sigma_points(network, memory_budget) if network.cards[seen].all() else None
    points = exact or monte_carlo_points(network, n_samples, seed)
    shown = np.full_like(points.rows, np.nan)
    shown[:, seen] = points.rows[:, seen]
    logs, method = log_joint_posteriors(network, shown, hidden, max(memory_budget, MEMORY_BUDGET))
    risks = -np.expm1(logs.max(axis=1))
    if points.weights is not None and method == solving.EXACT:
        return Estimate(float(points.weights @ risks), unit="error rate")
    value = float(np.average(risks, weights=points.weights))
    note = f"A Monte Carlo estimate from {len(risks):,} rows."
    stderr = risks.std(ddof=1) / math.sqrt(n_samples) if exact is None else getattr(method, "stderr", 0.0)
    return Estimate(value, float(stderr), False, "error rate", note=note)


class _Task:
    """The rows that have a target, coded with and without their targets."""

    def __init__(self, model: Model, data: pd.DataFrame, targets: Name | Sequence[Name]) -> None:
        data = given_past(model, data)
        own = as_any_network(model)
        network = replace(own.sorted(), state_counts=own.state_counts)
        self.targets = target_positions(network, targets)
        self.network = predicting(network, data, self.targets)
        self.index = data.index
        codes, log_shares = rows_with_shares(self.network, data)
        known = self.network.known(codes[:, self.targets])
        if lacking := [self.network.names[self.targets[at]] for at in np.flatnonzero(~known.any(axis=0))]:
            raise DataError(f"The table has no values for the target {listing(lacking)}, so it cannot be scored.")
        self.scored = known.any(axis=1)
        self.codes = codes[self.scored]
        self.truth = self.codes[:, self.targets]
        all_seen = np.full(len(codes), np.nan)
        self.log_shares = np.column_stack([log_shares.get(target, all_seen) for target in self.targets])[self.scored]
        self.is_unseen = ~np.isnan(self.log_shares)
        self.features = self.codes.copy()
        self.features[:, self.targets] = self.network.gap

    def estimate(self, values: np.ndarray, name: str, unit: str, note: str, method: str) -> Estimate:
        pointwise = np.full(len(self.index), np.nan)
        pointwise[self.scored] = values
        left_out = len(self.index) - len(values)
        notes = [
            note,
            f"Rows left out for lack of a target: {left_out:,}." if left_out else "",
            solving.method_note(method),
        ]
        series = pd.Series(pointwise, self.index, name=name)
        return mean_estimate(series, unit, joined_notes(*notes), method == solving.EXACT)

    def error_estimate(self, wrong: np.ndarray, possible: np.ndarray, name: str, method: str) -> Estimate:
        """A model that holds a row's features impossible predicts nothing for it, which counts as wrong."""
        note = zero_note(self.network, self.features, np.where(possible, 0, -np.inf), self.index[self.scored])
        note += " Those rows count as wrong." if note else ""
        return self.estimate(np.where(possible, wrong, 1.0), name, "error rate", note, method)


def _marginal_errors(task: _Task, name: str, memory_budget: float) -> Estimate:
    require_states(task.network, task.targets, _FOR_STATES)
    tables, method = solving.row_posteriors(task.network, task.features, task.targets, memory_budget)
    predicted = np.column_stack([most_probable_column(table) for table in tables])
    known = task.network.known(task.truth)
    is_wrong = (predicted != task.truth) | task.is_unseen
    wrong = (is_wrong & known).sum(axis=1) / known.sum(axis=1)
    return task.error_estimate(wrong, tables[0].sum(axis=1) > 0, name, method)
