"""What a model remembers of its training as JSON, for the version line of a file of tables and for our own format."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from pgmstudy.errors import ModelError, PgmStudyError, require_whole
from pgmstudy.io.models.names import decode_name, encode_name
from pgmstudy.limits import MAX_LAGS, MAX_NUMBER
from pgmstudy.local.checks import check_scale
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.memory import Memory, provenance_of, ranges_of, state_counts_of, with_memory
from pgmstudy.networks.provenance import Provenance
from pgmstudy.tables.clock import UNITS, Clock
from pgmstudy.tables.dates import Dates
from pgmstudy.tables.knowledge import Knowledge
from pgmstudy.tables.past import Past
from pgmstudy.tables.ranges import MOST_DECIMALS, TrainingRange
from pgmstudy.tables.scales import Grid, Scale
from pgmstudy.tables.schema import Schema
from pgmstudy.tables.states import Name
from pgmstudy.tables.unseen import StateCounts


def stored_memory(model: Model, keys: Mapping[Name, str]) -> dict[str, Any]:
    """`keys` has what the file calls each variable."""
    provenance = provenance_of(model)
    parts = {
        "ranges": {keys[name]: _range_record(own) for name, own in ranges_of(model).items()},
        "state_counts": {keys[name]: encode_name(tuple(own.items())) for name, own in state_counts_of(model).items()},
        "provenance": provenance and _provenance_record(provenance),
    }
    return {key: part for key, part in parts.items() if part}


def with_stored_memory(model: Model, stored: Mapping[str, Any], names: Mapping[str, Name]) -> Model:
    """A variable that was since renamed in the file loses its range and its counts."""
    ranges_key = "spreads" if "spreads" in stored else "ranges"  # all that differs in version 1
    with _reading("the training ranges", ranges_key):
        ranges = {names[key]: _range(own) for key, own in stored.get(ranges_key, {}).items() if key in names}
    with _reading("the cases of each state", "state_counts"):
        counts = {names[key]: _counts(own) for key, own in stored.get("state_counts", {}).items() if key in names}
    with _reading("how the graph was learned", "provenance"):
        provenance = _provenance(stored["provenance"]) if "provenance" in stored else None
    return with_memory(model, Memory(ranges, counts, provenance))


@contextmanager
def _reading(what: str, key: str) -> Iterator[None]:
    try:
        yield
    except (PgmStudyError, ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        fault = f"it lacks {error}" if type(error) is KeyError else str(error)[:200].rstrip(".")
        raise ModelError(f"The record of {what}, under {key!r}, is damaged: {fault}.") from error


def _range_record(own: TrainingRange) -> dict[str, Any]:
    record: dict[str, Any] = {"range": [own.low, own.high], "decimals": own.decimals}
    if own.multiple > 1:
        record["multiple"] = own.multiple
    if own.heaps:
        record["heaps"] = own.heaps
    if own.dates is not None:
        record["dates"] = asdict(own.dates)
    if own.grid is not None and own.scale is not None:
        record["grid"] = [own.grid.origin, own.grid.step]
        record |= {field: values.tolist() for field, values in vars(own.scale).items()}
    return record


def _range(record: dict[str, Any]) -> TrainingRange:
    low, high = map(float, record["range"])
    decimals = record["decimals"]
    if not -MAX_NUMBER < low <= high < MAX_NUMBER or type(decimals) is not int or not 0 <= decimals <= MOST_DECIMALS:
        raise ValueError(f"no column has the range {low} to {high} and {decimals!r} decimals")
    if type(multiple := record.get("multiple", 1)) is not int or not 0 < multiple < 2**53:
        raise ValueError(f"no column is recorded in multiples of {multiple!r}")
    heaps = tuple(sorted(map(float, record.get("heaps", ()))))
    if not all(low <= heap <= high for heap in heaps):
        raise ValueError("a heap lies outside its range")
    dates = Dates(**record["dates"]) if "dates" in record else None
    if "grid" not in record:
        return TrainingRange(low, high, decimals, dates=dates, multiple=multiple, heaps=heaps)
    grid = Grid(*map(float, record["grid"]))
    if not (abs(grid.origin) < MAX_NUMBER and 0 < grid.step < np.inf):
        raise ValueError(f"no grid has the origin {grid.origin} and the step {grid.step}")
    scale = Scale(*(np.array(record[field], np.float64) for field in ("knots", "scores", "rates")))
    check_scale(scale)
    return TrainingRange(low, high, decimals, grid, scale, dates, multiple, heaps)


def _counts(pairs: Any) -> StateCounts:
    counts = {decode_name(state): n_cases for state, n_cases in pairs}
    for state, n_cases in counts.items():
        if type(state) not in (int, float) or type(n_cases) is not int or not 0 <= n_cases < MAX_NUMBER:
            raise ValueError(f"no count has the state {state!r} in {n_cases!r} cases")
    return counts


def _provenance_record(provenance: Provenance) -> dict[str, Any]:
    settings = {keyword: _encoded(value) for keyword, value in provenance.settings.items()}
    stated = {"knowledge": _stated_fields(provenance.knowledge), "schema": _stated_fields(provenance.schema)}
    past = {} if provenance.past is None else {"past": _past_record(provenance.past)}
    table = {"n_cases": provenance.n_cases, "digest": provenance.digest}
    return {"learner": provenance.learner, "settings": settings, **stated, **table, **past}


def _past_record(past: Past) -> dict[str, Any]:
    fields = {field: _encoded(value) for field, value in vars(past).items() if field != "clock"}
    return {"clock": asdict(past.clock), **fields}


def _past(record: dict[str, Any]) -> Past:
    clock = Clock(**record["clock"])
    clock = replace(clock, open_steps=tuple(sorted(map(int, clock.open_steps))))
    past = Past(clock, **{field: _decoded(value) for field, value in record.items() if field != "clock"})
    require_whole("lags", past.lags, 0)
    if clock.unit not in UNITS or not 0 < clock.step < MAX_NUMBER or not abs(clock.start) < MAX_NUMBER:
        raise ValueError(f"no clock has the unit {clock.unit!r}, the step {clock.step} and the start {clock.start}")
    if past.lags > MAX_LAGS:
        raise ValueError(f"it has {past.lags} lags")
    past.calendar_columns(np.zeros(1), None)
    return replace(past, series=tuple(past.series), steady=tuple(past.steady))


def _provenance(record: dict[str, Any]) -> Provenance:
    settings, stated, schema = (
        {keyword: _decoded(value) for keyword, value in record[part].items()}
        for part in ("settings", "knowledge", "schema")
    )
    experiments = tuple(map(tuple, stated.pop("experiments", ())))
    roots, steady = (tuple(stated.pop(field, ())) for field in ("roots", "steady"))
    knowledge = replace(Knowledge.of(**stated), experiments=experiments, roots=roots, steady=steady)
    past = _past(record["past"]) if "past" in record else None
    if not isinstance(record["learner"], str) or not isinstance(record["digest"], str):
        raise TypeError("its learner or its digest is not text")
    require_whole("n_cases", record["n_cases"], 0)
    return Provenance(
        record["learner"], settings, knowledge, Schema.of(**schema), record["n_cases"], record["digest"], past
    )


def _stated_fields(record: Knowledge | Schema) -> dict[str, Any]:
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    return {field: _encoded(value) for field, value in values.items() if value not in (None, (), {})}


def _encoded(value: Any) -> Any:
    """A mapping by column is a list of pairs, since JSON's keys can only be text."""
    if isinstance(value, Mapping):
        return {"by_column": [[encode_name(name), _encoded(own)] for name, own in value.items()]}
    return encode_name(tuple(value) if isinstance(value, list) else value)


def _decoded(stored: Any) -> Any:
    if isinstance(stored, dict) and "by_column" in stored:
        return {decode_name(name): decode_name(own) for name, own in stored["by_column"]}
    return decode_name(stored)
