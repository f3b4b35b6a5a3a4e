import numpy as np
import pytest

from pgmstudy import DataError, ImpossibleEvidenceError, TooLargeError, load_network
from pgmstudy.infer import elimination_steps, posterior, query_cost
from pgmstudy.models import network_from_tables, sinus_network
from tests import oracles

NOSE = {"Nose": "yes"}


def test_the_sinus_query_as_worked_by_hand():
    worked = elimination_steps(sinus_network(), "Flu", NOSE, order=["Allergy", "Sinus"])
    first, second, last = worked.steps
    assert [factor.name for factor in second.factors] == ["P(Nose=yes | Sinus)", "f1(Flu, Sinus)"]
    assert first.product["yes", "yes", "no"] == pytest.approx(0.8 * 0.8)  # Flu, Sinus, Allergy
    assert first.result.tolist() == pytest.approx([0.82, 0.18, 0.18, 0.82])
    assert second.result.to_dict() == pytest.approx({"no": 0.267, "yes": 0.683})
    assert str(last) == "Step 3. Multiply P(Flu) · f2(Flu), and divide by the total, 0.3086, to get P(Flu | Nose=yes)."
    assert worked.posterior["yes"] == pytest.approx(0.221322, abs=1e-6)
    assert worked.left_out == ("Headache",)
    ones = elimination_steps(sinus_network(), "Flu", NOSE, order=["Headache", "Sinus", "Allergy"])
    assert ones.steps[0].result.tolist() == pytest.approx([1, 1])
    assert ones.left_out == ()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("build", [oracles.random_network, oracles.random_markov])
def test_any_order_agrees_with_enumeration_and_each_step_with_its_own_tables(build, seed):
    states, rng = oracles.random_states(seed, 6), np.random.default_rng(seed)
    model, names = build(states, seed), rng.permutation(list(states)).tolist()
    targets, observed, others = names[: 1 + seed % 2], names[2 : 2 + seed % 3], names[2 + seed % 3 :]
    evidence = {name: states[name][-1] for name in observed}
    expected = oracles.given(oracles.weights(model), evidence).groupby(targets).sum()
    for order in (None, others + names[len(targets) : 2]):
        worked = elimination_steps(model, targets, evidence, order=order)
        assert worked.steps[-1].product.to_dict() == pytest.approx(expected.to_dict())
        assert worked.posterior.to_dict() == pytest.approx(posterior(model, targets, evidence).to_dict())
        assert [s.variable for s in worked.steps] == [*(order or query_cost(model, targets, evidence).order), None]
        for step in worked.steps[:-1]:
            rows = step.product.index.to_frame(index=False)
            cells = [rows.merge(factor.rename("p").reset_index(), how="left")["p"] for factor in step.factors]
            assert step.product.to_numpy() == pytest.approx(np.prod(cells, axis=0))
            if kept := [name for name in rows if name != step.variable]:
                assert step.result.to_dict() == pytest.approx(step.product.groupby(kept).sum().to_dict())


@pytest.mark.parametrize("name", ["cancer", "asia", "child", "alarm"])
def test_the_planned_order_keeps_the_target_and_needs_no_larger_table(name):
    model = load_network(name)
    *variables, seen = model
    evidence = {seen: model.get_cpds(seen).state_names[seen][0]}
    for target in variables[:12:2]:
        cost = query_cost(model, target, evidence)
        assert target not in cost.order
        steps = elimination_steps(model, target, evidence, order=cost.order).steps
        assert max(len(step.product) for step in steps) == cost.largest_table


@pytest.mark.parametrize(
    ("target", "order", "message"),
    [
        ("Flu", ["Flu", "Sinus", "Allergy"], "'Flu' can be named only once"),
        ("Nose", None, "'Nose' can be named only once"),
        ("Flu", ["Sinus"], "lacks 'Allergy'"),
        ("Flu", ["Sinus", "Alergy"], "Did you mean 'Allergy'"),
    ],
)
def test_a_wrong_order_is_refused_by_name(target, order, message):
    with pytest.raises(DataError, match=message):
        elimination_steps(sinus_network(), target, NOSE, order=order)


def test_what_cannot_be_shown_is_refused():
    signs = [f"X{number}" for number in range(60)]
    star = network_from_tables({"C": 0.5} | {(name, "C"): {"no": 1e-9, "yes": 2e-9} for name in signs})
    assert len(elimination_steps(star, "X0", order=[*signs[1:], "C"]).steps) == 61
    with pytest.raises(TooLargeError, match="10,000 table cells"):
        elimination_steps(star, "X0", order=["C", *signs[1:]])
    with pytest.raises(TooLargeError, match="10,000 table cells"):
        elimination_steps(star, signs)
    with pytest.raises(TooLargeError, match="too small or too large"):
        elimination_steps(star, "C", dict.fromkeys(signs, "yes"))
    with pytest.raises(ImpossibleEvidenceError, match="either=no"):
        elimination_steps(load_network("asia"), "smoke", {"either": "no", "lung": "yes"})
