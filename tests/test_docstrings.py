"""The reference is drawn from the docstrings, so they must be whole and their examples must run."""

import dataclasses
import doctest
import inspect
import re
from functools import cached_property

import griffe
import pytest

from tests.test_public_api import members, public_objects


def documented():
    for path, thing in public_objects():
        yield path, thing
        if inspect.isclass(thing):
            names = {item[1:] for owner, item in members(path, thing) if owner == path and item.startswith(".")}
            for name in sorted(names):
                member = getattr(thing, name, None)
                if inspect.isroutine(member) or isinstance(member, property):
                    yield f"{path}.{name}", member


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
