# %% [markdown]
# # Naive Bayes
# When is naive Bayes the best classifier there is, and how does it fail?
#
# It starts with five made-up messages that can be checked by hand, and goes on to rows drawn from known networks.

# %%
import itertools

import numpy as np
import pandas as pd

from pgmstudy import ImpossibleEvidenceError, evaluate
from pgmstudy.infer import posterior, predict_proba, sample
from pgmstudy.learn import fit_discriminative, fit_parameters, learn_structure
from pgmstudy.models import NaiveBayes, TextNaiveBayes, network_from_tables
from pgmstudy.plot import plot_calibration, plot_curves
from pgmstudy.report import CaseStudy

study = CaseStudy("Naive Bayes")
seed = 0

# %% [markdown]
# ## How does it tell spam from ham?
# P(word | class) is the word's share of all the words in that class, counting every occurrence. A message's score is
# the class's share of the messages, times that probability for each of its words.

# %%
messages = ["win cash cash now", "win free lunch today", "lunch today", "lunch at noon today", "cash lunch now"]
labels = ["spam", "spam", "ham", "ham", "ham"]
mail = pd.DataFrame({"message": messages, "label": labels})
every_word = mail.assign(word=mail.message.str.split()).explode("word", ignore_index=True)
counts = pd.crosstab(every_word.word, every_word.label)
study.table(mail)
study.table(counts, "word_counts", "How often each word occurs in each class.")

# %%
counted = TextNaiveBayes(binary=False, pseudo_count=0).fit(messages, labels)
chances = counts / counts.sum()
scores = mail.label.value_counts(normalize=True) * chances.loc["cash"] * chances.loc["now"]
study.table(chances, "words", "P(word | class), as counted.")
study.text(
    f"By hand, 'cash now' scores {scores.spam:.4f} as spam and {scores.ham:.4f} as ham, so P(spam) is "
    f"{scores.spam / scores.sum():.3f}. The classifier says {counted.predict_proba(['cash now'])[0, 1]:.3f}."
)

# %% [markdown]
# ## What if a class never had a word?
# The word's probability is then zero, and so is the whole product, whatever the other words say. If that happens in
# every class there is no answer at all. Add-one smoothing gives every word one extra count in each class.

# %%
try:
    counted.predict(["win at noon"])
except ImpossibleEvidenceError as error:
    study.text(str(error))

# %%
add_one = TextNaiveBayes(binary=False, pseudo_count=1).fit(messages, labels)
study.table((counts + 1) / (counts + 1).sum(), "words_add_one", "P(word | class), with add-one.")
invitation = "lunch today? free lunch today"
vetoed, smoothed = (model.predict_proba([invitation])[0, 1] for model in (counted, add_one))
study.answer(
    f"Without smoothing, {invitation!r} is {vetoed:.0%} spam, since no ham had the word "
    f"{counted.word_weights(invitation).word[0]!r}. With add-one it is {smoothed:.1%} spam."
)

# %% [markdown]
# ## How many numbers does it need?
# With k classes and p binary features, a full table needs k(2^p - 1) parameters and naive Bayes pk. Both also need
# k - 1 for the classes' shares.

# %%
p = pd.Series([1, 2, 5, 12, 20, 30], name="features p")
study.table(pd.DataFrame({"full table": 2 * (2**p - 1), "naive Bayes": 2 * p}).set_axis(p), "parameters", "For k = 2.")

# %% [markdown]
# ## How good is it when its assumption holds?
# Here twelve binary features are independent given the class. Discriminative training fits the same graph for
# prediction alone, which is logistic regression. Each error is exact, as it is summed over every possible row. No
# classifier can do better than the Bayes error, which is that of the true network.

# %%
features = [f"X{number}" for number in range(1, 13)]
strengths = dict(zip(features, [0.12, 0.16, 0.2, 0.24] * 3, strict=True))
signs = {f"{name} | Class": {"no": 0.5 - strength, "yes": 0.5 + strength} for name, strength in strengths.items()}
independent = network_from_tables({"Class": 0.5} | signs)

learners = {
    "naive Bayes": lambda rows: NaiveBayes().fit(rows[features], rows["Class"]).to_network(),
    "discriminative": lambda rows: fit_discriminative([("Class", name) for name in features], rows, "Class"),
    "full table": lambda rows: fit_parameters([(name, "Class") for name in features], rows),
}

# %%
sizes, repeats = ([20, 100, 3000], 12) if study.quick else ([10, 20, 50, 100, 300, 1000, 3000, 10_000], 40)


def learning_curves(truth, names, figure_name):
    """Draw each learner's error against the training rows, and return the error of every training set."""
    joint = posterior(truth, ["Class", *features])
    every_row = joint.index.to_frame(index=False).astype("category")
    errors = {}
    for size, repeat in itertools.product(sizes, range(repeats)):
        rows = sample(truth, size, seed=seed + 100 * size + repeat)
        for name in names:
            wrong = evaluate.classification_error(learners[name](rows), every_row, "Class").pointwise
            errors[name, size, repeat] = np.average(wrong, weights=joint)
    errors = pd.Series(errors).rename_axis(["model", "Training rows", "repeat"]).sort_index()
    curves = errors.groupby(["model", "Training rows"]).agg(Error="mean", stderr="sem").loc[names]
    ax = plot_curves(curves, "Training rows", "Error", "model", log_x=True)
    ax.axhline(evaluate.bayes_error(truth, "Class").value, color="grey", linestyle=":")
    caption = f"Means of {repeats} training sets, with bands of two standard errors. Dotted: the Bayes error."
    study.figure(ax, figure_name, caption, numbers=curves)
    return errors


