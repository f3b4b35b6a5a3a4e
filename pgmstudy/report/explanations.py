"""What the report of a comparison says around its tables and figures."""

from pgmstudy.comparison.metrics import METRICS
from pgmstudy.comparison.names import joined
from pgmstudy.comparison.results import Results
from pgmstudy.report.overview import main_metrics, mark_meanings

_ROWS = (
    "How well does each model describe whole rows that it has not seen? This matters for simulating data, "
    "filling in gaps, spotting unusual rows and answering questions that are not known in advance."
)
_TARGET = "How well does each model predict the target from the other columns?"
_QUESTIONS = {
    "log_likelihood": _ROWS,
    "log_density": f"{_ROWS} Log density scores the numbers as they were recorded, so it ranks the learners that cut "
    "measurements into bins together with those that do not.",
    "conditional_log_likelihood": f"{_TARGET} Conditional log-likelihood names the winner, because it also judges how "
    "sure the model was; classification error counts only wrong labels.",
    "conditional_log_density": f"{_TARGET} Conditional log density names the winner, because it also judges how sure "
    "the model was; squared error counts only how far its mean was from the true number.",
    "shd": "Does the graph show which variables really depend on each other directly? Graphs that no "
    "observational data could separate count as the same.",
}
ON_BINS = {
    "density": "Log-likelihood, below, lists only the learners that share the same bins, because the probability of a "
    "bin cannot be compared with the density at a number, nor with the probability of another bin.",
    "prediction": "The rest of this section takes the target's bins as labels, and so lists only the learners that "
    "cut it into bins.",
}
_NAMES = {"kl_divergence": "KL divergence", "shd": "SHD"}


def question(results: Results, goal: str) -> str:
    return _QUESTIONS[results.deciding(goal)]


def main_caption(results: Results) -> str:
    metrics = [METRICS[name] for name in main_metrics(results) if METRICS[name].goal != "cost"]
    parts = []
    for better, sign in (("higher", True), ("lower", False)):
        if named := [metric.label for metric in metrics if metric.higher_is_better is sign]:
            parts.append(f"{better.capitalize()} is better for {joined(named)}.")
    if results.settings["yardsticks"]:
        parts.append("Yardsticks, which are not graphical models, come last.")
    return (
        f"Scores ± one standard error; {', '.join(mark_meanings(results))}. Learners are compared row by row, so two "
        f"can be told apart although their ± overlap. {' '.join(parts)}"
    )


def interval_caption(results: Results, metric: str) -> str:
    has_base = metric == "classification_error" and results.base_error is not None
    return (
        f"Each learner's {METRICS[metric].label}, on the right, and how far it is from the best. "
        "Where a bar crosses the dotted line, the difference may be noise."
    ) + (f" Always giving the commonest label has an error of {results.base_error:.4g}." if has_base else "")


def how_sure(results: Results) -> list[str]:
    """It must say what docs/methods/verdicts.md says."""
    settings = results.settings
    paragraphs = [
        "For each metric, the learners that are not called worse hold the truly best one in about 95% of data sets. "
        "All were "
        "scored on the same held-out rows, and compared row by row. Cannot be told apart does not mean equal: more "
        "rows may separate them. Wherever ± appears, it is one standard error."
    ]
    if settings["folds"] is None:
        paragraphs.append("With a test table nothing is refitted, so a verdict is about these models on new rows.")
    else:
        paragraphs.append(
            "The truly best learner is the one with the best average score over many data sets like this one. So the "
            "standard errors allow for the luck of the held-out rows, and for how much a model changes with its "
            "training rows"
            + (", which was measured by splitting the table a second time." if settings["splits"] == 2 else ".")
        )
    if exact := [name for metric, name in _NAMES.items() if metric in results.scores["metric"].values]:
        text = (
            f"{joined(exact)} {'are' if len(exact) > 1 else 'is'} exact for the models in hand, unless a note above "
            "says otherwise, so the main table gives no ±."
        )
        if settings["folds"] is not None:
            fresh = settings["fresh_samples"]
            text += " A verdict there says whether the lead would hold on other data, judged from " + (
                f"fits to {fresh} fresh samples of the true model." if fresh else "how the folds' models differ."
            )
        paragraphs.append(text)
    return paragraphs
