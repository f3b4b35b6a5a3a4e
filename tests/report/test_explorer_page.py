"""The explorer as people use it, in a real Chromium."""

from contextlib import ExitStack
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pgmstudy import load_network
from pgmstudy.infer import posterior
from pgmstudy.learn import learn_network
from pgmstudy.models import network_from_tables, sinus_network
from pgmstudy.networks.arrays import bayesian_network
from pgmstudy.tables.coding import Variables
from tests import mixed
from tests.browser import CHROMIUM, chromium, serving, settle

pytestmark = [
    pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH"),
    pytest.mark.filterwarnings("ignore::pgmstudy.PgmStudyWarning"),
]

NAMES = ("<img src=x onerror=alert(1)>", "a=b&c#d%20+e", "__proto__", "血圧 “high”", "long " * 20 + "\x01end", 7)
STATES = (
    ("</text><b>", "&amp;"),
    ("x|y", "1..2", ">5", " padded "),
    ("constructor", "None", "nan"),
    ("高い", ""),
    tuple(f"state {number}" for number in range(12)),
    (True, False),
)


def awkward_network():
    rng = np.random.default_rng(0)
    families = [(0,), *((child - 1, child) for child in range(1, len(NAMES)))]
    shapes = [[len(STATES[member]) for member in family] for family in families]
    tables = [rng.dirichlet(np.ones(shape[-1]), shape[:-1]) for shape in shapes]
    return bayesian_network(Variables(NAMES, STATES), families, tables)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def explore(browser):
    """Opens a model's page, which must raise no error and ask nothing of anyone but its own server."""
    faults = []
    with ExitStack() as stack:

        def opened(model, question=""):
            address = stack.enter_context(serving(model))
            page = stack.enter_context(browser.new_page(viewport={"width": 1400, "height": 900}))
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda message: faults.append(message.text))
            page.on("request", lambda sent: sent.url.startswith((address, "blob:")) or faults.append(sent.url))
            page.goto(f"{address}#{question}")
            settle(page)
            return page

        yield opened
    assert faults == []


def card(page, name):
    names = page.locator(".card").evaluate_all("cards => cards.map(card => card.dataset.name)")
    return page.locator(".card").nth(names.index(name))


def row(page, name, state):
    rows = card(page, name).locator(".row")
    return rows.nth(rows.locator("title").all_text_contents().index(state))


def click(page, name, state, **options):
    row(page, name, state).click(**options)
    settle(page)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def figures(page, name, state):
    """Any change, and the percentage."""
    texts = row(page, name, state).locator("text").all_text_contents()
    return [text for text in texts if text != state]


def lines(page, section):
    return page.locator(f"#{section} .line").evaluate_all(
        "all => all.map(line => [...line.children].map(part => part.textContent))"
    )


def saved(page, button, folder):
    with page.expect_download() as download:
        page.click(button)
    path = folder / download.value.suggested_filename
    download.value.save_as(path)
    return path


def test_a_click_moves_the_bars_and_shows_the_change(explore):
    page = explore(sinus_network())
    assert figures(page, "Flu", "yes") == ["10%"]
    click(page, "Nose", "yes")
    assert figures(page, "Flu", "yes") == ["+12", "22%"]
    track, bar, before = (row(page, "Flu", "yes").locator(part) for part in (".track", ".bar", ".before"))
    width = float(track.get_attribute("width"))
    assert float(bar.get_attribute("width")) / width == pytest.approx(0.22, abs=0.005)
    assert before.evaluate("line => line.getBBox().width") / width == pytest.approx(0.1, abs=0.005)
    assert lines(page, "changes")[0] == ["Sinus = yes", "24% → 63%"]
    assert page.inner_text("#accuracy").startswith("Exact.")
    click(page, "Nose", "yes")
    assert figures(page, "Flu", "yes") == ["−12", "10%"]


def test_the_address_holds_the_question(explore):
    page = explore(sinus_network())
    click(page, "Nose", "yes")
    page.select_option("#target", "Flu")
    assert page.url.endswith("#see.Nose=yes&target=Flu")
    page.reload()
    settle(page)
    assert figures(page, "Flu", "yes") == ["+12", "22%"]
    assert page.input_value("#target") == "Flu"
    page.go_back()
    page.go_back()
    settle(page)
    assert figures(page, "Flu", "yes")[-1] == "10%"


