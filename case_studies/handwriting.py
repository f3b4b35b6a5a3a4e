# %% [markdown]
# # Handwritten words
# How much do a letter's neighbours help to read it, and how should many decisions at once be scored?
#
# The words were collected by Rob Kassel, and prepared by Taskar, Guestrin and Koller (NIPS 2003). Each letter is an
# image of 16 x 8 pixels, and the words come in ten folds. For comparison, PyStruct's letters example, trained on fold
# 1, misreads 28.6% of letters alone and 21.2% with a max-margin chain.

# %%
import numpy as np
import pandas as pd
from matplotlib import pyplot
from sklearn.datasets import load_digits
from sklearn.model_selection import GroupShuffleSplit

from pgmstudy.datasets import load_letters
from pgmstudy.evaluate import paired_difference
from pgmstudy.models import ChainLabeler
from pgmstudy.plot import plot_curves
from pgmstudy.report import CaseStudy

study = CaseStudy("Handwritten words")
rng = np.random.default_rng(0)

letters = study.load(load_letters, instead="Made-up codes, written in noisy 8 x 8 digits, stand in for the words.")
if letters is not None:
    words = pd.DataFrame({"images": letters.sequences, "word": map("".join, letters.labels), "fold": letters.folds})
else:
    digits = load_digits()
    codes = [rng.integers(10, size=length) for length in [3, 5, 7, 9, 11] * 3] * 80
    images = [digits.data[[rng.choice(np.flatnonzero(digits.target == digit)) for digit in code]] for code in codes]
    words = pd.DataFrame({"images": [(own > 7) ^ (rng.random(own.shape) < 0.1) for own in images]})
    words = words.assign(word=["".join(map(str, code)) for code in codes], fold=rng.integers(10, size=len(codes)))
words["length"] = words.word.str.len()
alphabet = sorted(set("".join(words.word)))
study.text(f"There are {len(words):,} words, {words.word.nunique()} of them different.")

# %% [markdown]
# ## Do the neighbours help?
# Four models read the raw pixels. Naive Bayes and logistic regression read each letter alone. A hidden Markov model
# and a conditional random field link it to the next. The generative two count neighbouring pixels as independent
# evidence, which makes them overconfident where pixels repeat each other. Each model's smoothing is chosen on a
# held-out quarter of up to 800 of its own training words.

# %%
ALONE, CHAIN = "Independent, discriminative", "Chain, discriminative"
MODELS = {
    "Independent, generative": [{"training": "generative", "linked": False, "pseudo_count": n} for n in (0.1, 1, 10)],
    "Chain, generative": [{"training": "generative", "pseudo_count": n} for n in (0.1, 1, 10)],
    ALONE: [{"linked": False, "penalty": penalty} for penalty in (0.3, 1, 3, 10)],
    CHAIN: [{"penalty": penalty} for penalty in (0.3, 1, 3, 10)],
}


def trained(name, train, new_words=False):
    some = train.sample(min(len(train), 800), random_state=0)
    splitter = GroupShuffleSplit(1, test_size=0.25, random_state=0)
    inner, held = map(some.take, next(splitter.split(some, groups=some.word if new_words else some.index)))
    tried = [ChainLabeler(classes=alphabet, **settings).fit(inner.images, inner.word) for settings in MODELS[name]]
    best = max(tried, key=lambda model: model.evaluate(held.images, held.word).conditional_log_likelihood.value)
    return best.fit(train.images, train.word)


def read(model, test, decode="sequence"):
    """For each word: the reading, its wrong letters, whether it has any, and the log-probability of the truth."""
    readings = ["".join(own) for own in model.predict(test.images, decode=decode)]
    wrong = np.array([sum(map(str.__ne__, *pair)) for pair in zip(readings, test.word, strict=True)])
    truth = model.evaluate(test.images, test.word).conditional_log_likelihood.pointwise.to_numpy()
    return test.assign(reading=readings, wrong=wrong, misread=wrong > 0, log_probability=truth)


def scored(found):
    return {
        "letter error": 100 * found.wrong.sum() / found.length.sum(),
        "word error": 100 * found.misread.mean(),
        "log-likelihood": found.log_probability.mean(),
    }


