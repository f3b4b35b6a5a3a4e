"""Whatever is public stays supported. After adding to it, run `python -m tests.test_public_api` to extend the list."""

import dataclasses
import inspect
import re
from importlib import import_module
from pathlib import Path

import typer

from pgmstudy.cli.main import app

ROOT = Path(__file__).parents[1]
LIST = ROOT / "tests/stored/public_api.txt"
PACKAGES = [
    "",
    ".infer",
    ".learn",
    ".evaluate",
    ".models",
    ".models.pedigree",
    ".models.segmentation",
    ".datasets",
    ".plot",
    ".report",
]


def public_objects():
    for package in PACKAGES:
        module = import_module(f"pgmstudy{package}")
        for name in module.__all__:
            if not inspect.ismodule(thing := getattr(module, name)):
                yield f"{module.__name__}.{name}", thing


def arguments(path, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name not in ("self", "cls") and not parameter.name.startswith("_"):
            place = "" if parameter.kind is parameter.KEYWORD_ONLY else f"@{position}"
            yield path, parameter.name + place + ("" if parameter.default is parameter.empty else "=")


def members(path, kind):
    if dataclasses.is_dataclass(kind):
        yield from ((path, f".{field.name}") for field in dataclasses.fields(kind) if not field.name.startswith("_"))
    for owner in [base for base in kind.__mro__ if base.__module__.startswith("pgmstudy")]:
        for name, member in vars(owner).items():
            if name == "__init__" and not dataclasses.is_dataclass(kind):
                yield from arguments(path, member)
            elif not name.startswith("_") and not re.fullmatch(r"set_\w+_request", name):  # scikit-learn adds those
                yield path, f".{name}"
                if inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
                    yield from arguments(f"{path}.{name}", getattr(kind, name))


def flags(path, command):
    yield path, "exists"
    for parameter in command.params:
        yield from (
            (path, flag + "=" * (not parameter.required)) for flag in (*parameter.opts, *parameter.secondary_opts)
        )
    for name, child in getattr(command, "commands", {}).items():
        yield from flags(f"{path} {name}", child)


def surface():
    """Pairs of a name and a thing that a program may rely on: `x@1` is in position 1, and `x=` is optional."""
    found = set(flags("$ pgmstudy", typer.main.get_command(app)))
    for path, thing in public_objects():
        found |= {(path, "exists"), *(members if inspect.isclass(thing) else arguments)(path, thing)}
    return found


def listed():
    lines = [line.split(": ") for line in LIST.read_text().splitlines()]
    return {(path, item) for path, items in lines for item in items.split()}


def test_nothing_public_was_removed_moved_or_made_required():
    current = surface()
    assert sorted((path, item) for path, item in listed() - current if (path, f"{item}=") not in current) == []


def test_everything_public_is_listed():
    assert sorted(surface() - listed()) == []


if __name__ == "__main__":
    by_path = {}
    for path, item in sorted(surface() | listed()):
        by_path.setdefault(path, []).append(item)
    LIST.write_text("".join(f"{path}: {' '.join(items)}\n" for path, items in by_path.items()))