def test_setting_is_not_observing(explore):
    page = explore(sinus_network())
    page.click("header >> text=Set")
    click(page, "Sinus", "yes")
    assert figures(page, "Flu", "yes") == ["10%"]
    assert figures(page, "Nose", "yes")[-1] == "80%"
    assert page.locator(".edge.cut").count() == 2
    page.get_by_label("Observe Sinus instead").click()
    settle(page)
    assert figures(page, "Flu", "yes") == ["+24", "34%"]
    assert page.locator(".edge.cut").count() == 0


def test_shift_allows_several_states(explore):
    model = load_network("alarm")
    page = explore(model)
    click(page, "BP", "LOW")
    click(page, "BP", "NORMAL", modifiers=["Shift"])
    expected = posterior(model, "TPR", {"BP": {"LOW", "NORMAL"}})["LOW"]
    assert figures(page, "TPR", "LOW")[-1] == f"{expected:.0%}"


def test_a_target_gets_what_to_check_and_an_explanation(explore):
    page = explore(sinus_network(), "see.Nose=yes&target=Flu")
    assert lines(page, "checks") == [["Sinus", "0.120 bits"], ["Allergy", "0.031 bits"], ["Headache", "0.022 bits"]]
    click(page, "Headache", "yes")
    assert lines(page, "explanation") == [["Flu", "no"], ["Allergy", "yes"], ["Sinus", "yes"]]


def test_an_explanation_says_when_the_target_alone_is_likelier_otherwise(explore):
    tables = {"a": 0.4, "b | a": {"yes": 1.0, "no": 0.5}}  # the likeliest pair has 0.4, and each other 0.3
    page = explore(network_from_tables(tables), "target=a")
    assert lines(page, "explanation")[0] == ["a", "yes"]
    assert "On its own, a is likeliest no (60%)." in page.inner_text("#explanation")


def test_impossible_evidence_names_the_conflict_and_shows_no_numbers(explore):
    page = explore(load_network("asia"), "see.smoke=yes&see.lung=yes&target=dysp")
    click(page, "either", "no")
    assert page.inner_text("#refusal").endswith("probability zero to lung=yes, either=no.")
    assert page.locator(".bar, #checks .line").count() == 0
    page.get_by_label("Take back lung").click()
    settle(page)
    assert page.is_hidden("#refusal")
    assert figures(page, "lung", "yes")[-1] == "0%"


def test_setting_along_a_reversible_edge_is_refused(explore):
    smokes = np.arange(400) % 2
    rows = pd.DataFrame({"smoke": smokes, "cough": smokes ^ (np.arange(400) % 7 == 0)})
    page = explore(learn_network(rows, "hill_climb"), "set.smoke=1")
    assert "depends on the direction of the edge smoke — cough" in page.inner_text("#refusal")


def test_a_number_is_exact_and_a_range_says_that_it_is_not(explore):
    model = mixed.conditional_gaussian()
    page = explore(model)
    card(page, "y").click()
    press(page, "2", "Enter")
    assert figures(page, "a", "yes")[-1] == f"{posterior(model, 'a', {'y': 2})['yes']:.0%}"
    assert card(page, "x").locator(".histogram, .before").count() == 2
    assert page.inner_text("#accuracy").startswith("Exact.")
    page.fill("#number", "1..3")
    press(page, "Enter")
    assert figures(page, "a", "yes")[-1] == f"{posterior(model, 'a', {'y': (1, 3)})['yes']:.0%}"
    assert page.inner_text("#accuracy").startswith("Approximate")
    page.fill("#number", "many")
    press(page, "Enter")
    assert "must be a finite number" in page.inner_text("#refusal")


def test_a_boosted_network(explore):
    model = load_network(Path(__file__).parents[1] / "stored/boosted-network-v2.json")
    page = explore(model, f"target={next(iter(model))}")
    assert page.locator(".histogram").count() == sum(not local.states for local in model.local_models.values())
    assert page.inner_text("#accuracy").startswith("Approximate")
    assert page.inner_text("#checks h3") == "Check next (approximate)"
    assert len(lines(page, "explanation")) == len(model)