def against(first, second, groups=None):
    """How two readings' letter errors differ, with one standard error over the words or their groups."""
    return paired_difference(*(100 * own.wrong / own.length.mean() for own in (first, second)), groups=groups)


def in_words(gap):
    low, high = gap.interval()
    return f"{'lower' if high < 0 else 'higher' if low > 0 else 'a tie'} ({gap.value:+.2f} ± {gap.stderr:.2f} points)"


# %%
SMALL, LARGE, UNSEEN = "Trained on fold 1", "Trained on nine folds", "Unseen words"
models, results = {}, {}
for name in MODELS:
    models[name] = trained(name, words[words.fold == 1])
    results[SMALL, name] = read(models[name], words[words.fold != 1])
    results[LARGE, name] = read(trained(name, words[words.fold != 0]), words[words.fold == 0])
alone, chain = results[SMALL, ALONE], results[SMALL, CHAIN]
error = {key: scored(found)["letter error"] for key, found in results.items()}
study.answer(
    f"Trained on fold 1, the discriminative chain misreads {error[SMALL, CHAIN]:.1f}% of the other folds' letters. "
    f"Against letters read alone, that is {in_words(against(chain, alone))}, and against the generative chain "
    f"{in_words(against(chain, results[SMALL, 'Chain, generative']))}. ± is one standard error. Trained on nine folds, "
    f"it misreads {error[LARGE, CHAIN]:.1f}% of fold 0, and letters read alone {error[LARGE, ALONE]:.1f}%."
)

# %%
picks = chain.drop_duplicates("word").query("length >= 7").sample(6, random_state=0)
figure, panels = pyplot.subplots(3, 2, figsize=(9, 4.4), layout="constrained")
for ax, pick in zip(panels.flat, picks.itertuples(), strict=True):
    strip = np.hstack([np.pad(image.reshape(-1, 8), 1) for image in pick.images])
    ax.imshow(strip, cmap="gray_r", interpolation="nearest", extent=(0, pick.length, 0, len(strip) / 10))
    ax.set(xlim=(-2.5, picks.length.max()), ylim=(-2.6, 1.9))
    ax.set_axis_off()
    lines = {"truth": pick.word, "alone": alone.reading[pick.Index], "chain": pick.reading}
    for height, (who, reading) in zip((-0.6, -1.4, -2.2), lines.items(), strict=True):
        ax.text(-0.2, height, who, ha="right", color="dimgrey")
        for position, letter in enumerate(reading):
            style = {} if letter == pick.word[position] else {"color": "#D55E00", "weight": "bold"}
            ax.text(position + 0.5, height, letter, ha="center", **style)
study.figure(figure, "examples", "Test words, picked at random. Misread letters are bold.")

# %% [markdown]
# ## Do they help on words that training never saw?
# Every fold holds the same few words, so a chain can learn their letter pairs and not those of the language. Cut the
# vocabulary into five groups, and read each with models that were trained on the other groups' words in fold 1. The
# standard error now counts different words, not the many copies of each.

# %%
group = pd.factorize(words.word, sort=True)[0] % 5
parts = [(words[(words.fold == 1) & (group != g)], words[(words.fold != 1) & (group == g)]) for g in range(5)]
for name in MODELS:
    results[UNSEEN, name] = pd.concat([read(trained(name, train, new_words=True), test) for train, test in parts])
scores = pd.DataFrame({key: scored(found) for key, found in results.items()}).T.rename_axis(["split", "model"])
scores = scores.loc[[SMALL, LARGE, UNSEEN]]
bars = scores["letter error"].unstack(0).loc[list(MODELS), [SMALL, LARGE, UNSEEN]]
ax = bars.plot.barh(ax=pyplot.figure(figsize=(8, 3.6), layout="constrained").gca(), cmap="cividis")
ax.set(xlabel="Letter error (%)", ylabel="", ylim=(3.5, -0.5))
ax.legend(frameon=False, ncols=3, loc="lower right", bbox_to_anchor=(1, 1))
study.figure(ax, "scores", "Four models on three splits.")
study.table(scores, "scores", "Errors in percent, and ln P(word | images) in nats per word")
gains = {
    (split, name): against(results[split, CHAIN], found, groups=found.word if split == UNSEEN else None)
    for (split, name), found in results.items()
    if name != CHAIN
}
gaps = pd.DataFrame({key: {"letter error": gap.value, "±": gap.stderr} for key, gap in gains.items()}).T
study.table(gaps.rename_axis(["split", "model"]), "gains", "The discriminative chain less each model", folded=True)
study.answer(
    f"On unseen words the discriminative chain misreads {scores['letter error'][UNSEEN, CHAIN]:.1f}% of letters. "
    f"Against letters read alone, that is {in_words(gains[UNSEEN, ALONE])}."
)

