"""What the commands read: other encodings, their own output, and notes shown once."""

import pandas as pd
import pytest

from pgmstudy import load_network, save_network
from pgmstudy.cli.main import main
from pgmstudy.learn import fit_parameters


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        shown = capsys.readouterr()
        assert not stop.value.code, shown.err
        return shown

    return run


@pytest.mark.parametrize("model_encoding", ["utf-8", "gbk"])
def test_a_table_in_gbk_with_a_model_in_either_encoding(run, tmp_path, model_encoding):
    data = pd.DataFrame({"土壤": ["干", "湿"] * 5, "b": ["x", "y"] * 5})
    data.to_csv("t.csv", index=False, encoding="gbk")
    save_network(fit_parameters([("土壤", "b")], data), "m.xml")
    (tmp_path / "m.xml").write_bytes((tmp_path / "m.xml").read_bytes().decode().encode(model_encoding))
    assert "土壤" in load_network("m.xml", encoding=model_encoding).nodes
    assert "土壤" in run(f"query m.xml --encoding {model_encoding}").out
    for command in ("predict m.xml t.csv --target 土壤", "evaluate m.xml t.csv --target 土壤 --truth m.xml"):
        assert "Windows-1252" not in run(f"{command} --encoding gbk").err


def test_the_encoding_reaches_the_truth_and_a_graph(run, tmp_path):
    (tmp_path / "t.csv").write_text("土壤,收成\n" + "dry,poor\nwet,good\n" * 20, encoding="gbk")
    (tmp_path / "mine.txt").write_text("土壤 -> 收成\n", encoding="gbk")
    options = "--truth mine.txt --graph mine.txt --learners independent --folds 2 --encoding gbk"
    assert "Windows-1252" not in run(f"compare t.csv {options}").err
    assert list(load_network("results/models/mine.xml").edges()) == [("土壤", "收成")]


def test_evaluate_reads_what_predict_wrote(run):
    data = pd.DataFrame({"-a": ["-ve", "+ve"] * 5, "b": ["-x", "=y"] * 5})
    data.to_csv("t.csv", index=False)
    save_network(fit_parameters([("-a", "b")], data), "m.xml")
    run("predict m.xml t.csv --target b --out p.csv")
    assert pd.read_csv("p.csv")["b"][0] == "'-x"
    scores = [run(f"evaluate m.xml {name} --target b").out.replace(name, "") for name in ("p.csv", "t.csv")]
    assert scores[0] == scores[1]


def test_a_stray_word_is_noted_once(run):
    pd.DataFrame({"a": ["1.5", "2.5", "3.5", "about 3"] * 5, "b": ["x", "y"] * 10}).to_csv("t.csv", index=False)
    assert run("discover t.csv --resamples 10 --out out").err.count("is not a number") == 1
