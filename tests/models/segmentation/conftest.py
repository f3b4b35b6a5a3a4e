from pathlib import Path

import pytest

from pgmstudy.datasets import generate_scenes
from pgmstudy.models.segmentation import Segmenter


@pytest.fixture(scope="session")
def train():
    return generate_scenes(12, seed=0)


@pytest.fixture(scope="session")
def unseen():
    return generate_scenes(8, seed=1)


@pytest.fixture(scope="session")
def segmenter(train):
    return Segmenter(superpixels=80, context="none", folds=2).fit(
        train.images, train.masks, class_names=train.class_names
    )


@pytest.fixture(scope="session")
def dinov2():
    """A folder with the real facebook/dinov2-small."""
    for module in ("torch", "transformers"):
        pytest.importorskip(module, reason="needs the extra 'pretrained'")
    from huggingface_hub import hf_hub_download

    try:
        files = [hf_hub_download("facebook/dinov2-small", name) for name in ("config.json", "model.safetensors")]
    except Exception as error:
        pytest.skip(f"facebook/dinov2-small cannot be had: {error}")
    return Path(files[0]).parent
