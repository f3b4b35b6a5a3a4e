"""Handwritten words: letters alone against a chain, generative against discriminative, and which loss to count."""

import numpy as np
import pandas as pd
from matplotlib import pyplot
from sklearn.datasets import load_digits
from sklearn.model_selection import GroupShuffleSplit

from pgmstudy.datasets import load_letters
from pgmstudy.models import ChainLabeler
from pgmstudy.report import Report, run_case_study

ALONE, CHAIN = "Independent, discriminative", "Chain, discriminative"
MODELS = {
    "Independent, generative": {"linked": False, "training": "generative"},
    "Chain, generative": {"training": "generative"},
    ALONE: {"linked": False},
    CHAIN: {},
}
SMALL, LARGE, UNSEEN = "Trained on fold 1", "Trained on nine folds", "Unseen words"
SMOOTHING = {"generative": ("pseudo_count", (0.1, 1, 10)), "discriminative": ("penalty", (0.3, 1, 3, 10))}
METRICS = ["letter error", "word error", "log-likelihood"]
MOST_TUNING_WORDS = 800
VOCABULARY_GROUPS = 5


def generated_words(n=600):
    """Twenty made-up codes, written in scikit-learn's 8 x 8 digits with a tenth of the pixels flipped."""
    rng, digits = np.random.default_rng(0), load_digits()
    codes = [np.cumsum(rng.choice([1, 1, 1, 3, 4], rng.integers(3, 12))) % 10 for _ in range(20)]
    words = [codes[pick] for pick in rng.integers(20, size=n)]
    images = [digits.data[[rng.choice(np.flatnonzero(digits.target == digit)) for digit in word]] for word in words]
    sequences = [(image > 7) ^ (rng.random(image.shape) < 0.1) for image in images]
    return sequences, ["".join(map(str, word)) for word in words], np.arange(n) % 10


def trained(settings, train, alphabet, new_words=False):
    """Fit with the smoothing that best predicts a quarter of the training words, held out as the test words are."""
    model = ChainLabeler(classes=alphabet, **settings)
    name, values = SMOOTHING[model.training]
    tuning = train.sample(min(len(train), MOST_TUNING_WORDS), random_state=0)
    splitter = GroupShuffleSplit(1, test_size=0.25, random_state=0)
    inner, held = map(tuning.take, next(splitter.split(tuning, groups=tuning["word"] if new_words else tuning.index)))

    def fitted(value, words):
        return model.set_params(**{name: value}).fit(words["images"], words["word"])

    best = max(
        values, key=lambda v: fitted(v, inner).evaluate(held["images"], held["word"]).conditional_log_likelihood.value
    )
    return fitted(best, train)


def outcomes(model, test):
    """For each test word: the reading, its wrong letters, and the log-probability of the truth."""
    readings = ["".join(letters) for letters in model.predict(test["images"])]
    score = model.evaluate(test["images"], test["word"]).conditional_log_likelihood
    wrong = [sum(a != b for a, b in zip(*pair, strict=True)) for pair in zip(readings, test["word"], strict=True)]
    return test.assign(reading=readings, wrong=wrong, log_probability=score.pointwise.to_numpy())


def summary(results, units, baseline=None):
    """Each metric, or its paired difference from a baseline, with a standard error over independent `units`."""

    def sums(part):
        return pd.DataFrame(
            dict(zip(METRICS, [100 * part["wrong"], 100 * (part["wrong"] > 0), part["log_probability"]], strict=True))
        )

    totals = (sums(results) - (0 if baseline is None else sums(baseline))).groupby(units).sum()
    sizes = pd.DataFrame(dict(zip(METRICS, [results["length"], 1, 1], strict=True))).groupby(units).sum()
    values = totals.sum() / sizes.sum()
    error = (totals - values * sizes).sem() / sizes.mean()
    return {
        name: value for metric in METRICS for name, value in ((metric, values[metric]), (f"{metric} ±", error[metric]))
    }


