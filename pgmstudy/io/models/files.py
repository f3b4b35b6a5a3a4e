"""Loading and saving models."""

from __future__ import annotations

import gzip
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pgmstudy.errors import ModelError, PgmStudyError, listing, suggestion
from pgmstudy.io.models import bif, bnlearn, markup, net, netica, regressions, spellings, uai, xdsl, xmlbif
from pgmstudy.io.models.contents import MAX_VARIABLES
from pgmstudy.io.models.conversion import to_contents, to_model
from pgmstudy.io.models.standard import STANDARD_NETWORKS, standard_file
from pgmstudy.io.sources import as_text, read_bytes, unpacked
from pgmstudy.limits import MAX_MODEL_BYTES, require_within
from pgmstudy.networks.arrays import Model
from pgmstudy.networks.graphs import has_regressions
from pgmstudy.runtime.storage import PathLike, write_file

_WRITERS = {
    ".xml": xmlbif.write,
    ".xmlbif": xmlbif.write,
    ".bifxml": xmlbif.write,
    ".bif": bif.write,
    ".net": net.write,
    ".xdsl": xdsl.write,
    ".uai": uai.write,
}
_SPELLINGS = {".bif": spellings.BIF, ".net": spellings.NET, ".xdsl": spellings.XDSL}
_JSON = ".json"
_COMMENTS = r"(?:\s++|(?://|%|#)[^\n]*+|/\*.*?\*/)*+"
_OPENINGS = {
    "json": r'\s*+\{\s*+"[^"]*+"\s*+:',
    "xml": r"\s*+<[?!a-z]",
    "uai": _COMMENTS + r"(?:markov|bayes)\s++(?:\d|#|\Z)",
    "bif": _COMMENTS + r"(?:network|variable|probability)\b[^{}\n]*+\s*+\{",
    "dne": _COMMENTS + r"bnet\s++\w++" + _COMMENTS + r"\{",
    "net": _COMMENTS + r"(?:net|(?:discrete\s++|continuous\s++)?node\s++\w++|class\s++\w++)" + _COMMENTS + r"\{",
}


def load_network(name_or_path: PathLike, *, encoding: str | None = None) -> Model:
    """Read a model from a file, or get a network of the bnlearn repository by name.

    The file may be BIF, XMLBIF, UAI, JSON, Hugin's NET or OOBN, GeNIe's XDSL, Netica's DNE, or an R file with a
    `bn.fit` of bnlearn. The format is told from the content, which may be compressed. Loading runs no code.

    A node in an instance of a Hugin class is named `instance.node`. Netica's unnamed intervals become states such as
    `[0, 2.5)`.

    Args:
        name_or_path: A file, or else a network's name. The discrete ones are alarm, andes, asia, barley, cancer, child,
            diabetes, earthquake, hailfinder, hepar2, insurance, link, mildew, munin, munin1 to munin4, pathfinder,
            pigs, sachs, survey, water and win95pts. The Gaussian ones are arth150, ecoli70, magic-irri and magic-niab.
            A file of the same name in the current folder comes first.
        encoding: That of a file which is not in UTF-8, UTF-16 or Windows-1252, such as "gbk".

    Returns:
        A pgmpy `DiscreteBayesianNetwork`, or a `DiscreteMarkovNetwork` from a UAI `MARKOV` file. With continuous
        variables it is a `LinearGaussianBayesianNetwork` or a `MixedNetwork`. Another program's UAI file has no names,
        so its variables are "0", "1", ... and their states 0, 1, ...

    Raises:
        ModelError: For a truncated file, a cycle, an unknown state, a missing row, a distribution that does not sum to
            1, or a kind of node that is not supported. The message names the place.

    Examples:
        >>> sorted(load_network("asia").get_parents("dysp"))
        ['bronc', 'either']
    """
    path = locate(name_or_path)
    return network_from_bytes(read_bytes(path, MAX_MODEL_BYTES, ModelError), str(path), encoding, path.parent)


def save_network(model: Model, path: PathLike) -> None:
    """Write a model to a file. Every name and number comes back exactly, or nothing is written.

    Save `.bifxml` for pgmpy and pyAgrum, and `.bif` or `.net` for R's bnlearn. In `.bif`, `.net` and `.xdsl`, other
    programs see a stand-in for a name that they could not read, and a `PgmStudyWarning` says so.

    Args:
        model: A pgmpy network with its tables or regressions, or a `MixedNetwork`. A name or state may be text, a
            number, a boolean, None, a pandas `Interval` or `Timestamp`, or a tuple of these. What the model remembers
            of its training is saved too, such as its training ranges and how its graph was learned. Layout,
            descriptions and pgmpy's roles such as `latents` are not.
        path: The file, which replaces any that is there. Its suffix names the format, and a further `.gz` compresses
            it.

            - `.xml`, `.xmlbif` or `.bifxml` (all XMLBIF), `.bif`, `.net`, `.xdsl`: a discrete Bayesian network.
            - `.uai`: a discrete Markov or Bayesian network. pgmpy and pyAgrum can misread a Bayesian one.
            - `.json`: a `LinearGaussianBayesianNetwork` or a `MixedNetwork`, which no other format holds.

    Examples:
        >>> from pgmstudy import load_network
        >>> save_network(load_network("asia"), "asia.net")
        >>> len(load_network("asia.net"))
        8
    """
    path = Path(path).expanduser()
    packed = path.suffix.lower() == ".gz"
    content = network_bytes(model, Path(path.stem).suffix if packed else path.suffix)
    write_file(path, gzip.compress(content, compresslevel=6, mtime=0) if packed else content)


