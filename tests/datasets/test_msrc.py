import numpy as np
import pytest

from pgmstudy import DataError, PgmStudyError
from pgmstudy.datasets import generate_scenes, load_msrc


def test_the_validation_list(public_data):
    data = load_msrc("validation")
    assert len(data.images) == len(data.masks) == len(set(data.names)) == 59
    assert all(image.shape == (*mask.shape, 3) for image, mask in zip(data.images, data.masks, strict=True))
    pixels = np.concatenate([mask.ravel() for mask in data.masks])
    assert np.unique(pixels).tolist() == list(range(-1, 21)) and 0.2 < np.mean(pixels < 0) < 0.36
    # The data set's rows are by subject, and a file's name starts with its row.
    subjects = {4: "aeroplane", 5: "cow", 7: "car", 8: "bicycle", 9: "sheep", 10: "flower", 11: "sign", 15: "cat"}
    for name, mask in zip(data.names, data.masks, strict=True):
        if subject := subjects.get(int(name.split("_")[0])):
            assert data.class_names.index(subject) in mask


def test_a_damaged_copy_or_an_unknown_split_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PGMSTUDY_DATA", str(tmp_path))
    (tmp_path / "msrc").mkdir()
    (tmp_path / "msrc" / "Validation.txt").write_text("1_1_s.bmp\r\n" * 59)
    (tmp_path / "msrc" / "msrc_objcategimagedatabase_v2.zip").write_text("cut short")
    with pytest.raises(DataError, match=r"v2\.zip is damaged"):
        load_msrc("validation")
    with pytest.raises(PgmStudyError, match="Did you mean 'validation'"):
        load_msrc("valid")


def test_generated_scenes_follow_their_seed_and_hold_every_class():
    first, again, other = (generate_scenes(3, seed=seed) for seed in (0, 0, 1))
    assert np.array_equal(first.images, again.images) and not np.array_equal(first.images, other.images)
    assert all(np.unique(mask).tolist() == [0, 1, 2, 3, 4] for mask in first.masks)
