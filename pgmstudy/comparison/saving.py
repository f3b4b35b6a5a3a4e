"""Results as files and back. The format is described in docs/formats.md."""

import io
import json
import math
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

from pgmstudy.comparison.results import Results
from pgmstudy.errors import PgmStudyError
from pgmstudy.evaluate.fit.result import FitCheck
from pgmstudy.io.models.files import load_network, network_bytes, network_suffix
from pgmstudy.io.tables.writing import csv_bytes
from pgmstudy.models import text_file
from pgmstudy.models.text import TextNaiveBayes
from pgmstudy.networks.patterns import as_mixed
from pgmstudy.notes import OTHER, Note
from pgmstudy.runtime.storage import PathLike, file_stems, finish_writing
from pgmstudy.tables.cells import state_index
from pgmstudy.tables.states import to_python

FORMAT, FORMAT_VERSION = "pgmstudy-results", 3
RESULTS, SCORES, POINTWISE = "results.json", "scores.csv", "pointwise.parquet"
FOLDS, PREDICTIONS = "folds.csv", "predictions.parquet"

_TABLES = ("scores", "edge_stability", "calibration", "curves", "reliance")
_CHECK_FIGURES = ("rows", "groups", "auc", "lower", "upper", "p_value")
_CHECK_TABLES = ("misfits", "shares")


def result_files(results: Results) -> dict[str, bytes]:
    """The content of each file that holds the results, by its path in the folder."""
    kept = results.models | {
        name: each for name, each in results.estimators.items() if isinstance(each, TextNaiveBayes)
    }
    paths = {
        name: f"models/{stem}{network_suffix(model) if name in results.models else text_file.SUFFIX}"
        for stem, (name, model) in zip(file_stems(kept), kept.items(), strict=True)
    }
    tables = {name: getattr(results, name) for name in _TABLES} | {
        "scores": results.scores.assign(margin=results.margins)
    }
    document = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "settings": results.settings,
        "versions": results.versions,
        "notes": list(map(_note_document, results.notes)),
        "failures": results.failures,
        "bayes_error": results.bayes_error,
        "truth": None if results.truth is None else _graph_document(results.truth),
        "base_error": results.base_error,
        "folds": FOLDS if len(results.folds) else None,
        "models": {name: path for name, path in paths.items() if name in results.models},
        "estimators": {name: path for name, path in paths.items() if name not in results.models},
        "predictions": {name: list(map(_label, table.columns)) for name, table in results.predictions.items()},
        "tables": {name: _table_document(table) for name, table in tables.items()},
        "fit_check": results.fit_check and _check_document(results.fit_check),
    }
    pointwise = results.pointwise
    if pointwise.index.dtype == object:
        pointwise = pointwise.set_axis(pointwise.index.map(str))
    return {
        RESULTS: json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False).encode(),
        SCORES: csv_bytes(results.scores),
        POINTWISE: pointwise.to_parquet(compression="zstd"),
        FOLDS: csv_bytes(results.folds),
        PREDICTIONS: pd.DataFrame(
            {
                f"{name}: {place}": column.to_numpy()
                for name, table in results.predictions.items()
                for place, (_, column) in enumerate(table.items())
            }
        ).to_parquet(compression="zstd"),
    } | {
        path: network_bytes(kept[name], Path(path).suffix)
        if name in results.models
        else text_file.classifier_bytes(kept[name])
        for name, path in paths.items()
    }


def read_results(folder: PathLike) -> Results:
    """The results in a folder, or in the folder of a given results.json."""
    folder = Path(folder).parent if Path(folder).name == RESULTS else Path(folder)
    finish_writing(folder)
    if not (folder / RESULTS).is_file():
        raise PgmStudyError(f"{folder} holds no {RESULTS}, so it is not the folder of a finished comparison.")
    try:
        return _from_document(json.loads((folder / RESULTS).read_bytes()), folder)
    except PgmStudyError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise PgmStudyError(f"The results in {folder} are damaged ({type(error).__name__}: {error}).") from error


def _from_document(document: dict[str, Any], folder: Path) -> Results:
    if document["format"] != FORMAT:
        raise PgmStudyError(f"{folder / RESULTS} does not hold a comparison.")
    if document["version"] > FORMAT_VERSION:
        raise PgmStudyError(
            f"{folder / RESULTS} has format version {document['version']}. Upgrade pgmstudy to read it."
        )
    if document["version"] < FORMAT_VERSION:
        document = _migrated(document, folder)
    tables = {name: _table(document["tables"][name]) for name in _TABLES}
    margins = tables["scores"].pop("margin")
    pointwise = pd.read_parquet(io.BytesIO((folder / POINTWISE).read_bytes()))
    paths = {
        name: folder / "models" / Path(path).name
        for name, path in (document["models"] | document["estimators"]).items()
    }
    folds = (
        pd.read_csv(folder / FOLDS).set_axis(pointwise.index)
        if document["folds"]
        else pd.DataFrame(columns=["row", "fold"])
    )
    return Results(
        **tables,
        **{key: document[key] for key in ("settings", "versions", "failures", "bayes_error", "base_error")},
        margins=margins,
        notes=tuple(Note(**record) for record in document["notes"]),
        truth=None if document["truth"] is None else _graph(document["truth"]),
        models={name: load_network(paths[name]) for name in document["models"]},
        estimators={name: TextNaiveBayes.load(paths[name]) for name in document["estimators"]},
        pointwise=pointwise,
        predictions=_predictions(document["predictions"], folder, pointwise.index),
        folds=folds,
        fit_check=document["fit_check"] and _check(document["fit_check"]),
    )


