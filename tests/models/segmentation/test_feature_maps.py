import json
import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from joblib.externals.loky import get_reusable_executor
from PIL import Image
from scipy import ndimage

from pgmstudy import DataError, ModelError, PgmStudyError
from pgmstudy.models.segmentation import Segmenter, pretrained, segmentation_scores
from pgmstudy.models.segmentation.superpixels import pooled, split_image
from pgmstudy.runtime.parallel import run_tasks

STORED = Path(__file__).parents[2] / "stored"
SMALL = {"superpixels": 60, "context": "none", "folds": 2}


def coarse(image):
    return image[::4, ::4] / 255


def accuracy(masks, predicted):
    return segmentation_scores(masks, predicted).summary["value"]["pixel_accuracy"]


def assert_as_stored(segmenter, name):
    [field] = segmenter.fields([STORED / "segmenter_v1/scene.png"])
    with np.load(STORED / "segmenter_v2/expected.npz") as expected:
        assert np.mean(field.segmentation() == expected[f"{name}_mask"]) > 0.99
        assert np.abs(field.with_edges(penalty=0).uncertainty() - expected[f"{name}_node_uncertainty"]).mean() < 2e-3
    assert segmenter.class_scores_["pixels"].sum() == 6 * 60 * 80


@pytest.mark.parametrize("shape", [(1, 1), (5, 9), (60, 80), (70, 200)])
def test_pooling_is_the_mean_of_the_stretched_map(train, shape):
    labels = split_image(train.images[0], 40, 320)[0].labels
    values = np.random.default_rng(0).normal(size=(*shape, 2)).astype(np.float32)
    stretched = ndimage.zoom(values[..., 1], np.divide(labels.shape, shape), order=1, mode="nearest", grid_mode=True)
    np.testing.assert_allclose(
        pooled(values, labels)[:, 1], ndimage.mean(stretched, labels, np.unique(labels)), atol=1e-5
    )


def test_a_function_teaches_what_the_own_features_cannot_see(train, unseen, tmp_path):
    """They do not tell left from right."""

    def across(image):
        return np.linspace(-1, 1, 8).reshape(1, 8, 1).repeat(20, axis=2)

    sides = [np.tile(np.arange(80) >= 40, (60, 1)).astype(int)] * 4
    plain, helped = (Segmenter(features=one, **SMALL).fit(train.images[:4], sides) for one in (None, across))
    assert (
        accuracy(sides, plain.predict(unseen.images[:4]))
        < 0.8
        < 0.9
        < accuracy(sides, helped.predict(unseen.images[:4]))
    )
    helped.save(tmp_path / "model.npz")
    loaded = Segmenter.load(tmp_path / "model.npz", features=across)
    np.testing.assert_array_equal(loaded.predict(unseen.images[:1]), helped.predict(unseen.images[:1]))


def test_the_stored_example_needs_its_function_again():
    path = STORED / "segmenter_v2/function.npz"
    assert_as_stored(Segmenter.load(path, features=coarse), "function")
    with pytest.raises(ModelError, match="fitted with a Python function"):
        Segmenter.load(path)
    with pytest.raises(DataError, match="has 2 channels, but had 3"):
        Segmenter.load(path, features=lambda image: image[..., :2]).predict([STORED / "segmenter_v1/scene.png"])
    with pytest.raises(ModelError, match="fitted without features"):
        Segmenter.load(STORED / "segmenter_v1/segmenter.npz", features=coarse)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (lambda image: image[..., 0], r"feature map of images\[0\] must be numbers of shape \(rows, columns, channels"),
        (lambda image: image * np.nan, "holds NaN"),
        (lambda image: np.ones((2, 2, len(image))), "same number of channels"),
        (lambda image: np.ones((1, 1, 5000)), "limit is 4,096"),
        ("dino", "is not a model's folder.*'dinov2'"),
        (Path("no/where"), "is not a model's folder"),
        (3, "or a function"),
    ],
)
def test_bad_features_are_named(train, features, message):
    with pytest.raises(PgmStudyError, match=message):
        Segmenter(features=features).fit([train.images[0], train.images[1][:9]], [train.masks[0], train.masks[1][:9]])


