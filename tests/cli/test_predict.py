import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pgmstudy import save_network
from pgmstudy.infer import predict_proba
from pgmstudy.models import NaiveBayes, TextNaiveBayes, sinus_network

TEXT_MODEL = Path(__file__).parents[1] / "stored/text-classifier-v1.npz"


@pytest.fixture
def run(cli, tmp_path):
    def on_rows(command, model, rows, *options):
        (tmp_path / "new.csv").write_text(rows)
        return cli(command, model, tmp_path / "new.csv", *options)

    return on_rows


def table_of(printed):
    return pd.read_csv(io.StringIO(printed), dtype={"id": str})


def test_several_targets_and_an_unseen_state(run, tmp_path):
    save_network(sinus_network(), model := tmp_path / "sinus.xml")
    rows = "Nose,Headache,Flu\nyes,no,odd\nrunny,yes,no\nrunny,no,yes\n"
    code, printed, notes = run("predict", model, rows, "--target", "Flu", "--target", "Allergy", "--unseen", "ignore")
    assert code == 0
    assert "'Nose' has 'runny' in 2 rows" in notes
    assert "odd" not in notes
    found, seen = table_of(printed), pd.DataFrame({"Nose": ["yes", None, None], "Headache": ["no", "yes", "no"]})
    assert list(found["Nose"]) == ["yes", "runny", "runny"]
    for target in ("Flu", "Allergy"):
        expected = predict_proba(sinus_network(), seen, target)
        np.testing.assert_allclose(found[f"P({target}=yes)"], expected["yes"])
        assert list(found[f"predicted {target}"]) == list(expected.idxmax(axis=1))
    assert run("predict", model, rows)[0] == 2
    assert "--text is for" in run("predict", model, rows, "--target", "Flu", "--text", "Nose")[2]


@pytest.mark.parametrize("rows", ["id,heat\n1,39.5\n2,high\n3,36.5\n4,?\n", "id;heat\n1;39,5\n2;high\n3;36,5\n4;?\n"])
def test_a_word_in_a_binned_column_costs_only_its_own_cell(run, tmp_path, rows):
    train = pd.DataFrame({"heat": ["(38, inf)", "(-inf, 38]"]})
    save_network(NaiveBayes().fit(train, ["flu", "well"]).to_network("y"), model := tmp_path / "heat.xml")
    code, printed, notes = run("predict", model, rows, "--target", "y", "--unseen", "ignore")
    assert code == 0
    assert "'heat' has 'high' in 1 row." in notes
    np.testing.assert_allclose(table_of(printed)["P(y=flu)"], [2 / 3, 1 / 2, 1 / 3, 1 / 2])


def test_a_text_classifier_finds_its_column(run):
    rows = 'id,review\n007,"Great, fun"\n008,dull\n009,\n'
    code, printed, notes = run("predict", TEXT_MODEL, rows, "--target", "label")
    found, expected = table_of(printed), TextNaiveBayes.load(TEXT_MODEL).predict_proba(["Great, fun", "dull", ""])
    assert code == 0
    assert "without a text" in notes
    assert list(found["id"]) == ["007", "008", "009"]
    assert list(found["predicted label"][:2]) == ["good", "bad"]
    np.testing.assert_allclose(found[["P(label=bad)", "P(label=good)"]], expected)
    assert run("predict", TEXT_MODEL, rows)[1] == printed
    assert "predicts only 'label'" in run("predict", TEXT_MODEL, rows, "--target", "id")[2]
    renamed = rows.replace("review", "body")
    assert "--text" in run("predict", TEXT_MODEL, renamed)[2]
    assert run("predict", TEXT_MODEL, renamed, "--text", "body")[1] == printed.replace("review", "body")


@pytest.mark.parametrize(("good", "bad"), [("good", "bad"), (10, 2), (True, False)])
def test_a_text_classifier_is_scored(run, tmp_path, good, bad):
    TextNaiveBayes(min_texts=1).fit(["fun", "dull"], [good, bad]).save(model := tmp_path / "unnamed.npz")
    rows = f"body,y\nfun,{good}\ndull,{bad}\ndull,{bad}\nfun,{bad}\nfun,NA\n"
    code, printed, notes = run("evaluate", model, rows, "--target", "y", "--text", "body", "--bits")
    values = {line.split()[0]: float(line.split()[1]) for line in printed.splitlines()[2:]}
    expected = {"conditional_log_likelihood": np.log2([2 / 3] * 3 + [1 / 3]).mean(), "classification_error": 0.25}
    assert code == 0
    assert "lack of a target: 1" in notes
    assert values == pytest.approx(expected, abs=1e-3)
    assert "--text" in run("evaluate", model, rows, "--target", "y")[2]


def test_a_damaged_text_classifier_is_named(run, tmp_path):
    (model := tmp_path / "cut.npz").write_bytes(TEXT_MODEL.read_bytes()[:200])
    code, _, error = run("predict", model, "review\nfun\n")
    assert code == 1
    assert "cut.npz is not a saved text classifier, or is damaged" in error


def test_an_infinite_score_of_a_text_classifier_has_its_cause(run, tmp_path):
    TextNaiveBayes(pseudo_count=0, min_texts=1).fit(["fun", "dull"], ["up", "down"]).save(model := tmp_path / "raw.npz")
    notes = run("evaluate", model, "body,y\nfun,down\nfun,up\n", "--target", "y", "--text", "body")[2]
    assert "probability zero to the true label of 1 " in notes
