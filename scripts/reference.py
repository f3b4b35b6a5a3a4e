"""An MkDocs hook that writes the reference: a page for each public package, and one for the commands."""

import inspect
from importlib import import_module
from pathlib import Path

import griffe
import typer
from mkdocs.structure.files import File

from pgmstudy.cli.main import app

PACKAGES = ["infer", "learn", "evaluate", "models", "models.pedigree", "models.segmentation", "datasets", "plot"]
PACKAGES = ["pgmstudy", *(f"pgmstudy.{name}" for name in [*PACKAGES, "report"])]


def exports(package):
    module = import_module(package)
    things = [getattr(module, name) for name in sorted(module.__all__, key=str.lower)]
    return [thing for thing in things if not inspect.ismodule(thing)]


def path_of(thing):
    return f"{thing.__module__}.{thing.__name__}"


def entry(thing, homes):
    """A class links to a public base, whose methods would otherwise be listed twice."""
    base = next((base for base in getattr(thing, "__bases__", ()) if base in homes), None)
    if base is None:
        return f"::: {path_of(thing)}"
    options = "    options:\n      inherited_members: false"
    return f"::: {path_of(thing)}\n{options}\n\nIt has all that a [`{base.__name__}`][{path_of(base)}] has."


def package_page(package, homes):
    own = [entry(thing, homes) for thing in exports(package) if homes[thing] == package]
    others = [f"[`{thing.__name__}`][{path_of(thing)}]" for thing in exports(package) if homes[thing] != package]
    also = [f"It also exports {', '.join(others)}."] if others else []
    return "\n\n".join([f"# {package}", import_module(package).__doc__, *also, *own])


def command_sections(name, command):
    if hasattr(command, "commands"):
        for child_name, child in command.commands.items():
            yield from command_sections(f"{name} {child_name}", child)
        return
    yield f"## {name}\n\n{inspect.cleandoc(command.help)}\n"
    for option in command.params:
        flags = [flag if flag.startswith("-") else flag.upper() for flag in option.opts + option.secondary_opts]
        plain_default = isinstance(option.default, str | int | float | Path) and not isinstance(option.default, bool)
        default = f" Default: `{option.default}`." if plain_default else ""
        value = f" {option.metavar}" if option.metavar and flags[0].startswith("-") else ""
        yield f"- `{', '.join(flags)}{value}`: {option.help}{default}"
    yield ""


class DefaultValues(griffe.Extension):
    """Show a default such as `DEFAULT_BINS` as the number that it stands for."""

    def on_function_instance(self, *, func, **_):
        for parameter in func.parameters:
            if isinstance(parameter.default, griffe.ExprName) and parameter.default.name.isupper():
                parameter.default = repr(getattr(import_module(func.module.path), parameter.default.name))


def on_config(config):
    reference = next(part["Reference"] for part in config.nav if isinstance(part, dict) and "Reference" in part)
    reference[1:1] = [f"reference/{name}.md" for name in [*PACKAGES, "commands"]]


def on_files(files, config):
    homes = {thing: package for package in PACKAGES for thing in exports(package)}  # the last to export it
    pages = {package: package_page(package, homes) for package in PACKAGES}
    pages["commands"] = "\n".join(["# Commands", *command_sections("pgmstudy", typer.main.get_command(app))])
    for name, content in pages.items():
        files.append(File.generated(config, f"reference/{name}.md", content=content))