def test_a_worker_that_loads_a_large_model_is_not_replaced():
    def task(megabytes, _):
        if megabytes and "model" not in vars(sys):
            sys.model = np.ones(megabytes * 2**20, np.uint8)
        time.sleep(0.6)  # loky looks at a worker's memory once a second
        return os.getpid()

    try:
        assert len({pid for megabytes in (0, 350) for pid in run_tasks(task, megabytes, range(8), n_jobs=2)}) == 2
    finally:
        get_reusable_executor().shutdown()


def test_a_missing_extra_is_named(train, monkeypatch):
    pretrained._network.cache_clear()
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(PgmStudyError, match=r"pip install .*\[pretrained\]"):
        Segmenter(features="dinov2").fit(train.images, train.masks)


def test_dinov2_gives_the_networks_own_map_of_pixels_normalised_as_published(dinov2, train):
    import torch
    from transformers import Dinov2Backbone

    image = train.images[0][:42, :70]
    pixels = (image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        [expected] = Dinov2Backbone.from_pretrained(dinov2)(torch.tensor(pixels.transpose(2, 0, 1)[None]).float())[0]
    found = pretrained.Dinov2("facebook/dinov2-small", 70)(image)
    np.testing.assert_allclose(found, expected[0].permute(1, 2, 0), atol=2e-3)


def test_the_stored_example_with_dinov2_from_the_hub_or_a_folder(dinov2):
    for features in (None, dinov2):
        assert_as_stored(Segmenter.load(STORED / "segmenter_v2/dinov2.npz", features=features), "dinov2")


def test_another_model_is_refused(dinov2, tmp_path):
    from safetensors.numpy import load_file, save_file

    def load():
        pretrained._network.cache_clear()
        Segmenter.load(STORED / "segmenter_v2/dinov2.npz", features=tmp_path)

    weights = load_file(dinov2 / "model.safetensors")
    shutil.copyfile(dinov2 / "config.json", tmp_path / "config.json")
    (tmp_path / "pytorch_model.bin").write_bytes(b"a pickle is never opened")
    with pytest.raises(ModelError, match=r"could not be loaded.*model\.safetensors"):
        load()
    save_file({"layernorm.bias": weights["layernorm.bias"]}, tmp_path / "model.safetensors")
    with pytest.raises(ModelError, match="weights are missing"):
        load()
    save_file(weights | {"layernorm.bias": weights["layernorm.bias"] + 0.1}, tmp_path / "model.safetensors")
    with pytest.raises(ModelError, match="is not the model that"):
        load()
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    with pytest.raises(ModelError, match="Its type is 'bert'"):
        load()


def test_an_unreachable_hub_is_named(dinov2, train, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match=r"from the model hub.*Without a connection, give .* a folder"):
        Segmenter(features="nobody/nothing").fit(train.images, train.masks)


def test_dinov2_on_the_command_line(dinov2, train, cli, tmp_path):
    for folder, pictures in (("images", train.images), ("masks", train.masks)):
        (tmp_path / folder).mkdir()
        for number, picture in enumerate(pictures[:3]):
            Image.fromarray(picture.astype(np.uint8)).save(tmp_path / folder / f"{number}.png")
    images, model, moved = tmp_path / "images", tmp_path / "m.npz", shutil.copytree(dinov2, tmp_path / "dino")
    flags = ["--features", moved, "--resolution", 84, "--superpixels", 60, "--out", model]
    assert cli("segment", "fit", images, tmp_path / "masks", *flags)[0] == 0
    shutil.rmtree(moved)
    pretrained._network.cache_clear()
    assert "is not a model's folder" in cli("segment", "predict", model, images, "--out", tmp_path / "out")[2]
    assert cli("segment", "predict", model, images, "--out", tmp_path / "out", "--features", "dinov2")[0] == 0
    assert np.mean(np.array(Image.open(tmp_path / "out/masks/0.png")) == train.masks[0]) > 0.85