def score_figure(scores):
    figure, panels = pyplot.subplots(1, 3, figsize=(10, 3.4), sharey=True, layout="constrained")
    labels = ["Letter error (%)", "Word error (%)", "ln P(word | images), nats"]
    for ax, metric, label in zip(panels, METRICS, labels, strict=True):
        for split, shift, marker in zip((UNSEEN, SMALL, LARGE), (-0.22, 0, 0.22), "^os", strict=True):
            own, rows = scores.loc[split], np.arange(len(MODELS)) + shift
            ax.errorbar(own[metric], rows, xerr=own[f"{metric} ±"], fmt=marker, markersize=4.5, label=split)
        ax.set(xlabel=label, yticks=range(len(MODELS)), yticklabels=MODELS, ylim=(len(MODELS) - 0.5, -0.5))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure


def length_figure(by_length):
    figure, panels = pyplot.subplots(1, 2, figsize=(8, 3.2), sharey=True, layout="constrained")
    for ax, metric in zip(panels, METRICS, strict=False):
        for name, marker in ((ALONE, "o"), (CHAIN, "s")):
            ax.plot(by_length.loc[name, metric], marker=marker, markersize=4.5, label=name)
        ax.set(xlabel="Letters in the word", title=metric.capitalize(), ylim=(0, 102))
        ax.locator_params(axis="x", integer=True)
    panels[0].set_ylabel("Error (%)")
    panels[0].legend(frameon=False)
    return figure


def example_figure(alone, chain):
    picks = chain.drop_duplicates("word").query("length >= 7").sample(6, random_state=0).index
    figure, panels = pyplot.subplots(3, 2, figsize=(9, 4.4), layout="constrained")
    for ax, pick in zip(panels.flat, picks, strict=True):
        truth, images = chain.at[pick, "word"], chain.at[pick, "images"]
        strip = np.hstack([np.pad(image.reshape(-1, 8), 1) for image in images])
        ax.imshow(strip, cmap="gray_r", interpolation="nearest", extent=(0, len(truth), 0, len(strip) / 10))
        ax.set(xlim=(-2.5, chain["length"][picks].max()), ylim=(-2.6, 1.9))
        ax.set_axis_off()
        lines = {"truth": truth, "alone": alone.at[pick, "reading"], "chain": chain.at[pick, "reading"]}
        for height, (who, reading) in zip((-0.6, -1.4, -2.2), lines.items(), strict=True):
            ax.text(-0.2, height, who, ha="right", color="dimgrey")
            for position, letter in enumerate(reading):
                style = {} if letter == truth[position] else {"color": "#D55E00", "weight": "bold"}
                ax.text(position + 0.5, height, letter, ha="center", **style)
    return figure


