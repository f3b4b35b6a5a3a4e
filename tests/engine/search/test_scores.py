import numpy as np
import pandas as pd
import pytest
from pgmpy.structure_score import AIC, BIC, K2, BDeu
from scipy.stats import chi2_contingency

from pgmstudy.engine.discrete.structure.dependence import g_statistic
from pgmstudy.engine.discrete.structure.scores import Score
from pgmstudy.engine.search.scorer import SCALE, UNSCORED, sweep
from pgmstudy.learn.pc import p_value
from pgmstudy.learn.posing import table_problem
from pgmstudy.tables.knowledge import Knowledge
from tests.scoring import family_score, tangled_table
from tests.typed import typed


def swept(data, child, parents, score, most_cells=2**20):
    scorer, scores = (
        table_problem(typed(data, None), Knowledge()).scorer(score, most_cells),
        np.empty(data.shape[1], np.int64),
    )
    sweep(scorer, child, np.array(parents, np.int64), ~np.isin(range(data.shape[1]), parents), scores)
    return np.where(scores == UNSCORED, np.nan, scores / SCALE)


@pytest.mark.parametrize("name", ["bic", "aic", "bdeu", "k2"])
@pytest.mark.parametrize(("n_rows", "parents"), [(1, []), (32, [1]), (333, [3, 1]), (200, [4, 6, 5])])
def test_a_sweep_scores_every_further_parent(name, n_rows, parents):
    # 40 and 70 states are counted row by row, and so is the last family, which has too many cells for lanes.
    data = tangled_table([3, 2, 1, 5, 40, 32, 70, 4], n_rows, seed=n_rows)
    scores = swept(data, 0, parents, Score(name, 3.0))
    for other in set(range(8)) - set(parents):
        family = parents if other == 0 else [*parents, other]
        if np.prod([len(data[member].cat.categories) for member in (0, *family)]) > 2**20:
            assert np.isnan(scores[other])
        else:
            assert scores[other] == pytest.approx(family_score(data, 0, family, name, 3.0), abs=1e-3, rel=1e-6)


def test_known_scores_with_unseen_configurations():
    data = pd.DataFrame({0: list("uvw"), 1: list("aab"), 2: list("aab")})
    assert swept(data, 0, [1, 2], Score("k2"))[0] == pytest.approx(-3.583519, abs=1e-5)
    data[0] = pd.Categorical(data[0], list("uvwx"))
    assert swept(data, 0, [1], Score("bdeu", 10))[2] == pytest.approx(-4.495355, abs=1e-5)


@pytest.mark.parametrize(("name", "peer"), [("bic", BIC), ("aic", AIC), ("k2", K2), ("bdeu", BDeu)])
def test_scores_match_pgmpy_when_every_cell_is_seen(name, peer):
    data = tangled_table([2, 3, 2], 500, seed=1)
    expected = peer(data.rename(columns=str)).local_score("0", ("1", "2"))
    assert swept(data, 0, [1], Score(name, 10))[2] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["bic", "aic", "bdeu"])
def test_equivalent_graphs_tie_exactly(name):
    data = tangled_table([3, 5], 777, seed=2)
    first, second = swept(data, 0, [], Score(name)), swept(data, 1, [], Score(name))
    assert first[0] + second[0] == second[1] + first[1]


def test_known_g_test_has_no_continuity_correction():
    columns = np.repeat(np.array([[0, 0, 1, 1], [0, 1, 0, 1], [0, 0, 0, 0]], np.int16), [12, 5, 5, 12], axis=1)
    assert g_statistic(columns, np.array([2, 2, 2]), 0, 1, ()) == (pytest.approx(5.939778), 1, 34)
    assert p_value(*g_statistic(columns, np.array([2, 2, 2]), 0, 2, (1,))[:2]) == 1


def test_conditional_g_test_sums_scipy_over_the_observed_strata():
    data = tangled_table([3, 4, 2, 3], 150, seed=3)
    data = data.mask(np.random.default_rng(0).random(data.shape) < 0.1)
    problem, seen = table_problem(typed(data, None), Knowledge()), data.dropna().astype(int)
    tests = [
        chi2_contingency(pd.crosstab(part[0], part[1]), False, "log-likelihood") for _, part in seen.groupby([2, 3])
    ]
    expected = pytest.approx(sum(test.statistic for test in tests)), sum(test.dof for test in tests), len(seen)
    assert g_statistic(problem.columns, problem.cards, 0, 1, (2, 3)) == expected
