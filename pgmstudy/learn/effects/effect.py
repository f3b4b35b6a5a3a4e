"""The effect of one variable on another, under a graph."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.engine.cpdag import cpdag
from pgmstudy.engine.search.orient import with_knowledge
from pgmstudy.errors import DataError, ModelError, PgmStudyError, listing, require_choice, require_whole, suggestion
from pgmstudy.learn.effects.answers import Answer, Question, identifier_for
from pgmstudy.learn.effects.contrasts import DIFFERENCE, contrasts_of
from pgmstudy.learn.effects.estimates import Request
from pgmstudy.learn.effects.overlap import AMONG
from pgmstudy.learn.effects.relearning import (
    bootstrap_for,
    learned_pattern,
    observed_rows,
    readings_of,
    stated_provenance,
    widened_ends,
)
from pgmstudy.learn.effects.routes import Method, reached
from pgmstudy.learn.effects.sample import is_dose
from pgmstudy.learn.effects.subgroups import joined, subgroups_of
from pgmstudy.learn.effects.table import effect_table
from pgmstudy.learn.registry import LEARNERS
from pgmstudy.networks.graphs import Structure, selected_in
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
from pgmstudy.tables.table import Table

_RESAMPLES = 100


def effect(
    structure: Structure,
    data: pd.DataFrame,
    cause: Name | list[Name],
    outcome: Name,
    *,
    values: Sequence[Any] | None = None,
    event: State | None = None,
    among: str | None = None,
    by: Name | None = None,
    direct: bool = False,
    parts: bool = False,
    learned: bool | Mapping[str, Any] | None = None,
    n_resamples: int | None = None,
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
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """What setting `cause` would do to `outcome`, by adjustment, a front door or an instrument, as the graph allows.

    An adjusted estimate learns the shape of each link from the rows, and lets the effect differ among them. It assumes
    that the graph is causal and shows every common cause, and that gaps depend only on cells that are known. No
    interval allows for a failure of these.

    Every measure is averaged over the table's rows, so an odds ratio is not a logistic regression's coefficient.

    Args:
        structure: A DAG, a list of edges or a fitted network, whose arrows are taken as causal; a PDAG, of which every
            DAG counts; or the result of `discover` or its graph. A variable that the table lacks is unmeasured. The
            rows were chosen by any node with the pgmpy role `selected`, which dagitty's `[selected]` gives.
        data: The table, which is not binned. Rows with an intervention are left out if the graph was learned from
            experiments.
        cause: The column to set, or a list of columns to set at once.
        outcome: The column that responds.
        values: Two or more values of the cause, each later one to be compared with the first. For several causes, each
            is a tuple. With None, every state is compared with the first that is not rare. A measurement, or a count of
            more than five values, is raised by 1 in every row, or by a tenth or less if its spread is under 1. Any
            other column of more than five ordered states goes from its lower quartile to its upper.
        event: The outcome's state whose risk is compared. With None, that is the higher of two states, or the rarer if
            they have no order; of more states, each in turn, without ratios.
        among: The rows that an adjusted effect is for: "all", "exposed" (those with the later state) or "overlap"
            (those that could well have had either value). None is "all", unless some rows had no chance of one value.
        by: A column that the cause does not affect, in each of whose states the effect is estimated. A measurement is
            cut into thirds.
        direct: Whether to hold the outcome's other parents fixed, so that nothing passes through them. Otherwise the
            effect is the total one.
        parts: Whether to split the total into its natural direct part and the indirect one, which passes through the
            measured variables between cause and outcome.
        learned: False takes the arrows as they are, so that without a path there is no effect. True, or the keywords
            that `learn_structure` was given, says that the graph came from these rows: every equivalent graph then
            counts, and a missing path rules out the effect only if the outcome comes first. None is False, except for
            a graph or model that pgmstudy learned, which knows how it was, as a copy or a file too.
        n_resamples: How often a learned graph is learned again from resampled rows, to widen the interval for it. None
            is 100. With 0, the interval of a learned graph is too narrow.
        confidence: The level of the intervals, between 0 and 1.
        robust: Whether an adjusting regression's errors allow for unequal variances. False gives the classical ones.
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
        seed: Fixes the folds and the resamples.
        n_jobs: The number of worker processes, as for `compare`.
        progress: Called with the numbers of finished tasks and of all tasks.

    Returns:
        A table with a row for each contrast and measure. If the effect is not identified, it has no numbers, and there
        is a warning.

        - `subgroup`, `p_differ`: only with `by`, the subgroup, and the p-value of the test that all have one effect.
        - `cause`, `contrast`, `outcome`: what is compared, such as `yes vs no`, or `+1` for a rise of one unit, and
          among which rows if not all. An outcome of states is written with its event, as in `cured = yes`.
        - `part`: only with `parts`, `total`, `direct` or `indirect`.
        - `measure`: `difference`, which is `exposed` less `baseline`, or for one event also `risk ratio` and
          `odds ratio`, of `exposed` over `baseline`.
        - `estimate`: the effect on that measure. It is NaN where equivalent graphs disagree.
        - `lower`, `upper`: the ends of its confidence interval, which spans those of all equivalent graphs.
        - `adjusted_for`: the variables adjusted for, in any of those graphs.
        - `baseline`, `exposed`: the outcome's mean or risk if every row had the first value, and if it had the other.
          They are NaN where there is no single estimate, for an instrument, or if the graph rules out the effect.
        - `unadjusted`: the same measure with no adjustment.
        - `least`, `most`: the range of the estimates over equivalent graphs.
        - `decided_by`: the edges on whose direction those graphs disagree.
        - `n_rows`: the rows that have every cell needed.
        - `method`, `via`: `adjustment`, `front door`, `instrument`, `mediation` or `ruled out`, and the instruments or
          mediators.
        - `model`: what the rows called for. `saturated` is a mean for each combination of states. `regression` has
          straight lines, `splines` has curves, and `boosted` has trees too. `fixed effects` is within groups.
        - `robustness`: the share of the remaining variance, of both cause and outcome, that an unmeasured common cause
          would have to explain to bring an adjusted estimate to nothing.
        - `strongest`, `strongest_share`: the strongest of the variables adjusted for, and its strength on that scale.
        - `fixed_lower`, `fixed_upper`: only for a learned graph, the interval before it was widened.
        - `note`: why there is no number, what is assumed, or what weakens it, such as gaps or few events.

        Its `attrs` hold three lists, which are empty if equivalent graphs disagree. `curve` has records of the
        outcome's `mean`, `lower` and `upper` at each `value` of a numeric or ordered cause. `balance` has records of
        each adjusted `variable`'s tie to the cause, `before` and `after` the adjustment. `left_out` has the positions
        of the rows that a contrast is not for.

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
    require_whole("n_resamples", n_resamples or 0, 0)
    require_whole("seed", seed, 0)
    require_choice("among", among or "all", AMONG)
    if direct and parts:
        raise PgmStudyError("Choose direct, which holds the mediators fixed, or parts, which has a direct part too.")
    if not 0 < confidence < 1:
        raise PgmStudyError(f"confidence must be between 0 and 1, not {confidence}.")
    structure = structure.graph if hasattr(structure, "equivalents") else structure  # type: ignore[union-attr]
    provenance = _provenance(structure, learned)
    if n_resamples and provenance is None:
        raise PgmStudyError("n_resamples learns the graph again, so say how it was learned: give learned=.")
    causes = list(cause) if isinstance(cause, list) else [cause]
    graph = _over_columns(as_mixed(structure), data, [*causes, outcome], by)
    schema = Schema.of(
        categorical=categorical, numeric=numeric, counts=counts, groups=groups, weights=weights, time=time, lags=lags
    )
    for earlier in filter(None, (provenance, provenance_of(structure))):
        schema = schema.with_kinds_of(earlier.schema, data.columns)
    if provenance is not None:
        schema = _as_searched(schema, provenance.schema)
    graph, table, by_column = effect_table(data, schema, graph, [*causes, outcome], by, past_of(structure))
    if provenance is not None and isinstance(learned, Mapping):  # a search's own record is complete already
        provenance = replace(provenance, knowledge=provenance.knowledge.for_table(table))
    dag = None if graph.skeleton else graph.member()
    if dag is None:
        raise ModelError("An effect needs a DAG, or a PDAG that some DAG fits.")
    if provenance is None:
        pattern = with_knowledge(cpdag(dag), graph.adjacency, np.zeros_like(dag))
    else:
        pattern = learned_pattern(dag, table, provenance.knowledge)

    observed = observed_rows(table)
    contrasts = contrasts_of(observed, list(map(graph.names.index, causes)), graph.names.index(outcome), values, event)
    selected = [name for name in graph.names if str(name) in map(str, selected_in(structure))]
    identifier = identifier_for(observed, None if provenance is None else provenance.knowledge, selected)
    request = Request(observed, replace(contrasts, parts=parts), confidence, robust, among, seed)
    question = Question(replace(identifier, direct=direct, parts=parts), request)
    if by in graph.names:
        question = _within_subgroups(question, pattern, graph.names.index(by))
    readings = question.readings(pattern)
    routes = {reading.route for reading in readings}
    methods = {route.method for route in routes if route}
    _check_among(among, methods, observed.select(causes))

    resampled = []
    if provenance is not None and n_resamples != 0 and None not in routes:
        _require_every_variable(table)
        patterns = bootstrap_for(provenance, table, seed).run(n_resamples or _RESAMPLES, n_jobs, progress)
        resampled = readings_of(question, patterns)

    def answered(rows: Table) -> pd.DataFrame:
        answer = Answer(replace(question, request=replace(request, table=rows)), readings)
        return answer.table(widened_ends(answer, resampled) if resampled else None)

    if by_column is None:
        result = answered(observed)
    else:
        subgroups = subgroups_of(by, by_column.take(table.is_observed), observed.weights)
        result = joined({label: answered(observed.take(rows)) for label, rows in subgroups.items()}, confidence)
    if Method.INSTRUMENT in methods:  # it tells how far a risk moves, but not from where
        result = result[result["measure"] == DIFFERENCE].reset_index(drop=True)
    if result["least"].isna().all():
        warn(result["note"].iloc[0])
    return result


