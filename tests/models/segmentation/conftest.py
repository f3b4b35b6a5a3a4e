import pytest

from pgmstudy.datasets import generate_scenes
from pgmstudy.models import Segmenter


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
