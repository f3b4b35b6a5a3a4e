"""What the explorer's server answers and refuses, and the command that starts it."""

import json
import socket
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmstudy import discover, load_comparison, load_network
from pgmstudy.cli.asking import network_and_title
from pgmstudy.learn import fit_parameters, learn_network
from pgmstudy.local.gaussian import Gaussian
from pgmstudy.local.table import ProbabilityTable
from pgmstudy.local.terms import Term
from pgmstudy.models import sinus_network
from pgmstudy.networks.mixed import MixedNetwork
from pgmstudy.report.explorer.answers import Answers
from pgmstudy.report.explorer.cards import laid_out
from pgmstudy.report.explorer.server import explorer_server
from tests import mixed
from tests.browser import serving
from tests.mixed import A

pytestmark = pytest.mark.filterwarnings("ignore::pgmstudy.PgmStudyWarning")
STORED = Path(__file__).parents[1] / "stored"


def request(address, path, body=None, **headers):
    connection = HTTPConnection("127.0.0.1", urlsplit(address).port)
    connection.request("GET" if body is None else "POST", path, body, headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def ask(address, path, question):
    status, content = request(address, path, urlencode(question))
    assert status == 200
    return json.loads(content, parse_constant=pytest.fail)


def variables(address, question):
    return {each["name"]: each for each in ask(address, "/posteriors", question)["variables"]}


@pytest.fixture(scope="module")
def sinus():
    with serving(sinus_network()) as address:
        yield address


def test_it_listens_on_the_loopback_address_only():
    with explorer_server(sinus_network(), "sinus") as server:
        assert server.socket.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize("host", ["example.org", "127.0.0.1.example.org", "localhost.example.org:80", "", "0.0.0.0"])
def test_other_hosts_are_refused(sinus, host):
    assert request(sinus, "/network", Host=host)[0] == 403
    assert request(sinus, "/posteriors", "", Host=host, Origin=f"http://{host}")[0] == 403


@pytest.mark.parametrize("origin", ["http://example.org", "null", "http://127.0.0.1:1", "http://127.0.0.1"])
def test_other_origins_are_refused(sinus, origin):
    assert request(sinus, "/network", Origin=origin)[0] == 403
    assert request(sinus, "/posteriors", "", Origin=origin)[0] == 403


def test_its_own_page_may_ask_through_a_tunnel(sinus):
    assert request(sinus, "/posteriors", "", Host="localhost:9000", Origin="http://localhost:9000")[0] == 200


@pytest.mark.parametrize("path", ["/../server.py", "/%2e%2e/server.py", "/page/explorer.js", "/pyproject.toml"])
def test_no_file_is_served_by_path(sinus, path):
    assert request(sinus, path)[0] == 404


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"see.Nos": "yes"}, "Did you mean 'Nose'?"),
        ({"see.Nose": "maybe"}, "maybe"),
        ({"Nose": "yes"}, "It takes see.VARIABLE"),
        ({"see.Nose": "yes", "set.Nose": "no"}, "in both"),
        ([("set.Nose", "yes"), ("set.Nose", "no")], "one value"),
    ],
)
def test_a_mistyped_address_gets_a_message(sinus, question, message):
    assert message in ask(sinus, "/posteriors", question)["refusal"]


def test_a_histogram_is_the_posterior():
    model = mixed.linear_gaussian(0)
    normal = mixed.conditional_normal(model, "x1", {"x4": 3.0})
    with serving(model) as address:
        found = variables(address, {"see.x4": 3})
        huge = variables(address, {"see.x4": "1e100"})
    edges = np.array(found["x1"]["edges"])
    assert [found["x1"]["mean"], found["x1"]["sd"]] == pytest.approx([normal.mean(), normal.std()])
    assert found["x1"]["heights"] * np.diff(edges) == pytest.approx(np.diff(normal.cdf(edges)), abs=0.012)
    assert found["x4"]["heights"] == []
    assert huge["x4"]["meanText"] == "1e+100"


def test_whole_numbers_make_no_comb_and_dates_stay_dates():
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2020-06-01") + pd.to_timedelta(rng.normal(0, 30, 2000).round(), "D")
    rows = pd.DataFrame({"age": rng.normal(50, 6.5, 2000).round(), "day": days})
    with serving(fit_parameters([("age", "day")], rows, local="regressions")) as address:
        found = variables(address, {"see.day": "2020-07-01..2020-07-31"})
        notes = ask(address, "/posteriors", {"see.age": 400})["notes"]
    edges = np.array(found["age"]["edges"])
    assert edges % 1 == pytest.approx(0.5)
    assert found["age"]["heights"] * np.diff(edges) == pytest.approx(np.diff(stats.norm(50, 6.5).cdf(edges)), abs=0.02)
    assert found["day"]["meanText"].startswith("2020-07-1")
    assert len(notes) == 1
    assert "far outside the training range" in notes[0]


