"""Networks with measurements or regressions as JSON: our own format, and pgmpy's for linear-Gaussian networks."""

from __future__ import annotations

import json
import math
from typing import Any

import numpy as np

from pgmstudy.errors import ModelError, PgmStudyError, listing
from pgmstudy.io.models.contents import MAX_VARIABLES
from pgmstudy.io.models.memory import stored_memory, with_stored_memory
from pgmstudy.io.models.names import decode_name, encode_name
from pgmstudy.limits import MAX_MODEL_CELLS, require_within
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.local import Gaussian, LocalModel, Logistic, Table, Term
from pgmstudy.networks.regressions import as_regressions
from pgmstudy.tables.coding import Name
from pgmstudy.tables.scales import Grid, Scale

FORMAT, VERSION = "pgmstudy network", 2

_KINDS = {"table": Table, "logistic": Logistic, "gaussian": Gaussian}
_FIELDS = {
    Table: ("states", "parents", "probabilities"),
    Logistic: ("states", "terms", "weights", "gap_weights"),
    Gaussian: ("strata", "terms", "weights", "deviations", "scale", "grid"),
    Term: ("parent", "n_states", "scale", "knots"),
    Scale: ("knots", "scores", "rates"),
    Grid: ("origin", "step"),
}
_CLASSES = ("LinearGaussianBayesianNetwork", "MixedNetwork")


def write(model: Model) -> str:
    """Variables and scales are referred to by position. Each variable has a line of its own."""
    network = as_regressions(model)
    require_within("The model", len(network.names), MAX_VARIABLES, "variables")
    scales: dict[str, int] = {}

    def stored(field: str, value: Any) -> Any:
        if value is None:
            return None
        match field:
            case "states":
                return [_strict(encode_name(state)) for state in value]
            case "parent":
                return network.position[value]
            case "parents" | "strata":
                return [network.position[name] for name in value]
            case "terms":
                return [record(term) for term in value]
            case "scale":
                return scales.setdefault(json.dumps(record(value)), len(scales))
            case "grid":
                return record(value)
        return np.asarray(value).tolist()

    def record(part: Any) -> dict[str, Any]:
        return {field: stored(field, getattr(part, field)) for field in _FIELDS[type(part)]}

    kind_of = {kind: word for word, kind in _KINDS.items()}
    variables = [
        json.dumps({"name": _strict(encode_name(name)), "model": kind_of[type(local)], **record(local)})
        for name, local in zip(network.names, network.models, strict=True)
    ]
    head = {"format": FORMAT, "version": VERSION, "class": _CLASSES[hasattr(model, "local_models")]}
    head |= stored_memory(model, {name: str(place) for name, place in network.position.items()})
    scale_lines, variable_lines = ",\n".join(scales), ",\n".join(variables)
    text = f'{json.dumps(head)[:-1]},\n"scales": [\n{scale_lines}\n],\n"variables": [\n{variable_lines}\n]}}\n'
    _require_size(text)
    return text


def read(text: str) -> Model:
    from pgmstudy.networks.mixed import MixedNetwork, plainest

    _require_size(text)
    try:
        content = json.loads(text, object_pairs_hook=_without_repeats)
        is_ours = content.get("format") == FORMAT
        if not is_ours and not {"nodes", "cpds"} <= content.keys():
            raise ModelError("This JSON is neither a network saved by pgmstudy nor a linear-Gaussian one by pgmpy.")
        mixed = MixedNetwork(_our_models(content) if is_ours else _pgmpy_models(content))
        as_regressions(mixed)
    except PgmStudyError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise ModelError(f"The file is cut short or damaged: {fault}.") from error
    is_mixed = is_ours and content["class"] == "MixedNetwork"
    if (model := mixed if is_mixed else plainest(mixed)) is mixed and not is_mixed:
        raise ModelError("The file is damaged: it calls its network linear-Gaussian, which it is not.")
    return with_stored_memory(model, content, {str(at): name for at, name in enumerate(mixed)})


