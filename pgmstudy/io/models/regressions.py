"""Networks with measurements or regressions as JSON: our own format, and pgmpy's for linear-Gaussian networks."""

from __future__ import annotations

import json
import math
from dataclasses import replace
from typing import Any

import numpy as np

from pgmstudy.errors import ModelError, PgmStudyError, listing
from pgmstudy.io.models.contents import MAX_VARIABLES
from pgmstudy.io.models.memory import stored_memory, with_stored_memory
from pgmstudy.io.models.names import decode_name, encode_name
from pgmstudy.limits import MAX_MODEL_CELLS, require_within
from pgmstudy.local.gaussian import Gaussian
from pgmstudy.local.protocol import LocalModel
from pgmstudy.local.registry import LOCAL_MODELS
from pgmstudy.local.serialising import Reader, Writer, as_array, as_whole, read_scale
from pgmstudy.local.terms import Term
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.regressions import as_regressions
from pgmstudy.tables.states import Name

FORMAT = "pgmstudy network"
VERSION = 2

_CLASSES = ("LinearGaussianBayesianNetwork", "MixedNetwork")


def write(model: Model) -> str:
    """Variables and scales are referred to by position. Each variable has a line of its own."""
    from pgmstudy.networks.mixed import as_mixed_network

    network = as_regressions(model)
    require_within("The model", len(network.names), MAX_VARIABLES, "variables")
    writer = Writer(network.position, encode_name)
    variables = []
    for name, local in as_mixed_network(model).local_models.items():
        if LOCAL_MODELS.get(local.kind) is not type(local):
            raise ModelError(
                f"The local model of {str(name)!r} could not be read back, since {type(local).__name__} is not "
                f"registered as {local.kind!r} in pgmstudy.local.registry.LOCAL_MODELS."
            )
        variables.append(json.dumps({"name": encode_name(name), "model": local.kind, **local.to_dict(writer)}))
    head = {"format": FORMAT, "version": VERSION, "class": _CLASSES[hasattr(model, "local_models")]}
    head |= stored_memory(model, {name: str(place) for name, place in network.position.items()})
    scale_lines = ",\n".join(writer.scales)
    variable_lines = ",\n".join(variables)
    text = f'{json.dumps(head)[:-1]},\n"scales": [\n{scale_lines}\n],\n"variables": [\n{variable_lines}\n]}}\n'
    _require_size(text)
    return text


def read(text: str) -> Model:
    from pgmstudy.networks.mixed import MixedNetwork, to_pgmpy_if_linear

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
    model = mixed if is_mixed else to_pgmpy_if_linear(mixed)
    if model is mixed and not is_mixed:
        raise ModelError("The file is damaged: it calls its network linear-Gaussian, which it is not.")
    return with_stored_memory(model, content, {str(at): name for at, name in enumerate(mixed)})


def _our_models(content: dict[str, Any]) -> dict[Name, LocalModel]:
    if as_whole(content["version"]) > VERSION:
        raise ModelError(
            f"The file has format version {content['version']}, from a newer pgmstudy. Upgrade pgmstudy to read it."
        )
    if content["version"] < 1 or content["class"] not in _CLASSES:
        raise ValueError("its version or class is not one that was ever written")
    require_within("The model", len(content["variables"]), MAX_VARIABLES, "variables")
    names = [decode_name(variable["name"]) for variable in content["variables"]]
    if len(set(names)) < len(names):
        raise ValueError("two variables have one name")

    reader = Reader(names, decode_name)
    reader = replace(reader, scales=[reader.read(record, read_scale) for record in content["scales"]])
    models = {}
    for name, record in zip(names, content["variables"], strict=True):
        del record["name"]
        if (kind := record.pop("model")) not in LOCAL_MODELS:
            raise ModelError(
                f"{listing([kind])} is no kind of local model that this pgmstudy knows; it has "
                f"{listing(LOCAL_MODELS)}. If the file is from a newer pgmstudy, upgrade to read it."
            )
        models[name] = reader.read(record, LOCAL_MODELS[kind].from_dict)
    return models


def _pgmpy_models(content: dict[str, Any]) -> dict[Name, LocalModel]:
    require_within("The model", len(content["nodes"]), MAX_VARIABLES, "variables")
    if sorted(content["nodes"]) != sorted(content["cpds"]):
        raise ValueError("its nodes and its cpds differ")
    models: dict[Name, LocalModel] = {}
    for name in content["nodes"]:
        cpd = content["cpds"][name]
        wanted = ["(Intercept)", *cpd["parents"]]
        weights = as_array([cpd["coefficients"][own] for own in wanted])
        variance = as_array(cpd["variance"]).item()
        if not variance > 0 or len(cpd["coefficients"]) != len(wanted):
            raise ValueError(f"{str(name)!r} needs a positive variance, and one coefficient for each parent")
        models[name] = Gaussian(tuple(map(Term, cpd["parents"])), weights.ravel(), np.array(math.sqrt(variance)))
    if set(map(tuple, content["arcs"])) != {(p, name) for name, local in models.items() for p in local.parents}:
        raise ValueError("its arcs and its parents differ")
    return models


def _require_size(text: str) -> None:
    """Before parsing, which takes tens of bytes for each."""
    require_within("The model", sum(map(text.count, ",[{")), MAX_MODEL_CELLS // 2, "numbers and lists")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return found
