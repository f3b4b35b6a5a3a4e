"""A sentiment index from dated texts, corrected for the classifier's errors, against a reference series.

Without a file it runs on the airline tweets, against the share that crowd workers labelled.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_predict

from pgmstudy import DataError, parse_dates, read_table
from pgmstudy.datasets import load_airline_tweets
from pgmstudy.models import TextNaiveBayes, lagged_correlation, sentiment_index
from pgmstudy.plot import plot_lagged_correlation, plot_sentiment_index
from pgmstudy.report import Report, run_case_study

# In the published tweets these words were replaced by the names of complaint categories, which hint at the label.
REPLACED = {"Cancelled Flight": "cancel", "Late Flight": "late", "Flight Booking Problems": "booking"}
SPOT_CHECK = 500  # indexed texts whose labels measure the error rates again, in case they have drifted
CLASSIFIERS = {
    "multinomial": TextNaiveBayes(),
    "NB-weighted": TextNaiveBayes(nb_weighted=True),
    "NB-weighted with bigrams": TextNaiveBayes(nb_weighted=True, ngrams=2),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("texts", nargs="?", help="a table of dated texts, some of them labelled")
parser.add_argument("--date", default="date", help="the column of dates (default: date)")
parser.add_argument("--text", default="text", help="the column of texts (default: text)")
parser.add_argument("--label", default="label", help="the column of labels (default: label)")
parser.add_argument(
    "--state", type=str.lower, default="negative", help="the label whose share is the index (default: negative)"
)
parser.add_argument("--training", metavar="FILE", help="labelled texts to train on, in place of the earlier days")
parser.add_argument("--start", help="the index's first day, as 2024-12-31 (default: after the labels end, or halfway)")
parser.add_argument("--reference", metavar="FILE", help="a table of two columns, dates and values, such as a poll")
parser.add_argument("--changes", action="store_true", help="correlate changes, not levels; use this for a price")
parser.add_argument("--period", help="hour, day, week, month or a length such as 6h (default: day; 3h for the tweets)")
parser.add_argument("--window", type=int, default=3, help="periods to smooth over (default: 3)")
parser.add_argument("--max-lag", type=int, default=6, help="the longest lead or lag, in periods (default: 6)")
parser.add_argument("--date-format", default="ISO8601", help="for dates written another way, such as %%d/%%m/%%Y")


def airline_tweets():
    tweets = load_airline_tweets()
    date = tweets.created.dt.tz_convert("America/Los_Angeles")
    return pd.DataFrame({"date": date, "text": tweets.text.replace(REPLACED, regex=True), "label": tweets.sentiment})


def generated_posts(n=5000):
    rng = np.random.default_rng(0)
    days = np.sort(rng.random(n)) * 60
    negative = rng.random(n) < 0.45 + 0.3 * np.sin(days / 3)
    words = [rng.binomial(200, 0.51 if mood else 0.49, size=8) for mood in negative]
    return pd.DataFrame(
        {
            "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
            "text": [" ".join(f"word{number}" for number in post) for post in words],
            "label": np.where(negative, "negative", "positive"),
        }
    )


def read_columns(path, options, as_written):
    """The file's date, text and label columns under those names. Only those to keep `as_written` must be there."""
    columns = {role: getattr(options, role) for role in ("date", "text", "label")}
    table = read_table(path, text=[columns[role] for role in as_written])
    found = table.reindex(columns=list(columns.values())).set_axis(list(columns), axis=1)
    return found.assign(label=found.label.astype(object).map(lambda label: str(label).lower(), na_action="ignore"))


def read_reference(path):
    table = read_table(path)
    if table.shape[1] != 2:
        raise DataError(f"{path} must have two columns, dates and then values, but has {table.shape[1]}.")
    return table.set_index(table.columns[0]).iloc[:, 0]


def split(texts, options):
    """The labelled texts to train on, and the later ones to index."""
    if options.training:
        earlier = read_columns(options.training, options, ["text"])
        later = texts[texts.date >= first_day(texts, options.start)] if options.start else texts
    else:
        start = first_day(texts, options.start)
        earlier, later = texts[texts.date < start], texts[texts.date >= start]
    # A repeated text would be in two folds at once, and flatter the error rates.
    earlier = earlier.dropna(subset="label").drop_duplicates("text")
    if len(earlier) < 20 or later.empty:
        raise DataError(
            f"There are {len(earlier)} texts to train on and {len(later)} to index. See --label, --start, --training."
        )
    if options.state not in set(earlier.label):
        labels = ", ".join(sorted(set(earlier.label))[:10])
        raise DataError(f"No training text has the label {options.state!r}. Give --state one of: {labels}.")
    return earlier, later


