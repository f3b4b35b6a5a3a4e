import numpy as np
import pytest

from pgmstudy import PgmStudyError
from pgmstudy.models.teaching import sinus_network, teaching_network
from tests import oracles


def chance(model, variable, **evidence):
    table = oracles.given(oracles.joint(model), evidence)
    return oracles.given(table, {variable: "yes"}).sum() / table.sum()


def test_sinus_known_answers():
    model = sinus_network()
    joint = oracles.joint(model)
    assert model.check_model()
    assert -(joint * np.log(joint)).sum() == pytest.approx(1.976550, abs=1e-6)
    assert chance(model, "Flu", Nose="yes") == pytest.approx(0.221322, abs=1e-6)
    assert chance(model, "Flu", Sinus="yes") == pytest.approx(0.336066, abs=1e-6)
    assert chance(model, "Flu", Sinus="yes", Allergy="yes") == pytest.approx(0.125)


def test_each_sinus_table_is_replaceable_and_the_defaults_stay():
    model = sinus_network(
        flu=0.0,
        allergy={"yes": 0.5, "no": 0.5},
        sinus={("no", "yes"): 0.6, ...: 0.2},
        headache={"no": 0.3, "yes": 0.4},
        nose={"no": 0.0, "yes": 1.0},
    )
    found = [chance(model, name) for name in ("Flu", "Allergy", "Sinus", "Headache", "Nose")]
    assert found == pytest.approx([0, 0.5, 0.4, 0.34, 0.4])
    assert chance(sinus_network(), "Flu") == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("name", "x", "y", "middle", "blocks"),
    [
        ("chain", "X", "Y", "Z", True),
        ("fork", "X", "Y", "Z", True),
        ("collider", "X", "Y", "Z", False),
        ("rain", "Coats", "Accidents", "Rain", True),
        ("lightning", "Thunder", "Rain", "Lightning", True),
    ],
)
def test_the_numbers_show_what_each_network_teaches(name, x, y, middle, blocks):
    model = teaching_network(name)

    def dependent(**given):
        return abs(chance(model, x, **{y: "yes"}, **given) - chance(model, x, **given)) > 1e-9

    assert dependent() == blocks
    assert dependent(**{middle: "yes"}) != blocks


def test_seven_nodes_has_the_stated_factorisation():
    model = teaching_network("seven_nodes")
    parents = {name: " ".join(sorted(model.pred[name])) for name in model}
    assert parents == {"X1": "", "X2": "", "X3": "", "X4": "X1 X2 X3", "X5": "X1 X3", "X6": "X4", "X7": "X4 X5"}


def test_an_unknown_name_suggests_the_nearest():
    with pytest.raises(PgmStudyError, match="Did you mean 'collider'"):
        teaching_network("colider")
