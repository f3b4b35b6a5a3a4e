import numpy as np
import pandas as pd
import pytest

from pgmstudy import ModelError, PgmStudyError
from pgmstudy.models.segmentation.field import EdgeModel, ImageField
from pgmstudy.models.segmentation.superpixels import split_image
from tests import oracles


def small_field(image, names, seed):
    superpixels, _ = split_image(image, 6, 320)
    probabilities = np.random.default_rng(seed).dirichlet(np.ones(len(names)), len(superpixels))
    edges = EdgeModel(1 - np.eye(len(names)), 0.6, 0.7, temperature=1.5)
    return ImageField(superpixels, probabilities, edges, pd.Series(names, range(10, 10 + len(names))))


@pytest.mark.parametrize("names", [["a", "b"], ["<script>", "=SUM(A1)", "c"]])
def test_decoding_and_marginals_agree_with_the_enumerated_pgmpy_network(train, names):
    for seed, image in enumerate(train.images[:4]):
        field = small_field(image, names, seed)
        model = field.to_pgmpy()
        assert model.check_model() and model.number_of_edges() > 0
        joint = oracles.joint(model)
        best = np.array([10 + names.index(name) for name in joint.idxmax()])
        np.testing.assert_array_equal(field.segmentation(), best[field.superpixels])
        exact = np.array([joint.groupby(level=name).sum()[names] for name in joint.index.names])
        np.testing.assert_allclose(field.marginals()[names], exact, atol=0.02)
        np.testing.assert_allclose(field.uncertainty(), 1 - exact.max(axis=1)[field.superpixels], atol=0.02)


def test_a_users_pair_table_is_matched_by_name_and_picks_the_method(train):
    field = small_field(train.images[0], ["a", "b", "c"], 0)
    table = pd.DataFrame([[0, 1, 9], [1, 0, 1], [9, 1, 0]], list("bca"), list("bca"))
    changed = field.with_edges(pair_table=table)
    assert (field.method, changed.method) == ("alpha-expansion", "message passing")
    assert field.with_edges(penalty=0).method == "independent"
    factor = changed.to_pgmpy().factors[-1]
    assert np.log(factor.values[0, 1]) == pytest.approx(9 * np.log(factor.values[0, 2]))
    with pytest.raises(ModelError, match="each class"):
        field.with_edges(pair_table=table.iloc[:2])
    with pytest.raises(ModelError, match="symmetric"):
        field.with_edges(pair_table=table.assign(a=[1, 2, 3]))
    with pytest.raises(PgmStudyError, match="penalty"):
        field.with_edges(penalty=-1)