# %% [markdown]
# ## Is a word simply right or wrong?
# Word error is the 0/1 loss: one slip costs as much as a wholly wrong word. So it grows with length even where each
# letter is read as well, and it cannot tell near from far. Letter error, the Hamming loss, can.

# %%
by_length = pd.DataFrame({length: scored(own) for length, own in chain.groupby("length")}).T.rename_axis("letters")
curves = by_length.reset_index().melt("letters", ["letter error", "word error"], "loss", "error (%)")
study.figure(plot_curves(curves, "letters", "error (%)", "loss"), "by_length", "The chain, trained on fold 1.")
study.table(by_length, "by_length", "The figure's numbers", folded=True)
short, long = by_length.iloc[0], by_length.iloc[-1]
study.answer(
    f"The chain gets {chain.misread.mean():.0%} of words wrong, yet in those words only "
    f"{scored(chain[chain.misread])['letter error']:.0f}% of the letters. From words of {short.name} letters to words "
    f"of {long.name}, its letter error goes from {short['letter error']:.0f}% to {long['letter error']:.0f}%, and its "
    f"word error from {short['word error']:.0f}% to {long['word error']:.0f}%."
)

# %% [markdown]
# ## Does each loss have its own best reading?
# If the model is right, the most probable word has the least expected word error, and the most probable letter at
# each position the least expected letter error. Both expectations can be computed exactly from the model, with no
# labels. On real labels the order can differ, because the model is not the truth and the test words are a sample.

# %%
WORD, LETTER = "Most probable word", "Most probable letters"
model = models[CHAIN]
beliefs = pd.concat(model.predict_proba(chain.images)).to_numpy()
readings, decoders = {WORD: chain, LETTER: read(model, chain, decode="position")}, {}
for name, found in readings.items():
    letter_right = beliefs[np.arange(len(beliefs)), [alphabet.index(letter) for letter in "".join(found.reading)]]
    word_right = np.exp(model.evaluate(found.images, found.reading).conditional_log_likelihood.pointwise)
    expected = {"letter error": 100 * (1 - letter_right.mean()), "word error": 100 * (1 - word_right.mean())}
    decoders[name] = {f"expected {loss}": value for loss, value in expected.items()}
    decoders[name] |= {f"held-out {loss}": scored(found)[loss] for loss in expected}
decoders = pd.DataFrame(decoders).T.rename_axis("decision")
study.table(decoders, "decoders", "One chain, decoded two ways. Errors in percent.")
by_word, by_letter = decoders.loc[WORD], decoders.loc[LETTER]
word_gap = paired_difference(100 * chain.misread, 100 * readings[LETTER].misread)
letter_gap = against(readings[LETTER], chain)
upset = max(word_gap.interval()[0], letter_gap.interval()[0]) > 0
study.answer(
    f"Under the model, each loss has its own best reading. The most probable word expects a word error of "
    f"{by_word['expected word error']:.2f}% against {by_letter['expected word error']:.2f}%, and the most probable "
    f"letters a letter error of {by_letter['expected letter error']:.2f}% against "
    f"{by_word['expected letter error']:.2f}%. They differ on {(chain.reading != readings[LETTER].reading).mean():.0%} "
    "of the words.",
    f"On the held-out labels, against the other reading, the most probable word's word error is {in_words(word_gap)}, "
    f"and the most probable letters' letter error is {in_words(letter_gap)}."
    + (" The guarantee holds only as far as the model does, and a fixed vocabulary is no chain." if upset else ""),
)

# %%
study.finish()
