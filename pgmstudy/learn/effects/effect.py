"""The effect of one variable on another, under a graph."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pgmstudy.engine.cpdag import cpdag
from pgmstudy.engine.search.orient import with_knowledge
from pgmstudy.errors import DataError, ModelError, PgmStudyError, PgmStudyWarning, listing, require_whole, suggestion
from pgmstudy.learn.effects.answers import adjuster_for, answer, answer_table
from pgmstudy.learn.effects.contrasts import contrasts_of
from pgmstudy.learn.effects.relearning import LEARNED, READ, Search, relearned
from pgmstudy.networks.graphs import Structure
from pgmstudy.networks.patterns import MixedGraph, as_mixed
from pgmstudy.runtime.parallel import Progress
from pgmstudy.tables.cells import require_columns
from pgmstudy.tables.coding import Name, require_table
from pgmstudy.tables.prepared import prepare_table
from pgmstudy.tables.repeats import expanded, weight_notes
from pgmstudy.tables.states import State, as_names, plain, sort_key
from pgmstudy.tables.values import ValueTable, encode_values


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
    categorical: Name | Sequence[Name] = (),
    numeric: Name | Sequence[Name] = (),
    counts: Name | None = None,
    seed: int = 0,
    n_jobs: int = 1,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """What setting `cause` would do to `outcome`, by adjusting for the variables that the graph calls for.

    It assumes that the graph is causal and shows every common cause, that rows are independent, that no row was
    selected or left incomplete because of its outcome, and that measurements act along straight lines (in the log odds,
    for an outcome of states). No interval allows for a failure of these.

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
            except for the result of `discover`, its graph and its model, which know how they were learned. A copy or a
            saved model does not.
        n_resamples: How often a learned graph is learned again from resampled rows, to widen the interval for it. With
            0, the interval of a learned graph is too narrow.
        confidence: The level of the intervals, between 0 and 1.
        robust: Whether a regression's errors allow for unequal variances (HC1). False gives the classical ones.
        categorical: Columns whose values are states, whatever they look like.
        numeric: Columns that are measurements, however few values they have.
        counts: The column that says how many cases each row stands for. A graph from `discover` knows this and
            `categorical`.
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
          squares or logistic regression, and `interactions` is that with products of terms.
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
    if learned is None or learned is True:
        learned = getattr(structure, LEARNED, bool(learned))
    if not isinstance(learned, bool | Mapping):
        raise PgmStudyError("learned is True, False, or a dict of the keywords that learn_structure was given.")
    if n_resamples and learned is False:
        raise PgmStudyError("n_resamples learns the graph again, so say how it was learned: give learned=.")
    graph = _over_columns(as_mixed(structure), data, cause, outcome)
    require_columns(data, [*as_names(categorical), *as_names(numeric)])
    counted, declared = getattr(structure, READ, (None if isinstance(learned, bool) else learned.get("counts"), ()))
    counts = counted if counts is None and counted in data.columns else counts
    categorical = [*as_names(categorical), *(name for name in declared if name not in as_names(numeric))]
    data = expanded(data, counts)
    for name in data.columns:
        if counts is None and name not in graph.names and weight_notes(data, [name]):
            hint = f"Rows count equally. If {str(name)!r} says how many cases each stands for, name it in counts=."
            warnings.warn(hint, PgmStudyWarning, stacklevel=2)
    columns = [name for name in graph.names if name in data.columns and data[name].notna().any()]
    prepared = prepare_table(
        data[columns],
        keep=columns,
        categorical=[name for name in categorical if name in columns],
        numeric=[name for name in as_names(numeric) if name in columns],
    )
    table = observed = values_over(graph.names, prepared.data)
    dag = None if graph.skeleton else graph.member()
    if dag is None:
        raise ModelError("An effect needs a DAG, or a PDAG that some DAG fits.")
    search = None
    if learned is False:
        pattern = with_knowledge(cpdag(dag), graph.adjacency, np.zeros_like(dag))
    else:
        if absent := [name for name in graph.names if name not in columns]:
            raise DataError(f"The graph cannot have been learned from this table, which lacks {listing(absent)}.")
        keywords = {"local": "regressions" if prepared.continuous else "tables"} if learned is True else learned
        settings = [] if keywords.get("interventions") is None else [keywords["interventions"]]
        require_columns(data, settings, "intervention column")
        search = Search.of(pd.concat([prepared.data, data[settings]], axis=1), keywords)
        pattern, observed = search.pattern(dag), search.observed(table)

    contrasts = contrasts_of(observed, graph.names.index(cause), graph.names.index(outcome), values, event)
    contrasts = replace(contrasts, confidence=confidence, robust=robust)
    adjuster = adjuster_for(observed, search is not None, direct)
    found, spans = answer(observed, pattern, adjuster, contrasts), None
    if search is not None and n_resamples:
        [(spans, _)] = relearned(search, table, adjuster, [contrasts], n_resamples, seed, n_jobs, progress)
    result = answer_table(observed, adjuster, contrasts, found, spans)
    if result["least"].isna().all():
        warnings.warn(result["note"].iloc[0], PgmStudyWarning, stacklevel=2)
    return result


def values_over(names: Sequence[Name], typed: pd.DataFrame) -> ValueTable:
    """A prepared table's columns in the order of `names`. One that it lacks is missing in every row."""
    states = {name: tuple(map(plain, own.cat.categories)) for name, own in typed.select_dtypes("category").items()}
    ordered = ValueTable(tuple(names), tuple(states.get(name, ()) for name in names), np.empty(0))
    # No line passes through an infinity, so it counts as a gap.
    finite = {name: own.mask(np.isinf(own)) for name, own in typed.select_dtypes(np.float64).items()}
    return replace(ordered, values=encode_values(ordered, pd.DataFrame(dict(typed.items()) | finite)))


def _over_columns(graph: MixedGraph, data: pd.DataFrame, cause: Name, outcome: Name) -> MixedGraph:
    """The graph under the table's own names, sorted as a search sorts them."""
    require_table(data)
    require_columns(data, [cause, outcome])
    if cause == outcome:
        raise PgmStudyError(f"The cause and the outcome are both {str(cause)!r}.")
    column_of = {str(column): column for column in data.columns}
    graph = graph.over(sorted((column_of.get(str(name), name) for name in graph.names), key=sort_key))
    for name in (cause, outcome):
        if name not in graph.names:
            raise ModelError(f"The graph has no variable {str(name)!r}. {suggestion(name, graph.names)}")
        if data[name].isna().all():
            raise DataError(f"Column {str(name)!r} has no values.")
    return graph
