import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from pgmstudy.errors import ModelError
from pgmstudy.tables.bins import interval_positions, learn_bins
from pgmstudy.tables.scales import Grid, Scale, learn_grid, learn_scale
from pgmstudy.tables.within_bins import log_within_bins

RNG = np.random.default_rng(0)
COLUMNS = {
    "normal": RNG.normal(5, 1, 500),
    "tenths": RNG.normal(5, 1, 500).round(1),
    "whole": RNG.poisson(5, 500).astype(float),
    "mostly zero": np.where(RNG.random(500) < 0.8, 0, RNG.gamma(3, 2, 500).round(2)),
}


def within(values, column, states):
    grid = learn_grid(column)
    return log_within_bins(values, states, grid, learn_scale(column, grid))


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("bins", [2, 7, [0, 4.9, 5, 5.05, 6.5], [5.00001, 5.00002, 5.5], [-20, 40]], ids=str)
def test_it_integrates_to_one_over_each_bin_that_holds_a_cell(name, bins):
    column = COLUMNS[name]
    grid, states = learn_grid(column), learn_bins(pd.Series(column), bins)
    values = grid.origin + grid.step * np.arange(-round(150 / grid.step), round(150 / grid.step))
    positions = interval_positions(grid.snapped(values), states)
    totals = np.bincount(positions, np.exp(within(values, column, states)) * grid.step)
    assert totals[np.unique(positions)] == pytest.approx(1, abs=1e-7)


def test_a_bin_between_two_centres_changes_nothing_for_the_others():
    column = COLUMNS["whole"]
    with_empty, without = (learn_bins(pd.Series(column), cuts) for cuts in ([4.2, 4.7], [4]))
    assert within(column, column, with_empty) == pytest.approx(within(column, column, without))


def test_it_is_a_truncated_normal_when_the_scale_is_straight():
    scale = Scale(np.array([-9.0, 9.0]), np.array([-9.0, 9.0]), np.ones(2))
    found = log_within_bins(np.array([-1.1, 0.5, np.nan]), ["(0.1, inf)", "(-inf, 0.1]"], Grid(0, 0.5), scale)
    shares = [(norm.cdf(-0.75) - norm.cdf(-1.25)) / norm.cdf(0.25), (norm.sf(0.25) - norm.sf(0.75)) / norm.sf(0.25)]
    assert found == pytest.approx([*np.log(np.divide(shares, 0.5)), 0])


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize(("factor", "shift"), [(2.54, 0), (1e-7, 0), (1.8, 32), (1e9, 0)])
def test_a_change_of_unit_only_adds_a_constant(name, factor, shift):
    column, cuts = COLUMNS[name], np.array([0.123, 4.444, 6.283])
    moved = column * factor + shift
    before = within(column, column, learn_bins(pd.Series(column), cuts))
    after = within(moved, moved, learn_bins(pd.Series(moved), cuts * factor + shift))
    assert after == pytest.approx(before - np.log(factor), abs=1e-6)


def test_a_far_outlier_is_very_unlikely_but_possible():
    column = COLUMNS["tenths"]
    found = within(np.array([8, 400, 1e12, 1e100]), column, learn_bins(column, 4))
    assert np.isfinite(found).all() and (np.diff(found) < -100).all()


def test_other_states_are_refused():
    with pytest.raises(ModelError, match="'low', 'high' are not bins"):
        within(np.zeros(1), COLUMNS["whole"], ["low", "high"])
