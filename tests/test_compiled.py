"""Compiled code is cached, and does not outlive the sources that it came from."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pgmstudy
from pgmstudy.engine.compiled import kernel

PACKAGE = Path(pgmstudy.__file__).parent
DECORATORS = {"kernel", "inner", "flat_kernel", "flat_inner"}

CALLER = """
from pgmstudy.engine.callee import weighted
from pgmstudy.engine.compiled import kernel

@kernel
def score(counts):
    return weighted(counts.total)
"""
CALLEE = """
from collections import namedtuple
from pgmstudy.engine.search.bits import flat_inner

ARGUMENT = {record} = namedtuple("{record}", "total")

@flat_inner
def weighted(total):
    return {weight} * total
"""
PROGRAM = """
from pgmstudy.engine.callee import ARGUMENT
from pgmstudy.engine.caller import score

print(score(ARGUMENT(10)), "cached" if score.stats.cache_hits else "compiled")
"""


class Install:
    """A copy of the package with one more kernel, which calls a function of another file."""

    def __init__(self, folder):
        self.folder = folder
        self.package = shutil.copytree(PACKAGE, folder / "pgmstudy", ignore=shutil.ignore_patterns("__pycache__"))
        home = str(folder / "home")
        self.environment = os.environ | {"NUMBA_CACHE_DIR": "", "HOME": home, "XDG_CACHE_HOME": home}
        (self.package / "engine/caller.py").write_text(CALLER)
        self.write_callee(weight=1)

    def write_callee(self, weight, record="Counts"):
        (self.package / "engine/callee.py").write_text(CALLEE.format(weight=weight, record=record))

    def run(self):
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.check_output(command, cwd=self.folder, env=self.environment, text=True).strip()


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


@pytest.mark.parametrize("place", ["pgmstudy", "chosen", "home"])
def test_an_upgrade_replaces_the_compiled_code_wherever_it_is_cached(install, tmp_path, place):
    if place == "chosen":
        install.environment["NUMBA_CACHE_DIR"] = str(tmp_path / "chosen")
    if place == "home":
        (install.package / "engine/__pycache__").touch()  # as good as a read-only install, even for root
    assert install.run() == "10 compiled"
    before = set((tmp_path / place).rglob("*.nb[ic]"))

    install.write_callee(weight=4)
    assert install.run() == "40 compiled"
    after = set((tmp_path / place).rglob("*.nb[ic]"))
    assert len(after) == 2
    assert after.isdisjoint(before)


def test_an_upgrade_may_rename_the_type_of_an_argument(install):
    install.run()
    install.write_callee(weight=1, record="Totals")
    assert install.run() == "10 compiled"


def test_an_edit_outside_the_engine_compiles_nothing(install):
    install.run()
    (install.package / "estimate.py").write_text("")
    assert install.run() == "10 cached"


def test_kernels_run_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    assert kernel(lambda x: x + 1)(1) == 2


def names_in(nodes):
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


def unwatched_names(module):
    """Those that come from the package outside the engine, and the constants that are computed from them."""
    names = set()
    for node in module.body:
        if isinstance(node, ast.ImportFrom):
            if node.module.startswith("pgmstudy") and not node.module.startswith("pgmstudy.engine"):
                names |= {alias.asname or alias.name for alias in node.names}
        elif isinstance(node, ast.Assign | ast.AnnAssign) and names & names_in([node]):
            names |= names_in(node.targets if isinstance(node, ast.Assign) else [node.target])
    return names


def test_kernels_use_only_sources_that_the_cache_watches():
    for path in PACKAGE.rglob("*.py"):
        module = ast.parse(path.read_bytes())
        for node in module.body:
            if isinstance(node, ast.FunctionDef) and DECORATORS & names_in(node.decorator_list):
                assert not names_in(node.body) & unwatched_names(module), f"{node.name} in {path.name}"
