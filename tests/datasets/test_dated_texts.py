import pandas as pd
import pytest

from pgmstudy import DataError
from pgmstudy.datasets import split_texts


@pytest.fixture
def posts():
    """Sixty days, latest first. The second text repeats the first."""
    texts = [f"post {max(number, 1)}" for number in range(60)]
    table = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=60), "text": texts, "label": ["Up", "down"] * 30})
    return table.iloc[::-1].set_axis([0] * 60)


def test_labels_to_the_end_are_split_halfway_without_repeats(posts):
    earlier, later = split_texts(posts, "UP")
    assert (len(earlier), len(later)) == (28, 31)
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
