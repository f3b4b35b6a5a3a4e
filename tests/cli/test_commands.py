import csv
import io
import os
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

from pgmstudy import compare, load_comparison, load_network, save_network
from pgmstudy.evaluate import log_likelihood
from pgmstudy.infer import predict_proba, sample

QUICK = ["--learners", "naive_bayes,chow_liu", "--folds", 2]


@pytest.fixture
def patients(tmp_path):
    rng = np.random.default_rng(0)
    ill = rng.random(120) < 0.4
    table = pd.DataFrame(
        {
            "id": [f"{number:04}" for number in range(120)],
            "temperature": np.round(rng.normal(36.8, 0.3, 120) + 2 * ill, 2),
            "cough": np.where(rng.random(120) < 0.1, "?", rng.choice(["Yes", "yes", "None"], 120)),
            "diagnosis": np.where(ill, "flu", "well"),
        }
    )
    table.to_csv(tmp_path / "patients.csv", index=False)
    return tmp_path / "patients.csv"


def test_compare_then_evaluate_predict_and_report(cli, patients, tmp_path):
    out = tmp_path / "results"
    code, printed, notes = cli("compare", patients, "--target", "diagnosis", "--out", out, *QUICK, "--curves")
    assert code == 0 and "Prediction of diagnosis" in printed and "'id' is left out" in notes
    assert (out / "figures/learning_curve_density.pdf").exists() and not (out / ".pgmstudy-unfinished").exists()
    saved = out / "models/naive_bayes.xml"

    new = tmp_path / "new.csv"
    new.write_text("id,temperature,cough\n007,41.5,YES\n008,35,\n")
    code, printed, _ = cli("predict", saved, new, "--target", "diagnosis")
    labelled = pd.read_csv(io.StringIO(printed), dtype={"id": str})
    assert list(labelled["predicted diagnosis"]) == ["flu", "well"] and list(labelled["id"]) == ["007", "008"]
    expected = predict_proba(load_network(saved), pd.read_csv(new), "diagnosis")["flu"]
    np.testing.assert_allclose(labelled["P(diagnosis=flu)"], expected)
    assert cli("predict", saved, new, "--target", "diagnosis", "--out", new)[0] == 1 and "007" in new.read_text()

    code, printed, _ = cli("evaluate", saved, patients, "--target", "diagnosis")
    score = log_likelihood(load_network(saved), pd.read_csv(patients, keep_default_na=False, na_values="?"))
    assert code == 0 and f"{score.value:.4g}" in printed and "classification_error" in printed

    assert cli("report", out, "--out", tmp_path / "again")[0] == 0
    assert (tmp_path / "again/scores.csv").read_bytes() == (out / "scores.csv").read_bytes()


def test_demo(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("pgmstudy.workflows.compare.compare", partial(compare, folds=2))
    code, printed, _ = cli("demo", "--out", tmp_path)
    cancer, alarm = load_comparison(tmp_path / "breast_cancer"), load_comparison(tmp_path / "alarm")
    assert code == 0 and printed.count("Report:") == 3 and not load_comparison(tmp_path / "election").failures
    assert not cancer.failures and not alarm.failures
    assert cancer.ranking("classification_error")["value"].min() < 0.06
    assert alarm.ranking("shd").loc["independent", "value"] == 46 and alarm.recommended["discovery"] == "order"


def test_truth_graph_and_model_files(cli, tmp_path):
    asia = load_network("asia")
    sample(asia, 300).to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "mine.txt").write_text("smoke -> lung\nsmoke -> bronc\n")
    save_network(asia, tmp_path / "expert.bif")
    extra = ["--graph", tmp_path / "mine.txt", "--model", tmp_path / "expert.bif", "--truth", "asia"]
    assert (
        cli("compare", tmp_path / "rows.csv", "--learners", "independent", *QUICK[2:], *extra, "--out", tmp_path)[0]
        == 0
    )
    found = load_comparison(tmp_path)
    assert found.ranking("shd")["value"].to_dict() == {"expert": 0, "mine": 6, "independent": 8}
    assert found.ranking("kl_divergence").loc["expert", "value"] == 0


