"""The printed answers stay within 130 words, keep every caution, and open the reports."""

import re
from dataclasses import replace
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pgmstudy import compare, discover, load_comparison
from pgmstudy.discovery.findings import ADVICE, BELIEVE, CAUSE, CAUSE_OR_HIDDEN
from pgmstudy.evaluate import FitCheck
from pgmstudy.learn.effects.answers import Role
from pgmstudy.notes import WORDING, Note
from pgmstudy.report.answer import Brevity
from pgmstudy.report.comparison import comparison_report
from pgmstudy.report.discovery import discovery_report
from tests.comparison.test_advice import results

MOST_WORDS = 130 - len(["Report:", "path"])
NAMINGS = {
    "short": "c{}".format,
    "question": "Q{} How much do you agree, all things considered, that your work is worth doing well?".format,
    "letters": lambda number: f"{number} " + "a b " * 40,
    "one word": lambda number: f"{number}" + "x" * 200,
    "Chinese": lambda number: f"{number}" + "土壤湿度" * 20,
}


def every_note(learners=()):
    return tuple(Note("A long sentence. " * 9, kind, learners=learners, figures={"error": 0.4}) for kind in WORDING)


def as_read(result):
    text = repr(result)
    assert len(text.split()) <= MOST_WORDS, text
    assert max(map(len, text.splitlines())) <= 100, text
    return " ".join(text.split())


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    a, b, c, d = rng.normal(size=(4, 200))
    return pd.DataFrame({"a": a, "b": b, "[bold]c": a + b + c, "y": np.where(a + b + c + d > 0, "ill", "well")})


@pytest.fixture(scope="module")
def compared(rows):
    return compare(rows, "y", ["independent", "naive_bayes", "chow_liu"], folds=2)


@pytest.fixture(scope="module")
def found(rows):
    return discover(rows, target="y", method="hill_climb", n_resamples=3)


@pytest.mark.parametrize("name", NAMINGS.values(), ids=NAMINGS)
def test_a_comparison_with_every_caution_at_once(name):
    def ranked(first, *others):
        return {name(first): (-1, 0)} | dict.fromkeys((*map(name, others), "independent"), (-1.5, 2))

    worst = results(
        log_likelihood=ranked(0, 1, 2),
        kl_divergence={name(1): (0.1, 0), name(0): (0.9, 0.1)},
        conditional_log_likelihood=ranked(1, 0, 2) | {name(3): (-0.5, 0.1)},
        classification_error={name(2): (0.1, 0), name(1): (0.9, 0.1)},
        shd={name(2): (3, 0), name(0): (5, 9), name(1): (5, 9), "independent": (9, 9)},
    )
    worst.scores.loc[worst.scores["learner"] == name(3), "verdict"] = "ahead"
    misfits = pd.DataFrame({"first": [name(7)], "second": name(8), "differs": True})
    worst = replace(
        worst,
        base_error=0.5,
        fit_check=FitCheck(500, 500, auc=0.9, p_value=0.0, misfits=misfits),
        failures={name(number): "A long reason. " * 20 for number in (4, 5, 6)},
        notes=every_note([name(0), name(1)]),
        settings=worst.settings | {"target": [name(7), name(8), name(9)], "yardsticks": [name(3)], "folds": None},
    )
    text = as_read(worst)
    cautions = ["poor:", "independent", "lowest KL", "lowest error", "clearly better", "compromise", "Flattered"]
    assert [caution for caution in (*cautions, "Failed", "possible leak") if caution not in text] == []


def crowded(found, name):
    """With many edges of every kind, many variables in every role, and every caution."""
    kinds = [(BELIEVE, CAUSE)] + [(advice, CAUSE_OR_HIDDEN) for advice in ADVICE]
    edges = pd.DataFrame(
        [
            (name(number), name(number + step), 0, True, *kind)
            for kind in kinds
            for number in range(9)
            for step in (0, 1)
        ],
        columns=["source", "target", "lag", "in_graph", "advice", "reading"],
    ).assign(strength=0.5)
    drivers = pd.DataFrame(
        [(name(10 * place + number), role.value) for place, role in enumerate(Role) for number in range(9)],
        columns=["cause", "role"],
    ).assign(contrast=f"{name(1)} vs {name(2)}", outcome=name(3), least=0.1, most=0.2, lower=-0.1, upper=0.3)
    pairs = pd.DataFrame({"first": list(map(name, range(9))), "second": name(9), "reversal": True, "rejected": True})
    settings = found.settings | {"target": name(99)}
    return replace(found, edges=edges, drivers=drivers, pairs=pairs, notes=every_note(), settings=settings)