def test_a_hundred_nodes_by_keyboard_alone(explore):
    page = explore(load_network("arth150"))
    assert page.locator(".card").count() == 107
    press(page, "/", "5", "7", "0", "Enter")
    focused = page.locator(".card:focus")
    assert focused.get_attribute("data-name") == "570"
    box = focused.bounding_box()
    assert box["width"] > 150
    assert 0 < box["x"] < 900
    press(page, "Enter", "5", "Enter", "Escape", "ArrowRight", "t")
    assert page.url.endswith(f"#see.570=5&target={focused.get_attribute('data-name')}")
    press(page, "ArrowLeft", "Delete")
    assert "see." not in page.url


def test_tab_reaches_the_network_and_digits_give_states(explore):
    page = explore(sinus_network())
    page.focus("#save-svg")
    press(page, "Tab", "2")
    assert page.url.endswith("=yes")
    press(page, "Enter", "Enter")
    assert page.url.endswith("=no")
    assert page.locator("#variable-values :focus").get_attribute("aria-pressed") == "true"


def test_dragging_moves_the_view_and_gives_no_evidence(explore):
    page = explore(sinus_network())
    press(page, "+", "+", "+")
    state = row(page, "Sinus", "yes")
    before = state.bounding_box()
    page.mouse.move(before["x"] + 50, before["y"] + 20)
    page.mouse.down()
    page.mouse.move(before["x"] + 50, before["y"] - 20, steps=4)
    page.mouse.up()
    assert state.bounding_box()["y"] == pytest.approx(before["y"] - 40, abs=2)
    assert "see." not in page.url


def test_quick_clicks_end_in_the_last_answer(explore):
    page = explore(sinus_network(), "target=Flu")
    page.evaluate("""() => {
        for (const name of ["Nose", "Headache", "Sinus", "Headache", "Nose"]) {
            const row = document.querySelector(`[data-name=${name}] [data-state=yes]`);
            row.dispatchEvent(new Event("click", {bubbles: true}));
        }
    }""")
    settle(page)
    assert figures(page, "Flu", "yes") == ["+24", "34%"]
    assert [name for name, _ in lines(page, "checks")] == ["Allergy"]


def test_the_likeliest_of_many_states_stay_in_place_when_one_is_clicked(explore):
    page = explore(awkward_network())
    labels = card(page, NAMES[4]).locator(".row title")
    before = labels.all_text_contents()
    click(page, NAMES[4], before[3])
    assert before[-1] == "5 others"
    assert labels.all_text_contents() == before


def test_names_stay_text(explore, tmp_path):
    page = explore(awkward_network(), "target=7")
    for name, states in zip(map(str, NAMES), STATES, strict=True):
        card(page, name).locator(".name").click()
        assert page.text_content("#variable-name") == name
        for place, state in enumerate(states[:4]):
            page.locator("#variable-values button").nth(place).click()
            settle(page)
            assert lines(page, "variable-values")[place][0] == str(state)
            assert lines(page, "variable-values")[place][1].endswith("100%")
    page.reload()
    settle(page)
    assert page.locator(".card.see").count() == len(NAMES)
    assert page.locator("img, b").count() == 0
    assert NAMES[0] in "".join(ElementTree.parse(saved(page, "#save-svg", tmp_path)).getroot().itertext())


def test_the_view_saves_as_a_figure(explore, tmp_path):
    page = explore(sinus_network(), "see.Nose=yes")
    texts = list(ElementTree.parse(saved(page, "#save-svg", tmp_path)).getroot().itertext())
    assert {"Given: Nose = yes.", "+12", "22%"} <= set(texts)
    colours = {colour for _, colour in Image.open(saved(page, "#save-png", tmp_path)).convert("RGB").getcolors(10**6)}
    assert {(0xB4, 0xD7, 0xEC), (0xF8, 0xD7, 0x8E)} <= colours  # of a bar, and of what was observed
