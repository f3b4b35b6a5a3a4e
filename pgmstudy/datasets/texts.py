"""Texts labelled by sentiment: film reviews and tweets to airlines."""

import re
import tarfile
import zlib

import pandas as pd

from pgmstudy.datasets.download import Source, fetch, require_counts
from pgmstudy.errors import DataError
from pgmstudy.io.tables.reading import read_table

_IMDB = Source(
    "imdb/aclImdb_v1.tar.gz",
    "http://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz",
    "sha256:c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe",
    also=("aclImdb_v1_labelled.tar.gz",),
)
_REVIEW = re.compile(r"(?:^|/)(train|test)/(pos|neg)/(\d+)_(\d+)\.txt$")
_SENTIMENTS = {"pos": "positive", "neg": "negative"}
_TWEETS = Source(
    "tweets/Tweets.csv",
    also=("airline_tweets.csv",),
    advice='Log in to Kaggle, download Tweets.csv from "Twitter US Airline Sentiment"',
)


def load_imdb() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The Large Movie Review Dataset (Maas et al., ACL 2011).

    Returns:
        The 25,000 training and the 25,000 test reviews. The columns are `text` (as published, with `<br />` for a
            line break), `sentiment` ("negative" or "positive") and the reviewer's `stars`, out of 10. Negative and
            positive reviews alternate, so the first rows of either table are balanced too.
    """
    path = fetch(_IMDB)
    reviews: dict[str, list[tuple[int, str, int, str]]] = {"train": [], "test": []}
    try:
        with tarfile.open(path, "r|*") as archive:
            for member in archive:
                if (match := _REVIEW.search(member.name)) and member.isfile() and (file := archive.extractfile(member)):
                    split, label, number, stars = match.groups()
                    reviews[split].append((int(number), _SENTIMENTS[label], int(stars), file.read().decode()))
    except (tarfile.TarError, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise DataError(f"{path} is damaged or cut short. Delete it, and get it again.") from error
    require_counts(path, training_reviews=(len(reviews["train"]), 25_000), test_reviews=(len(reviews["test"]), 25_000))
    train, test = (
        pd.DataFrame(sorted(rows), columns=["number", "sentiment", "stars", "text"])[["text", "sentiment", "stars"]]
        for rows in reviews.values()
    )
    return train, test


def load_airline_tweets() -> pd.DataFrame:
    """14,640 tweets to US airlines, of 16 to 24 February 2015 (CrowdFlower, CC BY-NC-SA 4.0).

    In 1,552 of them a word was replaced by the name of a complaint category, which hints at the label.

    Returns:
        A row for each tweet: its `text`, its `sentiment` by crowd workers ("negative", "neutral" or "positive"), and
            the time it was `created`, in UTC.

    Raises:
        DataError: If the file is not on this machine. Kaggle needs a login, so the message says where to put it.
    """
    path = fetch(_TWEETS)
    data = read_table(path, text=True)
    names = {"text": "text", "airline_sentiment": "sentiment", "tweet_created": "created"}
    require_counts(path, rows=(len(data), 14_640), of_the_needed_columns=(len(names.keys() & set(data)), len(names)))
    data = data[list(names)].rename(columns=names)
    return data.assign(created=pd.to_datetime(data["created"], utc=True))
