"""The effect of one variable on another, under a graph."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.engine.cpdag import cpdag
from pgmstudy.engine.search.orient import with_knowledge
from pgmstudy.errors import DataError, ModelError, PgmStudyError, listing, require_whole, suggestion
from pgmstudy.learn.effects.answers import adjuster_for, answer, answer_table
from pgmstudy.learn.effects.contrasts import contrasts_of
from pgmstudy.learn.effects.relearning import (
    Questions,
    bootstrap_for,
    learned_pattern,
    observed_rows,
    stated_provenance,
)
from pgmstudy.learn.effects.table import effect_table
from pgmstudy.learn.registry import LEARNERS
from pgmstudy.networks.graphs import Structure
from pgmstudy.networks.memory import past_of, provenance_of
from pgmstudy.networks.patterns import MixedGraph, as_mixed
from pgmstudy.networks.provenance import Provenance
from pgmstudy.notes import warn
from pgmstudy.runtime.parallel import Progress
from pgmstudy.tables.cells import require_columns, require_table
from pgmstudy.tables.coding import Variables
from pgmstudy.tables.past import split_lag
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.states import Name, Names, State, sort_key


def effect(
    structure: Structure,
    data: pd.DataFrame,
    cause: Name,
    outcome: Name,
    *,
    values: Sequence[State] | None = None,
    event: State | None = None,
    direct: bool = False,
    learned: bool | Mapping[str, Any] | None = None,
    n_resamples: int = 0,
    confidence: float = 0.95,
    robust: bool = True,
    categorical: Names = (),
    numeric: Names = (),
    counts: Name | None = None,
    groups: Name | None = None,
    weights: Name | None = None,
    time: Name | None = None,
    lags: int | None = None,
    seed: int = 0,
    n_jobs: int = 1,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """What setting `cause` would do to `outcome`, by adjusting for the variables that the graph calls for.

    It assumes that the graph is causal and shows every common cause, that no row was selected or left incomplete
    because of its outcome, and that measurements act along straight lines (in the log odds, for an outcome of states).
    No interval allows for a failure of these.

    Every measure is averaged over the table's rows, so an odds ratio is not a logistic regression's coefficient.

    Args:
        structure: A DAG, a list of edges or a fitted network, whose arrows are taken as causal; a PDAG, of which every
            DAG counts; or the result of `discover` or its graph. A variable that the table lacks is unmeasured.
        data: The table, which is not binned. Rows that lack a cell that is needed are left out, as are those with an
            intervention in a graph that was learned from experiments.
        cause: The column to set.
        outcome: The column that responds.
        values: Two or more values of the cause, each later one to be compared with the first. With None, every state is
            compared with the lowest, or the first if they have no order, and a measurement is raised by 1.
        event: The outcome's state whose risk is compared. With None, that is the higher of two states, or the rarer if
            they have no order; of more states, each in turn, without ratios.
        direct: Whether to hold the outcome's other parents fixed, so that nothing passes through them. Otherwise the
            effect is the total one.
        learned: False takes the arrows as they are, so that without a path there is no effect. True, or the keywords
            that `learn_structure` was given, says that the graph came from these rows: every equivalent graph then
            counts, and a missing path rules out the effect only if the outcome leads to the cause. None is False,
            except for a graph or model that pgmstudy learned, which knows how it was, as a copy or a file too.
        n_resamples: How often a learned graph is learned again from resampled rows, to widen the interval for it. With
            0, the interval of a learned graph is too narrow.
        confidence: The level of the intervals, between 0 and 1.
        robust: Whether a regression's errors allow for unequal variances (HC1). False gives the classical ones.
        categorical: Columns whose values are states, whatever they look like.
        numeric: Columns that are measurements, however few values they have.
        counts: The column that says how many cases each row stands for. A learned graph knows this, the two
            before it and the four after it.
        groups: The column that says which rows belong together, and so count as one in the interval. If the graph
            calls for adjusting for it, each group gets a level of its own. None finds such a column by its name and
            values, or by the cause being the same throughout each group. False takes the rows as independent.
        weights: The column of survey weights, which make it the effect in the population.
        time: The column of dates or period numbers, or True for the dates in the index or else the order of the rows.
            The graph may then have variables such as `x[t-1]`. If it has none and there are under ten groups, the past
            of all its variables is adjusted for, with any trend and season. None takes the one column of dates if
            rows follow those before them, and False takes them as independent.
        lags: How many earlier periods that past has. None lets the rows choose.
        seed: Fixes the resamples.
        n_jobs: The number of worker processes for the resamples, or -1 for every core.
        progress: Called with the numbers of finished tasks and of all tasks.

    Returns:
        A table with a row for each contrast and measure. If no measured variables will do for the adjustment, it has no
        numbers, and there is a warning.

        - `cause`, `contrast`, `outcome`: what is compared, such as `yes vs no`, or `+1` for a rise of one unit. An
          outcome of states is written with its event, as in `cured = yes`.
        - `measure`: `difference`, which is `exposed` less `baseline`, or for one event also `risk ratio` and
          `odds ratio`, of `exposed` over `baseline`.
        - `estimate`: the effect on that measure. It is NaN where equivalent graphs disagree.
        - `lower`, `upper`: the ends of its confidence interval, which spans those of all equivalent graphs.
        - `adjusted_for`: the variables adjusted for, in any of those graphs.
        - `baseline`, `exposed`: the outcome's mean or risk if every row had the first value, and if it had the other.
          They are NaN where there is no single estimate, or the graph rules out the effect.
        - `unadjusted`: the same measure with no adjustment.
        - `least`, `most`: the range of the estimates over equivalent graphs.
        - `decided_by`: the edges on whose direction those graphs disagree.
        - `n_rows`: the rows that have every cell needed.
        - `model`: what was fitted to them. `saturated` is a mean for each combination of states, `additive` is least
          squares or logistic regression, `interactions` is that with products of terms, and `fixed effects` is least
          squares within groups.
        - `fixed_lower`, `fixed_upper`: only with `n_resamples`, the interval before it was widened.
        - `note`: why there is no number, or what weakens it, such as lost rows, few events or extrapolation.

    Examples:
        A drug raises the cure rate from 80% to 90% in mild cases, and from 30% to 40% in severe ones. It goes mostly to
        the severe ones, so without adjustment it looks harmful.

        >>> import pandas as pd
        >>> data = pd.DataFrame({
        ...     "severe": [0, 0, 0, 0, 1, 1, 1, 1],
        ...     "drug": [0, 0, 1, 1, 0, 0, 1, 1],
        ...     "cured": [1, 0, 1, 0, 1, 0, 1, 0],
        ...     "n": [80, 20, 18, 2, 6, 14, 40, 60],
        ... })
        >>> graph = [("severe", "drug"), ("severe", "cured"), ("drug", "cured")]
        >>> table = effect(graph, data, "drug", "cured", counts="n")
        >>> print(table[["measure", "estimate", "baseline", "exposed", "unadjusted", "adjusted_for"]].round(2))
              measure  estimate  baseline  exposed  unadjusted adjusted_for
        0  difference      0.10      0.55     0.65       -0.23    (severe,)
        1  risk ratio      1.18      0.55     0.65        0.67    (severe,)
        2  odds ratio      1.52      0.55     0.65        0.37    (severe,)
    """
    require_whole("n_resamples", n_resamples, 0)
    require_whole("seed", seed, 0)
    if not 0 < confidence < 1:
        raise PgmStudyError(f"confidence must be between 0 and 1, not {confidence}.")
    structure = structure.graph if hasattr(structure, "equivalents") else structure  # type: ignore[union-attr]
    provenance = _provenance(structure, learned)
    if n_resamples and provenance is None:
        raise PgmStudyError("n_resamples learns the graph again, so say how it was learned: give learned=.")
    graph = _over_columns(as_mixed(structure), data, cause, outcome)
    schema = Schema.of(
        categorical=categorical, numeric=numeric, counts=counts, groups=groups, weights=weights, time=time, lags=lags
    )
    for earlier in filter(None, (provenance, provenance_of(structure))):
        schema = schema.with_kinds_of(earlier.schema, data.columns)
    if provenance is not None:
        schema = _as_searched(schema, provenance.schema)
    graph, table = effect_table(data, schema, graph, (cause, outcome), past_of(structure))
    if n_resamples and (absent := [name for name, column in table.columns.items() if not column.n_distinct]):
        raise DataError(f"The graph cannot be learned again from this table, which lacks {listing(absent)}.")
    dag = None if graph.skeleton else graph.member()
    if dag is None:
        raise ModelError("An effect needs a DAG, or a PDAG that some DAG fits.")
    if provenance is None:
        pattern = with_knowledge(cpdag(dag), graph.adjacency, np.zeros_like(dag))
    else:
        pattern = learned_pattern(dag, table, provenance.knowledge)

    observed = observed_rows(table)
    contrasts = contrasts_of(observed, graph.names.index(cause), graph.names.index(outcome), values, event)
    contrasts = replace(contrasts, confidence=confidence, robust=robust)
    adjuster = adjuster_for(observed, provenance is not None, direct)
    spans = None
    if provenance is not None and n_resamples:
        questions = Questions(table, table.is_observed, adjuster, [contrasts])
        [(spans, _)] = questions.resampled(bootstrap_for(provenance, table, seed), n_resamples, n_jobs, progress)
    result = answer_table(observed, adjuster, contrasts, answer(observed, pattern, adjuster, contrasts), spans)
    if result["least"].isna().all():
        warn(result["note"].iloc[0])
    return result


def _provenance(structure: Structure, learned: bool | Mapping[str, Any] | None) -> Provenance | None:
    """None if the arrows are to be taken as they are."""
    if isinstance(learned, Mapping):
        stated = stated_provenance(learned)
        Variables(tuple(as_mixed(structure).names), ()).positions(stated.knowledge.names)
        return stated
    if not isinstance(learned, bool | None):
        raise PgmStudyError("learned is True, False, or a dict of the keywords that learn_structure was given.")
    if learned is False:
        return None
    if (provenance := provenance_of(structure)) is None:
        return stated_provenance({}) if learned else None
    if provenance.learner in LEARNERS and LEARNERS[provenance.learner].fewest_targets:
        raise ModelError(
            f"The arrows of {provenance.learner!r} are fixed for prediction, and say nothing of causes. "
            "Use the graph from discover, or vouch for these arrows with learned=False."
        )
    return provenance


def _as_searched(schema: Schema, earlier: Schema) -> Schema:
    """With the experiments and the bins that the search had, for learning the graph again."""
    bins = earlier.bins
    if isinstance(bins, Mapping):
        bins = {name: own for name, own in bins.items() if name in schema.numeric}
    return replace(schema, bins=bins, interventions=earlier.interventions)


def _over_columns(graph: MixedGraph, data: pd.DataFrame, cause: Name, outcome: Name) -> MixedGraph:
    """The graph under the table's own names, sorted as a search sorts them."""
    require_table(data)
    require_columns(data, [name for name in (cause, outcome) if not split_lag(name)[1]])
    if cause == outcome:
        raise PgmStudyError(f"The cause and the outcome are both {str(cause)!r}.")
    column_of = {str(column): column for column in data.columns}
    graph = graph.over(sorted((column_of.get(str(name), name) for name in graph.names), key=sort_key))
    for name in (cause, outcome):
        if name not in graph.names:
            raise ModelError(f"The graph has no variable {str(name)!r}. {suggestion(name, graph.names)}")
        if name in data and data[name].isna().all():
            raise DataError(f"Column {str(name)!r} has no values.")
    return graph
