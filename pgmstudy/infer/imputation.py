"""Filling a table's missing cells."""

from collections.abc import Mapping
from typing import overload

import numpy as np
import pandas as pd

from pgmstudy.errors import require_whole
from pgmstudy.infer import solving
from pgmstudy.infer.methods import roughest
from pgmstudy.infer.mixed import answers
from pgmstudy.infer.mixed.summaries import gap_means
from pgmstudy.infer.predictions import most_probable_state
from pgmstudy.infer.queries import feature_rows
from pgmstudy.infer.unbinning import drawn_numbers, is_binned, required_ranges
from pgmstudy.limits import MAX_TABLE_CELLS, MEMORY_BUDGET, require_within
from pgmstudy.local.states import draw_states
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.history import given_past
from pgmstudy.networks.memory import past_of
from pgmstudy.networks.regressions import AnyNetwork, Regressions, as_any_network
from pgmstudy.tables.filling import as_cells, values_of, with_cells
from pgmstudy.tables.ranges import TrainingRange

Fills = dict[int, np.ndarray]  # for each variable, draws x the rows that lack it


@overload
def impute(
    model: Model,
    data: pd.DataFrame,
    *,
    draws: None = ...,
    seed: int = ...,
    unseen: str = ...,
    memory_budget: float = ...,
) -> pd.DataFrame: ...
@overload
def impute(
    model: Model, data: pd.DataFrame, *, draws: int, seed: int = ..., unseen: str = ..., memory_budget: float = ...
) -> list[pd.DataFrame]: ...
def impute(
    model: Model,
    data: pd.DataFrame,
    *,
    draws: int | None = None,
    seed: int = 0,
    unseen: str = "error",
    memory_budget: float = MEMORY_BUDGET,
) -> pd.DataFrame | list[pd.DataFrame]:
    """The table with its missing cells filled from the rest of their rows.

    It assumes that cells are missing at random. `pgmstudy.fill_gaps` fills a table from itself, without a model.

    Args:
        model: A discrete or linear-Gaussian pgmpy network, or a `MixedNetwork`.
        data: The rows. A variable without a column is summed out, and a column that is no variable is left as it is.
        draws: With None, each cell gets its most probable state or its mean, which is the best guess but understates
            spread and overstates associations. For an analysis, give a number: that many tables are made, in which each
            row's gaps are drawn together from their posterior. They take the model as known, so intervals from them are
            too narrow if it was learned from this table: `fill_gaps` allows for that.
        seed: The same seed gives the same draws.
        unseen: A value that is none of the model's states is refused (`"error"`), or stays in its cell but tells
            nothing of the others, with a warning (`"ignore"`). With `"error"`, a count that training never saw stays
            too, and tells what the nearest one that it saw would, with a warning.
        memory_budget: The most bytes of working tables; 1 GiB by default.

    Returns:
        A copy of `data`, or a list of `draws` copies, with the same observed cells, index and columns. A binned
        variable gets numbers, unless its column holds the names of bins. Numbers have the training rows' decimals
        and range.
        Dates and durations are rounded as in training, and have the column's own type, be it text such as 2024-12-31.
        `attrs["exact"]` is False, with a warning, if the fills are approximate.

    Raises:
        ImpossibleEvidenceError: If a row with gaps has probability zero. The message names it.

    Examples:
        >>> import pandas as pd
        >>> from pgmstudy.models import sinus_network
        >>> impute(sinus_network(), pd.DataFrame({"Flu": ["yes", "no"], "Sinus": [None, "no"]}))
           Flu Sinus
        0  yes   yes
        1   no    no
    """
    require_whole("seed", seed, 0)
    if draws is not None:
        require_whole("draws", draws, 1)
    network = as_any_network(model)
    codes = feature_rows(network, given_past(model, data), [], unseen)
    column_of = network.columns_in(data)
    n_cells = (draws or 1) * len(data) * max(data.shape[1], len(network.names))
    require_within("The filled table", n_cells, MAX_TABLE_CELLS, "cells", "Use fewer rows or draws.")
    gaps = {v: at for v, column in column_of.items() if len(at := np.flatnonzero(data[column].isna()))}
    open_rows = np.unique(np.concatenate([np.zeros(0, np.intp), *gaps.values()]))
    for at in open_rows[~_possible(network, codes[open_rows], memory_budget)][:1]:
        raise solving.impossible_evidence(network, codes[at], f"Row {data.index[at]}")
    numeric = [v for v in gaps if _takes_numbers(network, v, data[column_of[v]])]
    ranges = required_ranges(model, network, numeric)
    if draws is None:
        fills, method = _best(network, codes, gaps, ranges, memory_budget, seed)
    else:
        fills, method = _drawn(network, codes, gaps, open_rows, draws, memory_budget, seed)
        rng = np.random.default_rng([seed, 1])
        for v, own in ranges.items():
            fills[v] = drawn_numbers(network, v, own, fills[v].ravel(), rng, past_of(model) is not None).reshape(
                draws, -1
            )
    cells = {
        column_of[v]: (
            at,
            as_cells(fills[v], () if v in numeric else network.states[v], ranges.get(v), data[column_of[v]]),
        )
        for v, at in gaps.items()
    }
    tables = with_cells(data, cells, draws or 1)
    attrs = solving.marked(pd.Series(), method).attrs
    for table in tables:
        table.attrs.update(attrs)
    return tables[0] if draws is None else tables