holds = learning_curves(independent, list(learners), "independent_features")
reached = holds[:, sizes[-1]].groupby("model").mean()
floor = evaluate.bayes_error(independent, "Class").value
study.answer(
    f"With independent features and {sizes[-1]:,} rows, naive Bayes errs on {reached['naive Bayes']:.2%} and the full "
    f"table on {reached['full table']:.2%}. The least possible is {floor:.2%}."
)

# %% [markdown]
# ## How much smoothing is best?
# A state that a class never showed in 20 training rows vetoes that class, just as a word does. The log-loss is then
# infinite. Too large a pseudo-count drowns the data instead.

# %%
test, runs = sample(independent, 500, seed=seed + 1), []
for repeat in range(repeats):
    few = sample(independent, 20, seed=seed + 100 + repeat)
    for pseudo_count in (0, 0.01, 0.1, 1, 3, 30):
        network = NaiveBayes(pseudo_count=pseudo_count).fit(few[features], few["Class"]).to_network()
        # A row that is impossible in both classes has no score at all.
        losses = -evaluate.conditional_log_likelihood(network, test, "Class").pointwise.fillna(-np.inf)
        runs.append((pseudo_count, np.isinf(losses).mean(), losses.mean()))
smoothing = pd.DataFrame(runs, columns=["pseudo_count", "impossible", "log-loss"]).groupby("pseudo_count").mean()
study.table(smoothing, "smoothing", "The share of test rows whose true class is called impossible, and the log-loss.")
study.answer(
    f"Fitted on 20 rows without smoothing, naive Bayes rules out the true class of {smoothing.impossible[0]:.1%} of "
    f"test rows. The best pseudo-count tried is {smoothing['log-loss'].idxmin():g}, with a log-loss of "
    f"{smoothing['log-loss'].min():.3f} nats."
)

# %% [markdown]
# ## What if features repeat each other?
# The last five features now only repeat X1, with a slip one time in twenty, so naive Bayes counts one piece of evidence
# six times. Discriminative training can weigh them down, and a tree-augmented model can add edges between them.


# %%
def with_copies(n):
    copies = {f"{name} | X1": {"no": 0.05, "yes": 0.95} for name in features[-n:]}
    return network_from_tables({"Class": 0.5} | dict(list(signs.items())[:-n]) | copies)


train, test = (sample(with_copies(5), n, seed=seed + n) for n in (sizes[-1], 4 * sizes[-1]))
models = {name: learners[name](train) for name in ("naive Bayes", "discriminative")}
models["tree-augmented"] = fit_parameters(learn_structure(train, "tan", target="Class"), train)

# %%
trust = pd.DataFrame(index=pd.Index(list(models), name="model"))
for name, model in models.items():
    trust.loc[name, "confidence"] = predict_proba(model, test, "Class").max(axis=1).mean()
    trust.loc[name, "accuracy"] = 1 - evaluate.classification_error(model, test, "Class").value
    trust.loc[name, "log-loss"] = -evaluate.conditional_log_likelihood(model, test, "Class").value
calibration = {name: evaluate.calibration_curve(model, test, "Class") for name, model in models.items()}
study.figure(plot_calibration(calibration), "calibration", "A calibrated model lies on the diagonal.")
study.table(trust, "overconfidence", "Confidence is the mean probability given to the predicted class.")
sure, right, _ = trust.loc["naive Bayes"]
study.answer(f"When five features repeat another, naive Bayes is on average {sure:.1%} sure and {right:.1%} right.")

# %% [markdown]
# ## Is it better to count, or to train for prediction?
# Two features now repeat X1. Counting needs few rows to reach its limit, but with a wrong assumption that limit is
# worse. Both learners get the same training sets, so their errors are compared in pairs.

# %%
fails = learning_curves(with_copies(2), ["naive Bayes", "discriminative"], "dependent_features")
runs = []
for case, errors in {"independent features": holds, "two repeated features": fails}.items():
    for size in sizes:
        lead = evaluate.paired_difference(errors["discriminative", size], errors["naive Bayes", size])
        verdict = lead.verdict("naive Bayes wins", "discriminative training wins", "the learners tie")
        runs.append((case, size, lead.value, lead.stderr, verdict))
leads = pd.DataFrame(runs, columns=["case", "rows", "lead", "stderr", "verdict"])
study.table(leads, "generative_lead", "The lead is the discriminative error less naive Bayes's. A tie is within noise.")
for case, own in leads.groupby("case"):
    spans = own.rows.astype(str).groupby(own.verdict, sort=False).agg(", ".join)
    outcome = "; ".join(f"{verdict} on {span} rows" for verdict, span in spans.items())
    study.answer(f"Naive Bayes against discriminative training, with {case}: {outcome}.")

# %%
study.finish()
