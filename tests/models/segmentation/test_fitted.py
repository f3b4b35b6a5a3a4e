import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pgmstudy import ModelError, PgmStudyError, TooLargeError
from pgmstudy.models.segmentation import Segmenter, fitted

STORED = Path(__file__).parents[2] / "stored" / "segmenter_v1"


def test_a_loaded_segmenter_gives_the_same_answers(segmenter, unseen, tmp_path):
    for _ in range(2):
        segmenter.save(tmp_path / "model.npz")
    loaded = Segmenter.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict(unseen.images[:2]), segmenter.predict(unseen.images[:2]))
    for table in (lambda s: s.fields(unseen.images[:1])[0].marginals(), lambda s: s.edge_search_):
        pd.testing.assert_frame_equal(table(loaded), table(segmenter), check_exact=True)


def test_the_stored_example_still_segments_as_it_did():
    segmenter = Segmenter.load(STORED / "segmenter.npz")
    assert segmenter.classes_.tolist() == ["sky", "grass", "water", "cow", "boat"]
    [field] = segmenter.fields([STORED / "scene.png"])
    with np.load(STORED / "expected.npz") as expected:
        assert np.mean(field.segmentation() == expected["mask"]) > 0.99
        # Node potentials on their own show any change to the features.
        assert np.abs(field.with_edges(penalty=0).uncertainty() - expected["node_uncertainty"]).mean() < 2e-3


def rewritten(path, change=None, **arrays):
    with np.load(STORED / "segmenter.npz") as archive:
        parts = dict(archive)
    header = json.loads(parts["pgmstudy_segmenter"].tobytes()) | (change or {})
    np.savez(path, **parts | {"pgmstudy_segmenter": np.frombuffer(json.dumps(header).encode(), np.uint8)} | arrays)
    return path


class Marker:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickled_object_in_the_file_is_refused_and_not_run(tmp_path):
    path = rewritten(tmp_path / "model.npz", mean=np.array([Marker(tmp_path / "ran")]))
    with pytest.raises(ModelError, match="damaged"):
        Segmenter.load(path)
    assert not (tmp_path / "ran").exists()


def test_damaged_newer_and_oversized_files_are_refused(tmp_path, monkeypatch):
    path, whole = tmp_path / "model.npz", (STORED / "segmenter.npz").read_bytes()
    for content in (b"", b"some text", whole[:5000], whole[:5000] + bytes(50) + whole[5050:]):
        path.write_bytes(content)
        with pytest.raises(ModelError, match=r"model\.npz is not a saved segmenter, or is damaged"):
            Segmenter.load(path)
    for arrays in ({"pair_costs": np.zeros((4, 4))}, {"mean": np.zeros(3)}, {"output_bias": np.full(5, np.nan)}):
        with pytest.raises(ModelError, match="damaged"):
            Segmenter.load(rewritten(path, **arrays))
    with pytest.raises(ModelError, match="version 3"):
        Segmenter.load(rewritten(path, {"version": 3}))
    monkeypatch.setattr(fitted, "MAX_MODEL_BYTES", 1000)
    with pytest.raises(TooLargeError, match="limit is 1,000"):
        Segmenter.load(STORED / "segmenter.npz")


def test_saving_never_replaces_another_file(segmenter, tmp_path):
    np.savez(tmp_path / "data.npz", x=[1])
    before = (tmp_path / "data.npz").read_bytes()
    for path in (tmp_path / "data.npz", tmp_path):
        with pytest.raises(PgmStudyError, match="Nothing was replaced"):
            segmenter.save(path)
    assert (tmp_path / "data.npz").read_bytes() == before
