# %% [markdown]
# # Handwritten words
# How much do a letter's neighbours help to read it, and how should many decisions at once be scored?
#
# The words were collected by Rob Kassel, and prepared by Taskar, Guestrin and Koller (NIPS 2003). Each letter is an
# image of 16 x 8 pixels, each word lacks its first letter, and the words come in ten folds. For comparison, PyStruct's
# letters example, trained on fold 1, misreads 28.6% of letters alone and 21.2% with a max-margin chain.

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
    digits = load_digits()  # 15 codes are each written 80 times, and a tenth of the pixels are flipped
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
# and a conditional random field link it to the next. The generative two only count, and take pixels for independent
# evidence, which makes them overconfident where pixels repeat each other. Each model's smoothing is chosen on a
# held-out quarter of up to 800 of its own training words. ± is one standard error.

# %%
ALONE, CHAIN = "Independent, discriminative", "Chain, discriminative"
MODELS = {
    "Independent, generative": [{"training": "generative", "linked": False, "pseudo_count": n} for n in (0.1, 1, 10)],
    "Chain, generative": [{"training": "generative", "pseudo_count": n} for n in (0.1, 1, 10)],
    ALONE: [{"linked": False, "penalty": penalty} for penalty in (0.3, 1, 3, 10)],
    CHAIN: [{"penalty": penalty} for penalty in (0.3, 1, 3, 10)],
}


def trained(name, train, new_words=False):
    """The model with its best setting. With `new_words`, no held-out word is spelled like one that it trains on."""
    some = train.sample(min(len(train), 800), random_state=0)
    splitter = GroupShuffleSplit(1, test_size=0.25, random_state=0)
    inner, held = next(splitter.split(some, groups=some.word if new_words else some.index))
    inner, held = some.iloc[inner], some.iloc[held]
    tried = [ChainLabeler(classes=alphabet, **settings).fit(inner.images, inner.word) for settings in MODELS[name]]
    best = max(tried, key=lambda model: model.evaluate(held.images, held.word).conditional_log_likelihood.value)
    return best.fit(train.images, train.word)


train, test = words[words.fold == 1], words[words.fold != 1]
models = {name: trained(name, train) for name in MODELS}


# %%
def marks(model, test, decode="sequence"):
    """A row for each test word. The mean of a column is the model's score."""
    scores = model.evaluate(test.images, test.word, decode=decode)
    return pd.DataFrame(
        {
            "letter error": 100 * scores.label_error.pointwise,
            "word error": 100 * scores.sequence_error.pointwise,
            "log-likelihood": scores.conditional_log_likelihood.pointwise,
        }
    ).set_axis(test.word)


def compared(first, second, loss="letter error", groups=None):
    gap = paired_difference(first[loss], second[loss], groups=groups)
    return f"{gap.verdict(tie='about the same')} ({gap:+.2f} ± {gap.stderr:.2f} points)"


small = {name: marks(model, test) for name, model in models.items()}
large = {name: marks(trained(name, words[words.fold != 0]), words[words.fold == 0]) for name in MODELS}
study.answer(
    f"Trained on fold 1, the discriminative chain misreads {small[CHAIN]['letter error'].mean():.1f}% of the other "
    f"folds' letters. Against letters read alone, that is {compared(small[CHAIN], small[ALONE])}, and against the "
    f"generative chain {compared(small[CHAIN], small['Chain, generative'])}.",
    f"Trained on nine folds, it misreads {large[CHAIN]['letter error'].mean():.1f}% of fold 0. Against letters read "
    f"alone, that is {compared(large[CHAIN], large[ALONE])}.",
)

# %%
picks = test.drop_duplicates("word").query("length >= 7").sample(6, random_state=0)
figure, panels = pyplot.subplots(3, 2, figsize=(9, 4.4), layout="constrained")
for ax, pick in zip(panels.flat, picks.itertuples(), strict=True):
    strip = np.hstack([np.pad(image.reshape(-1, 8), 1) for image in pick.images])
    ax.imshow(strip, cmap="gray_r", interpolation="nearest", extent=(0, pick.length, 0, len(strip) / 10))
    ax.set(xlim=(-2.5, picks.length.max()), ylim=(-2.6, 1.9))
    ax.set_axis_off()
    alone, chain = (models[name].predict([pick.images])[0] for name in (ALONE, CHAIN))
    lines = {"truth": pick.word, "alone": alone, "chain": chain}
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
words["group"] = pd.factorize(words.word, sort=True)[0] % 5
parts = [(words.query(f"fold == 1 and group != {g}"), words.query(f"fold != 1 and group == {g}")) for g in range(5)]
unseen = {name: pd.concat([marks(trained(name, old, new_words=True), new) for old, new in parts]) for name in MODELS}
study.answer(
    f"On unseen words the discriminative chain misreads {unseen[CHAIN]['letter error'].mean():.1f}% of letters. "
    f"Against letters read alone, that is {compared(unseen[CHAIN], unseen[ALONE], groups=unseen[CHAIN].index)}."
)

