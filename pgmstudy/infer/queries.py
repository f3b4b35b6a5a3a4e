"""Posterior probabilities and samples."""

import math
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from pgmstudy.errors import DataError, listing, require_choice, require_whole
from pgmstudy.estimate import Estimate
from pgmstudy.infer import solving
from pgmstudy.infer.mixed.summaries import STATISTICS
from pgmstudy.infer.questions import Evidence as Evidence
from pgmstudy.infer.questions import Likelihoods, conditioned, given_numbers, warn_if_far
from pgmstudy.infer.unbinning import with_numbers
from pgmstudy.limits import MAX_TABLE_CELLS, MEMORY_BUDGET, require_within
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.regressions import AnyNetwork, as_any_network, for_predicting
from pgmstudy.tables.coding import Name, require_table, state_index
from pgmstudy.tables.states import State, as_names
from pgmstudy.tables.unseen import without_unseen

ANY_NUMBER = ("(-inf, inf)",)


def posterior(
    model: Model,
    target: Name | Sequence[Name],
    evidence: Evidence = None,
    *,
    do: Evidence = None,
    likelihoods: Likelihoods = None,
    memory_budget: float = MEMORY_BUDGET,
) -> pd.Series:
    """The distribution of a target given what was observed, P(target | evidence).

    A variable may be in only one of `evidence`, `do` and `likelihoods`.

    Args:
        model: A discrete or linear-Gaussian pgmpy network, or a `MixedNetwork`.
        target: A variable, or a list of them.
        evidence: The observed state or number of some variables, as a mapping or a table's row. A missing value counts
            as not observed. A number falls into its bin if the model has bins, and gets a warning if it is outside the
            training range by more than a tenth of that range.
        do: Variables that are set from outside, and their values. Each is cut off from its parents, and `evidence` is
            taken as seen afterwards. The answer is an effect only if the model's arrows are causes and no common cause
            is left out. Not for a Markov network.
        likelihoods: Uncertain evidence: for a variable, how probable what was seen is under each of its states, as in
            `{"Test": {"pos": 0.8, "neg": 0.2}}`. They multiply the prior, so only their ratios matter. Every state
            needs one, and a measurement cannot have any.
        memory_budget: The most bytes of working tables; 1 GiB by default. Past it, a Bayesian network is refused at
            once, and a Markov network is approximated.

    Returns:
        A Series of probabilities indexed by state. Several targets give their joint posterior, with a level for each. A
        measurement has its "mean", its "sd", and the ends of an equal-tailed interval, "2.5%" and "97.5%", which takes
        the model's weights as known. Several targets with a measurement among them give each one's own posterior, as
        `marginals` does.

        An approximate answer comes with a warning. `attrs["exact"]` is then False and `attrs["method"]` says how it was
        found. If measurements had to be sampled, `attrs["stderr"]` is the largest standard error of a mean or of the
        likeliest state's probability.

    Raises:
        ImpossibleEvidenceError: If the evidence has probability zero.

    Examples:
        >>> from pgmstudy.models import sinus_network
        >>> posterior(sinus_network(), "Flu", {"Sinus": "yes"}).round(2).to_dict()
        {'no': 0.66, 'yes': 0.34}
        >>> posterior(sinus_network(), "Flu", do={"Sinus": "yes"}).round(2).to_dict()
        {'no': 0.9, 'yes': 0.1}
    """
    own = as_any_network(model)
    targets, (network, row) = target_positions(own, target), _asked(model, own, evidence, do, likelihoods)
    if len(targets) > 1 and not network.cards[targets].all():
        return _each_posterior(network, row, targets, memory_budget)
    (table,), method = solving.scope_posteriors(network, row, [targets], memory_budget)
    levels = [state_index(network.states[variable] or STATISTICS, network.names[variable]) for variable in targets]
    index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_product(levels)
    return solving.marked(pd.Series(table.ravel(), index, name=_series_name(network, targets)), method)


def marginals(
    model: Model,
    evidence: Evidence = None,
    *,
    do: Evidence = None,
    likelihoods: Likelihoods = None,
    memory_budget: float = MEMORY_BUDGET,
) -> pd.Series:
    """Every variable's own posterior, in one pass. `plot_network(model, marginals=...)` draws the result.

    Args:
        model: A discrete or linear-Gaussian pgmpy network, or a `MixedNetwork`.
        evidence: The observed state or number of some variables, as for `posterior`.
        do: Variables that are set from outside, and their values, as for `posterior`.
        likelihoods: Uncertain evidence, as for `posterior`.
        memory_budget: The most bytes of working tables; 1 GiB by default.

    Returns:
        A Series indexed by variable and state, so `result["Flu"]` is one variable's `posterior`. Its `attrs` are those
        of a posterior, and `attrs["given"]` maps each variable of the question to "evidence", "do" or "likelihoods".

    Examples:
        >>> from pgmstudy.models import sinus_network
        >>> marginals(sinus_network(), {"Nose": "yes"})["Flu"].round(2).to_dict()
        {'no': 0.78, 'yes': 0.22}
    """
    own = as_any_network(model)
    network, row = _asked(model, own, evidence, do, likelihoods)
    answer = _each_posterior(network, row, list(range(len(own.names))), memory_budget)
    answer.attrs["given"] = {own.names[v]: "evidence" for v in np.flatnonzero(own.known(row[: len(own.names)]))}
    for role, each in (("do", do), ("likelihoods", likelihoods)):
        answer.attrs["given"] |= dict.fromkeys(() if each is None else each.keys(), role)
    return answer


