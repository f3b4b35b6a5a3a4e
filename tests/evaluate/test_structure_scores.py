import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from pgmstudy import load_network
from pgmstudy.errors import PgmStudyError, TooLargeError
from pgmstudy.evaluate import bic, structure_score
from pgmstudy.infer import sample
from pgmstudy.learn import fit_parameters, learn_structure
from tests import mixed

EDGES = [("a", "c"), ("b", "c"), ("a", "e"), ("c", "e")]
# From R's bnlearn 5.1: score(graph, data, type, by.node = TRUE), with iss = 10
BNLEARN = {
    "bic": [-225.015766704, -139.312141398, -315.898487461, -110.190995857],
    "aic": [-221.7174493375, -137.6629827148, -286.2136311624, -90.4010916577],
    "k2": [-224.144302895, -139.099951587, -290.490758112, -100.255122485],
    "bdeu": [-222.8254516626, -138.2942308586, -299.2370501994, -99.4351654962],
}


def table():
    i = np.arange(200)
    c = (i % 3 + (i % 5 == 0) + i // 60) % 4
    return pd.DataFrame({"a": i % 3, "b": (i * i + i // 7) % 2, "c": c, "e": (i % 3 > 0) & (i % 11 > 2)})


@pytest.mark.parametrize("score", BNLEARN)
def test_tables_score_as_in_bnlearn(score):
    found = structure_score(EDGES, table(), score, equivalent_sample_size=10)
    assert found.by_variable.to_dict() == pytest.approx(dict(zip("abce", BNLEARN[score], strict=True)), abs=1e-4)
    assert float(found) == pytest.approx(sum(BNLEARN[score]), abs=1e-4) and found.exact
    counted = table().value_counts().reset_index(name="n")
    assert structure_score(EDGES, counted, score, equivalent_sample_size=10, counts="n").value == found.value


def test_unseen_configurations_and_states_count():
    child = pd.Categorical(list("uvw"), list("uvwx"))
    data, edges = pd.DataFrame({"P": list("aab"), "Q": list("aab"), "C": list("uvw")}), [("P", "C"), ("Q", "C")]
    assert structure_score(edges, data, "k2").by_variable["C"] == pytest.approx(-3.583519, abs=1e-5)
    found = structure_score(edges, data.assign(C=child), "bdeu", equivalent_sample_size=10)
    assert found.by_variable["C"] == pytest.approx(-4.495355, abs=1e-5)


def test_it_is_what_the_search_maximises_and_half_the_fitted_bic():
    truth = load_network("asia")
    data = sample(truth, 2000)
    found = structure_score(truth, data).value
    assert structure_score(learn_structure(data), data).value >= found > structure_score([], data).value
    assert found == pytest.approx(-bic(fit_parameters(truth, data, pseudo_count=0), data) / 2, abs=1e-3)


@pytest.mark.parametrize("score", ["bic", "aic"])
@pytest.mark.parametrize("seed", range(3))
def test_regressions_score_as_least_squares(seed, score):
    model = mixed.linear_gaussian(seed)
    data = sample(model, 300) * [1, 1e3, 1e-3, 1, 1, 1]
    found, price = structure_score(model, data, score, local="regressions"), np.log(300) / 2 if score == "bic" else 1
    for name in model:
        fit = smf.ols(f"{name} ~ {' + '.join(['1', *model.pred[name]])}", data).fit()
        assert found.by_variable[name] == pytest.approx(fit.llf - price * (len(fit.params) + 1), abs=2e-3)


def test_marks_score_as_in_bnlearn(public_data):
    data = pd.read_csv(public_data / "tables/marks.csv.gz")
    edges = [("MECH", "VECT"), ("MECH", "ALG"), ("VECT", "ALG"), ("ALG", "ANL"), ("ALG", "STAT"), ("ANL", "STAT")]
    n_weights = np.array([1, 2, 3, 2, 3])
    for_unbiased_variances = (n_weights / 2 + 44 * np.log1p(-n_weights / 88)).sum()
    found = structure_score(edges, data, local="regressions").value
    assert found + for_unbiased_variances == pytest.approx(-1731.40722881, abs=5e-3)


def test_groups_with_their_own_slopes_earn_for_them():
    data, edges = sample(mixed.conditional_gaussian(), 1000), [("b", "y"), ("x", "y")]
    found = structure_score(edges, data.assign(constant=0.5), local="regressions")
    own = sum(smf.ols("y ~ x", rows).fit().llf for _, rows in data.groupby("b", observed=True))
    assert found.by_variable["y"] == pytest.approx(own - 9 * np.log(1000) / 2, abs=2.5) and found.exact
    assert found.by_variable["a"] == pytest.approx(structure_score([], data[["a"]]).value, abs=1e-4)
    assert "indicators" in structure_score([("x", "a")], data, local="regressions").note


def test_rows_with_gaps_are_left_out_of_every_family():
    data = table().astype(object)
    data.loc[:9, "b"] = None
    found = structure_score(EDGES, data)
    assert found.value == structure_score(EDGES, table()[10:]).value and "10 of 200 rows" in found.note


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        ([("a", "b"), ("b", "a")], {}, "cycle"),
        ([("a", "z")], {}, "'z'"),
        (EDGES, {"score": "bde"}, "Did you mean 'bdeu'"),
        (EDGES, {"score": "k2", "local": "regressions"}, "choose 'bic' or 'aic'"),
        (EDGES, {"equivalent_sample_size": 0}, "positive"),
    ],
)
def test_bad_requests_are_refused(edges, options, message):
    with pytest.raises(PgmStudyError, match=message):
        structure_score(edges, table(), **options)


def test_a_huge_family_is_refused():
    with pytest.raises(TooLargeError, match="given its parents"):
        structure_score([(parent, 0) for parent in range(1, 70)], pd.DataFrame(np.eye(70, dtype=int)))