# %%
splits = {"Trained on fold 1": small, "Trained on nine folds": large, "Unseen words": unseen}
scores = pd.DataFrame({(split, name): own[name].mean() for split, own in splits.items() for name in MODELS}).T
bars = scores["letter error"].unstack(0).loc[list(MODELS), list(splits)]
ax = bars.plot.barh(ax=pyplot.figure(figsize=(8, 3.6), layout="constrained").gca(), cmap="cividis")
ax.set(xlabel="Letter error (%)", ylabel="", ylim=(3.5, -0.5))
ax.legend(frameon=False, ncols=3, loc="lower right", bbox_to_anchor=(1, 1))
study.figure(ax, "scores", "Four models on three splits.")
study.table(scores.rename_axis(["split", "model"]), "scores", "Errors in percent, and ln P(word | images) in nats")

# %% [markdown]
# ## Is a word simply right or wrong?
# Word error is the 0/1 loss: one slip costs as much as a wholly wrong word. So it grows with length even where each
# letter is read as well, and it cannot tell near from far. Letter error, the Hamming loss, can.

# %%
by_length = pd.DataFrame({length: marks(models[CHAIN], own).mean() for length, own in test.groupby("length")}).T
by_length = by_length.rename_axis("letters")
ax = plot_curves(by_length, "letters", "error (%)", ["letter error", "word error"])
study.figure(ax, "by_length", "The discriminative chain, trained on fold 1.", numbers=by_length)

misread = test[small[CHAIN]["word error"].to_numpy() > 0]
short, long = by_length.iloc[0], by_length.iloc[-1]
study.answer(
    f"The chain gets {len(misread) / len(test):.0%} of words wrong, yet in those words only "
    f"{marks(models[CHAIN], misread)['letter error'].mean():.0f}% of the letters. From words of {short.name} letters "
    f"to words of {long.name}, its letter error goes from {short['letter error']:.0f}% to {long['letter error']:.0f}%, "
    f"and its word error from {short['word error']:.0f}% to {long['word error']:.0f}%."
)

# %% [markdown]
# ## Does each loss have its own best reading?
# If the model is right, the most probable word has the least word error, and the most probable letter at each position
# has the least letter error. So try a made-up language that a hidden Markov model describes exactly. Its words have
# five letters, and nine times in ten a is followed by b, b by c and c by a. A letter's image is one noisy number.
#
# The real words are tried too, if they were loaded. No chain describes them exactly, so there the order can differ.

# %%
steps = rng.choice(3, size=(20_000, 5), p=[0.05, 0.9, 0.05])  # how far round the circle a, b, c each letter moves
spellings = (rng.integers(3, size=(20_000, 1)) + steps.cumsum(axis=1)) % 3
toy = pd.DataFrame({"word": ["".join("abc"[letter] for letter in spelling) for spelling in spellings]})
toy["images"] = list(rng.normal(spellings, 1.0)[:, :, None])
exact = ChainLabeler(training="generative").fit(toy.images[:5000], toy.word[:5000])

# %%
trials = {"made-up language": (exact, toy[5000:])}
if letters is not None:
    trials["real words"] = models[CHAIN], test
decoders = {}
for data, (model, held_out) in trials.items():
    by_word, by_letter = marks(model, held_out, decode="sequence"), marks(model, held_out, decode="position")
    decoders[data, "most probable word"], decoders[data, "most probable letters"] = by_word.mean(), by_letter.mean()
    study.answer(
        f"On the {data}, taking the most probable word in place of the most probable letters makes the word error "
        f"{compared(by_word, by_letter, 'word error')}, and the letter error {compared(by_word, by_letter)}."
    )
decoders = pd.DataFrame(decoders).T.rename_axis(["data", "reading"])[["letter error", "word error"]]
study.table(decoders, "decoders", "Each chain, decoded two ways. Errors in percent.")

# %%
study.finish()
