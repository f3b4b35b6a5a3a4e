import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import kstest, norm

from pgmstudy.tables.scales import learn_grid, learn_scale, log_normal_mass, scale_if_needed

RNG = np.random.default_rng(0)
COLUMNS = {
    "normal": RNG.normal(size=1000),
    "skewed": RNG.lognormal(0, 1.5, 1000),
    "heavy": RNG.standard_cauchy(1000),
    "ages": RNG.integers(18, 70, 1000).astype(float),
    "tenths": RNG.normal(5, 1, 1000).round(1),
    "mostly zero": np.where(RNG.random(1000) < 0.9, 0, RNG.lognormal(8, 1, 1000).round()),
    "capped": np.minimum(RNG.normal(size=1000), 0.5),
    "two clusters": RNG.normal(size=1000) + 1000 * RNG.integers(2, size=1000),
    "outlier": np.append(RNG.normal(size=200), 1e9),
    "one exception": np.append(np.zeros(500), 7),
    "with gaps": np.array([1, np.nan, 2.5, 7, np.nan]),
    "on cell edges": np.array([0, 0, 2, 5, 9, 13.0]),
    "two rows": np.array([3, 4.0]),
    "constant": np.full(9, 3.14159),
    "zeros": np.zeros(3),
    "empty": np.array([np.nan]),
}


def log_masses(values, column):
    grid = learn_grid(column)
    return log_normal_mass(*map(learn_scale(column, grid), grid.cells(values)))


def assert_sound(column):
    grid = learn_grid(column)
    scale = learn_scale(column, grid)
    reach = grid.step * np.geomspace(0.1, 1e6, 30)
    points = np.unique([*(scale.knots[0] - reach), *scale.knots, *(scale.knots[-1] + reach)])
    assert (np.diff(scale(points)) > 0).all()
    assert scale.inverse(scale(points)) == pytest.approx(points, rel=1e-6, abs=1e-4 * grid.step)
    assert np.isfinite(log_masses(column[~np.isnan(column)], column)).all()


def assert_free_of_units(column, factor, shift):
    seen = column[~np.isnan(column)]
    moved = log_masses(seen * factor + shift, column * factor + shift)
    assert moved == pytest.approx(log_masses(seen, column), rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("name", COLUMNS)
def test_a_scale_rises_and_has_an_inverse(name):
    assert_sound(COLUMNS[name])


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize(("factor", "shift"), [(2.54, 0), (1e-12, 0), (1.8, 32), (1e15 / 3, 0)])
def test_the_mass_of_a_cell_does_not_depend_on_the_unit(name, factor, shift):
    assert_free_of_units(COLUMNS[name], factor, shift)


def test_random_small_columns_are_sound_in_any_unit():
    rng = np.random.default_rng(1)
    for _ in range(300):
        pool = (rng.standard_t(2, rng.integers(1, 30)) * 10 ** rng.uniform(0, 3)).round()
        column = rng.choice(pool, rng.integers(1, 120), p=rng.dirichlet(np.full(len(pool), 0.5)))
        assert_sound(column)
        assert_free_of_units(column, rng.lognormal(0, 3), 0)


@pytest.mark.parametrize("name", ["normal", "skewed", "heavy"])
def test_scores_are_about_normal(name):
    column = COLUMNS[name]
    assert kstest(learn_scale(column, learn_grid(column))(column), "norm").statistic < 0.07


@pytest.mark.parametrize(("name", "tie"), [("mostly zero", 0), ("capped", 0.5), ("one exception", 0)])
def test_a_tie_gets_its_share_of_the_rows(name, tie):
    column = COLUMNS[name]
    assert np.exp(log_masses(np.array([tie]), column)) == pytest.approx((column == tie).mean(), abs=0.02)


def test_an_outlier_in_training_neither_looks_usual_nor_spoils_the_rest():
    column = np.append(COLUMNS["ages"], 400)
    found = log_masses(column, column)
    assert found[-1] < found[:-1].min() - 20
    assert found[:-1].mean() == pytest.approx(-np.log(52), abs=0.05)


@pytest.mark.parametrize(("name", "step"), [("ages", 1), ("tenths", 0.1)])
def test_the_grid_is_the_recorded_precision(name, step):
    assert learn_grid(COLUMNS[name]).step == pytest.approx(step)


def test_the_grid_ignores_digits_beyond_a_thousandth_of_the_spread():
    assert learn_grid(COLUMNS["normal"]).step == pytest.approx(1.35e-3, rel=0.1)


@pytest.mark.parametrize("decimals", [-3, 0, 1, 2])
def test_snapping_leaves_recorded_decimals_exactly_as_they_are(decimals):
    column = np.array([float(f"{k}e{-decimals}") for k in np.random.default_rng(2).integers(-200, 700, 2000)])
    assert np.array_equal(learn_grid(column).snapped(column), column)


def test_only_a_column_that_is_not_normal_gets_a_scale():
    names = ["normal", "tenths", "skewed", "mostly zero", "constant", "two rows", "empty"]
    needy = [name for name in names if scale_if_needed(COLUMNS[name], learn_grid(COLUMNS[name]))]
    assert needy == ["skewed", "mostly zero"]


@pytest.mark.parametrize("low", [-300, -8, -1, -1e-9, 0, 2, 40])
@pytest.mark.parametrize("width", [2.0**-40, 2.0**-20, 2.0**-13, 0.01, 1, 5])
def test_normal_mass_equals_the_integral(low, width):
    high = low + width
    peak = np.clip(0, low, high)
    relative = quad(lambda t: np.exp((peak**2 - (low + t) ** 2) / 2), 0, high - low, epsabs=0, epsrel=1e-10)[0]
    expected = np.log(relative) + norm.logpdf(peak)
    assert log_normal_mass(np.array(low, float), np.array(high)) == pytest.approx(expected, abs=1e-7)


def test_normal_mass_takes_infinite_ends():
    found = log_normal_mass(np.array([-np.inf, -np.inf, 50]), np.array([np.inf, 1, np.inf]))
    assert found == pytest.approx([0, norm.logcdf(1), norm.logsf(50)])