def study(options):
    pyplot.style.use(["tableau-colorblind10", {"axes.spines.top": False, "axes.spines.right": False}])
    if options.quick:
        source, (sequences, labels, folds) = "generated codes, in place of the OCR words", generated_words()
    else:
        source, letters = "the OCR data of Kassel and Taskar", load_letters()
        sequences, labels, folds = letters.sequences, letters.labels, letters.folds
    words = pd.DataFrame({"images": sequences, "word": list(map("".join, labels)), "length": list(map(len, labels))})
    vocabulary = sorted(set(words["word"]))
    alphabet = list("0123456789" if options.quick else "abcdefghijklmnopqrstuvwxyz")
    group = words["word"].map(vocabulary.index) % VOCABULARY_GROUPS
    # The last split scores the same images as the first, each by a model that never saw that word.
    splits = {
        SMALL: [(folds == 1, folds != 1)],
        LARGE: [(folds != 0, folds == 0)],
        UNSEEN: [((folds == 1) & (group != g), (folds != 1) & (group == g)) for g in range(VOCABULARY_GROUPS)],
    }
    results, scores, gains, models = {}, {}, {}, {}
    for split, parts in splits.items():
        for name, settings in MODELS.items():
            models[split, name] = [trained(settings, words[train], alphabet, split == UNSEEN) for train, _ in parts]
            found = [outcomes(model, words[test]) for model, (_, test) in zip(models[split, name], parts, strict=True)]
            results[split, name] = pd.concat(found)
        # A claim about new words rests on the different words, not on the many copies of each.
        units = results[split, CHAIN]["word"] if split == UNSEEN else results[split, CHAIN].index
        for name in MODELS:
            scores[split, name] = summary(results[split, name], units)
            if name != CHAIN:
                gains[split, name] = summary(results[split, CHAIN], units, results[split, name])
    scores, gains = (pd.DataFrame(rows).T.rename_axis(["split", "model"]) for rows in (scores, gains))

    chain, (model,) = results[SMALL, CHAIN], models[SMALL, CHAIN]
    by_length = {
        (name, length): summary(own, own.index)
        for name in (ALONE, CHAIN)
        for length, own in results[SMALL, name].groupby("length")
    }
    by_length = pd.DataFrame(by_length).T.rename_axis(["model", "letters"])
    decoders = {}
    for decode, label in (("sequence", "Most probable word"), ("position", "Most probable letter at each position")):
        found = model.evaluate(chain["images"], chain["word"], decode=decode)
        decoders[label] = {
            "letter error": 100 * found.label_error.value,
            "word error": 100 * found.sequence_error.value,
        }

    letter, word, misread = scores["letter error"], scores["word error"], chain[chain["wrong"] > 0]
    unseen, by_chain = gains.loc[UNSEEN, ALONE], by_length.loc[CHAIN]
    short, long, right = by_chain.iloc[0], by_chain.iloc[-1], 1 - misread["wrong"].sum() / misread["length"].sum()
    report = Report("Handwritten words", f"{len(words):,} words, {len(vocabulary)} of them different: {source}.")
    report.answer(
        f"The discriminative chain misreads {letter[SMALL, CHAIN]:.1f}% of letters when trained on fold 1 and "
        f"{letter[LARGE, CHAIN]:.1f}% when trained on nine folds. Letters read alone give {letter[SMALL, ALONE]:.1f}% "
        f"and {letter[LARGE, ALONE]:.1f}%, and the generative chain {letter[SMALL, 'Chain, generative']:.1f}% and "
        f"{letter[LARGE, 'Chain, generative']:.1f}%.",
        f"0/1 loss hides how near a reading is. Trained on fold 1, the chain gets {word[SMALL, CHAIN]:.0f}% of words "
        f"wrong, yet {right:.0%} of the letters in those words are right.",
        f"On words that training never saw, the chain misreads {letter[UNSEEN, CHAIN]:.1f}% of letters against "
        f"{letter[UNSEEN, ALONE]:.1f}% alone: a difference of {unseen['letter error']:+.1f} ± "
        f"{unseen['letter error ±']:.1f} points, against {gains['letter error'][SMALL, ALONE]:+.1f} on known ones "
        "(± is one standard error).",
    )
    report.figure(
        example_figure(results[SMALL, ALONE], chain),
        "examples",
        "Test words, picked at random. Misread letters are bold.",
    )

    report.heading("Four models, three splits")
    report.figure(
        score_figure(scores),
        "scores",
        "One standard error over test words; for unseen words, over different words.",
    )
    caption = "Errors in percent; conditional log-likelihood in nats per word. ± is one standard error."
    report.table(scores, "scores", caption)
    report.table(gains, "gains", "The discriminative chain less each other model, paired by word", folded=True)
    report.text(
        "Fold 1 is tested on the other nine folds, and the nine folds on fold 0. For unseen words the vocabulary "
        f"is cut into {VOCABULARY_GROUPS} groups, and each is read by models trained on the other groups' words in "
        "fold 1. Smoothing is chosen within each training set."
    )

    report.heading("Why 0/1 loss is the wrong measure for many decisions")
    report.text(
        f"From words of {short.name} letters to words of {long.name}, the chain's letter error goes from "
        f"{short['letter error']:.0f}% to {long['letter error']:.0f}% and its word error from "
        f"{short['word error']:.0f}% to {long['word error']:.0f}%. One slip costs as much as a wholly wrong word, so "
        "word error rises with length even where each letter is read as well, and cannot tell near from far."
    )
    report.figure(length_figure(by_length), "by_length", f"{SMALL}.")
    report.table(by_length, "by_length", "The numbers behind the figure", folded=True)
    caption = "One chain, decoded two ways; errors in percent. Each loss has its own best decision."
    report.table(pd.DataFrame(decoders).T.rename_axis("decision"), "decoders", caption)
    return report


if __name__ == "__main__":
    run_case_study(study)
