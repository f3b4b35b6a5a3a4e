# %% [markdown]
# # Segmenting photographs
#
# Do neighbouring superpixels help to label a photograph? A classifier judges each small patch, and a Markov random
# field makes patches that touch tend to agree. We measure what that adds as the classifier gets better.

# %%
import argparse

import pandas as pd

from pgmstudy import PgmStudyError
from pgmstudy.datasets import generate_scenes, load_msrc
from pgmstudy.models.segmentation import Segmenter, segmentation_scores
from pgmstudy.plot import plot_class_table, plot_penalty_search, plot_segmentations
from pgmstudy.report import CaseStudy

parser = argparse.ArgumentParser(description="Do neighbouring superpixels help to label a photograph?")
parser.add_argument("--jobs", type=int, help="worker processes; -1 for every core (default: 2, or 1 with --quick)")
study = CaseStudy("Segmenting photographs", parser)

# %% [markdown]
# ## What is there to learn from?
#
# MSRC-21 was photographed and labelled by Microsoft Research Cambridge, for non-commercial use, and split by Shotton
# et al. (2006). Everything is learned from the training list, and the validation list picks the model to look at
# closely. No setting was chosen on the test list, though two of its images repeat others.

# %%
settings = {"n_jobs": study.options.jobs or (1 if study.quick else 2)}
train = study.load(load_msrc, "train", instead="Generated scenes stand in, so no figure here is about MSRC-21.")
if on_msrc := train is not None:
    validation, test = load_msrc("validation"), load_msrc("test")
else:
    train, validation, test = (generate_scenes(n, seed=seed) for seed, n in enumerate([12, 4, 30]))
    settings |= {"superpixels": 80, "folds": 2}
study.text(f"There are {len(train.images)} training images and {len(test.images)} test images.")

# %% [markdown]
# ## Do neighbours help a classifier that sees only what is nearby?
#
# The classifier's probabilities are the node potentials. The edges charge a penalty wherever two neighbours differ, so
# a penalty of 0 leaves the classifier alone. Both are scored on the labelled pixels of the same test images, and the
# interval of their difference comes from resampling those images.

# %%
segmenters, fields, scores, gains = {}, {}, {}, {}


def try_out(name, segmenter):
    segmenters[name] = segmenter.fit(train.images, train.masks, class_names=train.class_names)
    fields[name] = segmenter.fields(test.images)
    for model, penalty in (("node potentials", 0), ("pairwise MRF", segmenter.penalty_)):
        predicted = [field.with_edges(penalty=penalty).segmentation() for field in fields[name]]
        scores[name, model] = segmentation_scores(test.masks, predicted, class_names=test.class_names)
    gains[name] = scores[name, "pairwise MRF"].against(scores[name, "node potentials"])
    reached, gain = scores[name, "pairwise MRF"].summary["value"], 100 * gains[name].loc["pixel_accuracy"]
    verdict = "help" if gain.low > 0 else "do harm" if gain.high < 0 else "make no clear difference"
    study.answer(
        f"With {name}, the field labels {reached.pixel_accuracy:.1%} of the test pixels rightly. The edges {verdict}: "
        f"{gain.delta:+.2f} points (95% interval {gain.low:+.2f} to {gain.high:+.2f})."
    )


try_out("nearby context", Segmenter(context="nearby", **settings))

# %% [markdown]
# ## And one that sees the whole image?
#
# This classifier also sees the colour and texture of a wide surround, and of the middle of the picture. That is much
# the same information as the edges carry.

# %%
try_out("whole-image context", Segmenter(context="image", **settings))

# %% [markdown]
# ## And one with pretrained features?
#
# DINOv2 (Meta AI) is a network that was trained on many photographs without their labels. It gives each patch a vector
# that depends on the whole image. Its photographs came from the web, and may include these. It needs the extra
# `pretrained`, and a download.

# %%
if on_msrc:
    try:
        try_out("DINOv2 features", Segmenter(features="dinov2", **settings))
    except PgmStudyError as error:
        study.answer(f"DINOv2 is left out. {error}")
else:
    study.answer("DINOv2 is left out, since it is tried only on the photographs.")

# %% [markdown]
# ## Which is best, and by which measure?
#
# Pixel accuracy favours large classes, while class accuracy and mean intersection over union count each class alike.
# The 0/1 loss is the share of images with any wrong pixel, which is a poor measure of so many decisions at once.

