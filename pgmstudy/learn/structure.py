"""Learning a graph from a table."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from pgmstudy.errors import require_whole
from pgmstudy.learn.posing import require_searchable
from pgmstudy.learn.search import Search
from pgmstudy.networks.graphs import Structure
from pgmstudy.notes import warn
from pgmstudy.tables.bins import Bins
from pgmstudy.tables.cells import require_table
from pgmstudy.tables.collection import collected_table
from pgmstudy.tables.knowledge import Knowledge, Tiers
from pgmstudy.tables.lagging import with_past
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.states import Name, Names
from pgmstudy.tables.table import Table, with_bins

if TYPE_CHECKING:
    from pgmpy.base import DAG


def learn_structure(
    data: pd.DataFrame,
    method: str = "order",
    score: str = "sparse",
    seed: int = 0,
    *,
    target: Name | None = None,
    required: Structure | None = None,
    forbidden: Structure | None = None,
    tiers: Tiers | None = None,
    max_parents: int | None = None,
    interventions: Name | None = None,
    equivalent_sample_size: float = 1.0,
    significance_level: float = 0.01,
    effort: float = 1.0,
    bins: Bins | None = None,
    local: str | None = None,
    categorical: Names = (),
    numeric: Names = (),
    counts: Name | None = None,
    groups: Name | None = None,
    weights: Name | None = None,
    time: Name | None = None,
    lags: int | None = None,
) -> DAG:
    """Learn a directed graph over the columns of a table. `fit_parameters` then makes it a model.

    The graph is one member of an equivalence class, so some of its arrows are arbitrary: `edge_confidence` says which
    to trust. Every method assumes that there is no hidden common cause, and obeys `required`, `forbidden`,
    `tiers` and `max_parents`. The searches find a good graph, with no guarantee of the best.

    Args:
        data: The table. No row is dropped for a missing cell: cells are taken to be missing at random, or completely at
            random by `"pc"` and the trees on tables of states. If a gap means something, make it a state.
        method: How the graph is found.

            - `"order"` searches over orderings of the variables for the best `score`. It is usually the most accurate.
            - `"hill_climb"` adds, removes or reverses one edge at a time until none raises `score`. It is quicker.
            - `"pc"` removes edges by tests of independence (PC-stable), given up to five other variables.
            - `"chow_liu"` gives the tree of greatest likelihood, whose queries are cheap.
            - `"tan"` makes `target` a parent of every column, and adds the best tree among those.
            - `"naive_bayes"` makes `target` the only parent of every column, except where that is forbidden.
            - `"independent"` gives no edges but the required ones.
        score: What `"order"` and `"hill_climb"` maximise. `"sparse"` and `"bic"` give sparse graphs, and find the true
            class given enough rows. With tables, the first pays less for a parameter and more for an edge, and makes
            fewer mistakes. `"aic"` gives denser graphs, often the better density. `"bdeu"` and `"k2"` are Bayesian, and
            `"k2"` scores equivalent graphs differently.
        seed: Fixes the search and breaks ties. The order of the columns does not change the result.
        target: The column to predict, which `"tan"` and `"naive_bayes"` need and the other methods ignore.
        required: Edges that must be present, as a list of (source, target) or a graph. A tree cannot give a column two
            required parents.
        forbidden: Edges that must be absent, in the same form. The reverse edge is still allowed.
        tiers: Groups of columns, earliest first, as in `[["age", "sex"], ["illness"]]`. No edge goes to an earlier
            group. A lone group comes before all other columns; with more, a column in none is free.
        max_parents: The most parents that a variable may have, the target of `"tan"` included. With None, only the size
            of its table or regression limits them.
        interventions: The column that says which variables an experiment set in each row. It is not a node. A cell
            holds a column's name, or its position from 1 without this column, or several in a list or joined by `;`,
            `,`, `+` or `|`. A missing or empty cell, 0, `none`, `control`, `obs`, `observed` or `observational` is an
            observation. A row is left out of the score of each variable that it set. `"pc"`, `"chow_liu"` and `"tan"`
            refuse it.
        equivalent_sample_size: The weight of the prior of `"bdeu"`, in rows.
        significance_level: `"pc"` removes an edge if a test's p-value is above this. The test is the G test, or with
            regressions Wilks' lambda.
        effort: Scales how long `"order"` and `"pc"` may search. 10 allows ten times the work, which pays above about
            100 columns. No clock is read.
        bins: Cuts measurements into states: a number of bins for all, or by column a number or the cut points, as in
            `{"age": [18, 65], "weight": 3}`. Give `fit_parameters` the same.
        local: `"regressions"` keeps measurements as numbers, uses the order of ordered states and, with `"order"`,
            sees curves and products. It takes no `bins` and no Bayesian score. `"tables"` cuts measurements, by default
            into four bins of about equal counts. None is regressions if there are measurements, or for `"order"` if
            they fit ordered states better, unless `bins`, the score or an infinite number calls for tables.
        categorical: Columns whose values are states, whatever they look like.
        numeric: Columns that are measurements, however few values they have.
        counts: The column that says how many cases each row stands for. With None, each row is one case.
        groups: The column that says which rows belong together, such as a patient's number. None finds such a column
            by its name and values, and False takes the rows as independent.
        weights: The column of survey weights.
        time: The column of dates or period numbers, or True for the dates in the index or else the order of the rows.
            None takes the one column of dates if rows follow those before them, and False takes them as independent.
        lags: With time, how many earlier periods each row is given, as columns such as `x[t-1]`. None lets the rows
            choose, up to 8.

    Returns:
        A pgmpy `DAG` with a node for every column but identifiers and those that say how the rows were collected.
        It remembers how it was learned, so `effect` does not take its arrows for your own, and nor does a copy or a
        model fitted to it.

    Raises:
        ModelError: The required edges form a cycle, or go against `forbidden`, `tiers` or `max_parents`.

    Examples:
        Two coins are tossed, and a bell rings if either shows heads.

        >>> import pandas as pd
        >>> data = pd.DataFrame({"coin1": [0, 0, 1, 1], "coin2": [0, 1, 0, 1], "bell": [0, 1, 1, 1], "n": 50})
        >>> sorted(learn_structure(data, counts="n").edges)
        [('coin1', 'bell'), ('coin2', 'bell')]
    """
    require_whole("seed", seed, 0)
    search = Search(method, score, local, target, equivalent_sample_size, significance_level, effort)
    schema = Schema.of(
        categorical=categorical,
        numeric=numeric,
        bins=bins,
        counts=counts,
        interventions=interventions,
        groups=groups,
        weights=weights,
        time=time,
        lags=lags,
    )
    knowledge = Knowledge.of(required, forbidden, tiers, max_parents)
    return search.pose_for_reading(search_table(data, schema, search, knowledge), knowledge).graph(seed)


def search_table(data: pd.DataFrame, schema: Schema, search: Search, knowledge: Knowledge) -> Table:
    """Binned if the search is for tables. Its notes are given as warnings."""
    require_table(data)
    require_searchable(data.shape[1])
    schema.require_unbinned(search.local)
    keep = [*knowledge.names, *{search.target} - {None}]
    table = with_past(collected_table(data, schema, keep))
    warn(*table.notes, stacklevel=4)
    return with_bins(table) if table.measurements and search.local_for(table) == "tables" else table
