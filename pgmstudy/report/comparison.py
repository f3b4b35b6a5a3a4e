"""The report of a comparison."""

import pandas as pd

from pgmstudy.comparison.advice import graph_to_read, recommended
from pgmstudy.comparison.metrics import GOAL_NAMES, METRICS
from pgmstudy.comparison.results import Results
from pgmstudy.comparison.summary import answer
from pgmstudy.evaluate.discovery import compare_structures
from pgmstudy.plot.calibration import plot_calibration
from pgmstudy.plot.comparison import plot_learning_curve, plot_scores
from pgmstudy.plot.networks import plot_edge_confidence, plot_network, plot_structure_comparison
from pgmstudy.report.page import Report
from pgmstudy.tables.coding import as_names

_MOST_NODES_DRAWN = 250
_MOST_LINES = 3  # more learners would hide each other in one figure
_HEADINGS = {"stderr": "standard error", "delta": "difference from best", "delta_stderr": "its standard error"}
_QUESTIONS = {
    "density": "How well does each model describe whole rows that it has not seen? This matters for simulating data, "
    "filling in gaps, spotting unusual rows and answering questions that are not known in advance.",
    "prediction": "How well does each model predict the target from the other columns? Conditional log-likelihood "
    "names the winner, because it also judges how sure the model was; classification error counts only wrong labels.",
    "discovery": "Does the graph show which variables really depend on each other directly? Graphs that no "
    "observational data could separate count as the same.",
}


def comparison_report(results: Results) -> Report:
    report = Report("Which model is best for which goal?", describe_design(results))
    report.answer(*answer(results))
    if results.notes:
        report.bullets(results.notes)
    for goal, name in GOAL_NAMES.items():
        metrics = list(results.scores.loc[results.scores["goal"] == goal, "metric"].unique())
        if not metrics and not (goal == "discovery" and results.models):
            continue
        report.heading(name)
        report.text(_QUESTIONS[goal])
        for metric in metrics:
            report.figure(plot_scores(results, metric), metric, _interval_caption(results, metric))
            report.table(
                results.ranking(metric).rename(columns=_HEADINGS), caption=f"The numbers: {metric}", folded=True
            )
        if results.deciding(goal) in results.curves["metric"].values:
            _learning_curves(report, results, goal)
        if goal == "prediction":
            _calibration(report, results)
        if goal == "discovery":
            _graphs(report, results)
    _cost_and_method(report, results)
    return report


def describe_design(results: Results) -> str:
    settings = results.settings
    if settings["folds"] is None:
        scheme = f"scored on a test table of {settings['test_rows']:,} rows"
    else:
        scheme = f"{settings['folds']}-fold cross-validation" + (
            f" by {settings['groups']}" if settings["groups"] else ""
        )
    size = f"{settings['rows']:,} rows, {len(settings['columns']):,} columns, {scheme}"
    return f"{settings['name']}: {size}" if settings.get("name") else size


def _interval_caption(results: Results, metric: str) -> str:
    has_base = metric == "classification_error" and results.base_error is not None
    return (
        f"Each learner's {METRICS[metric].label}, on the right, and how far it is from the best. "
        "Where a bar crosses the dotted line, the difference may be noise."
    ) + (f" Always giving the commonest label has an error of {results.base_error:.4g}." if has_base else "")


def _learning_curves(report: Report, results: Results, goal: str) -> None:
    leaders = results.ranking(results.deciding(goal)).index[:_MOST_LINES]
    shown = results.curves[results.curves["learner"].isin(leaders)]
    if results.deciding(goal) in shown["metric"].values:
        caption = (
            "Learning curves of the leading learners, ± one standard error. A held-out line that still improves on the "
            "right, or lies far from its training line, would gain from more rows."
        )
        report.figure(plot_learning_curve(shown, results.deciding(goal)), f"learning_curve_{goal}", caption)


