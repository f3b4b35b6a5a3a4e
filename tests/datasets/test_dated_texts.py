import pandas as pd
import pytest

from pgmstudy import DataError, PgmStudyWarning
from pgmstudy.datasets import split_texts

pytestmark = pytest.mark.filterwarnings("error::pgmstudy.PgmStudyWarning")


@pytest.fixture
def posts():
    """Sixty days, latest first. The second text repeats the first."""
    texts = [f"post {max(number, 1)}" for number in range(60)]
    table = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=60), "text": texts, "label": ["Up", "down"] * 30})
    return table.iloc[::-1].set_axis([0] * 60)


def test_labels_to_the_end_are_split_halfway_without_repeats(posts):
    earlier, later = split_texts(posts, "UP")
    assert (len(earlier), len(later)) == (28, 31)
    assert list(earlier.index) == list(range(28)) and list(later.index) == list(range(31))
    assert earlier.date.is_monotonic_increasing and earlier.date.max() < later.date.min()
    assert later.truth.tolist() == [False, True] * 15 + [False]


def test_the_index_starts_where_the_labels_end(posts):
    _, later = split_texts(posts.assign(label=[None] * 10 + ["up", "down"] * 25), "up")
    assert len(later) == 10 and later.truth.isna().all()


@pytest.mark.parametrize(("start", "n_later"), [(None, 60), ("2024-02-01", 29)])
def test_separate_training_needs_no_dates(posts, start, n_later):
    earlier, later = split_texts(posts, "up", training=posts[["text", "label"]], start=start)
    assert (list(earlier), len(earlier), len(later)) == (["text", "truth"], 59, n_later)


def test_a_missing_column_is_named(posts):
    with pytest.raises(DataError, match="no column 'day'"):
        split_texts(posts, "up", date="day")


def test_a_label_is_the_same_with_spaces_or_as_a_float(posts):
    assert split_texts(posts.assign(label=["up ", "down", " UP", "down"] * 15), "up")[1].truth.sum() == 16
    gapped = posts.assign(label=[1, 0] * 25 + [None] * 10)
    assert split_texts(gapped, "1", training=posts.assign(label=[1, 0] * 30))[1].truth.sum() == 25


def test_a_blank_label_is_no_label(posts):
    _, later = split_texts(posts.assign(label=["", " "] * 5 + ["up", "down"] * 25), "up")
    assert len(later) == 10 and later.truth.isna().all()


@pytest.mark.parametrize(
    ("labels", "named"),
    [
        (["up", "down"] * 25 + ["upp", "down"] + ["up", "down"] * 4, r"'upp' \(1\)"),
        (["up", "down", "up."] * 20, r"'up.' \(20\)"),
        (["u", "d"] * 10 + ["up", "down"] * 20, r"'u' \(10\)"),
    ],
)
def test_a_label_that_may_be_mistyped_is_named(posts, labels, named):
    with pytest.warns(PgmStudyWarning, match=named):
        split_texts(posts.assign(label=labels), "up")


@pytest.mark.parametrize("labels", [[1, 0, -1] * 20, [1] * 58 + [0] * 2])
def test_a_third_label_or_a_rare_second_one_is_not_doubted(posts, labels):
    assert split_texts(posts.assign(label=labels), "1")[0].truth.any()


def test_training_needs_texts_without_the_label_too(posts):
    with pytest.raises(DataError, match="Every training text has the label 'up'"):
        split_texts(posts.assign(label="up"), "up")
