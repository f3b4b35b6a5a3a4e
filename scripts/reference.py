"""An MkDocs hook that writes the reference: a page for each public package, and one for the commands."""

import inspect
from importlib import import_module

import typer
from mkdocs.structure.files import File

from pgmstudy.cli.main import app

PACKAGES = ["infer", "learn", "evaluate", "models", "models.pedigree", "models.segmentation", "datasets", "plot"]
PACKAGES = ["pgmstudy", *(f"pgmstudy.{name}" for name in [*PACKAGES, "report"])]


def package_page(package):
    module = import_module(package)
    things = [getattr(module, name) for name in sorted(module.__all__, key=str.lower)]
    entries = [f"::: {thing.__module__}.{thing.__name__}" for thing in things if not inspect.ismodule(thing)]
    return "\n\n".join([f"# {package}", module.__doc__, *entries])


def command_sections(name, command):
    if hasattr(command, "commands"):
        for child_name, child in command.commands.items():
            yield from command_sections(f"{name} {child_name}", child)
        return
    yield f"## {name}\n\n{inspect.cleandoc(command.help)}\n"
    for option in command.params:
        flags = [flag if flag.startswith("-") else flag.upper() for flag in option.opts + option.secondary_opts]
        plain_default = isinstance(option.default, str | int | float) and not isinstance(option.default, bool)
        default = f" Default: `{option.default}`." if plain_default else ""
        value = f" {option.metavar}" if option.metavar and flags[0].startswith("-") else ""
        yield f"- `{', '.join(flags)}{value}`: {option.help}{default}"
    yield ""


def on_config(config):
    reference = next(entry["Reference"] for entry in config.nav if isinstance(entry, dict) and "Reference" in entry)
    reference[1:1] = [f"reference/{name}.md" for name in [*PACKAGES, "commands"]]


def on_files(files, config):
    pages = {package: package_page(package) for package in PACKAGES}
    pages["commands"] = "\n".join(["# Commands", *command_sections("pgmstudy", typer.main.get_command(app))])
    for name, content in pages.items():
        files.append(File.generated(config, f"reference/{name}.md", content=content))
