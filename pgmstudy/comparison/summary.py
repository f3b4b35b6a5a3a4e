"""A comparison's answer in plain words."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pgmstudy.comparison.metrics import AHEAD, BEST, DECIDING, GOAL_NAMES, UNDECIDED, WORSE
from pgmstudy.comparison.results import Results
from pgmstudy.tables.coding import as_names


def answer(results: Results) -> list[str]:
    """A paragraph for each goal, then whether the goals agree, then any learner that failed."""
    lines = [_density(results), _prediction(results), _discovery(results), _agreement(results)]
    lines += [f"{name} failed and is not ranked: {reason}" for name, reason in results.failures.items()]
    return [line for line in lines if line]


def winners(results: Results) -> dict[str, str]:
    """For each goal, the network with the best score; where no network was scored, the best of the other learners."""
    found = {}
    for goal, metric in DECIDING.items():
        ranked = _contenders(results, metric)
        ranked = list(ranked.index[np.isfinite(ranked["value"])])
        if ranked:
            found[goal] = next((name for name in ranked if name in results.models), ranked[0])
    return found


def _contenders(results: Results, metric: str) -> pd.DataFrame:
    return results.ranking(metric).drop(results.settings.get("yardsticks", []), errors="ignore")


def _with_verdict(results: Results, metric: str, *verdicts: str) -> list[str]:
    ranking = _contenders(results, metric)
    return list(ranking.index[ranking["verdict"].isin(verdicts)])


def _standing(results: Results, metric: str, score: str) -> str:
    """Who leads and whether that is more than noise. `score` describes the leader's value."""
    ranking = _contenders(results, metric)
    if BEST not in ranking["verdict"].values:
        return "every model gives probability zero to some held-out row, so none can be ranked."
    best, score = ranking.index[0], score.format(ranking["value"].iloc[0])
    close, worse = _with_verdict(results, metric, UNDECIDED), _with_verdict(results, metric, WORSE)
    if len(ranking) == 1:
        return f"{best} is the only learner scored ({score})."
    if not close:
        others = "each of the others" if len(worse) > 1 else worse[0]
        return f"{best} is best ({score}), and its lead over {others} is more than noise."
    if not worse:
        return f"{best} scores best ({score}), but on this data no learner can be told apart from it."
    rest = f"{worse[0]} is" if len(worse) == 1 else f"The other {len(worse)} are"
    return f"{best} scores best ({score}), but {_and(close)} cannot be told apart from it. {rest} clearly worse."


def _density(results: Results) -> str:
    if results.ranking("log_likelihood").empty:
        return ""
    text = f"{GOAL_NAMES['density']}: " + _standing(results, "log_likelihood", "held-out log-likelihood {:.4g} per row")
    if closest := _with_verdict(results, "kl_divergence", BEST):
        value = results.ranking("kl_divergence")["value"].iloc[0]
        text += f" Closest to the true distribution is {closest[0]}, at a KL divergence of {value:.3g} nats."
    return text


def _prediction(results: Results) -> str:
    errors = _contenders(results, "classification_error")["value"]
    if errors.empty:
        return ""
    standing = _standing(results, "conditional_log_likelihood", "conditional log-likelihood {:#.3g} per row")
    leader = next(iter(_with_verdict(results, "conditional_log_likelihood", BEST)), None)
    text = f"{GOAL_NAMES['prediction']} of {_and(list(map(str, as_names(results.settings['target']))))}:"
    text += "" if _contenders(results, "conditional_log_likelihood").empty else f" {standing}"
    if leader is None:
        text += f" {errors.index[0]} mislabels the fewest held-out rows, {errors.iloc[0]:.1%}."
    elif f"{errors[leader]:.1%}" == f"{errors.iloc[0]:.1%}":
        text += f" {leader} mislabels {errors[leader]:.1%} of held-out rows."
    else:
        real = leader in _with_verdict(results, "classification_error", WORSE)
        text += (
            f" {leader} mislabels {errors[leader]:.1%} of held-out rows; {errors.index[0]} mislabels the fewest, "
            f"{errors.iloc[0]:.1%}, a difference that {'is more than' if real else 'may be'} noise."
        )
    if results.base_error is not None:
        no_better = errors[leader or errors.index[0]] > results.base_error - 5e-4
        text += f" Always giving the commonest label mislabels {results.base_error:.1%}"
        text += ", so its labels gain nothing; its probabilities may." if no_better else "."
    if results.bayes_error is not None:
        text += f" With every other variable observed, the true model would mislabel {results.bayes_error:.1%}."
    network, scores = winners(results).get("prediction"), results.ranking("conditional_log_likelihood")
    if network in results.models and network != leader:
        text += f" The best network is {network}, at {scores.loc[network, 'value']:#.3g}."
    for name in scores.index.intersection(results.settings.get("yardsticks", [])) if leader else ():
        gap = {AHEAD: "clearly ahead of", WORSE: "clearly behind", UNDECIDED: "within noise of"}
        value, verdict = scores.loc[name, ["value", "verdict"]]
        text += f" The yardstick, {name}, scores {value:#.3g}: {gap[verdict]} {leader}."
    return text


def _discovery(results: Results) -> str:
    opening = f"{GOAL_NAMES['discovery']}: "
    if not results.ranking("shd").empty:
        return opening + _standing(results, "shd", "structural Hamming distance {:.0f} from the truth")
    if not results.models:
        return ""
    text = opening + "no winner can be named without the true graph."
    name = stability_example(results)
    if name is not None:
        shares = results.edge_stability.loc[results.edge_stability["learner"] == name, "adjacency"]
        text += f" Of the {len(shares)} edges that {name} found in some fold, {(shares == 1).sum()} were in every fold."
    return text


def stability_example(results: Results) -> str | None:
    """Of the learners that search for edges, the one that fits the data best."""
    searching = set(results.edge_stability["learner"])
    searching = searching - {"tan"} or searching  # half of its edges are fixed beforehand
    return next((name for name in results.ranking("log_likelihood").index if name in searching), None)


def _agreement(results: Results) -> str:
    best = winners(results)
    if len(best) < 2:
        return ""
    if len(set(best.values())) == 1:
        return f"The goals agree: {next(iter(best.values()))} scores best on each."
    goals = {name: [GOAL_NAMES[goal].lower() for goal in best if best[goal] == name] for name in best.values()}
    picks = "; ".join(f"{name} for {_and(won)}" for name, won in goals.items())
    unbeaten = [_with_verdict(results, DECIDING[goal], BEST, UNDECIDED) for goal in best]
    safe = [name for name in unbeaten[0] if all(name in others for others in unbeaten)]
    advice = (
        f"If one model must serve them all, {_and(safe)} {'is' if len(safe) == 1 else 'are'} not clearly worse on any."
        if safe
        else "Each learner is clearly worse on some goal, so choose by what you need the model for."
    )
    return f"The goals pick different winners: {picks}. {advice}"


def _and(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
