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
from pgmstudy.io.models.files import load_network, network_bytes, network_suffix
from pgmstudy.io.tables.writing import csv_bytes
from pgmstudy.models import text_file
from pgmstudy.models.text import TextNaiveBayes
from pgmstudy.networks.patterns import as_mixed
from pgmstudy.runtime.storage import PathLike, file_stems, finish_writing
from pgmstudy.tables.coding import state_index
from pgmstudy.tables.states import plain

FORMAT, FORMAT_VERSION = "pgmstudy-results", 2
RESULTS, SCORES, POINTWISE = "results.json", "scores.csv", "pointwise.parquet"
FOLDS, PREDICTIONS = "folds.csv", "predictions.parquet"

_TABLES = ("scores", "edge_stability", "calibration", "curves")


def result_files(results: Results) -> dict[str, bytes]:
    """The content of each file that holds the results, by its path in the folder."""
    kept = results.models | {
        name: each for name, each in results.estimators.items() if isinstance(each, TextNaiveBayes)
    }
    paths = {
        name: f"models/{stem}{network_suffix(model) if name in results.models else text_file.SUFFIX}"
        for stem, (name, model) in zip(file_stems(kept), kept.items(), strict=True)
    }
    tables = {name: getattr(results, name) for name in (*_TABLES, "reliance")} | {
        "scores": results.scores.assign(margin=results.margins)
    }
    document = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "settings": results.settings,
        "versions": results.versions,
        "notes": results.notes,
        "failures": results.failures,
        "bayes_error": results.bayes_error,
        "truth": None if results.truth is None else _graph_document(results.truth),
        "base_error": results.base_error,
        "models": {name: path for name, path in paths.items() if name in results.models},
        "estimators": {name: path for name, path in paths.items() if name not in results.models},
        "predictions": {name: list(map(_label, table.columns)) for name, table in results.predictions.items()},
        "tables": {name: _table_document(table) for name, table in tables.items()},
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
    tables = {name: _table(document["tables"][name]) for name in _TABLES}
    margins = tables["scores"].pop("margin")
    pointwise = pd.read_parquet(io.BytesIO((folder / POINTWISE).read_bytes()))
    return Results(
        **tables,
        **(_since_version_2(document, folder, pointwise.index) if document["version"] > 1 else {}),
        **{key: document[key] for key in ("settings", "versions", "failures", "bayes_error")},
        margins=margins,
        notes=tuple(document["notes"]),
        truth=None if document["truth"] is None else _graph(document["truth"]),
        models={name: load_network(folder / "models" / Path(path).name) for name, path in document["models"].items()},
        pointwise=pointwise,
    )


def _since_version_2(document: dict[str, Any], folder: Path, index: pd.Index) -> dict[str, Any]:
    stored, predictions = pd.read_parquet(io.BytesIO((folder / PREDICTIONS).read_bytes())), {}
    for name, labels in document["predictions"].items():
        several = isinstance(labels[0], list)
        columns = (
            pd.MultiIndex.from_tuples(labels, names=["target", "state"]) if several else state_index(labels, "state")
        )
        predictions[name] = pd.DataFrame(stored[[f"{name}: {at}" for at in range(len(labels))]].values, index, columns)
    folds = pd.read_csv(folder / FOLDS)
    return {
        "base_error": document["base_error"],
        "reliance": _table(document["tables"]["reliance"]),
        "estimators": {
            name: TextNaiveBayes.load(folder / "models" / Path(path).name)
            for name, path in document["estimators"].items()
        },
        "predictions": predictions,
        "folds": folds.set_axis(index) if len(folds) else folds,
    }


def _label(label: Any) -> Any:
    """A state, or a target and its state, as JSON can hold it."""
    if isinstance(label, tuple):
        return list(map(_label, label))
    return plain(label) if isinstance(plain(label), int | float) else str(label)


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

    arrows, lines = ([(a, b) for a, b, directed in document["edges"] if directed is kind] for kind in (True, False))
    graph = (
        PDAG(arrows, lines)
        if document["directed"] and lines
        else nx.DiGraph(arrows)
        if document["directed"]
        else nx.Graph(lines)
    )
    graph.add_nodes_from(document["nodes"])
    return graph
