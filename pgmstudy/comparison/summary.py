"""A comparison's answer in plain words."""

import math

import pandas as pd

from pgmstudy.comparison import advice
from pgmstudy.comparison.metrics import AHEAD, GOAL_NAMES, UNDECIDED, WORSE
from pgmstudy.comparison.names import Namer, joined
from pgmstudy.comparison.results import Results
from pgmstudy.errors import first_few
from pgmstudy.evaluate.fit.result import fit_sentence
from pgmstudy.tables.states import as_names

_MOST_NAMED = 3
_MOST_GROWTH = 1_000  # times the rows at hand, which cannot say what so many more would show


def answer(results: Results) -> list[str]:
    """A paragraph for each goal, then whether the goals agree, then any learner that failed."""
    writer = _Writer(results)
    lines = [writer.density(), writer.prediction(), writer.discovery(), writer.agreement()]
    lines += [f"{writer.name(name, True)} failed and is not ranked: {why}" for name, why in results.failures.items()]
    return [line for line in lines if line]


class _Writer:
    def __init__(self, results: Results) -> None:
        self.results, self.name, self.best = results, Namer(), advice.recommended(results)

    def density(self) -> str:
        if self.results.ranking(self.results.deciding("density")).empty:
            return ""
        text = f"{GOAL_NAMES['density']}: {self._standing('density')}"
        for name, value in self._values("kl_divergence").head(1).items():
            text += f" Closest to the true distribution is {self.name(name)}, at a KL divergence of {value:.3g} nats."
        if (check := self.results.fit_check) is not None:
            model = "even the best model" if check.verdict == "fits poorly" else "the best model"
            text += f" {fit_sentence(check, model, 'held-out')}"
        return text

    def prediction(self) -> str:
        if "prediction" not in self.results.scores["goal"].values:
            return ""
        targets = joined(list(map(str, as_names(self.results.settings["target"]))))
        parts, metric = [f"{GOAL_NAMES['prediction']} of {targets}:"], self.results.deciding("prediction")
        leader, scored = self.best.get("prediction"), self._values(metric)
        has_log_score = math.isfinite(scored.get(leader, math.nan))
        if leader is None or has_log_score:
            parts.append(self._standing("prediction"))
        else:
            parts.append(f"use {self.name(leader)}, which mislabels the fewest rows.")
        if leader is None:
            return " ".join(parts)
        parts.append(self._typical_error(leader) if metric == "conditional_log_density" else self._mistakes(leader))
        for name, row in self.results.ranking(metric).drop(scored.index).iterrows() if has_log_score else ():
            place = {AHEAD: "clearly ahead", WORSE: "clearly behind", UNDECIDED: "within noise"}[row["verdict"]]
            parts.append(f"As a yardstick, {self.name(name)}: {place}, with {self._gap('prediction', name, leader)}.")
        return " ".join(parts)

    def discovery(self) -> str:
        opening, name = f"{GOAL_NAMES['discovery']}:", self.best.get("discovery")
        if not self.results.ranking("shd").empty:
            exact = "Distances from the truth are exact for the graphs in hand; a verdict is about other samples."
            return f"{opening} {self._standing('discovery')} {exact}"
        if name is None:
            return ""
        text = f"{opening} read the graph of {self.name(name)}."
        text += " Of the searches for a sparse graph, it fits held-out rows best."
        edges = self.results.edge_stability
        own = edges[edges["learner"] == name]
        if len(own):
            text += f" Edges that it found in every fold: {(own['adjacency'] == 1).sum()} of {len(own)}"
            rivals = advice.searches(self.results) - {"tan"}
            pairs = edges.loc[(edges["adjacency"] == 1) & edges["learner"].isin(rivals), ["source", "target"]].values
            shared = pd.Series([" – ".join(sorted(pair)) for pair in pairs]).value_counts()
            if len(rivals) > 1 and (agreed := sorted(shared.index[shared == len(rivals)])):
                text += f"; every search found {first_few(agreed, 5)} in every fold"
            text += "."
        elif self.results.settings["folds"]:
            text += " It found no edge in any fold."
        return f"{text} A good fit does not make an edge true: `pgmstudy discover` says how sure each one is."

    def agreement(self) -> str:
        scores = {goal: self._values(self.results.deciding(goal)) for goal in self.best}
        ranked = [goal for goal, name in self.best.items() if math.isfinite(scores[goal].get(name, math.nan))]
        if len(ranked) < 2:
            return ""
        if len({self.best[goal] for goal in ranked}) == 1:
            agreeing = "The goals agree" if len(ranked) == len(self.best) else "Density and prediction agree"
            return f"{agreeing}: {self.name(self.best[ranked[0]])} scores best on each."
        if (name := advice.all_rounder(self.results)) is None:
            return "The goals pick different winners, and no learner serves them all."
        costs = [
            f"{self._gap(goal, name, self.best[goal])} in {GOAL_NAMES[goal].lower()}"
            for goal in ranked
            if self.best[goal] != name
        ]
        return (
            f"The goals pick different winners. If one model must serve them all, {self.name(name)} gives up least: "
            f"{'; '.join(costs)}."
        )

    def _standing(self, goal: str) -> str:
        """Which to use, how far it leads, and whether that is more than noise."""
        ranking = advice.contenders(self.results, self.results.deciding(goal))
        if ranking.empty or not math.isfinite(ranking["value"].iloc[0]):
            return "every model gives probability zero to some held-out row, so none can be ranked."
        best, others = ranking.index[0], ranking.iloc[1:]
        text = f"use {self.name(best)}"
        text += f", at distance {ranking['value'].iloc[0]:.0f} from the true graph." if goal == "discovery" else "."
        if others.empty:
            return f"{text} No other learner is ranked on this."
        text += f" The next best, {self.name(others.index[0])}, has {self._gap(goal, others.index[0], best)}."
        close = others[others["verdict"] == UNDECIDED]
        if close.empty:
            return f"{text} The lead over {'each of the others' if len(others) > 1 else 'it'} is more than noise."
        if goal == "discovery":
            return f"{text} On other samples the lead may not hold over {self._some(close.index)}."
        negligible = advice.negligible_gap(self.results, goal)
        same = close["delta"].abs() + close["margin"] <= negligible
        if same.any():
            text += f" Practically the same: {self._some(close.index[same])}."
        if not same.all():
            text += f" There is too little data to tell the best from {self._some(close.index[~same])}"
            gap, margin = close.loc[~same, ["delta", "margin"]].iloc[0]
            needed = advice.rows_to_settle(gap, margin, negligible, len(self.results.pointwise))
            if needed < _MOST_GROWTH * len(self.results.pointwise):
                which = "that" if (~same).sum() == 1 else "the first of these"
                held_out = "" if self.results.settings["folds"] else " test"
                text += f"; about {float(f'{max(needed, 1.2 * len(self.results.pointwise)):.2g}'):,.0f}{held_out} rows"
                text += f" would settle {which}"
            text += "."
        if n_worse := len(others) - len(close):
            rest = self.name(others.index.difference(close.index)[0], True) if n_worse == 1 else f"The other {n_worse}"
            text += f" {rest} {'is' if n_worse == 1 else 'are'} clearly worse."
        return text

    def _gap(self, goal: str, name: str, best: str) -> str:
        """How `name` differs from the best, in terms of rows, labels or edges."""
        values = self.results.ranking(self.results.deciding(goal))["value"]
        gap = values[name] - values[best]
        if goal == "discovery":
            return f"{gap:.0f} more wrong edge{'' if gap == 1 else 's'}" if gap else "as many wrong edges"
        if goal == "density":
            return f"{_odds(gap)} probability for a typical row"
        if len(squares := self.results.ranking("squared_error")["value"]):
            return f"{_odds(gap)} probability for the true number and a typical error of {squares[name] ** 0.5:.4g}"
        errors = self.results.ranking("classification_error")["value"]
        more = round(100 * (errors[name] - errors[best]), 1)
        mistakes = f"{abs(more):.1f} {'more' if more > 0 else 'fewer'} mistakes in 100" if more else "as many mistakes"
        return f"{_odds(gap)} probability for the true label and {mistakes}"

    def _typical_error(self, leader: str) -> str:
        errors = self._values("squared_error") ** 0.5
        text = f"The typical error (root mean square) of {self.name(leader)} is {errors[leader]:.4g}"
        if errors.index[0] != leader and self._is_worse(leader, "squared_error"):
            text += f"; if only that matters, use {self.name(errors.index[0])}, at {errors.iloc[0]:.4g}"
        if "independent" in errors and leader != "independent":
            text += f". Always giving the mean has {errors['independent']:.4g}"
        return f"{text}."

    def _mistakes(self, leader: str) -> str:
        errors, base = self._values("classification_error"), self.results.base_error
        text = f"{self.name(leader, True)} mislabels {errors[leader]:.1%} of held-out rows"
        if self._is_worse(leader, "classification_error"):
            text += f"; if only labels matter, use {self.name(errors.index[0])}, at {errors.iloc[0]:.1%}"
        if base is not None:
            text += f". Always giving the commonest label mislabels {base:.1%}"
            no_better = errors[leader] > base - 5e-4 and leader != "independent"
            text += ", so the model's labels gain nothing; its probabilities may" if no_better else ""
        if self.results.bayes_error is not None:
            text += (
                f". With every other variable observed, the true model would mislabel {self.results.bayes_error:.1%}"
            )
        return f"{text}."

    def _values(self, metric: str) -> pd.Series:
        return advice.contenders(self.results, metric)["value"]

    def _is_worse(self, name: str, metric: str) -> bool:
        return bool(self.results.ranking(metric).loc[name, "verdict"] == WORSE)

    def _some(self, names: pd.Index) -> str:
        rest = [f"{len(names) - _MOST_NAMED + 1} more"] * (len(names) > _MOST_NAMED)
        return joined([*map(self.name, names[: _MOST_NAMED - len(rest)]), *rest])


def _odds(gap: float) -> str:
    """A difference of log scores as a ratio of probabilities, such as "3% less"."""
    if abs(gap) < 5e-4:
        return "the same"
    if abs(gap) < 2:
        percent = 100 * abs(math.expm1(gap))
        return f"{percent:.{1 if percent < 10 else 0}f}% {'more' if gap > 0 else 'less'}"
    if math.isinf(gap):
        return "on some rows no" if gap < 0 else "infinitely more"
    if abs(gap) > 14:
        return "under a millionth of the" if gap < 0 else "over a million times the"
    times = f"{float(f'{math.exp(abs(gap)):.2g}'):,.0f}"
    return f"{times} times the" if gap > 0 else f"1/{times} of the"
