import numpy as np
import pandas as pd
import pytest

from pgmstudy import load_network, read_table
from pgmstudy.errors import PgmStudyWarning
from pgmstudy.evaluate.outliers import oddest_rows
from pgmstudy.infer import sample
from pgmstudy.learn import fit_parameters, learn_structure
from tests import mixed, oracles

KINDS = [{"bins": 4}, {"local": "regressions"}]


def bodies(unit=1.0):
    rng = np.random.default_rng(0)
    height = rng.normal(170, 10, 1000)
    others = {"span": height + rng.normal(0, 2, 1000), "leg": height / 2 + rng.normal(0, 1, 1000)}
    return pd.DataFrame({"height": height, **others, "salt": rng.normal(5, 1, 1000) * unit})


@pytest.mark.parametrize("options", KINDS)
def test_a_number_out_of_range_and_one_out_of_place_are_found(options):
    data = bodies()
    model = fit_parameters([("height", "span"), ("height", "leg")], data, **options)
    data.loc[5, "salt"], data.loc[9, ["height", "span", "leg"]] = 60, [155, 186, 93]
    # Bins cannot see that a very tall person should have a very long span, so such people come in between.
    found = oddest_rows(model, data, 5 if "bins" in options else 2).loc[[5, 9]]
    assert found["column"].to_dict() == {5: "salt", 9: "height"} and found["value"].tolist() == [60, 155]
    assert found["expected"].tolist() == pytest.approx([5, 185], rel=0.03)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_neither_units_nor_gaps_decide(unit):
    def ranked(data):
        model = fit_parameters([("height", "span"), ("height", "leg")], data, local="regressions")
        return oddest_rows(model, mixed.with_gaps(data, 0.2), 10)

    found, plain = ranked(bodies(unit)), ranked(bodies())
    assert found["column"].equals(plain["column"]) and found["oddness"].tolist() == pytest.approx(plain["oddness"])


def test_oddness_is_measured_from_the_median_row():
    data = pd.DataFrame({"A": [0, 0, 0, 1, 0], "B": [0, 0, 0, 0, 1]})
    found = oddest_rows(oracles.two_nodes(), data, 2)
    assert found["oddness"].to_dict() == pytest.approx({4: np.log(0.45 / 0.05), 3: np.log(0.45 / 0.1)})


def test_an_impossible_row_comes_first():
    asia = load_network("asia")
    data = sample(asia, 200)
    data.loc[7, ["lung", "tub", "either", "xray", "dysp"]] = ["yes", "yes", "no", "yes", "yes"]
    assert oddest_rows(asia, data, 1).loc[7].tolist() == [np.inf, "either", "no", "yes"]


def test_a_model_without_its_ranges_says_so():
    model = fit_parameters([], bodies(), bins=4)
    del model._pgmstudy_memory
    with pytest.warns(PgmStudyWarning, match="only as odd as its bin"):
        assert len(oddest_rows(model, bodies(), 3)) == 3


@pytest.mark.filterwarnings("ignore::pgmstudy.errors.PgmStudyWarning")
@pytest.mark.parametrize("options", KINDS)
@pytest.mark.parametrize("in_training", [False, True])
def test_an_age_of_400_comes_first_in_credit(public_data, options, in_training):
    clean = read_table(public_data / "tables/credit.csv.gz")
    planted = clean.copy()
    planted.loc[1234, "Age"] = 400
    train = planted if in_training else clean
    found = oddest_rows(fit_parameters(learn_structure(train, "hill_climb", **options), train, **options), planted, 1)
    assert found["column"].to_dict() == {1234: "Age"}
