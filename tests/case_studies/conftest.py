import re
import runpy
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "case_studies"


@pytest.fixture
def run_study(tmp_path, monkeypatch):
    """Run a case study in this process, with its report in `tmp_path / "out"`, and return its variables.

    A quick run gets no public data, and must still write a whole report.
    """

    def run(name, *flags):
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)
        monkeypatch.setattr(sys, "argv", [f"{name}.py", "--out", str(tmp_path / "out"), *map(str, flags)])
        if "--quick" in flags:
            monkeypatch.setenv("PGMSTUDY_DATA", str(tmp_path))
        found = runpy.run_path(str(FOLDER / f"{name}.py"), run_name="__main__")
        if "--quick" in flags:
            assert_whole_report(tmp_path / "out")
        return found

    return run


def assert_whole_report(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert 'class="answer"' in page
    assert not re.search(r"\bnan\b", re.sub(r'src="[^"]*"', "", page))
    assert list(folder.glob("figures/*.png"))
    assert list(folder.glob("tables/*.csv"))