def evidence_probability(
    model: Model, evidence: Evidence, *, log: bool = False, memory_budget: float = MEMORY_BUDGET, seed: int = 0
) -> Estimate:
    """How probable some observations are under a model, P(evidence).

    Args:
        model: A discrete or linear-Gaussian pgmpy network, or a `MixedNetwork`.
        evidence: The observed state or number of some variables. All others are summed out.
        log: Whether to give the natural logarithm, which does not round to zero however much evidence there is.
        memory_budget: The most bytes of working tables; 1 GiB by default.
        seed: Fixes the draws of an answer that has to be sampled.

    Returns:
        An `Estimate` of the probability, or of the density if the evidence has a measurement. Impossible evidence gives
        0, or minus infinity with `log`, and a `note` that names the conflict.

    Examples:
        >>> from pgmstudy.models import sinus_network
        >>> print(evidence_probability(sinus_network(), {"Nose": "yes"}))
        0.3086
    """
    network = as_any_network(model)
    row = network.encode_evidence(evidence)
    unit = "probability" if network.cards[network.known(row)].all() else "density"
    (weight,), (error,), method = solving.log_weights(network, row[None], memory_budget, seed)
    normaliser = solving.log_normaliser(network, memory_budget, seed)
    value, stderr = float(weight - normaliser.value), math.hypot(error, normaliser.stderr)
    exact, note = normaliser.exact and method == solving.EXACT, normaliser.note or solving.method_note(method)
    if value == -math.inf:
        note = f"The model gives probability zero to {solving.conflict(network, row)}."
    elif not log and math.exp(value) == 0:
        note = f"Too small for a float: its natural logarithm is {value:.6g}. {note}".strip()
    if log:
        return Estimate(value, stderr, exact, note=note)
    return Estimate(math.exp(value), math.exp(value) * stderr, exact, unit, note=note)


def predict_proba(
    model: Model,
    data: pd.DataFrame,
    target: Name | Sequence[Name],
    *,
    unseen: str = "error",
    memory_budget: float = MEMORY_BUDGET,
) -> pd.DataFrame:
    """Each target's posterior in each row, given the row's cells that are not targets.

    Args:
        model: A discrete pgmpy network, or a `MixedNetwork`.
        data: The rows. Missing cells and absent columns are summed out, raw numbers fall into the model's bins, and no
            target's own column is read.
        target: A variable with states, or a list of them. A tuple that is a variable's name is one target.
        unseen: A value that is none of the model's states, such as a word in a column of numbers, is refused
            (`"error"`), or counts as missing, with a warning (`"ignore"`).
        memory_budget: The most bytes of working tables; 1 GiB by default.

    Returns:
        Probabilities, with the index of `data` and a column for each state. For a list of targets the columns are
        (variable, state), so `result["Flu"]` is one target's table. `attrs["exact"]` is False, with a warning, if the
        answer is approximate.

    Raises:
        ImpossibleEvidenceError: If a row has probability zero. The message names it.

    Examples:
        >>> import pandas as pd
        >>> from pgmstudy.models import sinus_network
        >>> predict_proba(sinus_network(), pd.DataFrame({"Nose": ["yes", None]}), "Flu")["yes"].round(2).tolist()
        [0.22, 0.1]
    """
    network = as_any_network(model)
    targets = target_positions(network, target)
    network = for_predicting(network, data, targets)
    codes = feature_rows(network, data, targets, unseen)
    tables, method = solving.row_posteriors(network, codes, targets, memory_budget)
    for index in np.flatnonzero(~tables[0].any(axis=1))[:1]:
        raise solving.impossible_evidence(network, codes[index], f"Row {data.index[index]}")
    if isinstance(target, Hashable) and target in network.names:
        columns = state_index(network.states[targets[0]], network.names[targets[0]])
    else:
        columns = _variable_state_index(network, targets)
    return solving.marked(pd.DataFrame(np.hstack(tables), index=data.index, columns=columns), method)


