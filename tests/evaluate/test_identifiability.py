import math

import numpy as np
import pytest
from scipy.special import xlogy
from scipy.stats import chi2, ncx2

from pgmstudy import ModelError, PgmStudyError, load_network
from pgmstudy.evaluate import identifiability
from pgmstudy.evaluate.power import Dependence
from tests.dags import all_dags, signature
from tests.oracles import joint, network, random_markov, random_network, random_states, two_nodes


def binary(edges, names, effect=0.3):
    """Each parent that is 1 adds its effect to the chance that its child is 1."""
    effects = edges if isinstance(edges, dict) else dict.fromkeys(edges, effect)
    tables = {}
    for child in names:
        parents = [a for a, b in effects if b == child]
        rises = [effects[parent, child] for parent in parents]
        chances = [0.5 + np.dot(np.subtract(states, 0.5), rises) for states in np.ndindex(*[2] * len(parents))]
        tables[(child, *parents)] = [[1 - p, p] for p in chances]
    return network({name: [0, 1] for name in names}, tables)


def entropy_of(table, names):
    p = table.groupby(level=names).sum() if names else np.ones(1)
    return -xlogy(p, p).sum()


def test_strength_of_the_two_node_model():
    assert identifiability(two_nodes(), 100)["strength"].item() == pytest.approx(0.275396, abs=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_strength_is_the_conditional_mutual_information(seed):
    model = random_network(random_states(seed), seed, zeros=0.2)
    table, result = joint(model), identifiability(model, 500)
    assert set(zip(result["source"], result["target"], strict=True)) == set(model.edges())
    for row in result.itertuples():
        others = [parent for parent in model.pred[row.target] if parent != row.source]
        x, y, both, none = ([row.source], [row.target], [row.source, row.target], [])
        h = [entropy_of(table, others + names) for names in (x, y, both, none)]
        assert row.strength == pytest.approx(h[0] + h[1] - h[2] - h[3], abs=1e-10)
        assert 0 <= row.power <= 1
        assert (row.verdict == "too weak at this size") == (row.rows_needed > 500)


@pytest.mark.parametrize("criterion", ["bic", "aic", "g_test"])
def test_power_at_the_rows_needed_by_simulation(criterion):
    rng = np.random.default_rng(0)
    for shape in [(1, 2, 2), (2, 3, 2), (4, 3, 3), (9, 2, 4)]:
        table = rng.dirichlet(np.full(math.prod(shape), 12.0)).reshape(shape)
        n = int(Dependence(table, criterion).rows_needed(0.8))
        counts = rng.multinomial(n, table.ravel(), 3000).reshape(-1, *shape)
        margins = counts, counts.sum(2), counts.sum(3), counts.sum((2, 3))
        g = 2 * np.dot([1, -1, -1, 1], [xlogy(part, part).reshape(3000, -1).sum(1) for part in margins])
        k = shape[0] * (shape[1] - 1) * (shape[2] - 1)
        threshold = {"bic": k * math.log(n), "aic": 2 * k, "g_test": chi2.isf(0.05, k)}[criterion]
        assert (g > threshold).mean() == pytest.approx(0.8, abs=0.035)


def test_a_faint_effect_has_the_textbook_power():
    row = identifiability(binary([("A", "B")], "AB", 0.02), 10_000, criterion="g_test").iloc[0]
    assert row["power"] == pytest.approx(ncx2.sf(chi2.isf(0.05, 1), 1, 2e4 * row["strength"]), abs=0.002)
    # Cohen's table: one degree of freedom needs a noncentrality of 7.849 for 80%.
    assert row["rows_needed"] == pytest.approx(7.849 / 0.02**2, rel=0.005)


def test_the_three_verdicts():
    effects = {("A", "C"): 0.4, ("B", "C"): 0.4, ("D", "E"): 0.5, ("F", "H"): 0.5, ("G", "H"): 0.01}
    rows = identifiability(binary(effects, "ABCDEFGH"), 1000).set_index("source")
    assert list(rows.loc["A", ["verdict", "direction", "interventions"]]) == ["identifiable", "compelled", ()]
    assert rows.loc["D", "verdict"] == "direction never identifiable from observation"
    assert rows.loc["D", "interventions"] == ("D", "E")
    assert rows.loc["G", "verdict"] == "too weak at this size"
    assert rows.loc["F", "direction"] == "rests on weak edges"
    assert identifiability(binary([("D", "E")], "DE"), 1000, interventions=["E"])["verdict"].item() == "identifiable"


def test_an_edge_without_effect_is_never_found():
    row = identifiability(binary([("A", "B")], "AB", 0), 10**6, criterion="g_test").iloc[0]
    assert (row["strength"], row["rows_needed"]) == (0, math.inf)
    assert row["power"] == pytest.approx(0.05, abs=1e-3)


def test_settling_interventions_against_enumeration():
    for edges in all_dags(4)[::23]:
        alike = [other for other in all_dags(4) if signature(other) == signature(edges)]
        for row in identifiability(binary(sorted(edges), range(4)), 1000).itertuples():
            reversing = [other for other in alike if (row.target, row.source) in other]
            settling = {v for v in range(4) if all(signature(d, [{v}]) != signature(edges, [{v}]) for d in reversing)}
            assert set(row.interventions) == (settling if reversing else set())


def test_a_real_network_has_its_reversible_edges():
    assert (identifiability(load_network("alarm"), 5000)["direction"] == "reversible").sum() == 4


def test_refusals_and_no_edges():
    assert identifiability(binary([], "AB"), 100).empty
    with pytest.raises(PgmStudyError, match="n_rows must be at least 2"):
        identifiability(two_nodes(), 0)
    with pytest.raises(PgmStudyError, match="Did you mean 'g_test'"):
        identifiability(two_nodes(), 10, criterion="gtest")
    with pytest.raises(PgmStudyError, match="power must be between"):
        identifiability(two_nodes(), 10, power=80)
    with pytest.raises(ModelError, match="Markov network"):
        identifiability(random_markov(random_states(0), 0), 10)
