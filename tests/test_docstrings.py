"""The reference is drawn from the docstrings, so they must be whole and their examples must run."""

import dataclasses
import doctest
import inspect
import re
from functools import cached_property
from importlib import import_module

import griffe
import pytest

from scripts.reference import PACKAGES


def public_members(kind):
    owners = [base for base in kind.__mro__ if base.__module__.startswith("pgmstudy")]
    for name in sorted({name for owner in owners for name in vars(owner)}):
        if name.startswith("_") or re.fullmatch(r"set_\w+_request", name):  # scikit-learn adds those
            continue
        member = getattr(kind, name, None)
        if inspect.isroutine(member) or isinstance(member, property):
            yield name, member


def public_objects():
    for package in PACKAGES:
        module = import_module(package)
        for name in module.__all__:
            if not inspect.ismodule(thing := getattr(module, name)):
                yield f"{package}.{name}", thing


def documented():
    for path, thing in public_objects():
        yield path, thing
        if inspect.isclass(thing):
            yield from ((f"{path}.{name}", member) for name, member in public_members(thing))


THINGS = dict(documented())


@pytest.mark.parametrize("path", THINGS)
def test_arguments_and_result_are_explained(path):
    thing = THINGS[path]
    assert inspect.getdoc(thing)
    if isinstance(thing, property | cached_property) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return
    sections = {part.kind.value: part.value for part in griffe.Docstring(inspect.getdoc(thing)).parse("google")}
    signature = inspect.signature(thing)
    expected = {name for name in signature.parameters if name != "self" and not name.startswith("_")}
    explained = {entry.name.lstrip("*") for entry in sections.get("parameters", []) if entry.description}
    if dataclasses.is_dataclass(thing):
        explained |= {entry.name for entry in sections.get("attributes", [])} & expected
    assert explained == expected
    if not inspect.isclass(thing) and signature.return_annotation not in (None, "None"):
        assert sections.keys() & {"returns", "yields"} or not expected, "The result is not explained."


@pytest.mark.parametrize("path", [path for path in THINGS if re.search(">>>", THINGS[path].__doc__ or "")])
def test_example_runs(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    thing = THINGS[path]
    known = {path.split(".")[-1]: thing}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(thing), known, path, None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS).run(example).failed == 0
