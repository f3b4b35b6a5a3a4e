import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from pgmstudy import PgmStudyError, load_comparison
from pgmstudy.evaluate import kl_divergence
from pgmstudy.models import sinus_network

STORED = Path(__file__).parents[1] / "stored/results-v1"


def test_version_1_opens_whole_and_can_be_drawn_again(tmp_path):
    found = load_comparison(STORED)
    density = found.ranking("log_likelihood")
    assert density["value"].to_dict() == pytest.approx({"tree": -2.183886, "markov": -2.411397, "sure": -np.inf})
    assert list(density["verdict"]) == ["best", "cannot be told apart", "worse"]
    assert found.pointwise["log_likelihood"].mean().to_dict() == pytest.approx(density["value"].to_dict())
    for name, value in found.ranking("kl_divergence")["value"].items():
        assert kl_divergence(sinus_network(), found.models[name]).value == pytest.approx(value)
    assert set(found.truth.edges) == set(sinus_network().edges)
    assert found.failures == {"broken": "RuntimeError: on purpose"} and found.settings["folds"] == 2
    assert len(found.curves) == 116 and len(found.margins) == len(found.scores) and len(found.notes) == 4
    assert not found.edge_stability.empty and not found.calibration.empty
    assert "use tree." in found.save(tmp_path).read_text(encoding="utf-8")
    assert "<table" in found._repr_html_()


def test_version_2_opens_whole():
    found = load_comparison(STORED.with_name("results-v2"))
    assert found.winners == {"density": "naive_bayes", "prediction": "naive_bayes"} and 0.3 < found.base_error < 0.6
    assert found.pointwise["log_density"].mean().to_dict() == pytest.approx(
        found.ranking("log_density")["value"].to_dict()
    )
    assert [type(model).__name__ for model in found.models.values()] == ["DiscreteBayesianNetwork", "MixedNetwork"]
    assert found.predictions["boosted_trees"].sum(axis=1).to_numpy() == pytest.approx(1)
    assert found.folds["fold"].value_counts().tolist() == [20, 20] and list(found.reliance["column"]) == ["x", "g"]


def test_a_later_version_and_a_damaged_file_are_refused(tmp_path):
    path = shutil.copytree(STORED, tmp_path / "copy") / "results.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"version": 99}))
    with pytest.raises(PgmStudyError, match="format version 99"):
        load_comparison(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(PgmStudyError, match="damaged"):
        load_comparison(path)