def _migrated(document: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A document of version 1 or 2, as version 3 has it."""
    tables = {"reliance": _table_document(pd.DataFrame()), **document["tables"]}
    searches = _table(tables["edge_stability"])["learner"].unique().tolist()
    settings = {"splits": None, "fresh_samples": None, "yardsticks": [], "searches": searches, **document["settings"]}
    notes = []
    for text in document["notes"]:
        lead = next((name for name in settings["learners"] if text.startswith(f"{name}: ")), "")
        sentence = text.removeprefix(f"{lead}: ") if lead else text
        notes.append({"sentence": sentence, "kind": OTHER, "learners": [lead] if lead else [], "lead": lead})
    has_folds = document["version"] > 1 and len(pd.read_csv(folder / FOLDS, nrows=1)) > 0
    since_version_2: dict[str, Any] = {"base_error": None, "estimators": {}, "predictions": {}}
    changed = {"tables": tables, "settings": settings, "notes": notes, "folds": has_folds, "fit_check": None}
    return since_version_2 | document | changed


def _predictions(labels_of: dict[str, list[Any]], folder: Path, index: pd.Index) -> dict[str, pd.DataFrame]:
    if not labels_of:
        return {}
    stored = pd.read_parquet(io.BytesIO((folder / PREDICTIONS).read_bytes()))
    predictions = {}
    for name, labels in labels_of.items():
        if isinstance(labels[0], list):
            columns = pd.MultiIndex.from_tuples(labels, names=["target", "state"])
        else:
            columns = state_index(labels, "state")
        predictions[name] = pd.DataFrame(stored[[f"{name}: {at}" for at in range(len(labels))]].values, index, columns)
    return predictions


def _check_document(check: FitCheck) -> dict[str, Any]:
    figures = {name: None if math.isnan(value := getattr(check, name)) else value for name in _CHECK_FIGURES}
    tables = {name: _table_document(getattr(check, name)) for name in _CHECK_TABLES}
    return figures | tables | {"notes": list(map(_note_document, check.notes))}


def _check(document: dict[str, Any]) -> FitCheck:
    fields = {name: document[name] for name in _CHECK_FIGURES if document[name] is not None}
    fields |= {name: _table(document[name]) for name in _CHECK_TABLES}
    return FitCheck(**fields, notes=tuple(Note(**record) for record in document["notes"]))


def _note_document(note: Note) -> dict[str, Any]:
    """With its sentence, so that it reads the same after a kind has been reworded or dropped."""
    return {**vars(note), "columns": list(map(_label, note.columns))}


def _label(label: Any) -> Any:
    """A state, or a target and its state, as JSON can hold it."""
    if isinstance(label, tuple):
        return list(map(_label, label))
    return to_python(label) if isinstance(to_python(label), int | float) else str(label)


def _table_document(table: pd.DataFrame) -> dict[str, Any]:
    """JSON has no infinity and no NaN, so those are written as text in the columns listed under `floats`."""
    rows = table.to_dict("tight")["data"]
    return {
        "columns": list(table.columns),
        "floats": list(table.select_dtypes("float").columns),
        "rows": [[str(x) if isinstance(x, float) and not math.isfinite(x) else x for x in row] for row in rows],
    }


def _table(document: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(document["rows"], columns=document["columns"]).astype(dict.fromkeys(document["floats"], float))


def _graph_document(structure: Any) -> dict[str, Any]:
    graph = as_mixed(structure)
    return {
        "directed": structure.is_directed(),
        "nodes": list(map(str, graph.names)),
        "edges": [[str(source), str(target), bool(directed)] for source, target, directed in graph.edges()],
    }


def _graph(document: dict[str, Any]) -> Any:
    from pgmpy.base import PDAG

    directed = [(source, target) for source, target, is_directed in document["edges"] if is_directed]
    undirected = [(source, target) for source, target, is_directed in document["edges"] if not is_directed]
    if not document["directed"]:
        graph = nx.Graph(undirected)
    else:
        graph = PDAG(directed, undirected) if undirected else nx.DiGraph(directed)
    graph.add_nodes_from(document["nodes"])
    return graph