@pytest.mark.parametrize("name", NAMINGS.values(), ids=NAMINGS)
@pytest.mark.parametrize("has_target", [False, True])
def test_a_discovery_with_every_finding_at_once(found, name, has_target):
    worst = crowded(found, name)
    text = as_read(worst if has_target else replace(worst, drivers=None))
    findings = ["Cause 9", "hidden cause 18", "experiment 9", "test 9", "indirect 9", "tested 9", "past 9"]
    expected = [role.capitalize() for role in Role] if has_target else findings
    cautions = ["Sign reverses", "fails to explain", "copied rows", "often wrong"]
    assert [words for words in (*expected, *cautions) if words not in text] == []


def test_a_target_without_drivers_leaves_room_for_the_edges(found):
    worst = crowded(found, NAMINGS["question"])
    assert "Nothing is seen to cause" in as_read(replace(worst, drivers=worst.drivers[:0]))


def test_ordinary_answers_give_names_whole_and_as_text(compared, found):
    assert compared.recommended["prediction"] in as_read(compared)
    assert "[bold]c" in as_read(found)
    assert "95% interval" in as_read(found)
    assert "[bold]c" in as_read(replace(found, drivers=None))


def test_a_shortened_name_keeps_both_ends():
    assert Brevity(1, 2).name("How often do you feel tired?") == "How often…tired?"
    assert Brevity(1, 2, 8).name("satisfaction_2019") == "sati…2019"


@pytest.mark.parametrize("version", [1, 2, 3])
def test_stored_results_print(version):
    stored = load_comparison(Path(__file__).parents[1] / f"stored/results-v{version}")
    assert f"Use {' '.join(stored.recommended.values())} Lead" in as_read(stored)


def test_a_report_opens_on_the_answer_and_one_figure_and_links_its_methods(compared, found):
    for report in (comparison_report(compared), discovery_report(found)):
        files = report.files()
        body = files["report.html"].decode().partition("<body>")[2]
        first_screen, _, rest = body.partition('<details class="section">')
        assert first_screen.count("<table") == 1
        assert first_screen.count("<img") == 1
        assert len(unescape(re.sub("<[^>]*>", " ", first_screen)).split()) < 170
        assert rest.count("</details>") == rest.count("<details") + 1
        assert "".join(rest.split()).endswith("</details></body></html>")
        assert re.search('href="./(.*?)"', first_screen)[1] in files


def test_questions_that_differ_in_the_middle_keep_the_middle():
    questions = [f"How satisfied are you, all in all, with the {own} of our service?" for own in ("price", "speed")]
    brevity = Brevity(1, columns=["age", *questions])
    assert brevity.pairs(questions[:1], "→", questions[1:]) == "How satisfied…price… → How satisfied…speed…"
    others = [question.replace("How satisfied", "How worried") for question in questions]
    assert Brevity(1, columns=[*questions, *others]).name(others[0]) == "How worried…price…"


def test_drivers_are_all_named_with_their_rows_and_no_false_zero(found):
    drivers = pd.DataFrame({"cause": list("uvwxyz"), "role": Role.UNDECIDED.value, "outcome": "ill"}).assign(
        contrast="2 vs 1, among the 60% of rows that could have either", least=0.0, most=0.0, lower=0.0, upper=0.3
    )
    text = as_read(replace(found, drivers=drivers))
    assert "u 2 vs 1 (60% of rows) unknown 0 to +0.3" in text
    assert "y, z" in text


def test_networks_that_cannot_predict_bins_are_named(rows):
    text = as_read(compare(rows, ["a", "y"], ["independent", "chow_liu", "regression_network"], folds=2))
    assert "Targets are in bins, so unscored: regression_network." in text
    assert "compromise" not in text


def test_a_companion_in_an_earlier_tier_gets_its_number(found):
    drivers = pd.DataFrame({"cause": ["treated"], "role": Role.COMPANION.value, "outcome": "ill"}).assign(
        contrast="1 vs 0", least=0.1, most=0.1, lower=-0.2, upper=0.4
    )
    assert "Companion treated 1 vs 0 +0.1" in as_read(replace(found, drivers=drivers))
