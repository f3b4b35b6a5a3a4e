"""The manual's examples run. Its links are checked when the site is built."""

import re
from doctest import ELLIPSIS, NORMALIZE_WHITESPACE, OutputChecker
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    """Each block of Python, and the output that the page shows straight after it."""
    return re.findall(r"```python\n(.*?)```(?:\s*```text\n(.*?)```)?", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PGMSTUDY_DATA", str(tmp_path))
    names, printed = {}, []
    for code, shown in examples(page):
        exec(code, names)
        printed.append(capsys.readouterr().out)
        matches = OutputChecker().check_output(f"...{shown.strip()}...", printed[-1], ELLIPSIS | NORMALIZE_WHITESPACE)
        assert matches, printed[-1]
    assert any(printed)


def test_the_readme_links_every_page_and_no_other():
    linked = re.findall(r"\]\((docs/[^)#]+)", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert [link for link in linked if not (ROOT / link).exists()] == []
    assert {ROOT / link for link in linked} >= set(PAGES[1:])