def test_hostile_names_stay_text(cli, tmp_path):
    names, rng = ["<script>", "=SUM(A1)", "$x^$", "../a", "[bold]"], np.random.default_rng(0)
    shared = rng.choice(names, 100)
    pd.DataFrame({name: np.where(rng.random(100) < 0.1, name, shared) for name in names}).to_csv(
        tmp_path / "odd.csv", index=False
    )
    (tmp_path / "=$x^$<b>.txt").write_text("[bold] -> ../a\n")
    out = tmp_path / "out"
    arguments = ["--target", "<script>", "--graph", tmp_path / "=$x^$<b>.txt", "--out", out, *QUICK]
    assert cli("compare", tmp_path / "odd.csv", *arguments)[0] == 0
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "<b>" not in page and "&lt;script&gt;" in page
    assert (
        cli("predict", out / "models/chow_liu.xml", tmp_path / "odd.csv", "--target", "$x^$", "--out", out / "p.csv")[0]
        == 0
    )
    for path in out.rglob("*.csv"):
        cells = [cell for row in csv.reader(path.read_text(encoding="utf-8-sig").splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith("=")]
    assert set(load_comparison(out).models["chow_liu"]) == set(names)
    assert {path.name for path in tmp_path.iterdir()} == {"odd.csv", "=$x^$<b>.txt", "out"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--given", "Nose=yes"], "0.2213"),
        (["--given", "Nose=yes", "--target", "Flu"], "Probability of the evidence: 0.3086"),
        (["--given", "Nose=yes", "--explain", 3], "0.1307"),
        (["--given", "Nose=yes", "--target", "Flu", "--next", "--cost", "Sinus=2"], "0.06018"),
        (["--independent", "Flu", "Allergy", "--given", "Sinus"], "Flu -> Sinus <- Allergy"),
        (["--describe"], "10 free parameters, against 31"),
        (["--target", "Flu", "--given", "Nose=yes", "--plan"], "Enumeration would take 16"),
    ],
)
def test_query(cli, arguments, expected):
    code, printed, _ = cli("query", "sinus", *arguments)
    assert code == 0 and expected in printed


def test_bad_input_gets_one_message_and_writes_nothing(cli, patients, tmp_path):
    (tmp_path / "twice.csv").write_text("a,a\n1,2\n3,4\n")
    (tmp_path / "cycle.txt").write_text("cough -> diagnosis\ndiagnosis -> temperature\ntemperature -> cough\n")
    save_network(load_network("asia"), tmp_path / "cut.bif")
    (tmp_path / "cut.bif").write_bytes((tmp_path / "cut.bif").read_bytes()[:-60])
    (tmp_path / "states.csv").write_text("smoke,lung\nyess,no\n")
    out = ["--out", tmp_path / "out"]
    for arguments, cause in [
        (["compare", patients, "--target", "diagnosys", *out], "Did you mean 'diagnosis'?"),
        (["compare", tmp_path / "twice.csv", *out], "'a'"),
        (["compare", patients, "--graph", tmp_path / "cycle.txt", *out], "cycle"),
        (["compare", tmp_path / "absent.csv", *out], "absent.csv"),
        (["compare", patients, "--out", patients], "is a file"),
        (["evaluate", tmp_path / "cut.bif", patients], "cut.bif"),
        (["evaluate", "asia", tmp_path / "states.csv"], "Did you mean 'yes'?"),
        (["query", "asia", "--given", "either=no", "--given", "lung=yes"], "lung=yes, either=no"),
        (["query", "asai"], "Did you mean 'asia'?"),
        (["report", tmp_path], "no results.json"),
    ]:
        code, _, message = cli(*arguments)
        assert code == 1 and message.count("Error:") == 1 and cause in message.split("Error:")[1], arguments
    assert not (tmp_path / "out").exists()


def test_a_terminal_that_shows_only_ascii():
    command = [sys.executable, "-m", "pgmstudy", "query", "sinus", "--describe"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert rb"Flu \u22a5 Allergy" in printed


def test_help_imports_nothing_heavy():
    heavy = "{'pgmpy', 'pandas', 'numba', 'matplotlib'}"
    code = f"import sys, pgmstudy.cli.main; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
