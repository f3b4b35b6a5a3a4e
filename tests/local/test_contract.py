"""What every registered local model must do."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pgmstudy.local.protocol import Change, grid_of
from pgmstudy.local.registry import LOCAL_MODELS
from pgmstudy.local.serialising import Reader, Writer, read_scale
from pgmstudy.local.training import Training
from pgmstudy.networks.regressions import rearranged
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.table import as_table
from tests.local.new_models import Laplace, NoisyCopy

FAMILIES = [
    ("colour", []),
    ("colour", ["flag", "grade"]),
    ("colour", ["x", "grade"]),
    ("flag", ["x", "skewed"]),
    ("x", []),
    ("y", ["x", "flag", "colour"]),
    ("skewed", ["x", "grade"]),
]


def counted_table(n=400):
    rng = np.random.default_rng(0)
    x, noise, other = rng.normal(size=(3, n))
    flag = x + rng.normal(size=n) > 0
    grade = rng.integers(1, 5, n)
    data = pd.DataFrame({"x": x, "flag": flag, "grade": grade, "y": x + noise * (1 + 2 * flag)})
    data["colour"] = np.array(["red", "green", "blue"])[np.digitize(x + grade / 2 + rng.normal(size=n), [0.5, 2])]
    data["skewed"] = np.maximum(np.exp(x / 2 + other) - 0.5, 0).round(1)
    data["count"] = rng.integers(1, 8, n) * (1 + 2 * (noise > 0))
    return as_table(data, Schema.of(counts="count"))


TABLE = counted_table()
ROWS = Training.of(TABLE, shrunk=True)
CASES = [
    pytest.param((model, name, parents), id=f"{model.kind}: {name} | {' '.join(parents)}")
    for model in (*LOCAL_MODELS.values(), Laplace, NoisyCopy)
    for name, parents in FAMILIES
    if model.can_model(ROWS, name, parents)
]


@pytest.fixture(autouse=True, scope="module")
def few_trees():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pgmstudy.local.boosted.growing._MOST_ROUNDS", 10)
        yield


@pytest.fixture(params=CASES, scope="module")
def case(request):
    return request.param


@pytest.fixture(scope="module")
def local(case):
    model, name, parents = case
    return model.fit(ROWS, name, parents)


def log_densities(local, name):
    return local.log_density(ROWS.columns[name], ROWS.select(local.parents).columns)


def masses(local):
    """The upper edges of a fine mesh, and the probability of each of its cells in the first three rows."""
    if local.states:
        values, step = np.arange(len(local.states), dtype=float), 1.0
    elif grid := grid_of(local):
        values, step = grid.origin + grid.step * np.arange(-50_000, 50_000), grid.step
    else:
        values, step = np.linspace(-60, 60, 100_000, retstep=True)
    columns = {parent: ROWS.columns[parent][:3, None] for parent in local.parents}
    return values + step / 2, np.broadcast_to(np.exp(local.log_density(values, columns)) * step, (3, len(values)))


@pytest.mark.parametrize("kind", LOCAL_MODELS)
def test_it_is_registered_by_its_kind_and_has_a_family_here(kind):
    assert LOCAL_MODELS[kind].kind == kind
    model = LOCAL_MODELS[kind]
    assert any(model.can_model(ROWS, *family) and model.fit(ROWS, *family).kind == kind for family in FAMILIES)


def test_it_describes_itself(case, local):
    _, name, parents = case
    local.check({name: len(states) for name, states in ROWS.states.items()})
    assert local.states == ROWS.states[name]
    assert sorted(local.parents) == sorted(parents)
    assert local.n_parameters > 0


def test_the_density_sums_or_integrates_to_one(local):
    assert masses(local)[1].sum(axis=1) == pytest.approx(1, abs=1e-4)


def test_draws_follow_the_density(local):
    edges, probabilities = masses(local)
    columns = {parent: ROWS.columns[parent][:3, None] for parent in local.parents}
    drawn = np.sort(local.draw(columns, (3, 20_000), np.random.default_rng(0)))
    shares = np.array([np.searchsorted(own, edges) for own in drawn]) / 20_000
    assert np.abs(shares - probabilities.cumsum(axis=1)).max() < 0.015


@pytest.mark.parametrize("shrunk", [False, True])
@pytest.mark.parametrize("splines", [False, True])
@pytest.mark.parametrize("n_rows", [150, 400])
def test_a_weighted_fit_equals_the_fit_to_the_expanded_rows(case, shrunk, splines, n_rows):
    model, name, parents = case
    table = TABLE.take(slice(n_rows))
    weighted, expanded = (
        model.fit(replace(Training.of(own, shrunk=shrunk), splines=splines), name, parents)
        for own in (table, table.cases())
    )
    assert log_densities(weighted, name) == pytest.approx(log_densities(expanded, name), abs=1e-6)


def test_weights_need_not_be_whole(case, local):
    model, name, parents = case
    halves = replace(ROWS, weights=ROWS.weights / 2).take(np.repeat(np.arange(len(ROWS)), 2))
    assert log_densities(model.fit(halves, name, parents), name) == pytest.approx(log_densities(local, name), abs=1e-6)


def test_plain_data_round_trips_through_json(case, local):
    _, name, _ = case
    writer = Writer({name: place for place, name in enumerate(TABLE.names)}, lambda state: state)
    text = json.dumps(local.to_dict(writer), allow_nan=False)
    reader = Reader(TABLE.names, lambda state: state)
    reader = replace(reader, scales=[reader.read(json.loads(scale), read_scale) for scale in writer.scales])
    loaded = reader.read(json.loads(text), type(local).from_dict)
    assert loaded.states == local.states
    assert np.array_equal(log_densities(loaded, name), log_densities(local, name))


def test_new_names_and_another_order_of_states_leave_the_distribution(case, local):
    _, name, _ = case
    changes, columns = {}, {}
    for old, states in ROWS.states.items():
        changes[old] = Change(old.upper(), states[1:] + states[:1], np.roll(np.arange(len(states)), -1))
        columns[old.upper()] = (ROWS.columns[old] - 1) % len(states) if states else ROWS.columns[old]
    moved = rearranged(local, changes[name], changes)
    assert moved.log_density(columns[name.upper()], columns) == pytest.approx(log_densities(local, name))
    drawn = moved.draw(columns, (50, len(ROWS)), np.random.default_rng(0))
    before = local.draw(ROWS.columns, (50, len(ROWS)), np.random.default_rng(0))
    assert moved.log_density(drawn, columns).mean() == pytest.approx(
        local.log_density(before, ROWS.columns).mean(), abs=0.02
    )
