import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import jupytext
import pytest

FOLDER = Path(__file__).parents[1] / "case_studies"
STUDIES = sorted(path for path in FOLDER.glob("*.py") if path.stem != "run_all")


@pytest.mark.parametrize("script", STUDIES, ids=lambda path: path.stem)
def test_a_study_is_in_the_manual_and_has_a_test_of_its_quick_run(script):
    assert f"`{script.stem}`" in (FOLDER.parent / "docs/case-studies.md").read_text(encoding="utf-8")
    tests = [path.read_text(encoding="utf-8") for path in (FOLDER.parent / "tests/case_studies").glob("test_*.py")]
    assert any(f'run_study("{script.stem}"' in text and "--quick" in text for text in tests)


def test_a_study_runs_as_a_script(tmp_path):
    subprocess.run([sys.executable, FOLDER / "sinus.py", "--quick"], cwd=tmp_path, capture_output=True, check=True)
    assert (tmp_path / "results/sinus/report.html").is_file()


@pytest.mark.parametrize("script", STUDIES, ids=lambda path: path.stem)
def test_a_study_opens_as_a_notebook_of_questions(script):
    cells = jupytext.read(script).cells
    assert cells[0].cell_type == "markdown" and cells[0].source.startswith("# ")
    assert sum(bool(re.match(r"## .*\?", cell.source)) for cell in cells if cell.cell_type == "markdown") >= 2
    for cell in cells:
        if cell.cell_type == "code":
            compile(cell.source, script.name, "exec")  # no cell depends on the indentation of the one before


def test_the_index_links_each_report_and_names_a_failure(tmp_path, monkeypatch):
    shutil.copy(FOLDER / "run_all.py", tmp_path)
    (tmp_path / "fine.py").write_text("# %% [markdown]\n# # Fine\n# A study that works.\n")
    (tmp_path / "broken.py").write_text('raise SystemExit("Error: no data")\n')
    monkeypatch.setattr(sys, "argv", ["run_all.py", "--out", str(tmp_path / "out")])
    with pytest.raises(SystemExit, match="1"):
        runpy.run_path(str(tmp_path / "run_all.py"), run_name="__main__")
    page = (tmp_path / "out/index.html").read_text(encoding="utf-8")
    assert 'href="./fine/report.html"' in page and "A study that works." in page and "Error: no data" in page
