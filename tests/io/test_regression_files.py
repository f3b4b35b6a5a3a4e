import json
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from pgmstudy import ModelError, PgmStudyError, load_network, load_structure, save_network
from pgmstudy.evaluate import log_likelihood
from pgmstudy.io.models import regressions
from pgmstudy.io.models.files import network_bytes, network_from_bytes, network_suffix
from pgmstudy.local.gaussian import Gaussian
from pgmstudy.local.table import ProbabilityTable
from pgmstudy.local.terms import Term
from pgmstudy.networks.mixed import MixedNetwork, as_mixed_network
from tests import mixed
from tests.mixed import A

STORED = Path(__file__).parents[1] / "stored"


def exact(part):
    if isinstance(part, np.ndarray):
        return part.shape, part.tobytes()
    if is_dataclass(part):
        return type(part), [exact(getattr(part, field.name)) for field in fields(part)]
    return [exact(own) for own in part] if isinstance(part, tuple) else repr(part)


def contents(model):
    return type(model), [(repr(name), exact(local)) for name, local in as_mixed_network(model).local_models.items()]


def oddly_named():
    states = (1, "1", 2.5, False, ("a", 1), pd.Interval(-np.inf, 3.0), pd.Timestamp("2020-01-02"), ' é"\n')
    table = ProbabilityTable(states, (), np.full(8, 1 / 8))
    return MixedNetwork({0: table, ("t", 1): Gaussian((Term(0, 8),), np.arange(9) / 7 - 1e-300, A(0.1 + 0.2))})


@pytest.mark.parametrize("name", ["m.json", "m.JSON.gz"])
def test_everything_comes_back_exactly(tmp_path, name):
    for model in (
        mixed.linear_gaussian(0),
        mixed.conditional_gaussian(),
        mixed.curved(),
        mixed.recorded(),
        oddly_named(),
    ):
        save_network(model, tmp_path / name)
        assert contents(load_network(tmp_path / name)) == contents(model) == contents(load_structure(tmp_path / name))
        json.loads(network_bytes(model, network_suffix(model)), parse_constant=pytest.fail)


def test_version_1_keeps_loading():
    model = load_network(STORED / "mixed-network-v1.json")
    row = pd.DataFrame({"a": ["no"], "x": [2], "y": [12], "b": ["v"], "z": [0.5]})

    # Splines are level beyond their knots, and there the last one is 1.
    z = norm.logpdf(0.5, 2.5, 0.5)
    assert log_likelihood(model, row).value == pytest.approx(log_likelihood(mixed.recorded(), row).value + z)
    assert contents(load_network(STORED / "gaussian-network-v1.json"))[0].__name__ == "LinearGaussianBayesianNetwork"


@pytest.mark.parametrize(
    ("name", "size"),
    [("ecoli70", (46, 70)), ("magic-niab", (44, 66)), ("magic-irri", (64, 102)), ("arth150", (107, 150))],
)
def test_the_gaussian_networks_have_their_published_sizes(name, size):
    model = load_network(name)
    assert (len(model), len(model.edges)) == size
    assert model.check_model()


def test_the_wheels_numbers_are_variances():
    """A marker of inbred wheat is nearly always 0 or 2, so one of mean m has a variance just under m (2 - m)."""
    markers = [cpd for cpd in load_network("magic-niab").cpds if cpd.variable[0] == "G" and not cpd.evidence]
    ratios = [cpd.std**2 / (cpd.beta[0] * (2 - cpd.beta[0])) for cpd in markers]
    assert len(ratios) > 10
    assert min(ratios) > 0.85
    assert max(ratios) < 1.01


def test_pgmpys_own_files_hold_variances(tmp_path):
    model = mixed.linear_gaussian(0)
    model.save(str(tmp_path / "own.json"))
    loaded = load_network(tmp_path / "own.json")
    assert [loaded.get_cpds(cpd.variable).std for cpd in model.cpds] == pytest.approx([cpd.std for cpd in model.cpds])


def test_a_format_that_cannot_hold_the_model_is_refused(tmp_path):
    for suffix in (".bif", ".xml", ".uai", ".net", ".xdsl"):
        with pytest.raises(ModelError, match=r"Save it as \.json"):
            save_network(mixed.linear_gaussian(0), tmp_path / f"m{suffix}")
    with pytest.raises(ModelError, match=r"as \.xml"):
        save_network(load_network("asia"), tmp_path / "m.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', "newer pgmstudy"),
        ('"MixedNetwork"', '"LinearGaussianBayesianNetwork"', "which it is not"),
        ('"pgmstudy network"', '"other"', "neither"),
        ("[10.0, 2.0]", "[10.0, NaN]", "finite"),
        ("[10.0, 2.0]", "[10.0]", "shape"),
        ("[10.0, 2.0]", '[10.0, "2"]', "where numbers should"),
        ("[0.5, 0.5]", "[0.5, 0.6]", "sum to 1"),
        ("[0.5, 0.5]", "[1.5, -0.5]", "holds -0.5"),
        ('"deviations": 0.8', '"deviations": -0.8', "standard deviation"),
        ('"step": 1.0', '"step": 0', "step"),
        ('"parent": 1', '"parent": 2', "cycle"),
        ('"parent": 1', '"parent": -1', "position"),
        ('"parent": 1', '"parent": 9', "damaged"),
        ('"parent": 1', '"parent": 0', "does not fit"),
        ("3.5, 9.5", "9.5, 3.5", "must rise"),
        ('"name": "y"', '"name": "x"', "one name"),
        ('["u", "v"]', '["u", "u"]', "twice"),
        ('["u", "v"]', '"uv"', "not a list"),
        ('"logistic"', '"pickle"', "no kind of local model"),
        ('"deviations": 0.8', '"deviations": 0.8, "deviations": 1', "twice"),
        ('"deviations": 0.8', '"deviations": 0.8, "skew": 1', "no part of the format"),
        ("\n]}", "", "cut short"),
    ],
)
def test_damage_is_named(old, new, message):
    text = network_bytes(mixed.recorded(), ".json").decode()
    assert old in text
    with pytest.raises(ModelError, match=message):
        network_from_bytes(text.replace(old, new).encode())


def test_any_replaced_value_loads_soundly_or_is_refused():
    content = json.loads((STORED / "mixed-network-v1.json").read_text())

    def places(part):
        for key in part if isinstance(part, dict) else range(len(part)) if isinstance(part, list) else ():
            yield part, key
            yield from places(part[key])

    refused = 0
    for part, key in list(places(content)):
        kept = part[key]
        for part[key] in (None, "x", [], {}, [[1.0]], 10**400):
            try:
                network_from_bytes(json.dumps(content).encode())
            except PgmStudyError:
                refused += 1
        part[key] = kept
    assert refused > 500


def test_a_file_past_the_limit_is_refused_before_it_is_parsed(monkeypatch):
    content = network_bytes(mixed.recorded(), ".json")
    monkeypatch.setattr(regressions, "MAX_MODEL_CELLS", 40)
    with pytest.raises(PgmStudyError, match="the limit"):
        network_from_bytes(content[:-3])
