"""A user's dated texts, split into the labelled past and the rest."""

import pandas as pd

from pgmstudy.errors import DataError, first_few, listing
from pgmstudy.io.tables.reading import read_table
from pgmstudy.notes import warn
from pgmstudy.runtime.storage import PathLike
from pgmstudy.tables.dates import parse_dates
from pgmstudy.tables.states import to_python

_FEWEST_TRAINING_TEXTS = 20
_RARE = 0.1  # of the commonest label's count


def split_texts(
    texts: PathLike | pd.DataFrame,
    state: str,
    *,
    start: str | None = None,
    training: PathLike | pd.DataFrame | None = None,
    date: str = "date",
    text: str = "text",
    label: str = "label",
    date_format: str = "ISO8601",
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split dated texts into earlier ones to train a classifier on, and later ones for `sentiment_index`.

    Args:
        texts: A table or its file, with a row for each text. Those to index need no label.
        state: The label whose share is wanted, such as "negative". Case and spaces at the ends do not matter. Any
            other label counts against it, and a warning names those that look mistyped: rare, or not in training.
        start: The first day to index, as "2024-12-31". None starts after the last labelled text or, if the labels
            run to the end, halfway through the days. With `training`, None indexes all texts.
        training: Another table or file of labelled texts, to train on in place of the earlier ones. Its dates are
            not read.
        date: The name of the column of dates.
        text: The name of the column of texts.
        label: The name of the column of labels.
        date_format: How the dates are written if they are text, such as "%d/%m/%Y".

    Returns:
        The training texts, all labelled and each only once, and the texts to index. Both are in order of time, with
            the columns `date` (not for `training`), `text` and `truth`: whether the label is `state`, or missing.

    Examples:
        >>> import pandas as pd
        >>> posts = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=50), "label": ["up", "down"] * 25})
        >>> posts["text"] = [f"post {number}" for number in range(50)]
        >>> earlier, later = split_texts(posts, "down", start="2024-02-01")
        >>> len(earlier), len(later), list(later)
        (31, 19, ['date', 'text', 'truth'])
    """
    later = _columns(texts, label, date=date, text=text)
    later = later.assign(date=parse_dates(later["date"], date_format)).sort_values("date", kind="stable")
    past = later["date"] < _first_day(later, start) if start or training is None else pd.Series(False, later.index)
    earlier, later = later[past] if training is None else _columns(training, label, text=text), later[~past]
    # A repeated text would be in two folds at once, and flatter the error rates.
    earlier = earlier.dropna(subset="label").drop_duplicates("text")
    if len(earlier) < _FEWEST_TRAINING_TEXTS or later.empty:
        raise DataError(
            f"There are {len(earlier):,} texts to train on and {len(later):,} to index, but at least "
            f"{_FEWEST_TRAINING_TEXTS} different ones and 1 are needed. Check the label column {label!r}, the text "
            f"column {text!r}, the start and any training."
        )
    wanted, labels = _label_key(state), sorted(set(earlier["label"]))
    if wanted not in labels:
        raise DataError(f"No training text has the label {state!r}. The state must be one of {listing(labels)}.")
    if len(labels) == 1:
        raise DataError(f"Every training text has the label {state!r}. A classifier needs texts without it too.")
    _question_labels(earlier["label"], later["label"], wanted)
    earlier["truth"] = earlier.pop("label") == wanted
    truth = (later["label"] == wanted).astype("boolean").mask(later["label"].isna())
    return earlier.reset_index(drop=True), later.drop(columns="label").assign(truth=truth).reset_index(drop=True)


def _columns(source: PathLike | pd.DataFrame, label: str, **needed: str) -> pd.DataFrame:
    table = source if isinstance(source, pd.DataFrame) else read_table(source, text=list(needed.values()))
    if absent := [name for name in needed.values() if name not in table]:
        raise DataError(f"The table has no column {listing(absent)}. It has {listing(table.columns)}.")
    found = table.reindex(columns=[*needed.values(), label]).set_axis([*needed, "label"], axis=1)
    labels = found["label"].astype(object).map(_label_key, na_action="ignore")
    return found.assign(label=labels.mask(labels == "")).reset_index(drop=True)


def _label_key(label: object) -> str:
    return str(to_python(label)).strip().lower()


def _question_labels(trained: pd.Series, later: pd.Series, wanted: str) -> None:
    counts, known = pd.concat([trained.astype(object), later.astype(object)]).value_counts(), set(trained)
    others = counts.drop(wanted)
    doubted = [
        f"{label!r} ({count:,})"
        for place, (label, count) in enumerate(others.items())
        # The commonest other label may be rare and yet be meant.
        if (place > 0 and count < _RARE * counts.max()) or label not in known or label.rstrip(".,;:!?") == wanted
    ]
    if doubted:
        message = f"These labels count as not {wanted!r}: {first_few(doubted, 8)}. Correct any that are mistyped."
        warn(message, stacklevel=4)


def _first_day(texts: pd.DataFrame, start: str | None) -> pd.Timestamp:
    dates = texts["date"]
    if start:
        return parse_dates([start])[0].tz_localize(None).tz_localize(dates.dt.tz)
    unlabelled = dates[dates > dates[texts["label"].notna()].max()]
    return unlabelled.min() if len(unlabelled) else dates.dt.normalize().drop_duplicates().quantile(0.5, "lower")