def first_day(texts, start):
    if start:
        return parse_dates([start])[0].tz_localize(None).tz_localize(texts.date.dt.tz)
    unlabelled = texts.date[texts.date > texts.date[texts.label.notna()].max()]
    return unlabelled.min() if len(unlabelled) else texts.date.dt.normalize().drop_duplicates().quantile(0.5, "lower")


def best_classifier(texts, truth):
    """The classifier whose two flagging rates are furthest apart, as the correction divides by that gap."""
    held_out = {name: cross_val_predict(model, texts, truth, cv=5) for name, model in CLASSIFIERS.items()}
    best = max(held_out, key=lambda name: held_out[name][truth].mean() - held_out[name][~truth].mean())
    return best, held_out[best]


def rates(flagged, truth, state):
    shares = pd.Series(np.asarray(flagged)).groupby(truth.to_numpy()).mean().reindex([True, False])
    return f"{shares.iloc[0]:.1%} of the {state} ones and {shares.iloc[1]:.1%} of the others"


def agreement(index, labelled):
    both = index.assign(labelled=labelled).dropna()
    return (
        f"on average {100 * (both.share - both.labelled).abs().mean():.1f} points from the labelled share, which its "
        f"interval holds in {both.labelled.between(both.low, both.high).sum()} of {len(both)} periods"
    )


def study(options):
    if options.texts:
        source, texts = options.texts, read_columns(options.texts, options, ["date", "text"])
        texts["date"] = parse_dates(texts.date, options.date_format)
    elif options.quick:
        source, texts = "Generated posts, not real ones", generated_posts()
    else:
        source, texts = "Twitter US Airline Sentiment (CrowdFlower, CC BY-NC-SA 4.0), Pacific time", airline_tweets()
    period = options.period or ("day" if options.texts or options.quick else "3h")
    earlier, later = split(texts.sort_values("date", kind="stable"), options)

    truth = earlier.label == options.state
    name, held_out = best_classifier(earlier.text, truth)
    flagged = CLASSIFIERS[name].fit(earlier.text, truth).predict(later.text)
    timing = {"period": period, "window": options.window}
    index = sentiment_index(later.date, flagged, checked=(truth, held_out), **timing)
    findings = [
        f"The best of {len(CLASSIFIERS)} classifiers on the {len(earlier):,} training texts is {name}. Of those held "
        f"out, it flags {rates(held_out, truth, options.state)}.",
        f"Over {len(later):,} texts to index, the corrected {options.state} share runs from {index.share.min():.1%} "
        f"to {index.share.max():.1%}.",
    ]

    known, labelled = later.assign(flagged=flagged, truth=later.label == options.state).dropna(subset="label"), None
    if len(known):
        labelled = sentiment_index(known.date, known.truth, **timing).share.rename("Labelled share")
        findings += [
            f"It is {agreement(index, labelled)}. Uncorrected it is {100 * (index.raw - labelled).abs().mean():.1f} "
            "points away.",
            f"Among the indexed texts the classifier flags {rates(known.flagged, known.truth, options.state)}.",
        ]
    if len(known) >= 4 * SPOT_CHECK:
        spot = known.sample(SPOT_CHECK, random_state=0)
        rechecked = sentiment_index(later.date, flagged, checked=(spot.truth, spot.flagged), **timing)
        findings.append(
            f"With error rates from a random {SPOT_CHECK} of those, it is {agreement(rechecked, labelled)}."
        )
    reference = read_reference(options.reference) if options.reference else labelled
    if reference is not None:
        settings = {"max_lag": options.max_lag, "changes": options.changes, "date_format": options.date_format}
        lags = lagged_correlation(index.share, reference, **settings)
        peak = lags.correlation.abs().idxmax()
        findings.append(
            f"Its strongest correlation with {reference.name!r} is {lags.correlation[peak]:.2f} "
            f"({lags.low[peak]:.2f} to {lags.high[peak]:.2f}), at a lead of {peak} periods."
        )

    report = Report("Sentiment index", f"{source}. Period: {period}, smoothed over {options.window}.")
    report.answer(*findings)
    report.heading("The index")
    report.figure(plot_sentiment_index(index, labelled=labelled), "index", f"The {options.state} share; 95% intervals.")
    report.text(
        "The correction assumes that the classifier errs as often on these texts as on those it was checked on."
    )
    report.table(index, "index", "The figure's numbers", folded=True)
    if reference is not None:
        report.heading("Correlation at each lag")
        report.figure(plot_lagged_correlation(lags), "lags", "95% intervals, each for one lag alone.")
        if options.reference:
            report.text(
                f"Smoothing delays the index by about {(options.window - 1) / 2:g} periods; --window 1 does not."
            )
        report.table(lags, "lags", "The figure's numbers", folded=True)
    return report


if __name__ == "__main__":
    run_case_study(study, parser)