# %%
choices = pd.DataFrame(columns=["penalty", "contrast", "validation accuracy"], dtype=float).rename_axis(
    "classifier sees"
)
for name, segmenter in segmenters.items():
    validated = segmentation_scores(validation.masks, segmenter.predict(validation.images))
    choices.loc[name] = segmenter.penalty_, segmenter.contrast_, validated.summary["value"].pixel_accuracy
chosen = choices["validation accuracy"].idxmax()
best = scores[chosen, "pairwise MRF"]
study.answer(
    f"The validation images prefer {chosen}. That field gets {best.summary['value'].pixel_accuracy:.0%} of the test "
    f"pixels right, and yet its 0/1 loss is {best.summary['value'].zero_one_loss:.0%}."
)
study.table(choices, "settings", "What was learned, and its accuracy on the validation images.")
summaries = pd.DataFrame({key: found.summary["value"] for key, found in scores.items()}).T
study.table(summaries.rename_axis(["classifier sees", "model"]), "scores", "Scores on the test images.")
study.table(best.summary, "intervals", f"The pairwise MRF with {chosen}, with 95% intervals.")
study.table(pd.concat(gains, names=["classifier sees"]), "gains", "What the edges add, with paired 95% intervals", True)
if on_msrc:
    study.text(
        "Krähenbühl and Koltun (2011) report 84.0% for their node potentials, 84.6% for a grid CRF and 86.0% for a "
        "dense CRF. They give no scores by image, so no paired comparison with them is possible."
    )

# %% [markdown]
# ## What does it look like?
#
# The rows go from a good result to a poor one. Uncertainty is the probability that a pixel is not of its likeliest
# class, by loopy belief propagation.

# %%
ranked = best.images["hamming_loss"].dropna().sort_values(kind="stable").index
shown = [ranked[int(share * len(ranked))] for share in (0.1, 0.3, 0.5, 0.7, 0.9)]
examples = [fields[chosen][image] for image in shown]
panels = {
    "Node potentials only": [field.with_edges(penalty=0).segmentation() for field in examples],
    "Pairwise MRF": [field.segmentation() for field in examples],
    "Truth": [test.masks[image] for image in shown],
    "Uncertainty": [field.uncertainty() for field in examples],
}
figure = plot_segmentations([test.images[i] for i in shown], panels, fields=examples, class_names=test.class_names)
study.figure(
    figure, "examples", f"With {chosen}: test images at the 10th, 30th, 50th, 70th and 90th percentile of loss."
)

# %% [markdown]
# ## What did the edges learn?
#
# Each pair of classes has its own cost of being neighbours, which averages 1. The penalty scales that table, and is
# chosen on training images that the classifier has not seen. Too much of it wipes out small objects.

# %%
pairs = segmenters[chosen].pair_table_
study.answer(
    f"A boundary between cow and grass costs {pairs['cow']['grass']:.2f}, and one between cow and water "
    f"{pairs['cow']['water']:.2f}, where the average pair of classes costs 1."
)
study.figure(plot_class_table(pairs), "pair_table", f"The cost of being neighbours, with {chosen}.")
study.table(pairs, "pair_table", "The class-pair table", folded=True)
for stem, (name, segmenter) in zip(["nearby", "image", "dinov2"], segmenters.items(), strict=False):
    study.figure(plot_penalty_search(segmenter.edge_search_), f"penalty_{stem}", f"Loss and penalty with {name}.")
    study.table(segmenter.edge_search_, f"penalty_{stem}", "The penalties tried", folded=True)

# %% [markdown]
# ## Where does it go wrong?
#
# Each row of the confusion matrix is a true class, and shows what its pixels were taken for.

# %%
hardest = best.classes["accuracy"].idxmin()
study.text(f"The hardest class is {hardest}: {best.classes['accuracy'][hardest]:.0%} of its pixels are right.")
shares = best.confusion.div(best.confusion.sum(axis=1), axis=0)
study.figure(plot_class_table(shares, label="Share of the true class's pixels"), "confusion", f"With {chosen}.")
study.table(best.classes, "classes", "Accuracy and intersection over union by class", folded=True)

# %%
study.finish()
