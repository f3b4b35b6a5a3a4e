"""What the commands that use a model share: the model, what is given, and where the rows go."""

import re
import sys
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pgmstudy.cli.console import note, say
from pgmstudy.cli.constraints import column_named
from pgmstudy.errors import PgmStudyError

if TYPE_CHECKING:
    import pandas as pd

Network = Annotated[
    str, typer.Argument(metavar="MODEL", help="A model file, a bnlearn network's name such as alarm, or sinus.")
]
Given = Annotated[
    list[str] | None,
    typer.Option(
        metavar="VARIABLE=STATE",
        help="An observed state or number, one of several as in 'colour=red|blue', "
        "or a range as in age=30..50 or 'age>50'. Repeatable.",
    ),
]
Do = Annotated[
    list[str] | None,
    typer.Option(
        "--do",
        metavar="VARIABLE=STATE",
        help="Set a variable from outside, which cuts it off from its parents. Repeatable.",
    ),
]
Likelihoods = Annotated[
    list[str] | None,
    typer.Option(
        metavar="VARIABLE=STATE:P,...",
        help="Uncertain evidence: how probable what you saw is under each of the states, "
        "as in Test=pos:0.8,neg:0.2. Repeatable.",
    ),
]
Unseen = Annotated[
    str,
    typer.Option(
        metavar="error|ignore",
        help="Refuse a value that is none of the model's states, or count it as missing.",
    ),
]
OutFile = Annotated[Path | None, typer.Option(metavar="FILE", help="A new CSV file, in place of standard output.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output file if there is one.")]

_WEIGHED_STATE = re.compile(r"(.+?):([^:,]*)(?:,|$)")  # a state may hold commas, as a bin does, and colons
_COMPARISON = re.compile(r"(.+?)([<>]=?)(.+)")


def network_named(model: str, encoding: str | None = None) -> Any:
    from pgmstudy.io.models.files import load_network
    from pgmstudy.models.teaching import sinus_network
    from pgmstudy.models.text_file import is_classifier_file

    if is_classifier_file(model):
        raise PgmStudyError(f"{model} is a text classifier, not a network. Use pgmstudy predict or evaluate.")
    if model == "sinus" and not Path(model).is_file():
        return sinus_network()
    return load_network(model, encoding=encoding)


def network_and_title(model: str, encoding: str | None) -> tuple[Any, str]:
    """As `network_named`, but a results folder stands for its best network."""
    from pgmstudy.comparison.saving import RESULTS

    path = Path(model).expanduser()
    folder = path.parent if path.name == RESULTS else path
    if (folder / RESULTS).is_file():
        return _best_network(folder)
    for file in (path / "model.xml", path / "model.json"):
        if file.is_file():
            return network_named(str(file), encoding), path.resolve().name
    try:
        return network_named(model, encoding), path.name
    except (PgmStudyError, OSError):
        if path.is_dir():
            raise PgmStudyError(f"The folder {model} holds no results of compare or discover.") from None
        raise


def _best_network(folder: Path) -> tuple[Any, str]:
    """Every variable may be asked about, so the score of whole rows comes first."""
    from pgmstudy.comparison.saving import read_results

    results = read_results(folder)
    for goal in ("density", "prediction", "discovery"):
        for learner in results.ranking(results.deciding(goal)).index:
            if learner in results.models:
                note(f"This is {learner}, the best network for {goal}. The others are in {folder / 'models'}.")
                return results.models[learner], f"{folder.resolve().name}: {learner}"
    raise PgmStudyError(f"No learner of the comparison in {folder} made a network.")


def named_values(flag: str, texts: list[str] | None, names: Iterable[Hashable]) -> dict[Hashable, str]:
    """The value given for each name. Either side may hold an equals sign itself, as in `Age=>=60`."""
    known = {str(name): name for name in names}
    found: dict[Hashable, str] = {}
    for text in texts or ():
        cuts = [at for at, character in enumerate(text) if character == "="]
        if not cuts:
            raise PgmStudyError(f"{flag} takes NAME=VALUE, not {text!r}.")
        cut = next((at for at in cuts if text[:at].strip() in known), cuts[0])
        name, value = column_named(text[:cut], known.values()), text[cut + 1 :].strip()
        if found.setdefault(name, value) != value:
            raise PgmStudyError(f"{flag} gives {str(name)!r} both as {found[name]!r} and as {value!r}.")
    return found


def given_values(flag: str, texts: list[str] | None, model: Any) -> dict[Hashable, Any]:
    """As `posterior` takes them."""
    from pgmstudy.infer.restrictions import typed_value
    from pgmstudy.networks.graphs import states_of

    names = list(map(str, model.nodes))
    spelled = []
    for text in texts or ():
        is_plain = any(text[:at].strip() in names for at, character in enumerate(text) if character == "=")
        spelled.append(text if is_plain else _COMPARISON.sub(r"\1=\2\3", text))
    states = states_of(model) if spelled else {}
    return {
        name: typed_value(text, states.get(name, ()), f"{flag} {text}")
        for name, text in named_values(flag, spelled, model.nodes).items()
    }


def suppositions(network: Any, do: list[str] | None, likelihoods: list[str] | None) -> dict[str, Any]:
    """`do` and `likelihoods`, as `posterior` takes them."""
    weights = {}
    for name, text in named_values("--likelihoods", likelihoods, network.nodes).items():
        pairs = [(state.strip(), weight.strip()) for state, weight in _WEIGHED_STATE.findall(text)]
        if not pairs or _WEIGHED_STATE.sub("", text) or len(dict(pairs)) < len(pairs):
            raise PgmStudyError(f"--likelihoods takes each state once, as in {name}=pos:0.8,neg:0.2, not {text!r}.")
        weights[name] = dict(pairs)
    if do and network.is_directed():
        note("--do takes the model's arrows as causes. Arrows that were learned from observations need not be.")
    return {"do": given_values("--do", do, network), "likelihoods": weights}


def require_new(out: Path | None, overwrite: bool) -> None:
    if out is not None and out.exists() and not overwrite:
        raise PgmStudyError(f"{out} already exists. Choose another file, or add --overwrite.")


def write_rows(table: "pd.DataFrame", out: Path | None, done: str) -> None:
    """As CSV, to standard output or else to a file, with a line that says what was `done`."""
    from pgmstudy.io.tables.writing import csv_bytes
    from pgmstudy.runtime.storage import write_file

    table = table.copy(deep=False)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "m":  # in full, since "3 days" would be read back as a state
            table.isetitem(position, table.iloc[:, position].map(str))
    if out is None:
        sys.stdout.buffer.write(csv_bytes(table))
    else:
        write_file(out, csv_bytes(table))
        say(f"{done}: {out}")
