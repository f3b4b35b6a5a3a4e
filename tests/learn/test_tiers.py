"""Tiers as people give them: only the first, or without the outcome."""

import numpy as np
import pandas as pd
import pytest

from pgmstudy import PgmStudyWarning, discover, load_knowledge, save_knowledge
from pgmstudy.learn import effect, learn_network, learn_structure

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudy.PgmStudyWarning")


@pytest.fixture(scope="module")
def collider():
    """Left to itself, a search points both other columns at `first`."""
    rng = np.random.default_rng(0)
    second, outcome = rng.normal(size=(2, 600))
    return pd.DataFrame({"first": second + outcome + rng.normal(size=600), "second": second, "outcome": outcome})


def test_a_lone_tier_comes_before_all_other_columns(collider):
    assert learn_structure(collider).in_degree("first") == 2
    assert learn_structure(collider, tiers=["first"]).in_degree("first") == 0
    assert learn_network(collider, "tuned", tiers=["first"]).in_degree("first") == 0


def test_a_lone_tier_still_follows_the_past():
    level = np.random.default_rng(0).normal(size=(300, 2)).cumsum(axis=0)
    days = pd.DataFrame(level, columns=["rain", "river"]).assign(day=range(300))
    assert learn_structure(days, time="day", tiers=["rain"]).has_edge("rain[t-1]", "rain")


def test_a_target_in_no_tier_comes_last(collider):
    found = discover(collider, tiers=["first", "second"], target="outcome", n_resamples=5)
    assert found.graph.out_degree("outcome") == 0
    assert "last_tier" in [note.kind for note in found.notes]


def test_a_lone_tier_of_tetrad_orders_nothing(tmp_path):
    (tmp_path / "knowledge.txt").write_text("/knowledge\naddtemporal\n1* a b\n")
    known = load_knowledge(tmp_path / "knowledge.txt")
    assert known["tiers"] == []
    assert sorted(known["forbidden"]) == [("a", "b"), ("b", "a")]


def test_a_lone_tier_is_not_saved_without_a_word(tmp_path):
    with pytest.warns(PgmStudyWarning, match="lone tier"):
        save_knowledge(tmp_path / "knowledge.txt", tiers=["a"])


def test_a_lone_tier_that_another_search_was_given_directs_the_effect(collider):
    found = effect([("second", "first")], collider, "second", "first", learned={"tiers": ["second"]}, n_resamples=0)
    assert found["estimate"].item() == pytest.approx(1, abs=0.2)


def test_the_effect_command_says_that_it_puts_the_outcome_last(cli, collider, tmp_path):
    collider.to_csv(tmp_path / "rows.csv", index=False)
    question = ["--cause", "second", "--outcome", "outcome", "--tier", "first", "--tier", "second", "--resamples", 0]
    code, _, notes = cli("effect", tmp_path / "rows.csv", *question, "--out", tmp_path / "out")
    assert code == 0
    assert "'outcome' is in no tier" in notes