def _within_subgroups(question: Question, pattern: np.ndarray, by: int) -> Question:
    """Choosing rows by a variable holds it fixed, which the adjustment must allow for."""
    identifier = question.identifier
    causes = question.request.contrasts.causes
    if reached(pattern & ~pattern.T, causes)[by] or by in identifier.later(causes):
        name = question.request.table.names[by]
        advice = " If it comes first, learn the graph with --tier (tiers= in Python)." * identifier.learned
        raise ModelError(f"The cause may change {str(name)!r}, so its subgroups would not be alike.{advice}")
    subgroup = () if by in identifier.given else (by,)
    return replace(question, identifier=replace(identifier, given={*identifier.given, by}), subgroup=subgroup)


def _check_among(among: str | None, methods: set[Method], causes: Table) -> None:
    if among in ("exposed", "overlap") and (others := methods - {Method.ADJUSTMENT, Method.NONE}):
        raise PgmStudyError(f"among={among!r} is for an adjusted effect, and this one is by {min(others)}.")
    if among == "exposed" and any(map(is_dose, causes.columns.values())):
        raise PgmStudyError("among='exposed' needs a cause with a few states. For a dose, choose 'all' or 'overlap'.")


def _require_every_variable(table: Table) -> None:
    if absent := [name for name, column in table.columns.items() if not column.n_distinct]:
        raise DataError(
            f"The graph cannot be learned again from this table, which lacks {listing(absent)}. "
            "To take the graph as known, give --resamples 0 (n_resamples=0 in Python)."
        )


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


def _over_columns(graph: MixedGraph, data: pd.DataFrame, ends: list[Name], by: Name | None) -> MixedGraph:
    """The graph under the table's own names, sorted as a search sorts them. `ends` are the causes and the outcome."""
    require_table(data)
    if isinstance(by, list):
        raise PgmStudyError("by names one column. For the combinations of several, make a column of them.")
    named = ends if by is None else [*ends, by]
    require_columns(data, [name for name in named if name == by or not split_lag(name)[1]])
    if len(ends) < 2:
        raise PgmStudyError("Name at least one cause.")
    for name in (name for name in named if named.count(name) > 1):
        raise PgmStudyError(f"Two of the causes, the outcome and the subgroups are both {str(name)!r}.")
    column_of = {str(column): column for column in data.columns}
    graph = graph.over(sorted((column_of.get(str(name), name) for name in graph.names), key=sort_key))
    for name in named:
        if name in ends and name not in graph.names:
            raise ModelError(f"The graph has no variable {str(name)!r}. {suggestion(name, graph.names)}")
        if name in data and data[name].isna().all():
            raise DataError(f"Column {str(name)!r} has no values.")
    return graph