def network_suffix(model: Model) -> str:
    """The suffix of a format that holds this model, whatever its names."""
    return _JSON if has_regressions(model) else ".xml" if model.is_directed() else ".uai"


def network_bytes(model: Model, suffix: str) -> bytes:
    """The content of a model file with this suffix."""
    suffix = suffix.lower()
    if suffix not in (*_WRITERS, _JSON):
        raise ModelError(f"The suffix {suffix!r} names no model format. Choose from {listing([*_WRITERS, _JSON])}.")
    if has_regressions(model) and suffix != _JSON:
        raise ModelError(f"A {suffix} file holds only tables, not a {type(model).__name__}. Save it as {_JSON}.")
    content = (regressions.write(model) if has_regressions(model) else _tables_text(model, suffix)).encode()
    require_within("The model's file", len(content), MAX_MODEL_BYTES, "bytes")
    return content


def _tables_text(model: Model, suffix: str) -> str:
    contents = to_contents(model, numbered=suffix == ".uai", spelling=_SPELLINGS.get(suffix))
    if suffix == _JSON:
        raise ModelError(f"{_JSON} is for networks of regressions. Save one of tables as {network_suffix(model)}.")
    if not contents.directed and suffix != ".uai":
        raise ModelError(f"A {suffix} file cannot hold a Markov network. Save it as .uai.")
    # What could not be loaded again is not written.
    require_within("The model", len(contents.states), MAX_VARIABLES, "variables")
    for scope, _ in contents.tables:
        contents.reserve(scope)
    return _WRITERS[suffix](contents)


def network_from_bytes(
    content: bytes, name: str = "The model file", encoding: str | None = None, folder: Path | None = None
) -> Model:
    """The model in a file's content, whose format is told from the content. `name` is for messages."""
    content = unpacked(content, name, MAX_MODEL_BYTES, ModelError)
    if bnlearn.is_r_file(content):
        with naming(name):
            if fitted := bnlearn.find_network(content, ["bn.fit"], encoding):
                return to_model(bnlearn.read_fitted(fitted))
        raise ModelError(
            f"{name} holds no bn.fit of bnlearn. A bn has no probabilities: it is for load_structure, --truth and "
            "--graph."
        )
    return network_from_text(as_text(content, name, ModelError, encoding), name, encoding, folder)


def network_from_text(text: str, name: str, encoding: str | None, folder: Path | None) -> Model:
    """`encoding` and `folder` are for the further files of Hugin's classes."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    kind = model_format(text)
    if kind is None:
        raise ModelError(
            f"{name} is not a BIF, XMLBIF, NET, XDSL, DNE, UAI, JSON or R model: it starts with {text.strip()[:40]!r}."
        )
    with naming(name):
        if kind == "json":
            return regressions.read(text)
        if kind == "xml":
            root = markup.parse(text)
            return to_model(xdsl.read(root) if root.tag == "smile" else xmlbif.read(root))
        if kind == "net":
            return to_model(net.read(text, folder, encoding))
        return to_model({"bif": bif, "dne": netica, "uai": uai}[kind].read(text), numbered=kind == "uai")


def model_format(text: str) -> str | None:
    return next((kind for kind, start in _OPENINGS.items() if re.match(start, text, re.IGNORECASE | re.DOTALL)), None)


def locate(name_or_path: PathLike) -> Path:
    """The file itself if there is one, else the bnlearn network of that name."""
    if not isinstance(name_or_path, str) and not hasattr(name_or_path, "__fspath__"):
        raise ModelError(f"Expected the path of a model file or a network's name, not {type(name_or_path).__name__}.")
    path = Path(name_or_path).expanduser()
    if path.is_file() or path.suffix or len(path.parts) != 1:
        return path
    if path.name.lower() not in STANDARD_NETWORKS:
        advice = suggestion(path.name, STANDARD_NETWORKS)
        raise ModelError(f"{path.name!r} is neither a file nor a bnlearn network. {advice}")
    return standard_file(path.name.lower())


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the file's name before any complaint about its content."""
    try:
        yield
    except PgmStudyError as error:
        raise type(error)(f"{name}: {error}") from error
