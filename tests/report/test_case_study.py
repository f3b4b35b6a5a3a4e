import builtins
import re
import runpy
import sys

import pytest

from pgmstudy import DataError
from pgmstudy.report.case_study import markdown_paragraphs

SCRIPT = """\
# %% [markdown]
# # Coins
# Is the coin
# fair?

# %%
import pandas as pd
from pgmstudy import DataError
from pgmstudy.report import CaseStudy

study = CaseStudy("Coins")

def fetch():
    raise DataError("No network.")

# %% [markdown]
# ## How often `heads`?

# %%
assert study.load(fetch, instead="Real tosses are left out.") is None
study.table(pd.DataFrame({"heads": [7]}), "tosses")
study.answer("Seven <of> ten.")

# %% [markdown]
# That is all.

# %%
study.finish()
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)


@pytest.mark.parametrize(("flags", "why"), [([], "No network."), (["--quick"], "A quick run downloads nothing.")])
def test_the_report_follows_the_cells(flags, why, tmp_path, monkeypatch, capsys):
    (tmp_path / "coins.py").write_text(SCRIPT)
    monkeypatch.setattr(sys, "argv", ["coins.py", *flags])
    runpy.run_path("coins.py")
    page = (tmp_path / "results/coins/report.html").read_text(encoding="utf-8")
    left_out, answer = f"Real tosses are left out. {why}", "Seven &lt;of&gt; ten."
    body = ["Is the coin fair?", "How often heads?", left_out, "7", answer, "That is all."]
    assert re.findall(r"<(?:h1|h2|p|td)\b[^>]*>(.*?)</", page) == ["Coins", left_out, answer, *body]
    assert "Seven <of> ten." in capsys.readouterr().out
    sys.excepthook(DataError, DataError("No such column."), None)
    assert capsys.readouterr().err == "Error: No such column.\n"


def test_a_notebook_displays_tables_and_ignores_the_kernels_arguments(tmp_path, monkeypatch):
    shown = []
    monkeypatch.setattr(builtins, "display", shown.append, raising=False)
    monkeypatch.setattr(sys, "argv", ["kernel", "-f", "connection.json"])
    exec(SCRIPT, {})
    assert shown[0]["heads"].item() == 7 and list(tmp_path.glob("results/*/tables/tosses.csv"))


def test_an_editor_that_runs_the_cells_of_a_file_is_a_notebook(tmp_path, monkeypatch):
    (tmp_path / "coins.py").write_text(SCRIPT)
    monkeypatch.setattr(sys, "argv", ["kernel", "--f=connection.json"])
    exec(SCRIPT, {"__file__": str(tmp_path / "coins.py")})  # as VS Code does
    assert list(tmp_path.glob("results/*/tables/tosses.csv"))


def test_a_markdown_cell_may_have_a_title_and_no_blank_line_below(tmp_path):
    (script := tmp_path / "coins.py").write_text('# %% Intro [markdown] tags=["a"]\n# Heads.\n# %%\n# A comment.\n')
    assert markdown_paragraphs(script) == [(0, "Heads.")]


def test_a_notebook_shows_a_caption_first_and_whole_cells_and_keeps_a_figures_numbers(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(builtins, "display", print, raising=False)
    cell = """study.table(pd.DataFrame({"long": ["word " * 30 + "end"]}), caption="Caption")
study.figure(pd.Series([1, 2]).plot(), "line", numbers=pd.DataFrame({"height": [1, 2]}))
study.finish()"""
    exec(SCRIPT.replace("study.finish()", cell), {})
    assert re.search(r"Caption\n +long\n.* end\n", capsys.readouterr().out)
    assert (tmp_path / "results/Coins/tables/line.csv").read_text(encoding="utf-8-sig").split() == ["height", "1", "2"]
