"""What a run's checkpoints hold: its tasks' results as plain data, and a fingerprint of what it read."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

from pgmstudy.io.models.files import network_bytes, network_from_bytes, network_suffix
from pgmstudy.models.text_file import classifier_bytes, classifier_from_bytes
from pgmstudy.networks.graphs import has_tables
from pgmstudy.networks.patterns import as_mixed
from pgmstudy.notes import Note
from pgmstudy.runtime.codec import Codec, Converter


def _model_file(model: Any) -> bytes:
    return network_bytes(model, network_suffix(model))


# By name, so that no command imports the others' libraries.
_RECORDS = (
    "pgmstudy.estimate:Estimate",
    "pgmstudy.comparison.trials:Outcome",
    "pgmstudy.evaluate.fit.result:FitCheck",
    "pgmstudy.models.pedigree.likelihood:LocalMaximum",
    "pgmstudy.models.pedigree.locus:Inheritance",
    "pgmstudy.models.pedigree.locus:Locus",
    "pgmstudy.models.pedigree.trait:FittedTrait",
    "pgmstudy.models.segmentation.features:Appearance",
    "pgmstudy.models.segmentation.mask_files:_Mask",
    "pgmstudy.models.segmentation.perceptron:Perceptron",
    "pgmstudy.models.segmentation.samples:Described",
    "pgmstudy.models.segmentation.superpixels:Superpixels",
)
_NETWORKS = (
    "pgmpy.models.DiscreteBayesianNetwork:DiscreteBayesianNetwork",
    "pgmpy.models.DiscreteMarkovNetwork:DiscreteMarkovNetwork",
    "pgmpy.models.LinearGaussianBayesianNetwork:LinearGaussianBayesianNetwork",
    "pgmstudy.networks.mixed:MixedNetwork",
)
_CLASSIFIER = Converter(classifier_bytes, partial(classifier_from_bytes, name="A checkpoint"))
CODEC = Codec(
    _RECORDS,
    dict.fromkeys(_NETWORKS, Converter(_model_file, network_from_bytes))
    | {"pgmstudy.models.text:TextNaiveBayes": _CLASSIFIER}
    | {"pgmstudy.notes:Note": Converter(vars, lambda fields: Note(**fields))},
)


def fingerprint(read: object) -> str:
    """Stands for tables, models and graphs as they were parsed, and for the content of a file given by its path."""
    digest = hashlib.sha256()
    for part in _parts(read):
        digest.update(hashlib.sha256(part).digest())
    return digest.hexdigest()


def _parts(value: Any) -> Iterator[bytes]:
    if isinstance(value, pd.DataFrame):
        yield ascii([list(value.columns), list(map(str, value.dtypes))]).encode()
        yield pd.util.hash_pandas_object(value).to_numpy().tobytes()
        for kind in value.dtypes:
            if isinstance(kind, pd.CategoricalDtype):  # whose order, and unused states, the rows do not show
                yield bytes([bool(kind.ordered)]) + pd.util.hash_pandas_object(kind.categories).to_numpy().tobytes()
    elif isinstance(value, nx.Graph) and has_tables(value):
        yield _model_file(value)
    elif isinstance(value, nx.Graph):
        graph = as_mixed(value)
        yield ascii([value.is_directed(), graph.names, list(graph.edges())]).encode()
    elif isinstance(value, Path):
        with value.open("rb") as stream:
            yield ascii(value.name).encode() + hashlib.file_digest(stream, "sha256").digest()
    elif isinstance(value, Mapping | list | tuple):
        yield from (fingerprint(item).encode() for item in (value.items() if isinstance(value, Mapping) else value))
    else:
        yield ascii(value).encode()