def sample(
    model: Model,
    n: int,
    seed: int = 0,
    *,
    evidence: Evidence = None,
    do: Evidence = None,
    likelihoods: Likelihoods = None,
    numbers: bool = False,
    memory_budget: float = MEMORY_BUDGET,
) -> pd.DataFrame:
    """Independent random rows from a model.

    They are no guarantee of privacy: a model can give back rare combinations and extreme values of the rows that it was
    learned from.

    Args:
        model: A discrete or linear-Gaussian pgmpy network, or a `MixedNetwork`.
        n: The number of rows.
        seed: The same seed gives the same rows.
        evidence: What every row is to hold, as for `posterior`.
        do: What is set from outside in every row, as for `posterior`.
        likelihoods: Uncertain evidence, as for `posterior`.
        numbers: Whether to give numbers as the training rows recorded them: one from within each bin, in place of its
            name, and measurements with the same decimals. A draw follows the training numbers within its bin. If the
            model does not remember them, it is spread evenly, with a warning.
        memory_budget: The most bytes of working tables; 1 GiB by default.

    Returns:
        A column for each variable, of numbers or of a categorical that declares all of its states. `attrs["exact"]` is
        False, with a warning, if the draws are approximate; values can then repeat.

    Examples:
        >>> from pgmstudy.models import sinus_network
        >>> rows = sample(sinus_network(), 100, evidence={"Flu": "yes"})
        >>> rows.shape, set(rows["Flu"])
        ((100, 5), {'yes'})
    """
    require_whole("The number of rows", n, 0)
    require_whole("seed", seed, 0)
    own = as_any_network(model)
    require_within("The sample", n * len(own.names), MAX_TABLE_CELLS, "cells")
    codes, method = solving.draw_rows(*_asked(model, own, evidence, do, likelihoods), n, memory_budget, seed)
    codes = codes[:, : len(own.names)]
    table = with_numbers(model, own, codes, given_numbers(own, evidence, do), seed) if numbers else own.decode(codes)
    return solving.marked(table, method)


def target_positions(network: AnyNetwork, targets: Name | Sequence[Name]) -> list[int]:
    names = [targets] if isinstance(targets, tuple) and targets in network.names else as_names(targets)
    if not names:
        raise DataError("Name at least one target.")
    return network.positions(names, "target")


def encode_rows(network: AnyNetwork, data: pd.DataFrame) -> np.ndarray:
    """Code a table for a model. One that has nothing to do with the model would get a perfect score, so is refused."""
    codes = network.encode(data)
    if len(network.names) > 1 and not network.columns_in(data):
        raise DataError(
            f"None of the table's columns ({listing(data.columns, 4)}) is a variable of the model "
            f"({listing(network.names, 4)})."
        )
    return codes


def feature_rows(network: AnyNetwork, data: pd.DataFrame, targets: list[int], unseen: str) -> np.ndarray:
    """The rows with the targets missing. Their own columns are not read."""
    require_choice("choice for unseen", unseen, ("error", "ignore"))
    require_table(data)
    column_of = network.columns_in(data)
    features = data.drop(columns=[column_of.pop(variable) for variable in targets if variable in column_of])
    if unseen == "ignore":
        for variable, column in column_of.items():
            # To a measurement, as to one bin that holds every number, only a word is unseen.
            features[column] = without_unseen(features[column], network.states[variable] or ANY_NUMBER, warn=True)
    codes = encode_rows(network, features) if features.shape[1] else network.encode(features)
    codes[:, targets] = network.gap
    return codes


def _asked(
    model: Model, network: AnyNetwork, evidence: Evidence, do: Evidence, likelihoods: Likelihoods
) -> tuple[AnyNetwork, np.ndarray]:
    question = conditioned(network, evidence, do, likelihoods)
    warn_if_far(model, network, given_numbers(network, evidence, do))
    return question


def _each_posterior(network: AnyNetwork, row: np.ndarray, variables: list[int], memory_budget: float) -> pd.Series:
    tables, method = solving.scope_posteriors(network, row, [(variable,) for variable in variables], memory_budget)
    index = _variable_state_index(network, variables)
    return solving.marked(pd.Series(np.concatenate(tables), index, name=_series_name(network, variables)), method)


def _series_name(network: AnyNetwork, variables: list[int]) -> str:
    return "probability" if network.cards[variables].all() else "value"


def _variable_state_index(network: AnyNetwork, variables: Sequence[int]) -> pd.MultiIndex:
    codes: dict[State, int] = {}
    labels = [network.states[variable] or STATISTICS for variable in variables]
    state_codes = [codes.setdefault(state, len(codes)) for own in labels for state in own]
    return pd.MultiIndex(
        [state_index([network.names[variable] for variable in variables]), state_index(list(codes))],
        [np.repeat(range(len(variables)), list(map(len, labels))), state_codes],
        names=["variable", "state"],
        verify_integrity=False,
    )
