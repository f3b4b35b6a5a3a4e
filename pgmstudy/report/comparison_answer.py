"""A comparison's answer: for each goal the model to use, its lead, how sure that is, its fit and the next step."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from pgmstudy.comparison import advice
from pgmstudy.comparison.metrics import AHEAD, UNDECIDED, WORSE
from pgmstudy.comparison.results import Results
from pgmstudy.report.answer import Answer, Brevity, counted, notes_line, within_limit
from pgmstudy.report.overview import metric_of_mistakes
from pgmstudy.tables.states import as_names

_ROWS = ["Use", "Lead", "How sure", "Fit", "Next"]
_COMMANDS = {"density": "pgmstudy query", "prediction": "pgmstudy predict", "discovery": "pgmstudy discover"}
_FLATTERING = ("not_refitted", "learned_from_these_rows")
_LEAST_GAP = 1e-5
_MOST_GROWTH = 1_000  # times the rows at hand, which cannot say what so many more would show


def comparison_answer(results: Results) -> Answer:
    return within_limit(partial(_answer, results), results.settings["columns"])


def _answer(results: Results, brevity: Brevity) -> Answer:
    writer = _Writer(results, brevity)
    headings = {
        "density": "Density",
        "prediction": f"Prediction of {writer.few(as_names(results.settings['target'] or ()))}",
        "discovery": "Discovery",
    }
    columns = {
        heading: writer.column(goal)
        for goal, heading in headings.items()
        if goal in writer.best or len(results.ranking(results.deciding(goal)))
    }
    lines = [*writer.remarks(), *notes_line(results.notes)]
    if brevity.n_examples and any(map(writer.leads_in_probability, writer.best)):
        lines.insert(0, "A lead is in the probability given to a held-out row or its target.")
    return Answer(pd.DataFrame({"": _ROWS, **columns}), lines)


class _Writer:
    def __init__(self, results: Results, brevity: Brevity) -> None:
        self.results = results
        self.name = brevity.name
        self.few = replace(brevity, n_examples=1).names
        self.best = advice.recommended(results)
        self.mistakes = metric_of_mistakes(results)

    def column(self, goal: str) -> list[str]:
        if goal not in self.best:
            is_scored = len(advice.contenders(self.results, self.results.deciding(goal)))
            return ["none", "", "", "each rules out some held-out row" if is_scored else "", ""]
        if goal == "discovery" and self.results.ranking("shd").empty:
            return [self.name(self.best[goal]), "best-fitting sparse graph", "untested", self._edges(), _COMMANDS[goal]]
        fit = {"density": self._density_fit, "prediction": self._prediction_fit, "discovery": self._distance}[goal]
        return [self.name(self.best[goal]), self._lead(goal), self._sureness(goal), fit(), self._next_step(goal)]

    def leads_in_probability(self, goal: str) -> bool:
        return goal != "discovery" and self._metric(goal) != self.mistakes and not self._rivals(goal).empty

    def remarks(self) -> Iterator[str]:
        results = self.results
        for goal, metric, aim in (("density", "kl_divergence", "KL"), ("prediction", self.mistakes, "error")):
            ranking = advice.contenders(results, metric)
            if ranking["verdict"].get(self.best.get(goal)) == WORSE:
                yield f"For the lowest {aim}, use {self.name(ranking.index[0])}."
        predictors = results.ranking(results.deciding("prediction"))
        if len(ahead := predictors.index[predictors["verdict"] == AHEAD]):
            yield f"The yardstick {self.name(ahead[0])} predicts clearly better."
        winners = {name for goal, name in self.best.items() if len(results.ranking(results.deciding(goal)))}
        if unscored := self._not_scored_on_bins():
            yield f"Targets are in bins, so unscored: {self.few(unscored)}."
        elif len(winners) > 1 and (name := advice.all_rounder(results)):
            yield f"Best compromise: {self.name(name)}."
        flattered = (name for note in results.notes if note.kind in _FLATTERING for name in note.learners)
        if names := dict.fromkeys(flattered):
            yield f"Flattered if learned from these rows: {self.few(names)}."
        if results.failures:
            yield f"Failed: {self.few(results.failures)} (see .failures)."

    def _not_scored_on_bins(self) -> list[str]:
        """Among several targets a measurement is predicted as its bin, which a network of regressions does not have."""
        predictors = self.results.ranking(self.mistakes).index
        networks = self.results.ranking(self.results.deciding("density")).index
        has_several = len(as_names(self.results.settings["target"] or ())) > 1
        return [name for name in networks if has_several and name in self.results.models and name not in predictors]

    def _rivals(self, goal: str) -> pd.DataFrame:
        return advice.contenders(self.results, self._metric(goal)).drop(self.best[goal])

    def _metric(self, goal: str) -> str:
        """A predictor without a log score is ranked by its mistakes."""
        metric = self.results.deciding(goal)
        has_score = math.isfinite(self.results.ranking(metric)["value"].get(self.best[goal], math.nan))
        return metric if has_score else self.mistakes

    def _lead(self, goal: str) -> str:
        rivals = self._rivals(goal)
        if rivals.empty:
            return "no rival"
        gap = abs(rivals["delta"].iloc[0])
        if gap < _LEAST_GAP:
            return f"level with {self.name(rivals.index[0])}"
        if goal == "discovery":
            size = counted(round(gap), "edge")
        elif self._metric(goal) == self.mistakes:
            size = f"{gap:.1%} accuracy"
        else:
            size = _ratio(gap)
        return f"{size} over {self.name(rivals.index[0])}"

    def _sureness(self, goal: str) -> str:
        rivals = self._rivals(goal)
        if rivals.empty:
            return ""
        close = rivals[rivals["verdict"] == UNDECIDED]
        if close.empty:
            return "more than noise"
        if "independent" in close.index or len(close) == 1:  # a tie with no edges says that nothing was learned
            others = self.few(sorted(close.index, key=lambda name: name != "independent"))
        else:
            others = f"{len(close)} others"
        return f"practically ties {others}" if self._unsettled(goal).empty else f"may tie {others}"

    def _unsettled(self, goal: str) -> pd.DataFrame:
        """The rivals whose gap could be noise, and could also matter."""
        rivals = self._rivals(goal)
        could_matter = rivals["delta"].abs() + rivals["margin"] > self._negligible(goal)
        return rivals[(rivals["verdict"] == UNDECIDED) & (could_matter | rivals["margin"].isna())]

    def _negligible(self, goal: str) -> float:
        return 0.0 if self._metric(goal) == self.mistakes else advice.negligible_gap(self.results, goal)

    def _next_step(self, goal: str) -> str:
        check = self.results.fit_check
        if goal == "density" and check is not None and check.verdict == "fits poorly":
            return "see the report's misfits"
        unsettled = self._unsettled(goal)
        if goal != "discovery" and len(unsettled) and self._negligible(goal):
            gap, margin = unsettled[["delta", "margin"]].iloc[0]
            growth = advice.growth_to_settle(gap, margin, self._negligible(goal))
            if growth < _MOST_GROWTH:
                return f"{self._larger_table(max(growth, 1.2))} may settle it"
        if goal == "discovery" or self.best[goal] in self.results.models:
            return _COMMANDS[goal]
        return "see .estimators" if self.best[goal] in self.results.estimators else ""

    def _larger_table(self, growth: float) -> str:
        settings = self.results.settings
        if settings.get("groups") and "time" not in settings:
            return f"{_rounded(growth)}x the groups"
        if settings["folds"]:
            return f"{_rounded(growth * settings['rows'])} rows"
        return f"{_rounded(growth * len(self.results.pointwise))} test rows"

    def _density_fit(self) -> str:
        check = self.results.fit_check
        if check is None:
            return "not checked"
        if check.verdict == "too few rows":
            return f"too few {'groups' if check.groups < check.rows else 'rows'} to check"
        if check.verdict == "passes":
            return "passes the check"
        worst = check.misfits.loc[check.misfits["differs"], ["first", "second"]].head(1).to_numpy().ravel()
        where = " with ".join(self.name(name) for name in worst if name)
        size = "poor" if check.verdict == "fits poorly" else "imperfect"
        return f"{size}: {where}" if where else size

    def _prediction_fit(self) -> str:
        errors = self.results.ranking(self.mistakes)["value"]
        error = errors[self.best["prediction"]]
        if self.mistakes == "squared_error":
            own = f"RMS error {error**0.5:.4g}"
            guessing = errors["independent"] ** 0.5 if "independent" in errors else None
            form = ".4g"
        else:
            own = f"{error:.1%} wrong"
            guessing = self.results.base_error
            form = ".1%"
        for note in self.results.notes:
            if note.kind == "last_value" and (guessing is None or note.figures["error"] < guessing):
                return f"{own}, last value {note.figures['error']:{form}}"
        return own if guessing is None else f"{own}, guessing {guessing:{form}}"

    def _distance(self) -> str:
        return counted(round(self.results.ranking("shd").loc[self.best["discovery"], "value"]), "wrong edge")

    def _edges(self) -> str:
        if not self.results.settings["folds"]:
            return "not checked"
        edges = self.results.edge_stability
        shares = edges.loc[edges["learner"] == self.best["discovery"], "adjacency"]
        return f"{(shares == 1).sum():,} of {counted(len(shares), 'edge')} stable" if len(shares) else "no edges"


def _ratio(gap: float) -> str:
    """A lead in log score as a ratio of probabilities."""
    if gap < math.log(2):
        return f"+{_rounded(100 * math.expm1(gap))}%"
    return f"{_rounded(math.exp(gap))}x" if gap < math.log(1e6) else ">1,000,000x"


def _rounded(number: float) -> str:
    return f"{float(f'{number:.2g}'):,.10g}"
