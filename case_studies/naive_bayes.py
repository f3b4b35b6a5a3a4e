"""When naive Bayes is the best classifier there is, and how it fails, on data drawn from known networks."""

import numpy as np
import pandas as pd

from pgmstudy.evaluate import bayes_error, calibration_curve, classification_error, conditional_log_likelihood
from pgmstudy.infer import posterior, predict_proba, sample
from pgmstudy.learn import fit_discriminative, fit_parameters, learn_structure
from pgmstudy.models import NaiveBayes, network_from_tables
from pgmstudy.plot import plot_calibration, plot_curves
from pgmstudy.report import Report, run_case_study

FEATURES = [f"X{number}" for number in range(1, 13)]
NAIVE = [("Class", name) for name in FEATURES]
STRENGTHS = np.tile([0.12, 0.16, 0.2, 0.24], 3)


def population(n_copies):
    """Twelve signs of a class. The last `n_copies` of them only repeat X1, with a slip one time in twenty."""
    tables = {"Class": 0.5}
    for position, (name, strength) in enumerate(zip(FEATURES, STRENGTHS, strict=True)):
        if position < len(FEATURES) - n_copies:
            tables[name, "Class"] = {"no": 0.5 - strength, "yes": 0.5 + strength}
        else:
            tables[name, "X1"] = {"no": 0.05, "yes": 0.95}
    return network_from_tables(tables)


def naive_bayes(rows, pseudo_count=1.0):
    return NaiveBayes(pseudo_count=pseudo_count).fit(rows[FEATURES], rows["Class"]).to_network()


LEARNERS = {
    "naive Bayes": naive_bayes,
    "discriminative (logistic regression)": lambda rows: fit_discriminative(NAIVE, rows, "Class"),
    "full table": lambda rows: fit_parameters([(name, "Class") for name in FEATURES], rows),
}


def error_curves(truth, sizes, repeats):
    """Each learner's error over every possible row, weighted by the truth, so no test sample adds noise."""
    joint = posterior(truth, ["Class", *FEATURES])
    every_row, runs = joint.index.to_frame(index=False).astype("category"), []
    for size in sizes:
        for seed in range(repeats):
            rows = sample(truth, size, seed=size + seed)
            for name, learn in LEARNERS.items():
                wrong = classification_error(learn(rows), every_row, "Class").pointwise
                runs.append((name, size, joint.to_numpy() @ wrong.to_numpy()))
    runs = pd.DataFrame(runs, columns=["learner", "Training rows", "error"])
    return runs.groupby(["learner", "Training rows"], sort=False).error.agg(Error="mean", stderr="sem")


def error_figure(curves, floor):
    ax = plot_curves(curves.reset_index(), "Training rows", "Error", "learner", log_x=True)
    ax.axhline(floor, color="grey", linestyle=":")
    return ax


def zero_counts(truth, repeats):
    test, runs = sample(truth, 500, seed=1), []
    for seed in range(repeats):
        rows = sample(truth, 20, seed=100 + seed)
        for pseudo_count in (0, 0.01, 0.1, 1, 3, 30):
            # Without smoothing a row can be impossible in both classes, and then has no conditional at all.
            scores = conditional_log_likelihood(naive_bayes(rows, pseudo_count), test, "Class").pointwise
            runs.append((pseudo_count, (~np.isfinite(scores)).mean(), -scores.fillna(-np.inf).mean()))
    runs = pd.DataFrame(runs, columns=["pseudo_count", "test rows called impossible", "log-loss"])
    return runs.groupby("pseudo_count").agg(lambda values: values.to_numpy().mean())


def overconfidence(truth, n_rows):
    rows, test = sample(truth, n_rows, seed=2), sample(truth, 4 * n_rows, seed=3)
    models = {
        "naive Bayes": naive_bayes(rows),
        "discriminative": fit_discriminative(NAIVE, rows, "Class"),
        "tree-augmented": fit_parameters(learn_structure(rows, "tan", target="Class"), rows),
    }
    scores = {
        name: {
            "confidence": predict_proba(model, test, "Class").max(axis=1).mean(),
            "accuracy": 1 - classification_error(model, test, "Class").value,
            "log-loss": -conditional_log_likelihood(model, test, "Class").value,
        }
        for name, model in models.items()
    }
    curves = {name: calibration_curve(model, test, "Class") for name, model in models.items()}
    return pd.DataFrame(scores).T.rename_axis("model"), curves