def _best(
    network: AnyNetwork,
    codes: np.ndarray,
    gaps: Mapping[int, np.ndarray],
    ranges: Mapping[int, TrainingRange],
    memory_budget: float,
    seed: int,
) -> tuple[Fills, str]:
    chosen = codes.copy()
    methods = []
    fills: Fills = {}
    if measurements := {v: at for v, at in gaps.items() if not network.states[v]}:
        assert isinstance(network, Regressions)
        fills, method = gap_means(network, codes, measurements, memory_budget, seed)
        methods.append(method)
    for v in (v for v in gaps if v not in measurements):
        (table,), method = solving.row_posteriors(network, codes[gaps[v]], [v], memory_budget)
        if v in ranges:
            fills[v] = table @ ranges[v].bin_means(network.states[v])
        else:
            chosen[gaps[v], v] = most_probable_state(table, network.states[v])
        methods.append(method)
    # Cells that are each the likeliest may be impossible together. Those rows are filled again, one cell after another.
    discrete = {v: at for v, at in gaps.items() if v not in fills}
    if discrete and not (possible := _possible(network, chosen, memory_budget)).all():
        chosen[~possible] = codes[~possible]
        methods.append(_in_turn(network, chosen, {v: at[~possible[at]] for v, at in discrete.items()}, memory_budget))
    fills = {v: ranges[v].rounded(ranges[v].clipped(own)) if v in ranges else own for v, own in fills.items()}
    fills |= {v: chosen[at, v] for v, at in discrete.items()}
    return {v: own[None] for v, own in fills.items()}, roughest(*methods)


def _drawn(
    network: AnyNetwork,
    codes: np.ndarray,
    gaps: Mapping[int, np.ndarray],
    open_rows: np.ndarray,
    n: int,
    memory_budget: float,
    seed: int,
) -> tuple[Fills, str]:
    places = {v: np.searchsorted(open_rows, at) * n + np.arange(n)[:, None] for v, at in gaps.items()}
    rng = np.random.default_rng(seed)
    if isinstance(network, Regressions):
        drawn, method = answers.draw_fills(network, codes[open_rows], n, memory_budget, rng)
    else:
        drawn = codes[open_rows].repeat(n, axis=0)
        method = _in_turn(network, drawn, {v: at.ravel() for v, at in places.items()}, memory_budget, rng)
    return {v: drawn[at, v] for v, at in places.items()}, method


def _in_turn(
    network: AnyNetwork,
    codes: np.ndarray,
    gaps: Mapping[int, np.ndarray],
    memory_budget: float,
    rng: np.random.Generator | None = None,
) -> str:
    """Fill in place each variable given those before it: at random, which is the chain rule, or with its best state."""
    methods = []
    for v, at in gaps.items():
        if len(at):
            (table,), method = solving.row_posteriors(network, codes[at], [v], memory_budget)
            if rng is None:
                codes[at, v] = most_probable_state(table, network.states[v])
            else:
                codes[at, v] = draw_states(table, at.shape, rng)
            methods.append(method)
    return roughest(*methods)


def _possible(network: AnyNetwork, codes: np.ndarray, memory_budget: float) -> np.ndarray:
    if not network.has_zeros or not len(codes):
        return np.ones(len(codes), np.bool_)
    return solving.log_weights(network, codes, memory_budget, 0)[0] > -np.inf


def _takes_numbers(network: AnyNetwork, variable: int, column: pd.Series) -> bool:
    if not is_binned(network, variable):
        return not network.states[variable]
    return not set(values_of(column)) & set(network.states[variable])