def _our_models(content: dict[str, Any]) -> dict[Name, LocalModel]:
    if _whole(content["version"]) > VERSION:
        raise ModelError(
            f"The file has format version {content['version']}, from a newer pgmstudy. Upgrade pgmstudy to read it."
        )
    if content["version"] < 1 or content["class"] not in _CLASSES:
        raise ValueError("its version or class is not one that was ever written")
    require_within("The model", len(content["variables"]), MAX_VARIABLES, "variables")
    names = [decode_name(variable["name"]) for variable in content["variables"]]
    if len(set(names)) < len(names):
        raise ValueError("two variables have one name")

    def restored(field: str, value: Any) -> Any:
        if value is None and field in ("scale", "grid", "knots", "gap_weights"):
            return None
        if field in ("states", "parents", "strata", "terms") and not isinstance(value, list):
            raise TypeError(f"the {field} are not a list")
        match field:
            case "states":
                return tuple(map(decode_name, value))
            case "parent":
                return names[_whole(value)]
            case "parents" | "strata":
                return tuple(names[_whole(position)] for position in value)
            case "terms":
                return tuple(built(Term, term) for term in value)
            case "scale":
                return scales[_whole(value)]
            case "grid":
                return built(Grid, value)
            case "n_states":
                return _whole(value)
            case "origin" | "step":
                return _numbers(value).item()
        return _numbers(value)

    def built(kind: Any, record: dict[str, Any]) -> Any:
        if unknown := record.keys() - {"name", "model", *_FIELDS[kind]}:
            raise ValueError(f"{listing(sorted(unknown))} is no part of the format")
        return kind(**{field: restored(field, record[field]) for field in _FIELDS[kind]})

    scales = [built(Scale, scale) for scale in content["scales"]]
    if unknown := [own["model"] for own in content["variables"] if own["model"] not in _KINDS]:
        raise ValueError(f"{listing(unknown[:1])} is no kind of local model")
    return {name: built(_KINDS[own["model"]], own) for name, own in zip(names, content["variables"], strict=True)}


def _pgmpy_models(content: dict[str, Any]) -> dict[Name, LocalModel]:
    require_within("The model", len(content["nodes"]), MAX_VARIABLES, "variables")
    if sorted(content["nodes"]) != sorted(content["cpds"]):
        raise ValueError("its nodes and its cpds differ")
    models: dict[Name, LocalModel] = {}
    for name in content["nodes"]:
        cpd = content["cpds"][name]
        wanted = ["(Intercept)", *cpd["parents"]]
        weights, variance = _numbers([cpd["coefficients"][own] for own in wanted]), _numbers(cpd["variance"]).item()
        if not variance > 0 or len(cpd["coefficients"]) != len(wanted):
            raise ValueError(f"{str(name)!r} needs a positive variance, and one coefficient for each parent")
        models[name] = Gaussian(tuple(map(Term, cpd["parents"])), weights.ravel(), np.array(math.sqrt(variance)))
    if set(map(tuple, content["arcs"])) != {(p, name) for name, local in models.items() for p in local.parents}:
        raise ValueError("its arcs and its parents differ")
    return models


def _require_size(text: str) -> None:
    """Before parsing, which takes tens of bytes for each."""
    require_within("The model", sum(map(text.count, ",[{")), MAX_MODEL_CELLS // 2, "numbers and lists")


def _strict(name: Any) -> Any:
    """JSON has no infinity, which the outer bins end in."""
    if isinstance(name, list):
        return [_strict(part) for part in name]
    if isinstance(name, dict):
        return {key: _strict(part) for key, part in name.items()}
    return {"float": repr(name)} if isinstance(name, float) and not math.isfinite(name) else name


def _numbers(value: Any) -> np.ndarray:
    if (array := np.array(value)).dtype.kind not in "if":
        raise ValueError(f"{str(value)[:60]} stands where numbers should")
    return array.astype(np.float64)


def _whole(value: Any) -> int:
    if type(value) is not int or value < 0:
        raise ValueError(f"{str(value)[:60]} stands where a position or a count should")
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return found