def study(options):
    sizes, repeats = ([20, 200, 2000], 3) if options.quick else ([10, 20, 50, 100, 300, 1000, 3000, 10_000], 40)
    independent, dependent = population(n_copies=0), population(n_copies=2)
    holds, fails = (error_curves(truth, sizes, repeats) for truth in (independent, dependent))
    holds_floor, fails_floor = (bayes_error(truth, "Class").value for truth in (independent, dependent))
    zeros = zero_counts(independent, repeats)
    confidence, calibration = overconfidence(population(n_copies=5), sizes[-1])
    p = pd.Series([1, 2, 5, 12, 20, 30], name="features p")
    parameters = pd.DataFrame({"full table, k(2^p - 1)": 2 * (2**p - 1), "naive Bayes, pk": 2 * p}).set_axis(p)
    generative, discriminative, full = LEARNERS
    naive = confidence.loc[generative]

    report = Report("Naive Bayes", "Two classes and twelve binary features, generated from known networks.")
    report.answer(
        f"With 12 features, naive Bayes needs {parameters.loc[12].iloc[1]} parameters where a full table needs "
        f"{parameters.loc[12].iloc[0]:,}.",
        f"When its assumption holds, {sizes[-1]:,} rows bring its error to {holds.Error[generative].iloc[-1]:.2%}; the "
        f"least possible is {holds_floor:.2%}, and the full table is at {holds.Error[full].iloc[-1]:.2%}.",
        f"Fitted on 20 rows without smoothing it calls {zeros.iloc[0, 0]:.1%} of test rows impossible. With a "
        f"pseudo-count of 1 that is {zeros.loc[1].iloc[0]:.1%}, and the log-loss is {zeros['log-loss'][1]:.3f} nats.",
        f"When five features repeat another, it is on average {naive.confidence:.1%} sure and {naive.accuracy:.1%} "
        "right.",
        f"When two do, it errs {fails.Error[generative].iloc[0]:.1%} of the time with {sizes[0]} rows and "
        f"{fails.Error[generative].iloc[-1]:.1%} with {sizes[-1]:,}. Discriminative training on the same graph goes "
        f"from {fails.Error[discriminative].iloc[0]:.1%} to {fails.Error[discriminative].iloc[-1]:.1%}.",
    )
    report.heading("Parameters")
    report.table(parameters, "parameters", "For k = 2 classes. Both models also need k - 1 for the classes' shares.")

    report.heading("When the assumption holds")
    caption = f"Exact error, averaged over {repeats} training sets, with two standard errors. Dotted: the Bayes error."
    report.figure(error_figure(holds, holds_floor), "independent_features", caption)
    report.table(holds, "independent_features", "The figure's numbers", folded=True)

    report.heading("Zero counts and smoothing")
    report.text("One state that a class never showed in training vetoes that class, whatever the other features say.")
    report.table(zeros, "smoothing", f"Means over {repeats} training sets of 20 rows. Log-loss is in nats.")

    report.heading("When features depend on each other")
    report.text("Five features now repeat X1, and naive Bayes counts that one piece of evidence six times.")
    report.figure(plot_calibration(calibration), "calibration", "A calibrated model lies on the diagonal.")
    report.table(confidence, "overconfidence", "Confidence is the mean probability given to the predicted class.")

    report.heading("Generative against discriminative training")
    report.figure(
        error_figure(fails.drop(full, level=0), fails_floor), "dependent_features", f"Two features repeat X1. {caption}"
    )
    report.table(fails, "dependent_features", "The figure's numbers", folded=True)
    leads = {
        name: curves.Error[discriminative] - curves.Error[generative]
        for name, curves in (("independent features", holds), ("two repeated features", fails))
    }
    report.table(
        pd.DataFrame(leads), "generative_lead", "Discriminative minus generative error: above 0, counting wins."
    )
    return report


if __name__ == "__main__":
    run_case_study(study)