def test_measurements_in_an_explanation_follow_its_states():
    kind = ProbabilityTable(("low", "high"), (), A([0.6, 0.4]))
    model = MixedNetwork({"kind": kind, "x": Gaussian((Term("kind", 2),), A([0, 0, 10.0]), A(1.0))})
    with serving(model) as address:
        found = ask(address, "/explanation", {"target": "x"})
    assert found["parts"] == [{"name": "x", "value": "0"}, {"name": "kind", "value": "low"}]
    assert found["probability"] == pytest.approx(0.6)


def test_too_large_an_explanation_keeps_to_the_targets_neighbours():
    models = {"c0": ProbabilityTable(("u", "v"), (), A([0.8, 0.2]))}
    for number in range(1, 14):
        models[f"c{number}"] = ProbabilityTable(("u", "v"), (f"c{number - 1}",), A([[0.9, 0.1], [0.1, 0.9]]))
    models["x"] = Gaussian((Term("c13", 2),), A([0, 0, 0.0]), A(1.0))
    models["y"] = Gaussian((Term("x"),), A([0, 1.0]), A(1.0))
    with serving(MixedNetwork(models)) as address:
        found = ask(address, "/explanation", {"see.y": 1, "target": "c0"})
    assert {part["name"] for part in found["parts"]} == {"x", *(f"c{number}" for number in range(8))}
    assert found["probability"] == pytest.approx(0.8 * 0.9**7)
    assert found["leftOut"] == 6


@pytest.mark.parametrize(
    "file", sorted([*STORED.glob("*.json"), *STORED.glob("*.xml"), *STORED.glob("*.uai")]), ids=lambda file: file.name
)
def test_every_kind_of_stored_model_answers(file):
    with serving(load_network(file)) as address:
        cards = json.loads(request(address, "/network")[1])["cards"]
        prior = variables(address, {})
        first = cards[0]
        value = first["states"][0] if first["states"] else prior[first["name"]]["meanText"]
        question = {f"see.{first['name']}": value, "target": cards[-1]["name"]}
        assert set(variables(address, question)) == {card["name"] for card in cards}
        assert len(ask(address, "/checks", question)["ranked"]) == len(cards) - 2
        assert ask(address, "/explanation", question)["parts"][0]["name"] == cards[-1]["name"]


def test_cards_lie_apart_and_within_the_drawing():
    network = laid_out(load_network("child"))
    low = np.array([card["corner"] for card in network["cards"]])
    high = low + [card["size"] for card in network["cards"]]
    overlap = ((low[:, None] < high) & (low < high[:, None])).all(axis=2)
    assert overlap.sum() == len(low)
    assert low.min() > 0
    assert (high < network["size"]).all()


def test_a_comparison_gives_its_best_network_for_density():
    comparison = load_comparison(STORED / "results-v3")
    best = comparison.recommended["density"]
    for path in (STORED / "results-v3", STORED / "results-v3/results.json"):
        network, title = network_and_title(str(path), None)
        assert title == f"results-v3: {best}"
        assert set(network.edges) == set(comparison.models[best].edges)


def test_a_discovery_gives_its_model(tmp_path):
    found = discover(pd.DataFrame({"a": [0, 1] * 50, "b": [0, 1] * 45 + [1, 0] * 5}), n_resamples=5)
    found.save(tmp_path / "found")
    network, title = network_and_title(str(tmp_path / "found"), None)
    assert set(network.edges) == set(found.model.edges)
    assert title == "found"


def test_what_cannot_be_explored_is_named(cli, tmp_path):
    assert "holds no results" in cli("explore", tmp_path)[2]
    assert "Did you mean 'alarm'?" in cli("explore", "alram")[2]
    assert "the limit is 500" in cli("explore", "link")[2]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, message = cli("explore", "sinus", "--no-browser", "--port", taken.getsockname()[1])
    assert code == 1
    assert "in use" in message


def test_the_command_prints_its_address_and_serves_the_page():
    command = [sys.executable, "-m", "pgmstudy", "explore", "sinus", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            assert b"explorer.js" in request(address, "/")[1]
        finally:
            process.terminate()


def test_a_dense_network_has_cards_in_rows_and_explains_by_what_tells_most():
    models = {f"c{n}": ProbabilityTable(("u", "v"), (), A([0.5, 0.5])) for n in range(13)}
    models["twin"] = ProbabilityTable(("u", "v"), ("c12",), A([[0.9, 0.1], [0.1, 0.9]]))
    answers = Answers(MixedNetwork(models | {"x": Gaussian((), A([0.0]), A(1.0))}))
    assert answers._nearest(answers._read("target=twin"), list(models))[:2] == ["twin", "c12"]

    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 10))).add_prefix("x")
    network = laid_out(learn_network(rows, "dense_network"))
    assert network["hidesEdges"]
    assert network["edges"] == []
    assert len({tuple(card["corner"]) for card in network["cards"]}) == 10
