import numpy as np
from scipy.special import softmax

from pgmstudy.models.segmentation.perceptron import Training, averaged, fit_perceptron


def exclusive_or(seed, n=2000):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(n, 2))
    features = np.column_stack([points * [1, 50] + [seed, 100], np.ones(n)]).astype(np.float32)
    return features, (points.prod(axis=1) > 0).astype(int)


def fitted(seed):
    features, classes = exclusive_or(seed)
    return fit_perceptron(features, np.eye(2, dtype=np.float32)[classes], Training(32, 80, 0), seed)


def test_learns_what_no_linear_model_can():
    features, classes = exclusive_or(0, 3000)
    assert np.mean(fitted(0).predict_proba(features[2000:]).argmax(axis=1) == classes[2000:]) > 0.93


def test_the_average_is_the_members_geometric_mean():
    members, features = [fitted(0), fitted(1)], exclusive_or(0, 50)[0]
    right = softmax(np.mean([np.log(member.predict_proba(features)) for member in members], axis=0), axis=1)
    np.testing.assert_allclose(averaged(members).predict_proba(features), right, atol=1e-5)
