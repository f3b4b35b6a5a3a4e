import re

import pandas as pd

from pgmstudy.report import CaseStudy

STATUSES = ["correct", "undecidable", "misoriented", "missing", "extra"]


def test_only_experiments_earn_directions_and_text_table_and_legend_agree(run_study, tmp_path, capsys, monkeypatch):
    legends = {}
    add_figure = CaseStudy.figure

    def note_legends(self, figure, name, caption):
        legends[name] = {ax.get_title(): [text.get_text() for text in ax.get_legend().texts] for ax in figure.axes}
        add_figure(self, figure, name, caption)

    monkeypatch.setattr("pgmstudy.report.CaseStudy.figure", note_legends)
    found = run_study("protein_signalling", "--quick")
    printed = capsys.readouterr().out
    scores = pd.read_csv(tmp_path / "out/tables/scores.csv", index_col="data")

    # The reference has no collider, so any arrow that is found without the targets rests on a false one.
    assert scores["correct"].drop("experiments, targets used").sum() == 0
    assert scores["correct"]["experiments, targets used"] >= 14
    assert 14 <= len(found["steady"]) <= 17 and found["unlisted"] == 0
    for data, row in scores.iterrows():
        counts = {status: row[status] for status in STATUSES if row[status]}
        assert legends["17-arc bnlearn"][data] == [f"{status} ({count})" for status, count in counts.items()]
        said = re.search(rf"\({data}\): SHD.*: (.*)\.", printed)[1]
        assert said == ", ".join(f"{count} {status}" for status, count in counts.items())