def _calibration(report: Report, results: Results) -> None:
    curves = dict(list(results.calibration.groupby("learner", sort=False)))
    ranked = [name for name in results.ranking("conditional_log_likelihood").index if name in curves]
    # Naive Bayes is the usual yardstick, and the usual warning.
    shown = [name for place, name in enumerate(ranked) if place < _MOST_LINES - 1 or name == "naive_bayes"]
    if shown:
        caption = (
            "Calibration on held-out rows, with 95% intervals. On the dotted line, a probability means what it says."
        )
        report.figure(plot_calibration({name: curves[name] for name in shown}), "calibration", caption)
        report.table(results.calibration, "calibration", "Calibration of every learner", folded=True)


def _graphs(report: Report, results: Results) -> None:
    drawable = len(results.settings["columns"]) <= _MOST_NODES_DRAWN
    if not drawable:
        report.text(f"Graphs of more than {_MOST_NODES_DRAWN} variables are not drawn. The models are in the folder.")
    if results.truth is not None:
        _against_truth(report, results, drawable)
    elif drawable:
        target = [
            name for name in next(iter(results.models.values())) if str(name) in as_names(results.settings["target"])
        ]
        for name in dict.fromkeys(name for name in recommended(results).values() if name in results.models):
            model = results.models[name]
            caption = f"The graph of {name}, fitted on all rows. An arrow is not by itself a cause."
            report.figure(plot_network(model, highlight=[t for t in target if t in model]), f"network_{name}", caption)
    if (example := graph_to_read(results)) is None:
        return
    if results.truth is None and drawable:
        own = results.edge_stability[results.edge_stability["learner"] == example].drop(columns="learner")
        caption = (
            f"The share of folds in which {example} found each edge. Folds share most of their rows, so this "
            "overstates how sure an edge is; `pgmstudy discover` resamples the rows instead."
        )
        report.figure(plot_edge_confidence(own, like=results.models.get(example)), "edge_stability", caption)
    report.table(results.edge_stability, "edge_stability", "How stable each edge is across folds", folded=True)


def _against_truth(report: Report, results: Results, drawable: bool) -> None:
    ranked = results.ranking("shd").index.intersection(list(results.models), sort=False)
    found = {name: compare_structures(results.truth, results.models[name]) for name in ranked}
    if not found:
        return
    shares = ("adjacency_precision", "adjacency_recall", "v_structure_precision", "v_structure_recall")
    rows = [
        {
            "learner": name,
            **result.counts,
            **{share.replace("v_", "v-").replace("_", " "): getattr(result, share) for share in shares},
        }
        for name, result in found.items()
    ]
    report.table(pd.DataFrame(rows), "structure", "The edges of each model fitted on all rows, against the truth")
    for name in list(found)[:3] if drawable else ():
        caption = f"The graph of {name} against the truth: distance {found[name].shd}."
        report.figure(plot_structure_comparison(found[name]), f"network_{name}", caption)


def _cost_and_method(report: Report, results: Results) -> None:
    report.heading("Cost")
    cost = results.scores[results.scores["goal"] == "cost"].pivot(index="learner", columns="metric", values="value")
    cost = cost.reindex([name for name in results.settings["learners"] if name in cost.index])
    report.table(cost.rename(columns={metric: METRICS[metric].label for metric in cost}))
    report.heading("How sure is this?")
    report.text(
        "All learners were scored on the same held-out rows, and compared row by row. A learner is called worse only "
        "if chance would separate any two equally good learners by that much in at most about 5% of data sets, which "
        "allows for the best being picked afterwards. Cannot be told apart does not mean equal: more rows may separate "
        "them. "
        + (
            "With a test table, the verdicts are about these fitted models, not about training on other rows."
            if results.settings["folds"] is None
            else "The standard errors are widened because the folds share training rows."
        )
    )
    if not results.curves.empty:
        report.table(results.curves, "learning_curves", "The learning curves of every metric", folded=True)
    used = {key: value for key, value in results.settings.items() if value not in (None, [], {})} | results.versions
    shown = [
        (key, ", ".join(map(str, value)) if isinstance(value, list) else str(value)) for key, value in used.items()
    ]
    report.table(pd.DataFrame(shown, columns=["setting", "value"]), caption="Settings and versions", folded=True)
