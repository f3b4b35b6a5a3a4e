import runpy
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "case_studies"


@pytest.fixture
def run_study(tmp_path, monkeypatch):
    """Run a case study in this process, with its report in `tmp_path / "out"`, and return its variables."""

    def run(name, *flags):
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)
        monkeypatch.setattr(sys, "argv", [f"{name}.py", "--out", str(tmp_path / "out"), *map(str, flags)])
        return runpy.run_path(str(FOLDER / f"{name}.py"), run_name="__main__")

    return run
