"""Do neighbouring superpixels help to label a photograph? A learned Markov random field on MSRC-21."""

import argparse
import sys
import time

import pandas as pd
from joblib import effective_n_jobs
from joblib.externals.loky import get_reusable_executor

from pgmstudy.datasets import generate_scenes, load_msrc
from pgmstudy.models.segmentation import Segmenter, segmentation_scores
from pgmstudy.plot import plot_class_table, plot_penalty_search, plot_segmentations
from pgmstudy.report import Report, run_case_study

CONTEXTS = {"image": "whole-image context", "nearby": "nearby context"}
PUBLISHED = {"node potentials": 0.840, "grid CRF": 0.846, "dense CRF": 0.860}


def study(options: argparse.Namespace) -> Report:
    started, jobs = time.perf_counter(), options.jobs or (1 if options.quick else 2)
    if options.quick:
        train, validation, test = (generate_scenes(n, seed=seed) for seed, n in enumerate([12, 4, 10]))
        settings = {"superpixels": 80, "folds": 2}
        source = "Quick run on generated scenes: no figure here is about MSRC-21."
    else:
        train, validation, test = map(load_msrc, ["train", "validation", "test"])
        settings = {}
        source = "MSRC-21 (Microsoft Research Cambridge, non-commercial use), as split by Shotton et al. 2006."

    # The same field is learned over a classifier that sees the whole image, and over one that sees only what is near.
    segmenters, fields, scores, validated = {}, {}, {}, {}
    for context in CONTEXTS:
        segmenter = Segmenter(context=context, n_jobs=jobs, **settings)
        segmenters[context] = segmenter.fit(train.images, train.masks, class_names=train.class_names)
        validated[context] = accuracy(segmentation_scores(validation.masks, segmenter.predict(validation.images)))
        fields[context] = segmenter.fields(test.images)
        for model, penalty in (("node potentials", 0), ("pairwise MRF", segmenter.penalty_)):
            predicted = [field.with_edges(penalty=penalty).segmentation() for field in fields[context]]
            scores[context, model] = segmentation_scores(test.masks, predicted, class_names=test.class_names)
    gains = {
        context: scores[context, "pairwise MRF"].against(scores[context, "node potentials"]) for context in CONTEXTS
    }
    chosen = max(validated, key=validated.get)
    segmenter, best = segmenters[chosen], scores[chosen, "pairwise MRF"]

    report = Report("Segmenting photographs", source)
    findings = []
    for context in sorted(CONTEXTS, key=lambda context: context != chosen):
        gain = 100 * gains[context].loc["pixel_accuracy"]
        findings.append(
            f"With {CONTEXTS[context]}{', which the validation images prefer' if context == chosen else ''}, the "
            f"pairwise MRF labels {accuracy(scores[context, 'pairwise MRF']):.1%} of the test pixels rightly, and node "
            f"potentials alone {accuracy(scores[context, 'node potentials']):.1%}: {gain.delta:+.1f} points "
            f"(95% interval {gain.low:+.1f} to {gain.high:+.1f})."
        )
    if not options.quick:
        published = ", ".join(f"{value:.1%} for their {name}" for name, value in PUBLISHED.items())
        findings.append(f"Krähenbühl and Koltun (2011) report {published}.")
    report.answer(*findings)

    report.heading("Scores")
    table = pd.DataFrame({(CONTEXTS[c], model): found.summary["value"] for (c, model), found in scores.items()}).T
    caption = f"{len(test.images)} test images; {len(train.images)} were learned from. Unlabelled pixels do not count."
    report.table(table.rename_axis(["classifier sees", "model"]), "scores", caption)
    report.table(best.summary, "intervals", f"The pairwise MRF with {CONTEXTS[chosen]}, with 95% intervals.")
    report.text(
        f"The 0/1 loss is the share of images with any wrong pixel. It is {best.summary['value']['zero_one_loss']:.0%} "
        f"for a model that gets {accuracy(best):.0%} of the pixels right: a poor measure of many decisions at once."
    )
    paired = pd.concat({CONTEXTS[context]: gain for context, gain in gains.items()}, names=["classifier sees"])
    report.table(paired, "gains", "The pairwise MRF less node potentials alone, with paired 95% intervals over images.")
    choices = [(CONTEXTS[c], one.penalty_, one.contrast_, validated[c]) for c, one in segmenters.items()]
    choices = pd.DataFrame(choices, columns=["classifier sees", "penalty", "contrast", "validation accuracy"])
    report.table(
        choices, "settings", f"What was learned, and its accuracy on {len(validation.images)} validation images."
    )

    report.heading("Examples")
    ranked = best.images["hamming_loss"].dropna().sort_values(kind="stable").index
    shown = [ranked[int(share * len(ranked))] for share in (0.1, 0.3, 0.5, 0.7, 0.9)]
    shown_fields = [fields[chosen][image] for image in shown]
    panels = {
        "Node potentials only": [field.with_edges(penalty=0).segmentation() for field in shown_fields],
        "Pairwise MRF": [field.segmentation() for field in shown_fields],
        "Truth": [test.masks[image] for image in shown],
        "Uncertainty": [field.uncertainty() for field in shown_fields],
    }
    images = [test.images[image] for image in shown]
    figure = plot_segmentations(images, panels, fields=shown_fields, class_names=test.class_names)
    caption = f"With {CONTEXTS[chosen]}: the test images at the 10th, 30th, 50th, 70th and 90th percentile of loss."
    report.figure(figure, "examples", caption)

    report.heading("What the edges learned")
    pairs = segmenter.pair_table_
    caption = f"A cow costs {pairs['cow']['grass']:.2f} beside grass and {pairs['cow']['water']:.2f} beside water."
    report.figure(plot_class_table(pairs), "pair_table", f"{caption} The mean cost of two different classes is 1.")
    report.table(pairs, "pair_table", "The class-pair table", folded=True)
    for context, one in segmenters.items():
        caption = f"Loss against the penalty with {CONTEXTS[context]}, on training images held out from the classifier."
        report.figure(plot_penalty_search(one.edge_search_), f"penalty_{context}", caption)
        report.table(one.edge_search_, f"penalty_{context}", "The penalties tried", folded=True)

    report.heading("Where it goes wrong")
    shares = best.confusion.div(best.confusion.sum(axis=1), axis=0)
    caption = f"The pairwise MRF with {CONTEXTS[chosen]}."
    report.figure(plot_class_table(shares, label="Share of the true class's pixels"), "confusion", caption)
    report.table(best.classes, "classes", "Accuracy and intersection over union by class", folded=True)
    report.text(f"This run took {time.perf_counter() - started:.0f} s with --jobs {jobs}.{memory(jobs)}")
    return report


def accuracy(scores) -> float:
    return scores.summary["value"]["pixel_accuracy"]


def memory(jobs: int) -> str:
    if sys.platform == "win32":
        return ""
    import resource

    workers = 0 if jobs == 1 else effective_n_jobs(jobs)
    if workers:
        get_reusable_executor(reuse=True).shutdown()  # a worker's peak is known only once it has ended
    own, worker = (resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    gigabytes = (own + workers * worker) * (1 if sys.platform == "darwin" else 1024) / 1e9
    return f" Its processes together held at most {gigabytes:.1f} GB."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, help="worker processes; -1 for every core (default: 2, or 1 with --quick)")
    run_case_study(study, parser)
